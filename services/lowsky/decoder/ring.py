"""A feed's footage: its last minute of packets, in memory."""

import threading
import time
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import takewhile

from lowsky.core.footage import TICKS, VideoPacket
from lowsky.video.coding import Coding
from lowsky.video.tape import Tape

SECONDS = 70  # a minute, and the way back to a key frame
MAX_BYTES = 128 * 2**20
PACKET_OVERHEAD = 1024  # bytes; so that a flood of tiny packets is bounded too


@dataclass(frozen=True, slots=True)
class Kept:
    number: int
    time: float
    uptime: float  # time without the outages: an event that one cut short still needs its packets
    arrival: float  # by the monotonic clock
    packet: VideoPacket
    coding: Coding


class RingTape(Tape):
    """One thread may add packets while another reads them."""

    def __init__(self, max_bytes: int = MAX_BYTES, seconds: float = SECONDS) -> None:
        super().__init__()
        self._seconds = seconds
        self._max_bytes = max_bytes
        self._kept: deque[Kept] = deque()
        self._bytes = 0
        self._count = 0
        self._outages = 0.0
        self._changed = threading.Condition()

    def add(self, packet: VideoPacket, coding: Coding) -> None:
        source_time = (packet.pts or 0) / TICKS
        with self._changed:
            if self._kept and self._kept[-1].coding is not coding:
                self._outages += source_time - self._kept[-1].time
            uptime = source_time - self._outages
            self._kept.append(Kept(self._count, source_time, uptime, time.monotonic(), packet, coding))
            self._count += 1
            self._bytes += packet.size + PACKET_OVERHEAD
            while len(self._kept) > 1 and (
                self._bytes > self._max_bytes or uptime - self._kept[0].uptime > self._seconds
            ):
                self._bytes -= self._kept.popleft().packet.size + PACKET_OVERHEAD
            self._changed.notify()

    def take(self, number: int, patience: float, max_wait: float) -> Kept | None:
        """Packet `number`, or the newest key frame if that packet is gone or has lain for `max_wait`."""
        with self._changed:
            if not self._changed.wait_for(lambda: number < self._count, patience):
                return None
            wanted = self._kept[max(number - self._kept[0].number, 0)]
            if wanted.number == number and time.monotonic() - wanted.arrival < max_wait:
                return wanted
            later = takewhile(lambda kept: kept is not wanted, reversed(self._kept))
            return next((kept for kept in later if kept.packet.is_keyframe), wanted)

    def since(self, number: int) -> list[Kept]:
        """The packets from `number` on, as far as they are still kept."""
        with self._changed:
            return list(takewhile(lambda kept: kept.number >= number, reversed(self._kept)))[::-1]

    def key_times(self) -> list[float]:
        with self._changed:
            return sorted(kept.time for kept in self._kept if kept.packet.is_keyframe)

    def close(self) -> None:
        """A ring holds no files."""

    def _replay(self, start: float, coding: Coding) -> Iterator[VideoPacket]:
        with self._changed:
            run = [kept for kept in self._kept if kept.coding is coding]
        keys = [place for place, kept in enumerate(run) if kept.packet.is_keyframe]
        first = max(
            (place for place in keys if run[place].time <= start), default=min(keys, default=len(run))
        )
        return (kept.packet for kept in run[first:])
