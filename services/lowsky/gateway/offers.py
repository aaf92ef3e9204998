"""Uploads that can be resumed. Their state is in Redis and the bucket, so any gateway can carry one on."""

import hashlib
import time
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress

from grpc import StatusCode

from lowsky.bus import uploads
from lowsky.bus.connection import Bus
from lowsky.bus.feeds import FeedExistsError, FeedRegistry, NoSuchFeedError, new_uid
from lowsky.core.deployment import Deployment
from lowsky.core.errors import LowskyError
from lowsky.core.settings import Settings
from lowsky.core.wording import count
from lowsky.gateway.checks import FeedChecks
from lowsky.gateway.contents import MAX_PIECE_BYTES, check_contents, check_size
from lowsky.gateway.refusals import RefusedError
from lowsky.store.bucket import Bucket
from lowsky.store.uploads import StoredUpload, pieces_of, sum_of
from lowsky.v1.bus_pb2 import FeedRecord, SentRoute
from lowsky.v1.feeds_pb2 import FEED_KIND_UPLOADED, OfferUploadRequest, Piece

ABANDONED_S = 7 * 86_400
MOST_TOGETHER = 32  # videos of one site, which are all decoded at once


class Offers:
    def __init__(self, deployment: Deployment, bus: Bus, checks: FeedChecks, bucket: Bucket) -> None:
        self._deployment, self._checks, self._bucket = deployment, checks, bucket
        self._registry, self._notes = FeedRegistry(bus), uploads.UploadNotes(bus)

    def consider(self, offer: OfferUploadRequest) -> tuple[FeedRecord, list[str]]:
        """The feed, and the sums of the pieces that it lacks."""
        route = SentRoute(lines=offer.route)
        record, earlier = self._record(offer, route), self._find(offer.feed.id)
        if offer.check_only:
            if not earlier or earlier.feed.kind != FEED_KIND_UPLOADED:
                self._registry.check_room(record.feed.id, self._deployment.max_feeds)
            return record, []
        if earlier and not earlier.uploading:
            if _essence(earlier) != _essence(record):
                raise FeedExistsError(f"there is already a feed named {record.feed.id!r}")
            return earlier, []
        sums = [piece.sha256 for piece in pieces_of(offer.upload)]
        if earlier:
            record.uid, record.feed.version = earlier.uid, earlier.feed.version
            record.feed.added_at.CopyFrom(earlier.feed.added_at)
            self._registry.replace([record], uploads.expect(record.uid, pieces_of(offer.upload), route))
        else:
            expected = uploads.expect(record.uid, pieces_of(offer.upload), route)
            self._registry.add(record, self._deployment.max_feeds, expected)
        stored = StoredUpload(self._bucket, record)
        stored.describe(offer.upload)
        present = stored.sums()
        stored.delete(present - {*sums, record.sha256})
        return record, [sha256 for sha256 in dict.fromkeys(sums) if sha256 not in present]

    def take_piece(self, feed_id: str, data: bytes) -> None:
        check_size("a piece", len(data), MAX_PIECE_BYTES)
        record, sha256 = self._registry.get(feed_id), hashlib.sha256(data).hexdigest()
        if not self._notes.expects(record.uid, Piece(sha256=sha256, size=len(data))):
            message = f"{feed_id!r} awaits no such piece: a file has changed, or was offered again elsewhere"
            raise RefusedError(StatusCode.FAILED_PRECONDITION, message)
        stored = StoredUpload(self._bucket, record)
        stored.put(sha256, data)
        self._notes.note_progress(record.uid)
        if (now := self._find(feed_id)) is None or now.uid != record.uid:  # it may have been cleared away
            stored.delete([sha256])

    def start(self, ids: Sequence[str]) -> list[FeedRecord]:
        records = [self._registry.get(feed_id) for feed_id in dict.fromkeys(ids)]
        if not records or any(record.feed.kind != FEED_KIND_UPLOADED for record in records):
            raise LowskyError("ids: should name one or more uploads")
        waiting = [record for record in records if record.uploading]
        _join_sites(waiting)
        for record in waiting:
            self._check_whole(record)
        for record in waiting:
            record.uploading = False
            record.feed.added_at.GetCurrentTime()
        self._registry.replace(waiting, [step for record in waiting for step in uploads.start(record.uid)])
        return records

    def remove_abandoned(self) -> None:
        for record in self._registry.records(self._notes.idle_since(time.time() - ABANDONED_S)):
            with suppress(NoSuchFeedError):  # another gateway came first
                self._registry.remove(record.feed.id)

    def _record(self, offer: OfferUploadRequest, sent: SentRoute) -> FeedRecord:
        upload, route = offer.upload, None
        check_contents(upload, self._deployment, summed=not offer.check_only)
        if sent.lines:
            from lowsky.maps.sent import unpack_route  # its libraries are slow to load

            route = unpack_route(sent.lines)
        record = self._checks.record(offer.feed, uploaded=True, route=route)
        if upload.photos and Settings.from_json(record.settings_json).profile != "patrol":
            raise LowskyError("a flight of photos needs the patrol profile")
        if upload.photos and not pieces_of(upload):
            raise LowskyError("every photo is empty")
        if not upload.photos:
            upload.video.ClearField("name")  # it is never shown, and must not change the events' ids
        record.sha256, record.uploading, record.feed.photos = sum_of(upload), True, len(upload.photos)
        record.route_sha256 = hashlib.sha256(sent.SerializeToString()).hexdigest() if route else ""
        return record

    def _find(self, feed_id: str) -> FeedRecord | None:
        with suppress(NoSuchFeedError):
            return self._registry.get(feed_id)
        return None

    def _check_whole(self, record: FeedRecord) -> None:
        stored = StoredUpload(self._bucket, record)
        if missing := {piece.sha256 for piece in pieces_of(stored.contents)} - stored.sums():
            message = (
                f"{record.feed.id!r} lacks {count(len(missing), 'piece')}; offer it again to learn which"
            )
            raise RefusedError(StatusCode.FAILED_PRECONDITION, message)


def _essence(record: FeedRecord) -> tuple[str, ...]:
    return record.sha256, record.route_sha256, record.feed.model, record.settings_json


def _join_sites(records: list[FeedRecord]) -> None:
    sites = defaultdict(list)
    for record in records:
        sites[record.feed.site].append(record)
    for site, videos in sites.items():
        if not site or len(videos) < 2:
            continue
        check_size(f"the site {site!r}", len(videos), MOST_TOGETHER, "videos that start together")
        name = new_uid()  # apart from the site's live cameras, and from its other recordings
        for record in videos:
            record.site = name
            if not Settings.from_json(record.settings_json).camera.start:
                raise LowskyError(
                    f"{record.feed.id}: camera.start is needed to fuse it with other cameras' recordings"
                )
