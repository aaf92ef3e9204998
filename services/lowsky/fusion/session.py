"""One leased feed in the fusion service: parcels in, commits out."""

import math
import time
from collections import deque
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from lowsky.bus import feeds, log
from lowsky.bus.connection import Bus, Command
from lowsky.bus.events import EventIndex
from lowsky.bus.leases import Lease
from lowsky.bus.parcels import Pace
from lowsky.bus.previews import Previews
from lowsky.bus.uploads import UploadNotes, note_look
from lowsky.core.bundle import Manifest, named_bundle
from lowsky.core.errors import LowskyError
from lowsky.core.messages import Update
from lowsky.core.settings import MapSettings, Settings
from lowsky.fusion.atlas import Atlas
from lowsky.fusion.bulletin import Bulletin
from lowsky.fusion.counts import expect_labels
from lowsky.fusion.crew import Crew
from lowsky.fusion.dismissals import quiet_spots
from lowsky.fusion.fusion import Fusion, id_prefix
from lowsky.fusion.ledger import Ledger
from lowsky.fusion.order import Order
from lowsky.fusion.profiles import fusion_for
from lowsky.fusion.quiet import QuietSpot
from lowsky.fusion.reattach import LONGEST_BREAK_S
from lowsky.fusion.scans import Seen, look_of, scans_of
from lowsky.fusion.tally import Tally
from lowsky.maps.loading import check_maps
from lowsky.v1.bus_pb2 import Ending, FeedRecord, Parcel, Run
from lowsky.v1.feeds_pb2 import FEED_KIND_UPLOADED

if TYPE_CHECKING:
    from lowsky.fusion.survey import Survey

BREAK_S = 3.0  # after a longer gap in a live feed, tracks start afresh and take up the open events
BLIND_S = 2.5  # how long a feed counts as unwatched after a failed batch, unless a good one follows
PACE_FRAMES = 30
TRACKS = 2**32  # that one `Fusion` may count


