"""Telemetry as it was read: a table of readings, whatever the format."""

import math
from array import array
from collections import Counter
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lowsky.core.errors import LowskyError
from lowsky.core.pose import Pose
from lowsky.core.wording import count

type Table = NDArray[Any]  # with a named column for each field of a reading

UNKNOWN = math.nan
LATEST_UTC = 2**33
METRES_PER_DEGREE = 111_320  # near enough for speeds and errors
NO_FIX = "no GPS fix"
_USUAL = Pose()


class TelemetryError(LowskyError):
    """A cause, without the file's name."""


class Reading(NamedTuple):
    """Numbers only, so that an hour of them is one small array. Names and their order are as in `Pose`."""

    time: float = UNKNOWN
    utc: float = UNKNOWN
    lat: float = UNKNOWN
    lon: float = UNKNOWN
    above_ground_m: float = UNKNOWN
    above_take_off_m: float = UNKNOWN
    above_sea_m: float = UNKNOWN
    above_ellipsoid_m: float = UNKNOWN
    yaw: float = UNKNOWN
    pitch: float = UNKNOWN
    roll: float = UNKNOWN
    course: float = UNKNOWN
    ground_above_sea_m: float = UNKNOWN
    position_error_m: float = _USUAL.position_error_m
    height_error_m: float = _USUAL.height_error_m
    altitude_error_m: float = _USUAL.altitude_error_m
    yaw_error: float = _USUAL.yaw_error
    tilt_error: float = _USUAL.tilt_error
    unnamed_height_m: float = UNKNOWN  # the file doesn't say above what
    focal: float = UNKNOWN  # as `Lens.fx`
    digital_zoom: float = UNKNOWN


ROW = np.dtype([(name, float) for name in Reading._fields])


@dataclass
class Log:
    values: array[float] = field(default_factory=lambda: array("d"))  # reading after reading
    skipped: Counter[str] = field(default_factory=Counter)  # by cause
    notes: tuple[str, ...] = ()  # true of every reading
    lens_error: float = 0.04
    position_step: float = 0.0  # degrees between the positions that the file can write
    time_error_s: float = 0.0  # between a reading and the frame that has its time
    recordings: list[tuple[float, float]] | None = None  # in a whole flight's log: when the camera ran

    def add(self, reading: Reading) -> None:
        if problem := position_problem(reading):
            self.skipped[problem] += 1
        else:
            self.values.extend(reading)

    @property
    def table(self) -> Table:
        """A view. Nothing can be added while it lives."""
        return np.frombuffer(self.values, ROW)

    def finish(self) -> Log:
        """Puts the readings in order, one to each time. Raises if there are none."""
        if not self.values:
            raise TelemetryError(f"holds no position ({self.losses or 'it has no readings'})")
        times = self.table["time"]
        if (np.diff(times) <= 0).any():
            _, firsts = np.unique(times, return_index=True)
            self.skipped += Counter({"the time of an earlier one": len(times) - len(firsts)})
            self.values = array("d", self.table[firsts].tobytes())
        if (abs(self.table["pitch"]) > 180).any():
            self.table[["yaw", "pitch", "roll"]] = UNKNOWN
            self.notes += ("the telemetry's gimbal angles are not in degrees, and were left out",)
        return self

    @property
    def losses(self) -> str:
        return "; ".join(f"{count(number, 'reading')} with {cause}" for cause, number in self.skipped.items())


def position_problem(reading: Reading) -> str | None:
    if math.isnan(reading.lat + reading.lon) or reading.lat == reading.lon == 0:
        return NO_FIX
    return None if abs(reading.lat) <= 90 and abs(reading.lon) <= 180 else "an impossible position"


def turn(start: float, end: float) -> float:
    """The shorter way round, in degrees."""
    return (end - start + 180) % 360 - 180
