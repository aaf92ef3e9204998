"""Shows what a file's telemetry holds: its readings as they were written, and the course."""

import math
from collections.abc import Iterator
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np

from lowsky.core.errors import LowskyError
from lowsky.core.messages import Floats
from lowsky.core.wording import count
from lowsky.telemetry.files import read_log
from lowsky.telemetry.finding import files_beside
from lowsky.telemetry.log import Log, Reading, TelemetryError
from lowsky.telemetry.motion import LONGEST_GAP_S, refine
from lowsky.telemetry.recording import UNNAMED_HEIGHT, describe_spans
from lowsky.video.sources import VIDEO_SUFFIXES

type Record = dict[str, Any]

PHOTO_SUFFIXES = (".jpg", ".jpeg", ".png", ".tif", ".tiff", ".dng", ".webp")
DECIMALS = {"time": 6, "utc": 6, "lat": 8, "lon": 8, "horizontal_fov": 4}  # others have 3
ROWS_AT_ONCE = 4096
# An error is shown only with what it is the error of.
ERRORS_OF = {
    "height_error_m": ("above_ground_m", "above_take_off_m"),
    "altitude_error_m": ("above_sea_m", "above_ellipsoid_m"),
    "yaw_error": ("yaw",),
    "tilt_error": ("pitch",),
}
NEEDS = {
    "height": ("above_ground_m", "above_take_off_m", "above_sea_m", "above_ellipsoid_m", "unnamed_height_m"),
    "heading": ("yaw",),
    "gimbal angle": ("pitch",),
    "lens": ("horizontal_fov",),
    "UTC": ("utc",),
}


def list_poses(path: Path) -> tuple[Iterator[Record], list[str]]:
    """The records, and remarks for the user. Raises LowskyError."""
    try:
        log, remarks = (_photo(path), []) if path.suffix.lower() in PHOTO_SUFFIXES else _log(path)
    except TelemetryError as error:
        raise LowskyError(f"{path}: {error}") from None
    columns = _columns(log)
    if missing := [need for need, names in NEEDS.items() if not columns.keys() & names]:
        remarks.append(f"has no {', no '.join(missing)}")
    if log.skipped:
        remarks.append(f"skipped {log.losses}")
    if gaps := int((np.diff(columns["time"]) > LONGEST_GAP_S).sum()):
        remarks.append(f"has {count(gaps, 'gap')} of more than {LONGEST_GAP_S:g} s, where frames get no pose")
    if log.recordings:
        remarks.append(describe_spans(log.recordings))
    remarks += [*log.notes, *[UNNAMED_HEIGHT] * ("unnamed_height_m" in columns)]
    return _records(columns), remarks


def _log(path: Path) -> tuple[Log, list[str]]:
    """In the order that the decoder looks."""
    remarks: list[str] = []
    for beside in files_beside(path) if path.suffix.lower() in VIDEO_SUFFIXES and path.exists() else ():
        try:
            return read_log(beside), [*remarks, f"read from {beside.name}"]
        except TelemetryError as error:
            remarks.append(f"{beside.name}: {error}")
    try:
        return read_log(path), remarks
    except TelemetryError as error:
        raise TelemetryError("; ".join([str(error), *remarks])) from None


def _photo(path: Path) -> Log:
    from lowsky.telemetry.photo import read_photo  # loads Pillow

    photo = read_photo(path)
    pose = photo.pose
    if pose.lat is None:
        raise TelemetryError("; ".join(["its tags hold no position", *pose.notes]))
    values: Record = asdict(pose) | {"time": 0, "utc": photo.utc, "focal": pose.lens and abs(pose.lens.fx)}
    log = Log(notes=pose.notes)
    log.add(Reading(**{name: values[name] for name in Reading._fields if values.get(name) is not None}))
    return log.finish()


def _columns(log: Log) -> dict[str, Floats]:
    table = log.table
    written = {name: table[name].copy() for name in ("lat", "lon")}
    refine(log)
    columns = {name: table[name] for name in ("time", *written, *Reading._fields)} | written
    focal = columns.pop("focal") * np.fmax(columns["digital_zoom"], 1)
    half_angle = np.arctan(0.5 / focal)
    columns["horizontal_fov"] = np.degrees(2 * half_angle)
    for error, names in ERRORS_OF.items():
        unknown = np.isnan(np.stack([columns[name] for name in names])).all(0)
        columns[error] = np.where(unknown, math.nan, columns[error])
    return {
        name: column.round(DECIMALS.get(name, 3)) + 0.0  # without -0.0
        for name, column in columns.items()
        if not np.isnan(column).all()
    }


def _records(columns: dict[str, Floats]) -> Iterator[Record]:
    for start in range(0, len(columns["time"]), ROWS_AT_ONCE):
        part = [column[start : start + ROWS_AT_ONCE].tolist() for column in columns.values()]
        for row in zip(*part, strict=True):
            record = {name: value for name, value in zip(columns, row, strict=True) if value == value}
            if "utc" in record:
                record["utc"] = datetime.fromtimestamp(record["utc"], UTC).isoformat(timespec="microseconds")
            yield record