class Session:
    def __init__(self, bus: Bus, crew: Crew, lease: Lease, models: Path | None) -> None:
        self.lease, self.crew = lease, crew
        self.cursor = b"0"
        self.ended = False
        self._waiting: deque[Seen | Ending] = deque()  # of a file: what has yet to be fused
        self._reached = -math.inf  # the UTC of the last of that
        self.run = Run()
        self.order = Order(finite=False)
        self._bus, self._models = bus, models
        state = feeds.FeedRegistry(bus).state(lease.uid)
        self.tally = Tally(lease.record, state.progress)
        self.bulletin = Bulletin(state.checkpoint)
        self._saved = state.checkpoint
        self._is_spent = state.outcome is not None  # it stays until its site's other recordings are too
        self._settings = Settings()  # the run's
        self._ledger = self._new_ledger()
        self._fusion: Fusion | Survey | None = None
        self._first_track = 0
        self._blind_until = -math.inf
        self._heard = time.monotonic()
        self._spots: dict[str, QuietSpot] = {}
        self._spots_read_with: FeedRecord | None = None
        crew.join(self)

    @property
    def time(self) -> float:
        return self._ledger.time

    @property
    def turn(self) -> float:
        if self._is_spent:
            return math.inf
        first = self._waiting[0] if self._waiting else None
        if isinstance(first, Seen):
            return first.scan.utc or self._reached
        return self._reached if first is None else -math.inf

    @property
    def is_waiting(self) -> bool:
        return bool(self._waiting)

    def add(self, parcel: Parcel) -> None:
        if (
            self._is_spent
            or self.lease.record.removed
            or parcel.run.epoch < max(self.run.epoch, self._saved.epoch)
        ):
            return
        if parcel.run.epoch > self.run.epoch:
            if not self.run.finite:
                self.advance(math.inf)  # the missing parcels will never come
            self._begin(parcel.run)
        if not self.run.finite or self._fusion:
            self.order.add(parcel, time.monotonic())

    def advance(self, now: float) -> None:
        take = self._take_of_file if self.run.finite else self._take_live
        for parcel in self.order.take(now):
            if not self._is_spent:
                take(parcel)

    def step(self) -> None:
        """Fuses a file's next frame."""
        seen = self._waiting.popleft()
        if isinstance(seen, Ending):
            is_blank = 0 < self.lease.record.feed.photos == self.tally.unread
            self.end(seen.error or "none of its photos can be read" * is_blank)
            return
        assert self._fusion
        if seen.stamp.fault:
            self.tally.note_unread(seen.stamp.fault)
        else:
            self._ledger.note(self._fusion.process(seen.scan, seen.detections), seen.stamp)
        if seen.scan.footprint and self.lease.record.feed.kind == FEED_KIND_UPLOADED:
            self._commit(note_look(self.lease.uid, look_of(seen, self._settings.camera)))
        elif self._shares or not self._waiting:
            self._commit()
        if not self._waiting or seen.stamp.index % PACE_FRAMES == 0:
            Pace(self._bus, self.run).advance(seen.stamp.index + 1)

    def tidy(self) -> None:
        if self._is_spent:
            self._retire()
            return
        if self._waiting:
            Pace(self._bus, self.run).hold()
        self._follow_dismissals()
        is_silent = not self.run.finite and time.monotonic() - self._heard > LONGEST_BREAK_S
        if self.lease.record.removed or (is_silent and self._ledger.has_open):
            self._close_events()
        self._commit()
        is_free = self._is_recording or not self.bulletin.items  # another camera may hold its event open
        if self.lease.record.removed and is_free:
            self.end("")

    def fail(self, error: str) -> None:
        """A file ends with what it has. A live feed goes on with fresh tracks."""
        if self.run.finite:
            self.end(error)
        else:
            self.tally.error, self._fusion = error, None

    def end(self, error: str) -> None:
        uid = self.lease.uid
        self._close_events()
        self.tally.error = error or self.tally.error
        self._commit(*self.tally.report(), feeds.note(uid, "outcome", error), feeds.done("decoder", uid))
        self._is_spent = True
        self._waiting.clear()
        self._retire()

    def take_commands(self) -> list[Command]:
        uid = self.lease.uid
        entry, self._saved = self._ledger.take()
        revisions, published = self.bulletin.take()
        self._saved.published.extend(published)
        checkpoint = feeds.note(uid, "checkpoint", self._saved.SerializeToString())
        return [*revisions, *[log.append(uid, entry)] * bool(entry.trails), checkpoint]

    def _retire(self) -> None:
        if not self.ended and (not self._is_recording or self.crew.finish()):
            self._commit(feeds.done("fusion", self.lease.uid), *log.wake_archive(self.lease.uid))
            self.ended = True

    def _begin(self, run: Run) -> None:
        self._commit()
        self._waiting.clear()
        self._reached = -math.inf
        self.run, self.order, self._fusion = run, Order(run.finite), None
        self.tally.begin_run()
        stored = feeds.FeedRegistry(self._bus).settings_json(run)
        self._settings = Settings.from_json(stored or self.lease.record.settings_json)
        pace = Pace(self._bus, run)
        if run.finite and (pace.frames() != 0 or pace.is_held()):  # an earlier owner had its first frames
            pace.ask_for_replay()
        elif run.finite:
            self.tally.begin_file()
            self._start_tracks(self._settings)

    def _take_of_file(self, parcel: Parcel) -> None:
        if parcel.failure:
            raise LowskyError(parcel.failure)
        self.tally.count(parcel)
        for seen in scans_of(parcel):
            self._waiting.append(seen)
            self._reached = seen.scan.utc or self._reached
        if parcel.HasField("ending"):
            self._waiting.append(parcel.ending)
        while self._waiting and not self._shares:
            self.step()

    def _take_live(self, parcel: Parcel) -> None:
        if parcel.failure:
            self.tally.error, self._blind_until = parcel.failure, time.monotonic() + BLIND_S
        elif parcel.answers:
            self._blind_until = -math.inf
        watched = time.monotonic() >= self._blind_until
        self.tally.count(parcel, watched)
        for stamp, scan, detections in scans_of(parcel) if watched else ():
            if self._ledger.has_recorded(scan.time):
                continue
            fusion = self._fusion
            if fusion is None or (self._settings.profile == "sky" and scan.time - self.time > BREAK_S):
                fusion = self._start_tracks(self._usable(self._settings))
            self._ledger.note(update := fusion.process(scan, detections), stamp)
            if stamp.previewed:
                Previews(self._bus).put_sightings(self.lease.uid, stamp, update.sightings)
            self._heard = time.monotonic()
        self._commit()

    def _usable(self, settings: Settings) -> Settings:
        """A map may have been spoilt since the gateway checked it. That must not silence a camera."""
        try:
            check_maps(settings)
        except LowskyError as error:
            self.tally.error = f"watching without the map and the rules: {error}"
            return replace(settings, map=MapSettings(), rules=())
        return settings

    def _start_tracks(self, settings: Settings) -> Fusion | Survey:
        self._commit(even_if_quiet=self._ledger.has_open)
        manifest = Manifest.load(named_bundle(self._models, self.run.model))
        expect_labels(manifest.classes)
        self._first_track += TRACKS
        see = partial(self.crew.see, self.lease.uid, self._first_track) if self._shares else None
        self._fusion = fusion_for(self.lease.record.feed.id, settings, manifest, see, self._atlas(settings))
        self._ledger = self._new_ledger()
        self._keep_quiet()
        return self._fusion

    def _follow_dismissals(self) -> None:
        """A dismissal has the leases reload their records. It changes none, and so starts no run."""
        record = self.lease.record
        if record is not self._spots_read_with and record.feed.kind != FEED_KIND_UPLOADED:
            self._spots, self._spots_read_with = quiet_spots(EventIndex(self._bus), record.feed.id), record
            self._keep_quiet()

    def _keep_quiet(self) -> None:
        if isinstance(self._fusion, Fusion) and not self.run.finite:
            self._fusion.quiet.keep(self._spots.values())
            self._ledger.give_up(self._spots)

    def _atlas(self, settings: Settings) -> Atlas:
        if not self.lease.record.route_sha256:
            return Atlas(settings)
        from lowsky.maps.sent import unpack_route  # its libraries are slow to load

        return Atlas(settings, unpack_route(UploadNotes(self._bus).route(self.lease.uid).lines))

    @property
    def _is_recording(self) -> bool:
        """Of a site. An address that turns out to be a file is not: its site is of live cameras."""
        return bool(self.crew.name) and self.lease.record.feed.kind == FEED_KIND_UPLOADED

    @property
    def _shares(self) -> bool:
        return self._is_recording or (bool(self.crew.name) and not self.run.finite)

    def _new_ledger(self) -> Ledger:
        record = self.lease.record
        content = [record.sha256 or record.uid, record.route_sha256, self.run.model, record.settings_json]
        identity = "\n".join([record.feed.id, *(content if self.run.finite else [record.uid])])
        return Ledger(
            record.feed.id,
            id_prefix(record.feed.id, identity),
            self.run,
            self._saved,
            self._settings,
            self._shares,
        )

    def _close_events(self) -> None:
        self._ledger.close_all(self._fusion.finish() if self._fusion else Update(self.time))

    def _commit(self, *also: Command, even_if_quiet: bool = False) -> None:
        for event, track in self._ledger.take_news():
            self.crew.tell(self, event, self._first_track + track, self._shares)
        self.crew.commit(self, *also, even_if_quiet=even_if_quiet or self._ledger.is_due)
