"""What a patrol says of a whole flight."""

from dataclasses import dataclass, field

from lowsky.core.messages import Event, Footprint, Point

NOT_FLOWN, PARTLY_SEEN, NO_POSITION = "not flown", "partly seen", "no position"
NEW, STILL_THERE, GONE, NOT_SEEN_AGAIN = "new", "still there", "gone", "not seen again"


@dataclass(frozen=True)
class Look:
    """One picture that a patrol searched."""

    source: str
    frame: int
    time: float
    utc: float | None
    aircraft: tuple[float, float] | None  # lat, lon
    footprint: Footprint


@dataclass(frozen=True)
class Stretch:
    """A part of the route whose corridor wasn't searched from edge to edge."""

    line: str | None
    from_m: int  # chainage
    to_m: int
    length_m: float  # on the map
    reason: str  # NOT_FLOWN, PARTLY_SEEN, NO_POSITION, or a footprint's flaw
    path: tuple[Point, ...] = field(repr=False)  # lat, lon


@dataclass(frozen=True, slots=True, kw_only=True)
class Absence(Event):
    """An earlier finding, as it was last seen. Its `change` is GONE or NOT_SEEN_AGAIN."""

    last_seen: str  # the time of that flight


@dataclass(frozen=True)
class PatrolResult:
    flown: str  # UTC of the first picture, or of the run if the pictures don't say
    since: str | None  # the same of the run that it was compared with
    corridor_m: float  # to each side of the line
    route_m: float | None  # None without a route
    unseen: list[Stretch]
    absent: list[Absence]

    @property
    def seen_m(self) -> float:
        return max(round((self.route_m or 0) - sum(stretch.length_m for stretch in self.unseen), 1), 0)
