"""Where a thing is. Angles are in degrees, and every error is a 95% bound."""

from dataclasses import dataclass, fields
from typing import Any, Literal

Vector = tuple[float, float, float]
HeightKind = Literal["above_sea_m", "above_ellipsoid_m", "above_ground_m"]


@dataclass(frozen=True, slots=True, kw_only=True)
class Place:
    """None means that the inputs can't support a value."""

    bearing: float | None = None  # from the camera, clockwise from true north
    elevation: float | None = None  # from the camera, up from the horizon
    lat: float | None = None
    lon: float | None = None
    error_m: float | None = None  # a radius
    above_ground_m: float | None = None
    above_sea_m: float | None = None
    above_ellipsoid_m: float | None = None
    speed_m_s: float | None = None  # over the ground
    heading: float | None = None
    zone: str | None = None
    line: str | None = None  # the nearest line of the route
    distance_m: float | None = None  # to that line
    chainage_m: float | None = None  # along it
    position_note: str | None = None  # why there is no position, or what it rests on

    def place_fields(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in PLACE_FIELDS}


PLACE_FIELDS = tuple(field.name for field in fields(Place))


@dataclass(frozen=True, slots=True)
class Sightline:
    """Where one camera sees one of its tracks."""

    track: int
    direction: Vector  # a unit vector: east, north and up at the camera
    error: float  # from the box alone; the pose's errors are in the view


@dataclass(frozen=True, slots=True)
class View:
    """What one camera tells its site about one frame."""

    camera: str
    time: float  # on the camera's own scale, as its events' times are
    utc: float  # seconds since 1970
    lat: float
    lon: float
    height_m: float
    height_kind: HeightKind  # cameras are fused only with those of the same kind
    position_error_m: float
    angle_error: float
    sightlines: tuple[Sightline, ...]


@dataclass(frozen=True, slots=True)
class Fix:
    """A track's position at the time of a view, from two or more cameras."""

    lat: float
    lon: float
    height_m: float  # of the view's kind
    error_m: float  # a radius in three dimensions
    speed_m_s: float | None
    heading: float | None
    alerted: bool  # another camera has raised an alert for the same thing
