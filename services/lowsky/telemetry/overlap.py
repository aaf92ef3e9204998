"""Checks a photo's pose against its neighbours.

The ground that two photos share shows where the second was taken, as seen from the first, however the second
is turned. GPS says the same in metres and from north, so the two give the first photo's heading and height.
Points on the level are complex numbers here: east + north i.
"""

import cmath
import math
from collections import Counter
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
from numpy.typing import NDArray

from lowsky.core.messages import Floats
from lowsky.core.pose import Pose
from lowsky.core.wording import count
from lowsky.geo.camera import Camera, turn_between, turned
from lowsky.geo.heights import TAKE_OFF_RELIEF_M
from lowsky.telemetry.matching import LEAST_MATCHES
from lowsky.telemetry.photo import NO_WAY_UP_PITCH, Photo

type Points = NDArray[np.complex128]

LEAST_DIP = 0.17  # the sine of 10°: nearer the horizon, ground can't be placed
WORST_MISFIT = 0.08  # of the shared spots' spread
LEAST_SHIFT = 0.02  # of the height; less is something that flies along, such as a burnt-in caption
UNSHARED_GPS, UNSHARED_TILT = 1 / 3, 1 / 2  # of their errors, between photos taken seconds apart
STUDENT_95 = {2: 4.3, 4: 2.8, 6: 2.45}  # by degrees of freedom
ODD_ONE_OUT = 45.0  # degrees between two neighbours' verdicts
WORST_ERROR = 25.0  # degrees; a check that is less sure settles nothing
USUAL_YAW_ERROR = 10.0
TALLEST_TREES_M = 30.0


@dataclass(frozen=True, slots=True)
class Overlap:
    neighbour: Photo
    baseline_m: complex  # to the neighbour, by GPS
    here_xy: Floats
    there_xy: Floats


@dataclass(frozen=True, slots=True)
class _Shift:
    baseline_m: complex
    seen: complex  # the same by the pictures and the photo's tags, in units of its height
    doubt: float  # in the same units
    quarters: int  # the turn of the photo that suits the perspective best


@dataclass(frozen=True, slots=True)
class _Fit:
    turn: float  # to add to the yaw
    height_m: float
    error: float  # as a share of the height, and in radians
    neighbours: int


def checked(photo: Photo, overlaps: list[Overlap], measure_height: bool) -> Pose | None:
    """The pose that the pixels bear out, or None if they settle nothing."""
    assert photo.pose.pitch is not None
    looks_down = photo.pose.pitch < NO_WAY_UP_PITCH
    votes = Counter(shift.quarters for shift in _shifts(photo, overlaps, range(4)))
    quarters = max(range(4), key=votes.__getitem__)
    if (fit := _fit(_rolled(photo, quarters), overlaps)) and looks_down and (more := round(fit.turn / 90)):
        slack = 2 * math.hypot(math.degrees(fit.error), min(photo.pose.yaw_error, USUAL_YAW_ERROR))
        if abs(fit.turn - 90 * more) < min(slack, WORST_ERROR):
            quarters = (quarters + more) % 4
            fit = _fit(_rolled(photo, quarters), overlaps)
    if not fit:
        return None

    pose, error = _rolled(photo, quarters).pose, math.degrees(fit.error)
    yaw = pose.yaw or 0.0
    basis = f"its overlap with {count(fit.neighbours, 'photo')}"
    notes = [f"{basis} shows the picture turned by {-90 * quarters % 360}°, which is corrected"] * bool(
        quarters
    )
    if abs(fit.turn) > 1.5 * math.hypot(error, pose.yaw_error):
        fault = f"{basis} shows its heading to be {abs(fit.turn):.0f}° out"
        if fit.neighbours == 1:  # the neighbour's GPS could be what is wrong
            return replace(pose, yaw=None, notes=(*pose.notes, fault))
        pose = replace(pose, yaw=(yaw + fit.turn) % 360, yaw_error=max(error, 1.0))
        notes.append(f"{fault}, which is corrected")
    elif looks_down:
        yaw, yaw_error = _blend(yaw, pose.yaw_error, yaw + fit.turn, error)
        pose = replace(pose, yaw=yaw % 360, yaw_error=yaw_error)
    if measure_height and looks_down and fit.neighbours > 1 and pose.above_ground_m is None:
        pose = _with_height(pose, fit)
        notes.append(f"the height above the ground is measured from {basis}")
    return replace(pose, notes=(*pose.notes, *notes))


def _with_height(pose: Pose, fit: _Fit) -> Pose:
    assert pose.lens
    height, error, trees = fit.height_m, fit.height_m * fit.error, TALLEST_TREES_M / 2
    if (climb := pose.above_take_off_m) is not None:
        doubt = math.hypot(pose.height_error_m, TAKE_OFF_RELIEF_M, climb * pose.lens.error)
        if abs(height - climb) < math.hypot(error, doubt):
            height, error = _blend(climb, doubt, height, error)
        trees = min(max(climb - height, 0), TALLEST_TREES_M)  # what seems higher ground may be treetops
    return replace(pose, above_ground_m=height, height_error_m=math.hypot(error, trees))


