"""What follows from a whole flight's positions: the way between fixes, the course and the cost of speed."""

from collections.abc import Iterator

import numpy as np

from lowsky.core.messages import Floats
from lowsky.telemetry.log import METRES_PER_DEGREE, Log, Table

LONGEST_GAP_S = 5.0  # nothing is interpolated across more
COARSE_STEP = 5e-5  # degrees; positions this coarse repeat because of rounding, not for want of a new fix
LONGEST_WAIT_FOR_FIX_S = 1.0
LONGEST_WAIT_FOR_STEP_S = 10.0  # a position that repeats for longer is a hover
COURSE_SPANS_S = (2, 4, 8, 16)  # the shortest that gives a clear direction is used
LEAST_SPEED = 1.0  # m/s; GPS wander is slower
LEAST_STEPS = 3.5  # of rounding, for a course within 15 degrees
STRAIGHTNESS = 0.95


def refine(log: Log) -> None:
    """Moves repeated positions along the way to the next fix, and adds the course and the timing's error."""
    for stretch in _stretches(log.table):
        times = stretch["time"]
        lats, lons = _between_fixes(stretch, log.position_step)
        wrapped, beyond = (lons + 180) % 360 - 180, abs(lons) > 180
        stretch["lat"], stretch["lon"] = lats, np.where(beyond, wrapped, lons)
        across = np.cos(np.radians(lats))
        eastward: Floats = np.diff(lons, prepend=lons[0]) * across
        easts = eastward.cumsum()
        path = np.asarray(easts * 1j + lats) * METRES_PER_DEGREE
        course = _course(times, path, log.position_step * METRES_PER_DEGREE)
        unknown = np.isnan(stretch["course"])
        np.copyto(stretch["course"], course, where=unknown)

        slip = log.time_error_s
        error_m = np.hypot(stretch["position_error_m"], _change(times, path, slip))
        stretch["position_error_m"] = error_m
        if (known := ~np.isnan(stretch["yaw"])).any():
            yaws, errors = stretch["yaw"][known], stretch["yaw_error"][known]
            turned = _change(times[known], np.unwrap(yaws, period=360), slip)
            errors = np.hypot(errors, turned)
            stretch["yaw_error"][known] = errors


def _stretches(table: Table) -> Iterator[Table]:
    gaps = np.diff(table["time"]) > LONGEST_GAP_S
    firsts = np.flatnonzero(gaps) + 1
    yield from np.split(table, firsts)


def _between_fixes(stretch: Table, step: float) -> list[Floats]:
    times, axes = stretch["time"], [stretch["lat"], np.unwrap(stretch["lon"], period=360)]
    changes = [np.diff(axis, prepend=np.nan) != 0 for axis in axes]
    is_coarse = step > COARSE_STEP
    smoothed = []
    for axis, changed in zip(axes, changes, strict=True):
        firsts = np.flatnonzero(changed if is_coarse else changes[0] | changes[1])
        lasts = np.r_[firsts[1:], len(times)] - 1
        starts, ends = times[firsts], times[lasts]
        if is_coarse:  # a rounded value is truest in the middle of its run
            lead = np.minimum(ends - starts, LONGEST_WAIT_FOR_STEP_S) / 2
            reached, left = starts + lead, np.maximum(starts + lead, ends - lead)
        else:  # and a fix is truest when it is new
            reached, left = starts, np.clip(np.r_[starts[1:], 0] - LONGEST_WAIT_FOR_FIX_S, starts, ends)
        when, where = np.column_stack([reached, left]).ravel(), axis[firsts].repeat(2)
        smoothed.append(np.interp(times, when, where))
    return smoothed


def _course(times: Floats, path: Floats, step_m: float) -> Floats:
    """`path` is north + east * 1j, in metres, so its angles are bearings."""
    course = np.full(len(times), np.nan)
    for span in reversed(COURSE_SPANS_S):
        start, end = np.maximum(times - span / 2, times[0]), np.minimum(times + span / 2, times[-1])
        first, middle, last = (np.interp(when, times, path) for when in (start, (start + end) / 2, end))
        chord, halves = abs(last - first), (abs(middle - first), abs(last - middle))
        is_far = chord >= max(LEAST_SPEED * span, LEAST_STEPS * step_m)
        is_steady = (chord >= STRAIGHTNESS * sum(halves)) & (np.minimum(*halves) >= chord / 5)
        bearings = np.angle(last - first, deg=True) % 360
        course = np.where(is_far & is_steady, bearings, course)
    return course


def _change(times: Floats, values: Floats, seconds: float) -> Floats:
    before, after = (np.interp(times + shift, times, values) for shift in (-seconds, seconds))
    behind, ahead = abs(values - before), abs(after - values)
    return np.asarray(np.maximum(behind, ahead), float)
