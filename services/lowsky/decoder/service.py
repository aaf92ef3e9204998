"""The decoder as a service: a thread for each feed that it leases, for as long as its gate is there."""

import shutil
import time
from pathlib import Path
from threading import Event as Flag

import cv2

from lowsky.bus.chunks import ChunkWriter
from lowsky.bus.connection import Bus
from lowsky.bus.feeds import FeedRegistry
from lowsky.bus.leases import RENEW_S, Lease, Leases
from lowsky.bus.pair import PRESENCE_S, DecoderEnd
from lowsky.bus.previews import Previews
from lowsky.bus.ring import remove_leftovers, safe_name
from lowsky.bus.worker import keep_working
from lowsky.core.deployment import Deployment
from lowsky.core.logs import logger
from lowsky.decoder.intake import RECEIVED, Intake, Workplace
from lowsky.store.bucket import Bucket
from lowsky.v1.feeds_pb2 import FEED_KIND_UPLOADED

FILES_AT_ONCE = 2  # one gate keeps up with no more


def serve(deployment: Deployment, stop: Flag) -> None:
    deployment.require("spool_dir")
    cv2.setNumThreads(1)
    remove_leftovers(deployment.pair)
    scratch = Path(deployment.spool_dir or "") / "decoder" / safe_name(deployment.pair)
    shutil.rmtree(scratch, ignore_errors=True)
    scratch.mkdir(parents=True, exist_ok=True)
    bus = Bus(deployment)
    gate = DecoderEnd(bus, deployment.pair)
    service = _Service(Workplace(deployment, bus, Bucket(deployment), Leases(bus, "decoder"), gate, scratch))
    keep_working(lambda: service.work(stop), stop)
    service.close()


class _Service:
    def __init__(self, place: Workplace) -> None:
        self._place = place
        self._intakes: dict[str, Intake] = {}
        self._footage = ChunkWriter(place.bus)
        self._looked, self._gate_seen = 0.0, -float("inf")
        self._reported = 0.0

    def work(self, stop: Flag) -> None:
        """Feeds run on while the durable Redis is away: their epochs fence them further down."""
        place = self._place
        self._look_after_media()
        FeedRegistry(place.bus).check_format()
        while not stop.is_set():
            if self._looked - self._gate_seen < PRESENCE_S:  # our own slowness says nothing of the gate
                place.leases.renew(uid for uid, intake in self._intakes.items() if intake.finite)
            elif place.leases.held:
                logger().warning("giving up the feeds, since this decoder's gate is away")
                place.leases.leave()
            self._follow_leases()
            if time.monotonic() - self._reported >= 1:
                self._reported = time.monotonic()
                place.leases.report((intake.lease, intake.report()) for intake in self._intakes.values())
            stop.wait(RENEW_S)
            self._look_after_media()

    def close(self) -> None:
        self._place.leases.leave()
        deadline = time.monotonic() + 2
        for intake in self._intakes.values():
            intake.join(max(deadline - time.monotonic(), 0))
        remove_leftovers(self._place.gate.pair)

    def _look_after_media(self) -> None:
        self._place.gate.look_for_gate()
        self._looked = time.monotonic()
        if self._place.gate.gate:
            self._gate_seen = self._looked
            wanted = Previews(self._place.bus).wanted(list(self._intakes))
            for intake, is_wanted in zip(self._intakes.values(), wanted, strict=True):
                intake.previewer.is_wanted = is_wanted
            self._footage.write(step for intake in self._intakes.values() for step in intake.gather_footage())

    def _follow_leases(self) -> None:
        for uid in [uid for uid, intake in self._intakes.items() if intake.lease.lost]:
            RECEIVED.remove(self._intakes.pop(uid).lease.record.feed.id)
        waiting = [lease for uid, lease in self._place.leases.held.items() if uid not in self._intakes]
        renewal = time.monotonic() + RENEW_S
        for lease in sorted(waiting, key=_added):
            if time.monotonic() > renewal:  # starting many at once would outlast their leases
                break
            if lease.record.feed.kind != FEED_KIND_UPLOADED or self._has_room_for(lease):
                self._intakes[lease.uid] = Intake(self._place, lease)
                self._intakes[lease.uid].start()

    def _has_room_for(self, upload: Lease) -> bool:
        """A site's videos count as one. They wait for each other, and may be with different decoders, so the
        oldest site never waits for room: two sites could otherwise hold each other up for ever."""
        files = {each.lease.record.site or uid for uid, each in self._intakes.items() if each.finite}
        held = self._place.leases.held.values()
        joined = [
            lease for lease in held if lease.record.site and lease.record.feed.kind == FEED_KIND_UPLOADED
        ]
        oldest = [min(joined, key=_added).record.site] if joined else []
        return len(files) < FILES_AT_ONCE or upload.record.site in (*files, *oldest)


def _added(lease: Lease) -> int:
    return lease.record.feed.added_at.ToNanoseconds()
