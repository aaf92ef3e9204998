"""One leased feed in the fusion service: parcels in, commits out."""

import math
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from prometheus_client import Counter

from lowsky.bus import feeds, log
from lowsky.bus.connection import Bus, Command
from lowsky.bus.events import revise
from lowsky.bus.leases import Lease, Leases
from lowsky.bus.parcels import Pace
from lowsky.core.bundle import Manifest, named_bundle
from lowsky.core.errors import LowskyError
from lowsky.core.messages import Detection, Scan, detections_of
from lowsky.core.settings import FusionSettings
from lowsky.fusion.fusion import Fusion, id_prefix
from lowsky.fusion.ledger import Ledger
from lowsky.fusion.order import Order
from lowsky.fusion.reattach import LONGEST_BREAK_S
from lowsky.monitor.meter import Meter
from lowsky.rpc.regions import unpack_answers
from lowsky.v1.bus_pb2 import Parcel, Progress, Run

PROCESSED = Counter("lowsky_frames_processed", "Frames that went through every stage.", ["feed"])
SHED = Counter("lowsky_frames_shed", "Live frames that any stage dropped.", ["feed"])
BREAK_S = 3.0  # after a longer gap in a live feed, tracks start afresh and take up the open events
BLIND_S = 2.5  # how long a feed counts as unwatched after a failed batch, unless a good one follows


