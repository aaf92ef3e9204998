"""Reads the telemetry that a video carries in its own streams: KLV, or DJI's subtitles."""

from collections import Counter, defaultdict
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import av
from av.container import InputContainer
from av.stream import Discard
from av.video.stream import VideoStream

from lowsky.telemetry import srt
from lowsky.telemetry.klv import KlvReader, reading_of
from lowsky.telemetry.log import Log, Reading, TelemetryError
from lowsky.video.clock import timed_packets
from lowsky.video.opening import klv_streams

SLIP_S = 0.5  # how far the time stamps of untimed packets may stray from their place in the stream


class KlvTap:
    """Puts readings on the video's time scale. Of several streams, the first to give one is followed."""

    def __init__(self, keep: Callable[[Reading], None], skipped: Counter[str]) -> None:
        self._keep = keep
        self._readers: dict[int, KlvReader] = defaultdict(lambda: KlvReader(skipped))
        self._chosen: int | None = None
        self._utc = self._time = 0.0  # of the last reading

    def take(self, packet: Any, time: float, is_exact: bool) -> None:
        if self._chosen not in (None, packet.stream_index):
            return
        for items in self._readers[packet.stream_index].feed(bytes(packet)):
            step = items["utc"] - self._utc
            follows = self._chosen is not None and step > 0 and abs(self._time + step - time) < SLIP_S
            self._time = self._time + step if follows and not is_exact else time
            self._chosen, self._utc, is_exact = packet.stream_index, items["utc"], False
            self._keep(reading_of(items, self._time))


def read_inside(container: InputContainer, video: VideoStream) -> Log:
    """Reads the container to its end. Damage is left for the decoder to report."""
    if klv_streams(container):
        log = Log()
        with suppress(av.FFmpegError):
            for _ in timed_packets(container, video, take_klv=KlvTap(log.add, log.skipped).take):
                pass
        if not (log.values or log.skipped):
            raise TelemetryError("its KLV stream holds no MISB ST 0601 packets")
        return log.finish()
    if not container.streams.subtitles:
        raise TelemetryError("holds no telemetry (neither a KLV stream nor subtitles)")
    *others, last = _subtitles(container, video) or [[]]
    for cues in others:
        with suppress(TelemetryError):
            return srt.read_cues(cues)
    return srt.read_cues(last)


def _subtitles(container: InputContainer, video: VideoStream) -> list[list[srt.Cue]]:
    origin = float((video.start_time or 0) * (video.time_base or 0))
    video.discard = Discard.all
    for stream in container.streams.subtitles:
        stream.discard = Discard.default
    cues = defaultdict(list)
    with suppress(av.FFmpegError):
        for packet in container.demux(*container.streams.subtitles):
            if packet.size > 2 and packet.pts is not None:  # MP4 fills pauses with two bytes
                time = float(packet.pts * packet.time_base) - origin
                cues[packet.stream_index].append((time, bytes(packet).decode(errors="replace")))
    return list(cues.values())
