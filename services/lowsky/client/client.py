"""One method for each thing that the gateway does."""

import math
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from copy import deepcopy
from datetime import UTC, datetime
from functools import partial
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self, TypedDict, Unpack
from weakref import WeakSet

import grpc
from google.protobuf.field_mask_pb2 import FieldMask

from lowsky.archive.files import appearing
from lowsky.client.errors import CallError, explained
from lowsky.client.evidence import save_evidence
from lowsky.client.local import LocalFiles
from lowsky.client.pictures import Frame, PictureLike, as_picture, push_requests
from lowsky.client.records import record_of
from lowsky.client.sending import send_all
from lowsky.client.target import StrPath, find_target
from lowsky.client.uploading import SLOWEST_BYTES_PER_S, Uploader
from lowsky.client.watch import OutageListener, Watch
from lowsky.core.errors import LowskyError
from lowsky.maps.export import export
from lowsky.rpc.channels import bearer, open_channel
from lowsky.v1 import events_pb2, feeds_pb2
from lowsky.v1.events_pb2 import Event, EventFilter, EvidenceFile
from lowsky.v1.events_pb2_grpc import EventServiceStub
from lowsky.v1.feeds_pb2 import FEED_STATE_FAILED, FEED_STATE_FINISHED, Feed
from lowsky.v1.feeds_pb2_grpc import FeedServiceStub
from lowsky.v1.pictures_pb2 import DetectRequest, DetectResponse
from lowsky.v1.pictures_pb2_grpc import PictureServiceStub

if TYPE_CHECKING:
    from lowsky.client.dataset.export import Exported

POLL_S = 0.2
PAGE_SIZE = 500

type Tree = Mapping[str, Any]


class Filters(TypedDict, total=False):
    """An event must match all that are given. A time without a zone is local."""

    feed: str | None
    label: str | None
    only_alerts: bool
    only_held: bool
    since: datetime | None
    until: datetime | None
    zone: str | None
    severity: str | None  # or a worse one
    only_unacknowledged: bool
    verdict: Literal["confirmed", "dismissed", "relabelled", "none"] | None
    only_silencing: bool
    with_merged: bool


