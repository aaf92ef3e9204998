"""A photo's pose and time, from its EXIF and XMP tags."""

import re
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime, tzinfo
from pathlib import Path

from lowsky.core.pose import Pose
from lowsky.geo.camera import mirrored, turned
from lowsky.telemetry.makers import read_pose
from lowsky.telemetry.optics import read_lens
from lowsky.telemetry.tags import Tags

# EXIF's Orientation: quarter turns clockwise, and then whether left and right are swapped.
ORIENTATIONS = {
    2: (0, True),
    3: (2, False),
    4: (2, True),
    5: (1, True),
    6: (1, False),
    7: (3, True),
    8: (3, False),
}
TURNING_VIEWERS = re.compile(r"Windows Photo (Viewer|Editor|Gallery)")  # they save a photo to turn it
NO_WAY_UP_PITCH = -60  # looking down more steeply, a picture has no natural top


@dataclass(frozen=True, slots=True)
class Photo:
    pose: Pose  # of the picture as displayed
    size_wh: tuple[int, int]  # as displayed
    utc: float | None
    clock: float | None = None  # seconds since 1970 by the camera's own clock, whose zone may be unknown
    doubt: str | None = None  # a sign that the pixels were turned after the tags were written


def read_photo(path: str | Path) -> Photo:
    """Reads the tags alone. `Flight` also checks them against the pixels."""
    tags = Tags(Path(path))
    lens, lens_notes = read_lens(tags)
    pose = read_pose(tags)
    pose = replace(pose, lens=lens, notes=(*tags.notes, *pose.notes, *lens_notes))

    turns, is_mirrored = ORIENTATIONS.get(int(tags.number("Orientation") or 1), (0, False))
    width, height = tags.size_wh[::-1] if turns % 2 else tags.size_wh
    sensor_wh = max(width, height), min(width, height)
    doubt = "a viewer has saved it" if TURNING_VIEWERS.search(tags.text("Software")) else None
    if tags.size_wh == sensor_wh:
        pose = turned(pose, sensor_wh, turns)
    elif width < height:  # stored upright, and no tag says which way it was turned
        pose = replace(turned(pose, sensor_wh, 1), yaw=pose.yaw, roll=pose.roll)
        doubt = "it is higher than it is wide"
    if pose.pitch is None or pose.pitch > NO_WAY_UP_PITCH:
        doubt = None
    clock = _seconds(_taken(tags), UTC)
    return Photo(mirrored(pose) if is_mirrored else pose, (width, height), _utc(tags), clock, doubt)


def _taken(tags: Tags) -> str:
    fraction = tags.text("SubsecTimeOriginal")
    return tags.text("DateTimeOriginal") + (f".{fraction}" if fraction.isdigit() else "")


def _utc(tags: Tags) -> float | None:
    """A clock whose zone isn't stated gives none."""
    times = [_seconds(tags.text(name), UTC) for name in ("UTCAtExposure", "UTCTime")]
    times.append(_seconds(_taken(tags) + tags.text("OffsetTimeOriginal")))
    day, time = _seconds(tags.text("GPSDateStamp"), UTC), tags.numbers("GPSTimeStamp")
    if day and len(time) == 3:
        times.append(day + 3600 * time[0] + 60 * time[1] + time[2])
    times += [_seconds(tags.xmp.get(name, "")) for name in ("DateTimeOriginal", "CreateDate")]
    return next((time for time in times if time and time > 0), None)


def _seconds(text: str, zone: tzinfo | None = None) -> float | None:
    with suppress(ValueError, OverflowError):
        moment = datetime.fromisoformat(re.sub(r"^(\d{4}):(\d\d):", r"\1-\2-", text))
        if zone := moment.tzinfo or zone:
            return moment.replace(tzinfo=zone).timestamp()
    return None
