"""What the stages hand to each other, in the order that it flows.

Positions are in pixels of the picture as displayed, with (0, 0) at its top-left corner. Times are
seconds from the source's start.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lowsky.core.crops import PATH_SHAPE
from lowsky.core.place import Place
from lowsky.core.pose import Pose
from lowsky.core.rule_settings import Severity

# OpenCV's annotations don't carry element types, so pictures can't either.
type Pixels = NDArray[Any]
type Floats = NDArray[np.floating[Any]]
type Point = tuple[float, float]
type Box = tuple[float, float, float, float]  # x, y, width, height

UNKNOWN = "unknown"
ALWAYS_STORED = ("id", "source", "track", "label", "score", "start", "end", "alert_time", "evidence")
OPENING_DELAY_S = 12.0  # an event opens at most this long after its first sighting
LONGEST_GAP_S = (
    30.0  # a sighting after a longer gap is of another pass, which adds nothing to the event's span
)


@dataclass(frozen=True, slots=True)
class Frame:
    """One decoded picture."""

    index: int
    time: float  # rises from each frame to the next
    luma: Pixels  # uint8 (height, width), upright and with square pixels; may be a read-only, strided view
    utc: float | None = None  # when it was taken, in seconds since 1970
    pose: Pose | None = None  # as measured; fusion adds what the settings state
    bgr: Callable[[], Pixels] | None = None  # the same picture in colour, converted only on request
    closing: bool = False  # among the last few of a file, by the length that it states


@dataclass(frozen=True, slots=True)
class Regions:
    """The candidates that the gate wants named in one frame, or the tiles of a picture."""

    candidates: list[int]
    crops: (
        Pixels  # uint8 (n, CROP_PLANES, CROP_SIZE, CROP_SIZE), or BGR (n, height, width, 3); see core.crops
    )
    paths: Floats  # (n, *PATH_SHAPE)
    centres_xy: Floats  # (n, 2)
    steps: Floats  # (n,): picture pixels per crop pixel
    sizes_wh: Floats  # (n, 2): of the candidates as the gate sees them, in picture pixels
    slots: NDArray[np.int32]  # (n,): each crop's number in its frame; 0 for every tile
    tiled: bool = False  # then every box in each crop is wanted

    @property
    def arrays(self) -> tuple[Pixels, Floats, Floats, Floats, Floats, NDArray[np.int32]]:
        return self.crops, self.paths, self.centres_xy, self.steps, self.sizes_wh, self.slots

    @classmethod
    def of_tiles(cls, crops: Pixels, centres_xy: ArrayLike, steps: ArrayLike) -> Regions:
        count = len(crops)
        paths, sizes_wh = np.zeros((count, *PATH_SHAPE), np.float32), np.zeros((count, 2), np.float32)
        centres_xy, steps = np.array(centres_xy, np.float32).reshape(count, 2), np.array(steps, np.float32)
        return cls([0] * count, crops, paths, centres_xy, steps, sizes_wh, np.zeros(count, np.int32), True)

    @classmethod
    def joined(cls, batch: Sequence[Regions]) -> Regions:
        """Their crops must be of one shape."""
        arrays: Any = map(np.concatenate, zip(*(regions.arrays for regions in batch), strict=True))
        candidates = [candidate for regions in batch for candidate in regions.candidates]
        return replace(cls(candidates, *arrays), tiled=batch[0].tiled)

    def part(self, first: int, end: int) -> Regions:
        arrays: Any = (array[first:end] for array in self.arrays)
        return replace(Regions(self.candidates[first:end], *arrays), tiled=self.tiled)


@dataclass(frozen=True, slots=True)
class Footprint:
    """The ground that one of a patrol's pictures shows. Outlines are (lat, lon) corners, or empty."""

    shown: tuple[Point, ...] = ()
    searched: tuple[Point, ...] = ()  # the part of it that is sharp and fine enough to find a machine in
    flaw: str | None = None  # why the rest wasn't searched: "blurred", "too coarse", "no position", ...


@dataclass(frozen=True, slots=True)
class Scan:
    """What the gate saw in one frame."""

    frame: int
    time: float
    size_wh: tuple[int, int]
    camera: Floats | None  # 2x3, takes still things from the last frame to this one; None if it held still
    candidates: dict[int, Point]  # those in view
    regions: Regions | None
    utc: float | None = None
    pose: Pose | None = None
    looked: bool = True  # a patrol passes over frames that show little new ground
    tiles: Iterable[Regions] = ()  # of a frame that a patrol looks at. Each lot is cut only when it is read.
    footprint: Footprint | None = None  # of such a frame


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
class Finding:
    """One object in one picture."""

    label: str
    score: float
    box: Box


@dataclass(frozen=True, slots=True)
class Sighting:
    """One tracked object in one frame."""

    frame: int
    time: float
    label: str
    score: float
    box: Box
    track: int
    place: Place | None = None
    length_m: float = 0.0  # in a patrol, of the box's longer side; 0 if that isn't known

    @property
    def clarity(self) -> float:
        """How well it shows its object: sure and large is good."""
        return (self.score + 0.01) * math.sqrt(max(self.box[2] * self.box[3], 1))


@dataclass(frozen=True, slots=True)
class Event(Place):
    """One object, from its first sighting to its last, and where it was last placed."""

    id: str
    source: str
    track: int
    label: str
    score: float
    start: float
    end: float
    alert_time: float | None = None
    evidence: tuple[str, ...] = ()  # paths relative to the output folder
    rule: str | None = None  # the name of the rule that gave its severity
    severity: Severity | None = None  # the worst that it reached
    merged_into: str | None = None  # the event of which this one is another view
    change: str | None = None  # since an earlier patrol: "new" or "still there"
    first_seen: str | None = None  # UTC of the flight that first found what is still there

    def record(self) -> dict[str, Any]:
        """As it is stored: what isn't known is left out."""
        known = {key: value for key, value in asdict(self).items() if value is not None}
        return {key: getattr(self, key) for key in ALWAYS_STORED} | known


@dataclass(frozen=True, slots=True)
class Update:
    """What fusion learned from one frame.

    A track's sightings start before its event opens, and a track that fades quickly never gets one.
    """

    time: float
    sightings: list[Sighting] = field(default_factory=list)
    opened: list[Event] = field(default_factory=list)
    alerted: list[Event] = field(default_factory=list)
    moved: list[Event] = field(default_factory=list)  # open events whose place or severity is news
    closed: list[Event] = field(default_factory=list)
