"""Keeps a live source connected, and its packets flowing into a ring."""

import threading
import time
from collections.abc import Callable, Iterator

import av
from av.container import InputContainer
from av.video.stream import VideoStream

from lowsky.core.errors import SourceError
from lowsky.core.footage import TICKS, VideoPacket
from lowsky.core.logs import logger
from lowsky.decoder.ring import RingTape
from lowsky.video.coding import Coding
from lowsky.video.opening import cause, open_video
from lowsky.video.sources import Source

FIRST_PAUSE = 0.5  # seconds before reconnecting; doubled after each failure
LONGEST_PAUSE = 4.0


class Receiver(threading.Thread):
    """Only receives. Decoding is left to the consumer, so a slow one never backs up the network."""

    def __init__(
        self,
        source: Source,
        container: InputContainer,
        stream: VideoStream,
        tape: RingTape,
        start: float,
        packets: Callable[[InputContainer, VideoStream, float], Iterator[VideoPacket]],
    ) -> None:
        """`packets` reads one connection, as `timed_packets` does."""
        super().__init__(name="receiver", daemon=True)
        self.outage: str | None = None
        self._source = source
        self._first = container, stream
        self._tape = tape
        self._packets = packets
        self._closing = threading.Event()
        self._newest = start  # source time
        self._heard: float | None = None  # when the last packet came, by the monotonic clock

    def close(self) -> None:
        """A read from a frozen camera can't be interrupted; the thread then ends at its time-out."""
        self._closing.set()
        self.join(1)

    def run(self) -> None:
        connection: tuple[InputContainer, VideoStream] | None = self._first
        pause = FIRST_PAUSE
        while connection is not None:
            began = time.monotonic()
            reason = self._receive(*connection)
            if self._closing.is_set():
                return
            self.outage = f"{self._source.name}: {reason}"
            logger().warning("source down", source=self._source.name, reason=reason)
            if self._heard is not None and self._heard - began > LONGEST_PAUSE:
                pause = FIRST_PAUSE
            connection = None
            while connection is None and not self._closing.wait(pause):
                pause = min(2 * pause, LONGEST_PAUSE)
                connection = self._reconnect()

    def _reconnect(self) -> tuple[InputContainer, VideoStream] | None:
        try:
            connection = open_video(self._source)
        except SourceError as error:
            self.outage = str(error)
            logger().debug("source still down", reason=str(error))
            return None
        self.outage = None
        logger().info("source up again", source=self._source.name)
        return connection

    def _receive(self, container: InputContainer, stream: VideoStream) -> str:
        """Returns why the connection ended."""
        start = self._newest + (0 if self._heard is None else time.monotonic() - self._heard)
        with container:
            coding = Coding(container, stream)
            try:
                for packet in self._packets(container, stream, start):
                    if self._closing.is_set():
                        break
                    self._newest = max(self._newest, (packet.pts or 0) / TICKS)
                    self._heard = time.monotonic()
                    self._tape.add(packet, coding)
            except av.FFmpegError as error:
                return cause(error)
        return "the stream ended"
