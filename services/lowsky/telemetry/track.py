"""Gives the pose at any time, from the readings around it."""

import math
from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from lowsky.core.pose import Lens, Pose
from lowsky.geo.camera import angles, axes
from lowsky.telemetry.log import METRES_PER_DEGREE, Log, Reading, turn
from lowsky.telemetry.motion import LONGEST_GAP_S

LONGEST_HOLD_S = 1.5  # past the last reading; some logs have only one a second
ACCELERATION = 3.0  # m/s², of what may happen between readings
UNKNOWN_SPEED = 30.0  # m/s, and degrees a second
FLIP = 20.0  # degrees of roll between readings, as when the line of sight passes straight down
KEPT_LIVE = 2000  # readings

NO_POSE = Pose(notes=("the telemetry has no position for this moment",))

_WIDTH = len(Reading._fields)
_UTC, _LAT, _LON, _YAW, _PITCH, _ROLL, _COURSE, _POSITION_ERROR, _YAW_ERROR, _TILT_ERROR = map(
    Reading._fields.index,
    ("utc", "lat", "lon", "yaw", "pitch", "roll", "course", "position_error_m", "yaw_error", "tilt_error"),
)
_LOWEST = ((_LON, -180), (_YAW, 0), (_ROLL, -180), (_COURSE, 0))  # of the values that wrap
_GROUND = Reading._fields.index("ground_above_sea_m")  # a pose has its lens before this


class Track:
    def __init__(self, log: Log, lens: Lens | None = None) -> None:
        """`lens` replaces the log's own."""
        self._log = log
        self._times = array("d", log.values[::_WIDTH])
        self._stated_lens = lens
        self._optics: tuple[float, float] | None = None
        self._lens: Lens | None = None

    def add(self, reading: Reading) -> None:
        """For a live stream: only the newest are kept."""
        if not self._times or reading.time > self._times[-1]:
            self._times.append(reading.time)
            self._log.values.extend(reading)
        if len(self._times) > 2 * KEPT_LIVE:
            del self._times[:KEPT_LIVE], self._log.values[: KEPT_LIVE * _WIDTH]

    def at(self, time: float) -> tuple[float | None, Pose]:
        """UTC and the pose."""
        times = self._times
        if not times:
            return None, NO_POSE
        after = bisect_right(times, time)
        if 0 < after < len(times) and times[after] - times[after - 1] <= LONGEST_GAP_S:
            row = _between(self._row(after - 1), self._row(after), time)
        else:
            around = [index for index in (after - 1, after) if 0 <= index < len(times)]
            row = self._held(min(around, key=lambda index: abs(times[index] - time)), time)
        utc = None if math.isnan(row[_UTC]) else row[_UTC] + time - row[0]
        if abs(time - row[0]) > LONGEST_HOLD_S:
            return utc, NO_POSE
        known: list[Any] = [value if value == value else None for value in row[: _TILT_ERROR + 1]]
        known.insert(_GROUND, self._lens_of(row[-2], row[-1]))
        known.append(self._log.notes)
        return utc, Pose(*known[_LAT:])

    def _row(self, index: int) -> list[float]:
        return self._log.values[index * _WIDTH : (index + 1) * _WIDTH].tolist()

    def _held(self, index: int, time: float) -> list[float]:
        """The reading, with its errors widened by what the second next to it says may have happened since."""
        row = self._row(index)
        if time > row[0]:
            other = self._row(max(bisect_right(self._times, row[0] - 1) - 1, 0))
        else:
            other = self._row(min(bisect_left(self._times, row[0] + 1), len(self._times) - 1))
        age, span = abs(time - row[0]), abs(other[0] - row[0])
        east = turn(row[_LON], other[_LON]) * math.cos(math.radians(row[_LAT]))
        changes = {
            _POSITION_ERROR: math.hypot(other[_LAT] - row[_LAT], east) * METRES_PER_DEGREE,
            _YAW_ERROR: abs(turn(row[_YAW], other[_YAW])),
            _TILT_ERROR: abs(other[_PITCH] - row[_PITCH]),
        }
        for error, change in changes.items():
            is_known = 0 < span <= LONGEST_GAP_S + 1 and not math.isnan(change)
            row[error] += age * (change / span if is_known else UNKNOWN_SPEED)
        row[_POSITION_ERROR] += ACCELERATION * age**2 / 2
        return row

    def _lens_of(self, focal: float, zoom: float) -> Lens | None:
        optics = (focal if focal > 0 else 0, zoom if zoom > 1 else 1)
        if optics != self._optics:
            self._optics = focal, zoom = optics
            self._lens = self._stated_lens and magnified(self._stated_lens, zoom)
            if focal and not self._lens:
                # Whether a logged focal length includes the digital zoom is not known for every camera.
                self._lens = Lens(focal * zoom, focal * zoom, error=max(self._log.lens_error, 1 - 1 / zoom))
        return self._lens


def magnified(lens: Lens, factor: float) -> Lens:
    """As a crop about the picture's centre does."""
    return replace(lens, fx=lens.fx * factor, fy=lens.fy * factor, cx=lens.cx * factor, cy=lens.cy * factor)


def _between(first: list[float], second: list[float], time: float) -> list[float]:
    since, until = time - first[0], second[0] - time
    if not since:
        return first
    share = since / (since + until)
    row = [start + share * (end - start) for start, end in zip(first, second, strict=True)]
    for column, lowest in _LOWEST:
        if abs(second[column] - first[column]) > 180:
            row[column] = (
                first[column] + share * turn(first[column], second[column]) - lowest
            ) % 360 + lowest
    nearness = min(share, 1 - share)  # a turn may have come early or late
    if FLIP < abs(second[_ROLL] - first[_ROLL]) < 360 - FLIP and not math.isnan(row[_YAW] + row[_PITCH]):
        row[_YAW : _ROLL + 1] = _turned(first[_YAW : _ROLL + 1], second[_YAW : _ROLL + 1], share)
    elif (turned := abs(turn(first[_YAW], second[_YAW]))) > 0:
        row[_YAW_ERROR] += nearness * turned
    if (tilted := abs(second[_PITCH] - first[_PITCH])) > 0:
        row[_TILT_ERROR] += nearness * tilted
    row[_POSITION_ERROR] += ACCELERATION * since * until / 2
    return row


def _turned(first: Sequence[float], second: Sequence[float], share: float) -> tuple[float, float, float]:
    """Part of the way between two attitudes, as rotations: their angles needn't lie close together."""
    left, _, right = np.linalg.svd((1 - share) * axes(*first) + share * axes(*second))
    return angles(left @ right)
