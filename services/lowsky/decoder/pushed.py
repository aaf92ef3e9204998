"""Decodes the pictures that a client pushes, as if they came from a camera."""

import io
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Self

import av
from google.protobuf.message import DecodeError

from lowsky.core.footage import TICKS
from lowsky.core.messages import Frame
from lowsky.decoder.decoder import Decoder, Stop
from lowsky.decoder.ring import RingTape
from lowsky.rpc.places import unpack_pose
from lowsky.v1.bus_pb2 import Packet, PushedFrame
from lowsky.video.clock import Clock
from lowsky.video.coding import Coding, Unpacker
from lowsky.video.shipping import unpack_packet
from lowsky.video.sources import Source

USUAL_INTERVAL = 1 / 30  # stands in where capture times repeat or jump


class PushedDecoder(Decoder):
    def __init__(
        self,
        name: str,
        take: Callable[[], bytes | None],
        stop: Stop,
        start: float,
        ring: RingTape,
        delay_s: float,
    ) -> None:
        """`take` waits a moment for the next `PushedFrame`. `delay_s` is for those that state no time."""
        super().__init__(Source(name, "stream", ()), stop, start=start, ring=ring)
        self.fault: str | None = None
        self._take, self._delay_s = take, delay_s
        self._session = ""
        self._kind = ""
        self._unpacker: Unpacker
        self._clock = Clock(USUAL_INTERVAL, None, True, start)

    def __enter__(self) -> Self:
        self._tape.live = True
        self.arrival = time.monotonic()
        self._frames = self._unpack()
        return self

    def _unpack(self) -> Iterator[Frame]:
        while not self._stopped():
            if (message := self._take()) is None:
                continue
            try:
                frames = self._decode(PushedFrame.FromString(message))
            except av.FFmpegError, DecodeError:
                frames = []
            if not frames:
                self.shed += 1
                self.fault = f"{self.source.name}: a pushed picture can't be decoded"
            yield from frames

    def _decode(self, pushed: PushedFrame) -> list[Frame]:
        if pushed.session != self._session:
            pause = max(time.monotonic() - self.arrival, USUAL_INTERVAL)
            self._clock = Clock(USUAL_INTERVAL, None, False, max(self._time, self._start) + pause)
        self._session, self.arrival = pushed.session, time.monotonic()
        kind = "png_pipe" if pushed.picture.startswith(b"\x89PNG") else "jpeg_pipe"
        if kind != self._kind:
            with av.open(io.BytesIO(pushed.picture), "r", format=kind) as container:
                self._unpacker = Unpacker(Coding(container, container.streams.video[0]), after=self._time)
            self._kind = kind
        ticks = round(self._clock.time(pushed.utc, pushed.utc) * TICKS)
        packet, coding = (
            unpack_packet(Packet(data=pushed.picture, pts=ticks, key=True)),
            self._unpacker.coding,
        )
        self._tape.add(packet, coding)
        utc = pushed.utc - self._delay_s * pushed.untimed
        pose = unpack_pose(pushed.pose) if pushed.HasField("pose") else None
        frames = [self._frame(when, picture, coding) for when, picture in self._unpacker.decode(packet)]
        return [replace(frame, utc=utc, pose=pose) for frame in frames]