def _blend(one: float, its_error: float, other: float, other_error: float) -> tuple[float, float]:
    share = its_error**2 / (its_error**2 + other_error**2)
    return one + share * (other - one), other_error * math.sqrt(share)


def _fit(photo: Photo, overlaps: list[Overlap]) -> _Fit | None:
    """The turn and scale that take the cameras' places, as the pictures show them, onto GPS's."""
    shifts = _shifts(photo, overlaps, range(1))
    turns = [math.degrees(cmath.phase(shift.seen / shift.baseline_m)) for shift in shifts]
    groups = [
        [
            shift
            for shift, other in zip(shifts, turns, strict=True)
            if abs(turn_between(turn, other)) < ODD_ONE_OUT
        ]
        for turn in turns
    ]
    agreed = max(groups, key=len, default=[])
    if 2 * len(agreed) <= len(shifts):
        return None
    places = np.array([(0, 0), *((shift.seen, shift.baseline_m) for shift in agreed)])
    seen, measured = (places - places.mean(0)).T
    spread = float(np.linalg.norm(seen))
    scale = complex(np.vdot(seen, measured)) / spread**2
    tilt = UNSHARED_TILT * math.radians(photo.pose.tilt_error)
    doubt = math.hypot(tilt, np.median([shift.doubt for shift in agreed]))
    noise_m = math.hypot(UNSHARED_GPS * photo.pose.position_error_m, abs(scale) * doubt)
    if freedom := 2 * len(agreed) - 2:
        scatter_m = float(np.linalg.norm(measured - scale * seen)) / math.sqrt(freedom)
        noise_m = max(noise_m, STUDENT_95.get(freedom, 2.3) * scatter_m)
    else:
        noise_m *= 2  # one neighbour can't show how good GPS is
    if noise_m >= math.radians(WORST_ERROR) * spread * abs(scale):
        return None
    return _Fit(-math.degrees(cmath.phase(scale)), abs(scale), noise_m / spread / abs(scale), len(agreed))


def _shifts(photo: Photo, overlaps: list[Overlap], own_turns: range) -> list[_Shift]:
    shifts = []
    for overlap in overlaps:
        ours = [_on_level(_rolled(photo, quarters), overlap.here_xy) for quarters in own_turns]
        theirs = [_on_level(_rolled(overlap.neighbour, quarters), overlap.there_xy) for quarters in range(4)]
        fits = []
        for own, other in product(own_turns, range(4)):
            misfit, seen, reach = _laid_over(ours[own], theirs[other])
            if misfit < WORST_MISFIT and abs(seen) > LEAST_SHIFT:
                # Looking straight down, every turn fits alike. So a turn has to fit twice as well as none.
                rank = (misfit + 1e-3) * 2 ** (bool(own) + bool(other))
                fits.append((rank, _Shift(overlap.baseline_m, seen, 2 * misfit * reach, own)))
        if fits:
            shifts.append(min(fits, key=lambda fit: fit[0])[1])
    return shifts


def _laid_over(ours: Points, theirs: Points) -> tuple[float, complex, float]:
    """Turns, scales and shifts theirs onto ours: the misfit, the shift, and how far out the spots lie."""
    both = np.isfinite(ours) & np.isfinite(theirs)
    if both.sum() < max(LEAST_MATCHES, len(both) / 2):
        return math.inf, 0, 0
    ours, theirs = ours[both], theirs[both]
    centred = theirs - theirs.mean()
    scale = np.vdot(centred, ours) / np.vdot(centred, centred)
    shift = ours.mean() - scale * theirs.mean()
    return float((ours - scale * theirs).std() / ours.std()), complex(shift), float(abs(ours).mean())


def _on_level(photo: Photo, pixels_xy: Floats) -> Points:
    """From the point under the camera, in units of its height."""
    pose = photo.pose
    assert pose.lens and pose.pitch is not None
    camera = Camera(pose.lens, photo.size_wh, pose.yaw or 0.0, pose.pitch, pose.roll or 0.0)
    east, north, up = camera.rays(pixels_xy).T
    spots = (east + 1j * north) / np.maximum(-up, LEAST_DIP)
    return np.asarray(np.where(up < -LEAST_DIP, spots, np.nan))


def _rolled(photo: Photo, quarters: int) -> Photo:
    """The photo, if its pixels have been turned anticlockwise since it was tagged."""
    pose = photo.pose
    # An upright picture's lens was read as if it had been turned clockwise once.
    lens = turned(pose, photo.size_wh, 2).lens if quarters in (1, 2) else pose.lens
    return replace(photo, pose=replace(pose, lens=lens, roll=turn_between(-90 * quarters, pose.roll or 0.0)))
