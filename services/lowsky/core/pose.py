"""Where a camera is and where it points. Angles are in degrees, and every error is a 95% bound."""

import math
from dataclasses import dataclass

FILM_DIAGONAL_MM = math.hypot(36, 24)


@dataclass(frozen=True, slots=True)
class Lens:
    """Lengths are in widths of the displayed picture, so a lens holds for any size of that picture."""

    fx: float  # negative for a mirrored picture
    fy: float
    cx: float = 0.0  # of the principal point, from the picture's centre
    cy: float = 0.0
    distortion: tuple[float, ...] = ()  # in OpenCV's order: k1, k2, p1, p2, k3 and so on
    error: float = 0.04  # of the focal length, as a share; it also stands for distortion that is left out

    @classmethod
    def from_fov(cls, horizontal_fov: float) -> Lens:
        focal = 0.5 / math.tan(math.radians(horizontal_fov) / 2)
        return cls(focal, focal)

    @classmethod
    def from_focal_35mm(cls, millimetres: float, sensor_aspect: float = 4 / 3) -> Lens:
        """The figure refers to the whole sensor's diagonal, also when the picture is a 16:9 crop of it."""
        focal = millimetres / FILM_DIAGONAL_MM * math.hypot(1, 1 / sensor_aspect)
        return cls(focal, focal)

    @property
    def horizontal_fov(self) -> float:
        return math.degrees(2 * math.atan(0.5 / abs(self.fx)))


@dataclass(frozen=True, slots=True)
class Pose:
    """None means not known. The default errors are those of a consumer drone without RTK."""

    lat: float | None = None
    lon: float | None = None
    above_ground_m: float | None = None
    above_take_off_m: float | None = None
    above_sea_m: float | None = None
    above_ellipsoid_m: float | None = None
    yaw: float | None = None  # clockwise from true north
    pitch: float | None = None  # up from the horizon; -90 looks straight down
    roll: float | None = None  # positive when the picture's right side dips
    course: float | None = None  # the direction of travel, clockwise from true north
    lens: Lens | None = None
    ground_above_sea_m: float | None = None  # where the camera looks, if the telemetry says

    position_error_m: float = 3.0  # a horizontal radius
    height_error_m: float = 2.0  # above the ground or the take-off point
    altitude_error_m: float = 10.0  # above the sea or the ellipsoid
    yaw_error: float = 5.0
    tilt_error: float = 1.5  # of pitch and of roll
    notes: tuple[str, ...] = ()  # what was assumed, corrected or dropped, in words for the user