class Session:
    def __init__(self, bus: Bus, leases: Leases, lease: Lease, models: Path | None) -> None:
        self.lease = lease
        self.cursor = b"0"
        self.ended = False
        self.order = Order(finite=False)
        self._bus, self._leases, self._models = bus, leases, models
        state = feeds.FeedRegistry(bus).state(lease.uid)
        self._saved = state.checkpoint
        self.run = Run()
        self._ledger = self._new_ledger()
        self._fusion: Fusion | None = None
        self._processed = Meter(PROCESSED, lease.record.feed.id, state.progress.processed)
        self._shed = Meter(SHED, lease.record.feed.id, state.progress.shed)
        self._counted = state.progress.time
        self._index: int | None = None  # of the last frame that came
        self._blind_until = -math.inf
        self._heard = time.monotonic()
        self._error = ""

    def add(self, parcel: Parcel) -> None:
        if self.ended or parcel.run.epoch < max(self.run.epoch, self._saved.epoch):
            return
        if parcel.run.epoch > self.run.epoch:
            self.advance(math.inf)
            self._begin(parcel.run)
        if not self.run.finite or self._fusion:
            self.order.add(parcel, time.monotonic())

    def advance(self, now: float) -> None:
        for parcel in () if self.run.finite and now == math.inf else self.order.take(now):
            if not self.ended:
                self._take(parcel)

    def tidy(self) -> None:
        if self.lease.record.removed and not self.ended:
            self.end("")
        elif (
            self._ledger.has_open and not self.run.finite and time.monotonic() - self._heard > LONGEST_BREAK_S
        ):
            self._close_events()
            self._commit()

    def fail(self, error: str) -> None:
        """A file ends with what it has. A live feed goes on with fresh tracks."""
        if self.run.finite:
            self.end(error)
        else:
            self._error, self._fusion = error, None

    def end(self, error: str) -> None:
        uid = self.lease.uid
        self._close_events()
        self._error = error
        ending = [feeds.note(uid, "outcome", error), feeds.done("decoder", uid), feeds.done("fusion", uid)]
        self._commit(*self.report(), *ending, log.wake_archive(uid))
        self.ended = True

    def report(self) -> list[Command]:
        progress = Progress(
            processed=self._processed.total,
            shed=self._shed.total,
            processed_fps=self._processed.rate(),
            shed_fps=self._shed.rate(),
            time=self._counted,
            utc=time.time(),
        )
        error, self._error = self._error, ""
        said = feeds.note(self.lease.uid, "progress", progress.SerializeToString())
        return [said, feeds.note_error(self.lease.uid, error)] if error else [said]

    def _begin(self, run: Run) -> None:
        self._commit()
        self.run, self.order, self._index, self._fusion = run, Order(run.finite), None, None
        if run.finite and Pace(self._bus, run).frames() != 0:  # an earlier owner had its first frames
            Pace(self._bus, run).ask_for_replay()
        elif run.finite:
            self._processed.total = 0
            self._start_tracks()

    def _start_tracks(self) -> Fusion:
        if self._ledger.has_open:
            self._commit(even_if_quiet=True)
        manifest = Manifest.load(named_bundle(self._models, self.run.model))
        self._fusion = Fusion(self.lease.record.feed.id, FusionSettings(tuple(self.run.alert_on)), manifest)
        self._ledger = self._new_ledger()
        return self._fusion

    def _new_ledger(self) -> Ledger:
        record = self.lease.record
        content = [record.sha256 or record.uid, self.run.model, record.settings_json]
        identity = "\n".join([record.feed.id, *(content if self.run.finite else [record.uid])])
        return Ledger(record.feed.id, id_prefix(record.feed.id, identity), self.run, self._saved)

    def _take(self, parcel: Parcel) -> None:
        if parcel.failure and self.run.finite:
            raise LowskyError(parcel.failure)
        if parcel.failure:
            self._error, self._blind_until = parcel.failure, time.monotonic() + BLIND_S
        elif parcel.answers:
            self._blind_until = -math.inf
        blind = time.monotonic() < self._blind_until
        self._count(parcel, blind)
        for (scan, detections), packed in zip(_scans(parcel), parcel.scans, strict=True) if not blind else ():
            fusion = self._fusion
            if not self.run.finite:
                if self._ledger.has_recorded(scan.time):
                    continue
                if fusion is None or scan.time - self._ledger.time > BREAK_S:
                    fusion = self._start_tracks()
            assert fusion
            self._ledger.note(fusion.process(scan, detections), packed.stamp)
            self._heard = time.monotonic()
        self._commit()
        if parcel.HasField("ending"):
            self.end(parcel.ending.error)
        elif self.run.finite:
            Pace(self._bus, self.run).advance(self._processed.total)

    def _count(self, parcel: Parcel, blind: bool) -> None:
        """Frames are numbered before any stage sheds, so the missing numbers are all that was shed."""
        stamps = [s.stamp for s in parcel.scans if self.run.finite or s.stamp.time > self._counted]
        if stamps:
            first = stamps[0].index if self._index is None else self._index + 1
            processed = 0 if blind else len(stamps)
            self._processed.add(processed)
            self._shed.add(max(stamps[-1].index + 1 - first - processed, 0))
            self._index, self._counted = stamps[-1].index, stamps[-1].time

    def _close_events(self) -> None:
        self._ledger.close_all(self._fusion.finish().closed if self._fusion else [])

    def _commit(self, *also: Command, even_if_quiet: bool = False) -> None:
        commands: list[Command] = []
        if self._ledger.is_due or even_if_quiet:
            uid = self.lease.uid
            revisions, entry, self._saved = self._ledger.take()
            checkpoint = feeds.note(uid, "checkpoint", self._saved.SerializeToString())
            commands = [*map(revise, revisions), log.append(uid, entry), checkpoint]
        if commands or also:
            self._leases.commit(self.lease, [*commands, *also])


def _scans(parcel: Parcel) -> Iterator[tuple[Scan, list[Detection]]]:
    named = [scan.named for scan in parcel.scans]
    regions = sum(map(len, named))
    answers = (
        detections_of(named, unpack_answers(parcel.answers, regions)) if regions else [[] for _ in named]
    )
    for scan, detections in zip(parcel.scans, answers, strict=True):
        stamp, xy = scan.stamp, scan.candidates_xy[:]
        camera = np.array(scan.camera[:]).reshape(2, 3) if scan.camera else None
        places = dict(zip(scan.candidates, zip(xy[::2], xy[1::2], strict=True), strict=True))
        yield Scan(stamp.index, stamp.time, (stamp.width, stamp.height), camera, places, None), detections
