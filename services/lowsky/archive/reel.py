"""A file's footage, for an archive that never sees the decoder."""

import math
from contextlib import suppress

import av

from lowsky.core.footage import TICKS
from lowsky.v1.bus_pb2 import Form
from lowsky.video.clock import timed_packets
from lowsky.video.coding import Coding
from lowsky.video.opening import open_video
from lowsky.video.shipping import unpack_look
from lowsky.video.sources import Source
from lowsky.video.stored import StoredTape


class Reel(StoredTape):
    """Finds the key frames by skimming the packets, which costs about a hundredth of decoding them."""

    def __init__(self, source: Source) -> None:
        super().__init__(source)
        self._container, stream = open_video(source)
        self._coding = Coding(self._container, stream)
        self._unread = timed_packets(self._container, stream)
        self._reached = -math.inf

    def wind_to(self, time: float, forms: list[Form]) -> None:
        for form in forms:
            if form.start <= time and (not self.forms or form.start > self.forms[-1].start):
                self.begin_stretch(form.start, self._coding, unpack_look(form))
        with suppress(av.FFmpegError):  # the decoder ends at the same place, and reports it
            while self._reached < time and (packet := next(self._unread, None)) is not None:
                self.add(packet, self._coding)
                self._reached = (packet.pts or 0) / TICKS

    def close(self) -> None:
        super().close()
        self._container.close()
