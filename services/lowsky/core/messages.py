"""What the stages hand to each other, in the order that it flows.

Positions are in pixels of the picture as displayed, with (0, 0) at its top-left corner. Times are
seconds from the source's start.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

# OpenCV's annotations don't carry element types, so pictures can't either.
Pixels = NDArray[Any]
Floats = NDArray[np.floating[Any]]
Point = tuple[float, float]
Box = tuple[float, float, float, float]  # x, y, width, height

UNKNOWN = "unknown"
OPENING_DELAY_S = 12.0  # an event opens at most this long after its first sighting


@dataclass(frozen=True, slots=True)
class Frame:
    """One decoded picture."""

    index: int
    time: float  # rises from each frame to the next
    luma: Pixels  # uint8 (height, width), upright and with square pixels; may be a read-only, strided view


@dataclass(frozen=True, slots=True)
class Regions:
    """The candidates that the gate wants named in one frame."""

    candidates: list[int]
    crops: Pixels  # uint8 (n, CROP_PLANES, CROP_SIZE, CROP_SIZE), laid out as core.crops says
    paths: Floats  # (n, PATH_POINTS, 2): past places from the present one, in crop pixels; NaN if unknown
    centres_xy: Floats  # (n, 2)
    steps: Floats  # (n,): picture pixels per crop pixel

    @classmethod
    def joined(cls, batch: "Sequence[Regions]") -> "Regions":
        return cls(
            [candidate for regions in batch for candidate in regions.candidates],
            np.concatenate([regions.crops for regions in batch]),
            np.concatenate([regions.paths for regions in batch]),
            np.concatenate([regions.centres_xy for regions in batch]),
            np.concatenate([regions.steps for regions in batch]),
        )


@dataclass(frozen=True, slots=True)
class Scan:
    """What the gate saw in one frame."""

    frame: int
    time: float
    size_wh: tuple[int, int]
    camera: Floats | None  # 2x3, takes still things from the last frame to this one; None if it held still
    candidates: dict[int, Point]  # those in view
    regions: Regions | None


@dataclass(frozen=True, slots=True)
class Detection:
    """The model's answer for one region."""

    candidate: int
    flying: float  # the chance that this is a flying thing, not background
    classes: Floats  # the chance of each class, if it is one
    box: Box


def detections_of(named: Sequence[Sequence[int]], answers: Floats) -> list[list[Detection]]:
    """Deals the detector's rows (flying, each class, the box) out to the candidates of each frame."""
    rows = zip(answers[:, 0].tolist(), answers[:, 1:-4], map(tuple, answers[:, -4:].tolist()), strict=True)
    return [[Detection(candidate, *next(rows)) for candidate in candidates] for candidates in named]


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
