"""Turns a stream's own timestamps, whatever their faults, into source time."""

from collections.abc import Callable, Iterator
from time import monotonic
from typing import Any

from av.container import InputContainer
from av.format import Flags
from av.stream import Discard
from av.video.stream import VideoStream

from lowsky.core.footage import TICKS, VideoPacket
from lowsky.video.opening import klv_streams

JITTER = 0.5  # seconds; a longer step back means that the camera's clock was reset
JUMP = 10.0  # seconds; so does a longer step forward, in a format that can't record a pause
LEAST_SPACING = 0.01  # seconds between frames that have no timestamps and arrive in a burst


class Clock:
    """Times packets in the order that they are decoded, so results needn't rise: B-frames come late."""

    def __init__(self, interval: float, origin: float | None, closes_jumps: bool, start: float = 0) -> None:
        self._interval = interval
        self._closes_jumps = closes_jumps
        self._offset = None if origin is None else start - origin
        self._newest = start - interval
        self._pts: float | None = None
        self._dts: float | None = None

    def time(self, pts: float | None, dts: float | None) -> float:
        expected = self._newest + self._interval
        if dts is not None:
            if self._dts is not None and dts < self._dts - JITTER:
                self._offset = None
            self._dts = dts
        if pts is None or pts == self._pts:
            time = expected
        else:
            if self._offset is None or (self._closes_jumps and pts + self._offset > expected + JUMP):
                self._offset = expected - pts
            self._pts = pts
            time = pts + self._offset
        self._newest = max(self._newest, time)
        return time

    def beside(self, pts: float | None) -> tuple[float, bool]:
        """The time of another stream's packet, and whether it is exact or only its place among the frames."""
        expected = self._newest + self._interval
        if pts is None or self._offset is None or abs(pts + self._offset - expected) > JUMP:
            return expected, False
        return pts + self._offset, True


def timed_packets(
    container: InputContainer,
    stream: VideoStream,
    live_start: float | None = None,
    take_klv: Callable[[Any, float, bool], None] | None = None,
) -> Iterator[VideoPacket]:
    """The stream's packets, with source time as their pts. Two readings of a file give the same times.

    `take_klv` gets each packet of telemetry, and what `Clock.beside` says of it.
    """
    unit = float(stream.time_base or 0)
    interval = 1 / float(stream.guessed_rate or 25)
    if live_start is None:
        origin = None if stream.start_time is None else stream.start_time * unit
        clock = Clock(interval, origin, _has(container, Flags.ts_discont))
    else:
        clock = Clock(interval, None, True, live_start)
    in_order = lacks_display_times(container, stream)
    by_arrival = live_start is not None and _has(container, Flags.no_timestamps)  # as MJPEG over HTTP
    needs_pts = live_start is not None and stream.cctx.has_b_frames and not by_arrival
    arrival = 0.0
    others = klv_streams(container) if take_klv else []
    for other in others:
        other.discard = Discard.default
    packet: Any
    for packet in container.demux(stream, *others):
        if others and take_klv and packet.stream.type == "data":
            take_klv(
                packet, *clock.beside(None if packet.pts is None else float(packet.pts * packet.time_base))
            )
            continue
        # RTSP leaves its first packet untimed, and among reordered frames its time can't be guessed.
        if not packet.size or (needs_pts and packet.pts is None):
            continue
        needs_pts = False
        if by_arrival:
            arrival = max(monotonic(), arrival + LEAST_SPACING)
            time = clock.time(arrival, None)
        else:
            dts = packet.dts
            pts = dts if in_order else packet.pts
            time = clock.time(None if pts is None else pts * unit, None if dts is None else dts * unit)
        packet.pts = round(time * TICKS)
        yield packet


def lacks_display_times(container: InputContainer, stream: VideoStream) -> bool:
    """Whether frames are reordered in a format that doesn't record when each one is shown."""
    bare = _has(container, Flags.no_timestamps)
    return bool(stream.cctx.has_b_frames and (bare or container.format.name in ("avi", "asf")))


def _has(container: InputContainer, flag: Flags) -> bool:
    return bool(container.format.flags & flag.value)
