"""What the user states about a camera. It fills in whatever the camera's own telemetry lacks."""

from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any, Literal

from lowsky.core.pose import Lens, Pose
from lowsky.core.ranges import check_ranges

HEIGHTS = ("above_ground_m", "above_sea_m", "above_ellipsoid_m")
ALTITUDE_RANGE = (-500, 30_000)
STATED_POSITION_ERROR_M = 2.0
STATED_ANGLE_ERROR = 1.0
UNSTEADIED_TILT_ERROR = 5.0  # a stated pitch, on something that flies
ALONG_TRACK_ERROR = 25.0  # an aircraft crabs in wind, and its course lags in a turn


@dataclass(frozen=True)
class Calibration:
    """As OpenCV gives it, for pictures of this size."""

    width: int
    height: int
    fx: float
    fy: float
    cx: float
    cy: float
    distortion: tuple[float, ...] = ()

    def __post_init__(self) -> None:
        check_ranges(self, width=(16, 100_000), height=(16, 100_000), fx=(10, 1e7), fy=(10, 1e7))
        check_ranges(self, cx=(1, self.width), cy=(1, self.height))
        if len(self.distortion) not in (0, 4, 5, 8):
            raise ValueError("distortion: should be 4, 5 or 8 numbers, starting k1, k2, p1, p2")

    @property
    def lens(self) -> Lens:
        # OpenCV counts from the centre of the first pixel, and lowsky from its corner.
        cx, cy = self.cx + 0.5 - self.width / 2, self.cy + 0.5 - self.height / 2
        fx, fy, cx, cy = (length / self.width for length in (self.fx, self.fy, cx, cy))
        return Lens(fx, fy, cx, cy, self.distortion, error=0.005)


@dataclass(frozen=True)
class OnvifSettings:
    """The host and the login are always the stream's own, so no setting holds or redirects a password."""

    port: int = 80
    tls: bool = False
    profile: str | None = None  # its name or token, on a device with several heads
    pan_range: tuple[float, float] | None = None  # degrees to the right, at positions -1 and 1
    tilt_range: tuple[float, float] | None = None  # degrees up, at positions -1 and 1
    reverse_pan: bool = False
    reverse_tilt: bool = False
    max_zoom: float | None = None  # the magnification at position 1
    widest_focal_mm: float | None = None  # for a camera that reports its zoom in millimetres

    def __post_init__(self) -> None:
        check_ranges(self, port=(1, 65535), max_zoom=(1, 1000), widest_focal_mm=(0.5, 5000))
        for key, most in (("pan_range", 360), ("tilt_range", 180)):
            ends = getattr(self, key)
            if ends and not (max(map(abs, ends)) <= most and abs(ends[1] - ends[0]) > 2):
                raise ValueError(f"{key}: should be two angles in degrees, from -{most} to {most}")


@dataclass(frozen=True)
class CameraSettings:
    lat: float | None = None
    lon: float | None = None
    above_ground_m: float | None = None
    above_sea_m: float | None = None
    above_ellipsoid_m: float | None = None
    yaw: float | None = None
    pitch: float | None = None
    roll: float | None = None
    along_track: bool = False  # yaw is then counted from the direction of travel
    horizontal_fov: float | None = None
    focal_35mm: float | None = None
    calibration: Calibration | None = None
    position_error_m: float | None = None
    angle_error: float | None = None

    telemetry: str | None = None  # a file, in place of the one beside or inside the video
    telemetry_offset_s: float | None = None  # the time in that file at which the video starts
    telemetry_altitude: Literal["above_take_off", "above_sea"] | None = None  # where the file doesn't say
    start: datetime | None = None  # when a recording's first frame was taken
    delay_s: float = 0.0  # from a live camera's shutter to the frame's arrival
    onvif: OnvifSettings | None = None
    moves: bool = False  # it pans, tilts or zooms without reporting that, so a new view is no fault

    def __post_init__(self) -> None:
        check_ranges(self, lat=(-90, 90), lon=(-180, 180), yaw=(-360, 360), pitch=(-90, 90), roll=(-180, 180))
        check_ranges(self, above_ground_m=(0, 30_000))
        check_ranges(self, above_sea_m=ALTITUDE_RANGE, above_ellipsoid_m=ALTITUDE_RANGE)
        check_ranges(self, horizontal_fov=(0.05, 170), focal_35mm=(5, 10_000), delay_s=(0, 60))
        check_ranges(self, telemetry_offset_s=(-1e7, 1e7))
        check_ranges(self, position_error_m=(0.001, 10_000), angle_error=(0.001, 90))
        if (self.lat is None) != (self.lon is None):
            raise ValueError(f"{'lat' if self.lat is None else 'lon'}: is missing; lat and lon go together")
        if self.lat == self.lon == 0:
            raise ValueError("lat: 0, 0 is what a receiver says when it has no fix")
        lenses = [key for key in ("horizontal_fov", "focal_35mm", "calibration") if getattr(self, key)]
        if len(lenses) > 1:
            raise ValueError(f"{lenses[1]}: {lenses[0]} describes the lens already; give one of them")
        if self.start and not self.start.tzinfo:
            raise ValueError("start: needs its offset from UTC, as in 2027-05-01T14:30:00+02:00")

    @property
    def lens(self) -> Lens | None:
        if self.calibration:
            return self.calibration.lens
        if self.focal_35mm:
            return Lens.from_focal_35mm(self.focal_35mm)
        return Lens.from_fov(self.horizontal_fov) if self.horizontal_fov else None

    def complete(self, measured: Pose | None) -> Pose:
        """The measured pose, with its gaps filled from these settings."""
        pose = measured or Pose()
        filled: dict[str, Any] = {key: getattr(self, key) for key in HEIGHTS if getattr(pose, key) is None}
        notes = []
        travels = pose.lat is not None
        angle_error = UNSTEADIED_TILT_ERROR if travels else STATED_ANGLE_ERROR
        if not travels:
            error = self.position_error_m or STATED_POSITION_ERROR_M
            filled |= {"lat": self.lat, "lon": self.lon, "height_error_m": error, "altitude_error_m": error}
            filled["position_error_m"] = error
        if self.position_error_m:
            filled["position_error_m"] = self.position_error_m
        if pose.roll is None:
            filled["roll"] = self.roll
        if self.onvif:  # the stated direction and lens are those of its home position, where it may not be
            return replace(pose, **filled)
        if pose.yaw is None and self.along_track and pose.course is not None:
            filled |= {"yaw": (pose.course + (self.yaw or 0)) % 360, "yaw_error": ALONG_TRACK_ERROR}
            notes.append("the heading is taken from the direction of travel")
        elif pose.yaw is None and not self.along_track and self.yaw is not None:
            filled |= {"yaw": self.yaw % 360, "yaw_error": angle_error}
            notes += ["the heading is the stated one"] * travels
        if pose.pitch is None and self.pitch is not None:
            filled |= {"pitch": self.pitch, "tilt_error": angle_error}
            notes += ["the gimbal angle is the stated one"] * travels
        if self.angle_error:
            filled |= {"yaw_error": self.angle_error, "tilt_error": self.angle_error}
        return replace(pose, **filled, lens=pose.lens or self.lens, notes=(*pose.notes, *notes))
