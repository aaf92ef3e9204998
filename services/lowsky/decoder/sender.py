"""Hands one run's frames to the gate, no faster than the later stages take them."""

import time
from collections.abc import Callable

from lowsky.bus.connection import Bus
from lowsky.bus.feeds import next_epoch
from lowsky.bus.leases import Lease, Leases
from lowsky.bus.pair import DecoderEnd
from lowsky.bus.parcels import Pace
from lowsky.bus.ring import RingWriter
from lowsky.core.messages import Pixels
from lowsky.core.settings import Settings
from lowsky.v1.bus_pb2 import Ending, FrameNote, Run, Stamp

WINDOW = 300  # frames that a file may be ahead of fusion
LONGEST_STALL_S = 120.0  # then a message must have been lost


class RunOverError(Exception):
    """A later stage has lost its place, or the feed has changed."""


class Sender:
    def __init__(
        self, bus: Bus, gate: DecoderEnd, leases: Leases, lease: Lease, finite: bool, max_pixels: int
    ) -> None:
        self._end, self._gate = gate, gate.gate
        self._lease, self._record = lease, lease.record
        self._check()
        self._run = Run(
            uid=lease.uid,
            epoch=leases.commit(lease, [next_epoch(lease.uid)])[0],
            model=self._record.feed.model,
            finite=finite,
            alert_on=Settings.from_json(self._record.settings_json).fusion.alert_on,
        )
        self._pace = Pace(bus, self._run)
        if finite:
            self._pace.begin()
        self._fused, self._advanced = 0, time.monotonic()
        self._ring = RingWriter(gate.pair, f"{lease.uid}-{self._run.epoch}", max_pixels)
        self._introduced = False

    def send(self, stamp: Stamp, luma: Pixels) -> None:
        self._check()
        if self._run.finite:
            self._await_fusion(lambda: stamp.index - self._fused < WINDOW)
        while (slot := self._ring.write(stamp.index, luma)) is None:
            time.sleep(0.01)
            self._check()
        self._send(FrameNote(slot=slot, stamp=stamp))

    def end(self, error: str) -> None:
        """Returns only by raising: once fusion has recorded the end, the lease is withdrawn."""
        self._send(FrameNote(ending=Ending(error=error)))
        self._await_fusion(lambda: False)

    def close(self) -> None:
        self._ring.close()

    def _send(self, note: FrameNote) -> None:
        note.run.CopyFrom(self._run)
        if not self._introduced:
            note.ring, note.settings_json, self._introduced = (
                self._ring.name,
                self._record.settings_json,
                True,
            )
        self._end.send(note)

    def _await_fusion(self, enough: Callable[[], bool]) -> None:
        while not enough():
            self._check()
            fused = self._pace.frames()
            if fused is None or (
                fused == self._fused and time.monotonic() - self._advanced > LONGEST_STALL_S
            ):
                raise RunOverError
            if fused == self._fused:
                time.sleep(0.05)
            else:
                self._fused, self._advanced = fused, time.monotonic()

    def _check(self) -> None:
        changed = self._lease.record.feed.version != self._record.feed.version
        if self._lease.lost or changed or self._gate is None or self._end.gate != self._gate:
            raise RunOverError
