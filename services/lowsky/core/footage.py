"""How the archive reaches a source's recent video without knowing where it is kept."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Protocol

from av import Packet
from av.video.stream import VideoStream

from lowsky.core.messages import Pixels

TICKS = 1_000_000  # a packet's pts is its source time, in this many parts of a second
type VideoPacket = Packet[VideoStream]  # generic only in its type stub


@dataclass(frozen=True, slots=True)
class Look:
    """How coded pictures become the picture as displayed."""

    coded_size: tuple[int, int]  # width, height
    size: tuple[int, int]  # as displayed
    pixel_format: str
    transposed: bool = False  # applied before the flips
    flipped_x: bool = False
    flipped_y: bool = False

    @property
    def mirrored(self) -> bool:
        return self.transposed ^ self.flipped_x ^ self.flipped_y


@dataclass(frozen=True, slots=True)
class Stretch:
    """Footage from one connection, with one picture size."""

    start: float
    end: float
    look: Look
    template: VideoStream | None  # describes the packets to a muxer; None when they can't be copied
    reorder_depth: int  # how many frames a packet may come ahead of its turn


@dataclass(frozen=True, slots=True)
class Picture:
    time: float
    bgr: Callable[[], Pixels]  # as displayed; converted only on request


class Footage(Protocol):
    """At least the last minute before the newest frame. Reading is cheapest in rising order of time."""

    live: bool  # frames keep coming whether or not anyone waits; such footage may be read from any thread

    def key_times(self) -> list[float]:
        """When the key frames are, in rising order."""

    def stretches(self, start: float, end: float) -> list[Stretch]:
        """What there is of the span, split wherever the video's form changes."""

    def packets(self, start: float, end: float) -> Iterator[VideoPacket]:
        """The packets of a span within one stretch, from the key frame before it. Don't change them."""

    def pictures(self, start: float, end: float) -> Iterator[Picture]:
        """The frames with start <= time < end, for a span within one stretch."""
