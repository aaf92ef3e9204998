"""Decodes timed packets, with no need for the connection that they came from."""

from collections import deque
from collections.abc import Iterator

import av
from av.container import InputContainer
from av.video.stream import VideoStream

from lowsky.core.footage import TICKS, VideoPacket
from lowsky.video.clock import lacks_display_times
from lowsky.video.opening import MAX_PIXELS

LEAST_STEP = TICKS // 1000


class Coding:
    """What it takes to decode or to copy the packets of one connection."""

    def __init__(self, container: InputContainer, stream: VideoStream) -> None:
        self._holder = av.open("unused", "w", format="null")
        self.template = self._holder.add_stream_from_template(stream, opaque=True)
        self.pixel_aspect = float(stream.sample_aspect_ratio or 1)
        self.reorder_depth = stream.cctx.reorder_depth
        self.lacks_display_times = lacks_display_times(container, stream)


class Unpacker:
    """One run of a decoder, from a key frame on. The times that it gives always rise."""

    def __init__(self, coding: Coding, threads: int = 1, after: float = -1.0) -> None:
        self.coding = coding
        self.faults = 0
        # Closing it breaks a cycle, which would keep the decoder's pictures until a full garbage collection.
        with av.open("unused", "w", format="null") as holder:
            self._codec = holder.add_stream_from_template(coding.template, opaque=True).cctx
        self._codec.options = {"max_pixels": str(2 * MAX_PIXELS)}  # with room for the codec's padding
        self._codec.thread_count = threads
        self._codec.thread_type = "AUTO"
        self._newest = round(after * TICKS)
        self._turns: deque[int] = deque(maxlen=64)
        self._keyed = False
        self._lossy = (False, False)  # whether data was lost in each of the last two packets

    def restart(self) -> None:
        """Gets ready for a key frame that doesn't follow the last packet. A new decoder costs far more."""
        self._codec.flush_buffers()
        self._turns.clear()
        self._keyed = False

    def decode(self, packet: VideoPacket | None) -> Iterator[tuple[float, av.VideoFrame]]:
        """The frames that this packet completes; None drains the decoder."""
        if packet is not None:
            self._keyed = self._keyed or packet.is_keyframe
            if packet.is_keyframe:  # the seam of two joined recordings looks like a loss just before one
                self._lossy = (False, False)
            self.faults += self._lossy[0]
            self._lossy = (self._lossy[1], packet.is_corrupt)
            if self.coding.lacks_display_times and self._keyed:
                self._turns.append(packet.pts or 0)
        try:
            frames = self._codec.decode(packet)
        except av.FFmpegError:
            self.faults += self._keyed  # a recording may well begin between two key frames
            return
        for frame in frames:
            self.faults += frame.is_corrupt
            ticks = self._turns.popleft() if self._turns else frame.pts or 0
            self._newest = ticks if ticks > self._newest else self._newest + LEAST_STEP
            yield self._newest / TICKS, frame
