"""Checks a pose that a client pushed."""

from collections.abc import Mapping

from google.protobuf.message import Message

from lowsky.core.camera_settings import ALTITUDE_RANGE
from lowsky.core.errors import LowskyError
from lowsky.core.settings import GROUND_RANGE
from lowsky.v1.common_pb2 import Pose

MOST_NOTES, LONGEST_NOTE = 8, 200
NO_FIX = "the pushed position was 0, 0, which is what a receiver says when it has no fix"
RANGES = {
    "lat": (-90, 90),
    "lon": (-180, 180),
    "above_ground_m": (0, 30_000),
    "above_take_off_m": (-10_000, 30_000),
    "above_sea_m": ALTITUDE_RANGE,
    "above_ellipsoid_m": ALTITUDE_RANGE,
    "ground_above_sea_m": GROUND_RANGE,
    "pitch": (-180, 180),
    "horizontal_fov": (0.05, 170),
    **dict.fromkeys(("yaw", "roll", "course"), (-360, 360)),
    **dict.fromkeys(("position_error_m", "height_error_m", "altitude_error_m"), (0.001, 10_000)),
    **dict.fromkeys(("yaw_error", "tilt_error"), (0.001, 180)),
}
LENS_RANGES = {"fx": (0.01, 2000), "fy": (0.01, 2000), "cx": (-0.5, 0.5), "cy": (-1, 1), "error": (0, 1)}
LARGEST_DISTORTION = 10_000


def checked_pose(given: Pose) -> Pose:
    _check_ranges("pose", given, RANGES)
    if given.HasField("lat") != given.HasField("lon"):
        raise LowskyError("pose: lat and lon go together")
    if given.HasField("lens"):
        _check_ranges("pose.lens", given.lens, LENS_RANGES)
        terms = given.lens.distortion
        if len(terms) not in (0, 4, 5, 8) or not all(abs(term) <= LARGEST_DISTORTION for term in terms):
            raise LowskyError("pose.lens.distortion: should be 4, 5 or 8 numbers, starting k1, k2, p1, p2")
    if len(given.notes) > MOST_NOTES or any(len(note) > LONGEST_NOTE for note in given.notes):
        raise LowskyError(f"pose.notes: should be at most {MOST_NOTES}, of {LONGEST_NOTE} characters each")
    pose = Pose()
    pose.CopyFrom(given)
    pose.DiscardUnknownFields()
    if pose.HasField("lat") and pose.lat == pose.lon == 0:  # a fix comes and goes, so the stream goes on
        pose.ClearField("lat")
        pose.ClearField("lon")
        pose.notes.append(NO_FIX)
    return pose


def _check_ranges(where: str, message: Message, ranges: Mapping[str, tuple[float, float]]) -> None:
    for name, (low, high) in ranges.items():
        absent = message.DESCRIPTOR.fields_by_name[name].has_presence and not message.HasField(name)
        if not absent and not low <= (value := getattr(message, name)) <= high:
            raise LowskyError(f"{where}.{name}: should be from {low:,} to {high:,} (found {value:g})")
