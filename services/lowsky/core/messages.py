"""What the stages hand to each other, in the order that it flows.

Positions are in pixels of the picture as displayed, with (0, 0) at its top-left corner. Times are
seconds from the source's start.
"""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

# OpenCV's annotations don't carry element types, so pictures can't either.
Pixels = NDArray[Any]
Floats = NDArray[np.floating[Any]]
Box = tuple[float, float, float, float]  # x, y, width, height

UNKNOWN = "unknown"


@dataclass(frozen=True, slots=True)
class Frame:
    """One decoded picture."""

    index: int
    time: float  # rises from each frame to the next
    luma: Pixels  # uint8 (height, width), upright and with square pixels; may be a read-only, strided view


@dataclass(frozen=True, slots=True)
class Sighting:
    """One tracked object in one frame."""

    frame: int
    time: float
    label: str
    score: float
    box: Box
    track: int


@dataclass(frozen=True, slots=True)
class Event:
    """One object, from its first sighting to its last."""

    id: str
    source: str
    track: int
    label: str
    score: float
    start: float
    end: float
    alert_time: float | None = None
    evidence: tuple[str, ...] = ()  # paths relative to the output folder


@dataclass(frozen=True, slots=True)
class Update:
    """What fusion learned from one frame.

    A track's sightings start before its event opens, and a track that fades quickly never gets one.
    """

    time: float
    sightings: list[Sighting] = field(default_factory=list)
    opened: list[Event] = field(default_factory=list)
    alerted: list[Event] = field(default_factory=list)
    closed: list[Event] = field(default_factory=list)
