"""Copies a live feed's packets to the bus, where they outlast this process and the archive can reach them."""

from collections.abc import Iterator
from itertools import groupby

from lowsky.bus.chunks import Chunks, chunk_name
from lowsky.bus.connection import Command
from lowsky.decoder.ring import RingTape
from lowsky.v1 import bus_pb2
from lowsky.video.coding import Coding
from lowsky.video.shipping import pack_coding, pack_form, pack_packet

RING_S = 12  # enough to skip to a key frame, and to ride out a restart of Redis
RECENT_FORMS = 4


class Publisher:
    def __init__(self, chunks: Chunks) -> None:
        self.ring = RingTape(seconds=RING_S)
        self._chunks = chunks
        self._next = 0
        self._ticks = 0
        self._coding: tuple[Coding, bus_pb2.Coding] | None = None

    def gather(self) -> Iterator[Command]:
        """The commands that store what has come since the last call."""
        if not self.ring.live:
            return
        for coding, group in groupby(self.ring.since(self._next), lambda kept: kept.coding):
            if self._coding is None or self._coding[0] is not coding:
                self._coding = coding, pack_coding(coding)
            run = list(group)
            packets = [pack_packet(kept.packet) for kept in run]
            forms = [form for form in self.ring.forms if form.coding is coding]
            told = [*forms[:1], *forms[1:][-RECENT_FORMS:]]  # the first is the one that the header describes
            self._ticks = max(self._ticks + 1, *(packet.pts for packet in packets))
            yield from self._chunks.put(
                chunk_name(self._ticks, keyed=any(packet.key for packet in packets)),
                bus_pb2.Chunk(coding=self._coding[1], forms=map(pack_form, told), packets=packets),
            )
            self._next = run[-1].number + 1