class Client:
    """Calls a gateway. What isn't given comes from LOWSKY_* variables, and then from `data`/client.json.

    Threads may share it. A call that fails raises `CallError`.
    """

    def __init__(
        self,
        address: str | None = None,
        token: str | None = None,
        ca: StrPath | None = None,
        plaintext: bool = False,
        timeout: float = 30,
        data: StrPath | None = None,
    ) -> None:
        target = find_target(address, token, ca, plaintext, data)
        self.address, self.timeout = target.address, timeout
        self._metadata = bearer(target.token)
        self._channel = open_channel(target.address, target.ca, target.plaintext)
        self._feeds = FeedServiceStub(self._channel)
        self._events = EventServiceStub(self._channel)
        self._pictures = PictureServiceStub(self._channel)
        self._watches: WeakSet[Watch] = WeakSet()

    def close(self) -> None:
        for watch in list(self._watches):
            watch.close()
        self._channel.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def add_feed(self, id: str, url: str = "", model: str = "", settings: Tree | None = None) -> Feed:
        """Without a URL, the feed waits for `push`."""
        request = feeds_pb2.AddFeedRequest(feed=_feed(id, url, model, settings))
        return self._call(self._feeds.AddFeed, request).feed

    def update_feed(
        self, id: str, url: str | None = None, model: str | None = None, settings: Tree | None = None
    ) -> Feed:
        """Changes what is given. `settings` replaces the feed's settings whole."""
        given = {"url": url, "model": model, "settings": settings}
        mask = FieldMask(paths=[name for name, value in given.items() if value is not None])
        request = feeds_pb2.UpdateFeedRequest(feed=_feed(id, url, model, settings), update_mask=mask)
        return self._call(self._feeds.UpdateFeed, request).feed

    def remove_feed(self, id: str) -> None:
        self._call(self._feeds.RemoveFeed, feeds_pb2.RemoveFeedRequest(id=id))

    def feed(self, id: str) -> Feed:
        return self._call(self._feeds.GetFeed, feeds_pb2.GetFeedRequest(id=id)).feed

    def feeds(self) -> list[Feed]:
        return list(self._call(self._feeds.ListFeeds, feeds_pb2.ListFeedsRequest()).feeds)

    def upload(
        self,
        path: StrPath | Sequence[StrPath],
        id: str | None = None,
        model: str = "",
        settings: Tree | None = None,
        telemetry: StrPath | None = None,
        *,
        route: StrPath | None = None,
        start: bool = True,
        patience: float = 600,
        on_progress: Callable[[int, int], object] | None = None,
        on_outage: OutageListener | None = None,
    ) -> Feed:
        """Sends what the server lacks of a video, or of a flight: a folder of photos, or a list of them.

        It returns once the server has it all, and `wait` once it has been watched. It outlasts an outage of
        `patience` seconds. `on_progress` is told how many bytes the server has, and how many there are.
        """
        tree = deepcopy(dict(settings or {}))
        camera, maps = tree.get("camera") or {}, tree.get("map") or {}
        stated_telemetry, stated_route = camera.pop("telemetry", None), maps.pop("route", None)
        files = LocalFiles(path, telemetry or stated_telemetry)
        offer = feeds_pb2.OfferUploadRequest()
        if route := route or stated_route:
            from lowsky.maps.reading import read_route  # its libraries are slow to load
            from lowsky.maps.sent import pack_route

            offer.route.extend(pack_route(read_route(Path(route), maps.pop("crs", None))))
        offer.feed.CopyFrom(_feed(files.name if id is None else id, "", model, tree))
        uploader = Uploader(self._feeds, self._call, self.timeout, patience, on_outage)
        feed = uploader.send(offer, files, on_progress)
        return uploader.start([feed.id])[0] if start else feed

    def start(self, ids: Sequence[str], patience: float = 600) -> list[Feed]:
        """Has uploads watched that were sent with `start=False`. Videos of one site are fused."""
        return Uploader(self._feeds, self._call, self.timeout, patience).start(ids)

    def wait(self, id: str, timeout: float | None = None) -> Feed:
        """Until an uploaded file is FINISHED or FAILED, even if the server goes away meanwhile."""
        deadline = time.monotonic() + (math.inf if timeout is None else timeout)
        while True:
            patience = min(self.timeout, max(deadline - time.monotonic(), 1))
            try:
                feed = self._call(self._feeds.GetFeed, feeds_pb2.GetFeedRequest(id=id), patience).feed
            except CallError as error:
                if not error.passing:
                    raise
                reason = str(error)
            else:
                if feed.status.state in (FEED_STATE_FINISHED, FEED_STATE_FAILED):
                    return feed
                if feed.kind != feeds_pb2.FEED_KIND_UPLOADED:
                    raise CallError(f"{id} is live, and never ends", grpc.StatusCode.FAILED_PRECONDITION)
                reason = f"{feed.status.frames_processed} frames are done"
            if time.monotonic() >= deadline:
                message = f"{id} didn't finish in {timeout:g} s: {reason}"
                raise CallError(message, grpc.StatusCode.DEADLINE_EXCEEDED, passing=True)
            time.sleep(POLL_S)

    def coverage(self, id: str) -> feeds_pb2.GetCoverageResponse:
        """The stretches of its route that an uploaded patrol didn't search."""
        return self._call(self._feeds.GetCoverage, feeds_pb2.GetCoverageRequest(id=id))

    def push(self, id: str, frames: Iterable[Frame | PictureLike]) -> feeds_pb2.PushFramesResponse:
        """Sends frames until they run out. They are read in another thread."""
        start = partial(self._feeds.PushFrames.future, metadata=self._metadata)
        with explained(self.address):
            return send_all(start, push_requests(id, frames))

    def detect(self, picture: PictureLike, model: str = "") -> DetectResponse:
        return self._call(self._pictures.Detect, DetectRequest(picture=as_picture(picture), model=model))

    def events(self, **filters: Unpack[Filters]) -> Iterator[Event]:
        """Newest first. Pages are fetched as they are needed."""
        request = events_pb2.ListEventsRequest(filter=_filter(filters), page_size=PAGE_SIZE)
        while True:
            page = self._call(self._events.ListEvents, request)
            yield from page.events
            if not page.next_page_token:
                return
            request.page_token = page.next_page_token

    def records(self, **filters: Unpack[Filters]) -> Iterator[dict[str, Any]]:
        """The events as dicts, with the keys of events.jsonl."""
        return map(record_of, self.events(**filters))

    def export(
        self, path: StrPath, format: str = "", limit: int | None = None, **filters: Unpack[Filters]
    ) -> None:
        """Writes GeoJSON, KML or CSV, by default as the suffix says. It appears whole or not at all."""
        pieces = export(islice(self.records(**filters), limit), format or Path(path).suffix[1:].lower())
        with appearing(Path(path)) as temporary, temporary.open("w", encoding="utf-8", newline="") as file:
            file.writelines(pieces)

    def export_dataset(
        self, folder: StrPath, limit: int | None = None, **filters: Unpack[Filters]
    ) -> Exported:
        """Writes the events that have a verdict as data sets for `lowsky train`, in a new or empty folder."""
        from lowsky.client.dataset.export import export_dataset  # its libraries are slow to load

        filters["with_merged"] = True  # each camera's view teaches something
        reviewed = islice((event for event in self.events(**filters) if event.verdict), limit)
        return export_dataset(
            Path(folder), reviewed, lambda feed: self.events(feed=feed, with_merged=True), self._chunks
        )

    def event(self, id: str) -> Event:
        return self._call(self._events.GetEvent, events_pb2.GetEventRequest(id=id)).event

    def watch(
        self,
        *,
        cursor: str | None = None,
        on_outage: OutageListener | None = None,
        **filters: Unpack[Filters],
    ) -> Watch:
        """Subscribes before it returns. `on_outage` gets the error when the server goes, and None after."""
        wanted = _filter(filters)
        watch = Watch(
            lambda place: self._events.WatchEvents(
                events_pb2.WatchEventsRequest(filter=wanted, cursor=place), metadata=self._metadata
            ),
            cursor or "",
            self.address,
            self.timeout,
            on_outage,
        )
        self._watches.add(watch)
        return watch

    def download(self, id: str, folder: StrPath) -> list[Path]:
        """Saves the event's files so far, with their sums checked, and then manifest.json."""
        return save_evidence(self.event(id), Path(folder), partial(self._chunks, id))

    def hold(self, id: str) -> Event:
        return self._call(self._events.HoldEvent, events_pb2.HoldEventRequest(id=id)).event

    def release(self, id: str) -> Event:
        return self._call(self._events.HoldEvent, events_pb2.HoldEventRequest(id=id, release=True)).event

    def acknowledge(self, id: str) -> Event:
        return self._review(id, events_pb2.REVIEW_ACTION_ACKNOWLEDGE)

    def confirm(self, id: str) -> Event:
        return self._review(id, events_pb2.REVIEW_ACTION_CONFIRM)

    def dismiss(self, id: str) -> Event:
        """If the thing never moved, its spot is kept quiet, and the event has `silencing`."""
        return self._review(id, events_pb2.REVIEW_ACTION_DISMISS)

    def relabel(self, id: str, label: str) -> Event:
        return self._review(id, events_pb2.REVIEW_ACTION_RELABEL, label)

    def retract(self, id: str) -> Event:
        """Takes the verdict back."""
        return self._review(id, events_pb2.REVIEW_ACTION_RETRACT)

    def verify(self, id: str) -> events_pb2.VerifyEventResponse:
        return self._call(self._events.VerifyEvent, events_pb2.VerifyEventRequest(id=id))

    def rebuild_index(self) -> events_pb2.RebuildIndexResponse:
        """Returns the totals. It has no deadline, as it reads every manifest in the bucket."""
        totals = events_pb2.RebuildIndexResponse()
        with explained(self.address):
            for reply in self._events.RebuildIndex(events_pb2.RebuildIndexRequest(), metadata=self._metadata):
                totals = reply
        return totals

    def _review(self, id: str, action: events_pb2.ReviewAction.ValueType, label: str = "") -> Event:
        request = events_pb2.ReviewEventRequest(id=id, action=action, label=label)
        return self._call(self._events.ReviewEvent, request).event

    def _chunks(self, id: str, file: EvidenceFile) -> Iterator[bytes]:
        request = events_pb2.DownloadEvidenceRequest(id=id, name=file.name)
        timeout = self.timeout + file.size / SLOWEST_BYTES_PER_S
        with explained(self.address):
            for reply in self._events.DownloadEvidence(request, timeout, self._metadata):
                yield reply.chunk

    def _call[Request, Reply](
        self,
        method: grpc.UnaryUnaryMultiCallable[Request, Reply],
        request: Request,
        timeout: float | None = None,
    ) -> Reply:
        with explained(self.address):
            return method(request, timeout or self.timeout, self._metadata)


def _feed(id: str, url: str | None, model: str | None, settings: Tree | None) -> Feed:
    feed = Feed(id=id, url=url or "", model=model or "")
    try:
        if settings:
            feed.settings.update(settings)
    except TypeError, ValueError:
        raise LowskyError("settings should hold only dicts, lists, strings, numbers and booleans") from None
    return feed


def _filter(filters: Filters) -> EventFilter:
    if unknown := filters.keys() - Filters.__optional_keys__:
        raise TypeError(f"no filter is called {min(unknown)}")
    fields: dict[str, Any] = {
        name: value.astimezone(UTC) if isinstance(value, datetime) else value
        for name, value in filters.items()
    }
    if (verdict := fields.pop("verdict", None)) == "none":
        fields["only_without_verdict"] = True
    elif verdict:
        if (name := f"VERDICT_{verdict.upper()}") not in events_pb2.Verdict.keys()[1:]:
            raise LowskyError("verdict should be confirmed, dismissed, relabelled or none")
        fields["verdict"] = name
    return EventFilter(**fields)
