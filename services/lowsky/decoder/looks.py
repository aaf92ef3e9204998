"""Picks the frames of a patrol's video that are searched: those that show enough new ground.

The ground's movement is followed at a grid of spots in the picture, by the pose and by the pixels. Whichever
says that it has moved more is believed, so a wrong height or featureless water leaves no gap.
"""

import math

import cv2
import numpy as np
from numpy.typing import ArrayLike

from lowsky.core.camera_settings import CameraSettings
from lowsky.core.framing import LOOK_S
from lowsky.core.messages import Floats, Frame, Pixels
from lowsky.core.pose import Pose
from lowsky.geo.camera import Camera
from lowsky.geo.earth import LocalFrame

NEW_GROUND = 0.25  # of the picture's width or height, so that each spot is seen three or four times
LAST_GROUND = 0.03  # at the end of a file, where no later look will show it
FASTEST_SHARE = 0.75  # the quantile of the spots that counts; in an oblique view, the near ones move most
HOVER_S = 4.0
CHECK_S = 0.2
SLACK_S = 0.002  # times are rounded
THUMBNAIL_WH = (160, 96)
LEAST_TRACKED = 6
SPOTS = np.dstack(np.meshgrid(*[np.linspace(0.15, 0.85, 5)] * 2)).reshape(-1, 2)  # as shares of the picture


class Looks:
    def __init__(self, camera: CameraSettings) -> None:
        self._camera = camera
        self._looked = self._checked = -math.inf
        self._closing = False
        self._pose = Pose()  # at the last look
        self._thumbnail: Pixels | None = None
        self._drift = np.zeros_like(SPOTS)  # since the last look, as shares of the picture
        self._blind_s = 0.0  # of that time, how long the pixels told nothing

    def take(self, frame: Frame) -> bool:
        """Call it with every frame, in order. It reads only the luma."""
        step_s, is_end = frame.time - self._checked, frame.closing and not self._closing
        self._closing = frame.closing
        if step_s < CHECK_S - SLACK_S and not is_end:
            return False
        self._checked, pose = frame.time, self._camera.complete(frame.pose)
        self._follow(_thumbnail(frame.luma), step_s)
        by_pose = _drift_between(self._pose, pose, (frame.luma.shape[1], frame.luma.shape[0]))
        if by_pose is None:
            moved = _most(self._drift) + NEW_GROUND * (self._blind_s + SLACK_S) / LOOK_S
        else:
            moved = max(_most(self._drift), _most(by_pose))
        if moved < (LAST_GROUND if is_end else NEW_GROUND) and frame.time - self._looked < HOVER_S - SLACK_S:
            return False
        self._looked, self._pose, self._blind_s = frame.time, pose, 0.0
        self._drift[:] = 0
        return True

    def _follow(self, now: Pixels, step_s: float) -> None:
        before, self._thumbnail = self._thumbnail, now
        if before is None:
            return
        starts = (SPOTS * THUMBNAIL_WH).astype(np.float32)
        shift, _ = cv2.phaseCorrelate(before.astype(np.float32), now.astype(np.float32))
        ends, found = _track(before, now, starts, shift)
        backs, refound = _track(now, before, ends, np.negative(shift))
        tracked = found & refound & (abs(backs - starts).max(1) < 1)
        if tracked.sum() < LEAST_TRACKED:
            self._blind_s += step_s
            return
        moves = (ends - starts) / THUMBNAIL_WH
        self._drift += np.where(tracked[:, None], moves, np.median(moves[tracked], axis=0))


def _track(before: Pixels, now: Pixels, starts: Floats, shift: ArrayLike) -> tuple[Floats, Pixels]:
    """Starting from the whole picture's shift lets it follow a fast, low flight."""
    guesses = np.add(starts, shift, dtype=np.float32)
    ends, found, _ = cv2.calcOpticalFlowPyrLK(
        before, now, starts, guesses, winSize=(15, 15), flags=cv2.OPTFLOW_USE_INITIAL_FLOW
    )
    return ends.astype(np.float32), found.ravel() > 0


def _thumbnail(luma: Pixels) -> Pixels:
    """In two steps, which read only a part of a large frame's pixels."""
    sampled = cv2.resize(luma, [4 * side for side in THUMBNAIL_WH], interpolation=cv2.INTER_LINEAR)
    return cv2.resize(sampled, THUMBNAIL_WH, interpolation=cv2.INTER_AREA)


def _most(drift: Floats) -> float:
    return float(np.quantile(abs(drift).max(1), FASTEST_SHARE))


def _drift_between(then: Pose, now: Pose, size_wh: tuple[int, int]) -> Floats | None:
    """Where the spots' ground was in the earlier picture, if it is level. None if the poses can't tell."""
    earlier, camera = Camera.of(then, size_wh), Camera.of(now, size_wh)
    old_height, height = (pose.above_ground_m or pose.above_take_off_m or 0 for pose in (then, now))
    if then.lat is None or then.lon is None or now.lat is None or now.lon is None:
        return None
    if not (earlier and camera and min(old_height, height) > 0):
        return None
    rays = camera.rays(SPOTS * size_wh)
    if not (down := rays[:, 2] < 0).any():
        return None
    flown = LocalFrame(then.lat, then.lon, old_height).to_local(now.lat, now.lon, height)
    were = earlier.project(flown - rays[down] * height / rays[down, 2:]) / size_wh
    return np.asarray(np.nan_to_num(were - SPOTS[down], nan=1.0))
