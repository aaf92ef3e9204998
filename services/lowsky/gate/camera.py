"""Measures the camera's own motion from landmarks in the scene."""

import cv2
import numpy as np

from lowsky.core.messages import Floats, Pixels
from lowsky.gate.pyramid import Pyramid

THUMBNAIL_WIDTH = 500
LANDMARKS = 36
FEWEST_LANDMARKS = 6
FAINTEST_CORNER = 5e-5  # OpenCV's eigenvalue scale: about 5 grey levels
LEAST_SPREAD = 0.2  # of the picture's width; landmarks closer together may all be on one aircraft
REFRESH_S = 2.0
STILL_PX = 0.25


class CameraMotion:
    """Tracks corners from an anchor frame. That stays put while the camera does, so slow pans add up."""

    def __init__(self) -> None:
        self._anchor: Pixels | None = None
        self._landmarks: Floats = np.empty((0, 2), np.float32)
        self._picked_at = -np.inf
        self._picked = 0
        self._last_shift = np.zeros(2, np.float32)

    def measure(self, frame: Pyramid) -> Floats | None:
        """The 2x3 matrix that takes still things from the last frame to this one; None if nothing moved."""
        level = next(
            n
            for n, plane in enumerate(frame.levels)
            if plane.shape[1] <= THUMBNAIL_WIDTH or plane is frame.levels[-1]
        )
        thumbnail = frame.levels[level]
        motion = None
        if len(self._landmarks) >= FEWEST_LANDMARKS and not self._looks_still(thumbnail):
            motion = self._track(thumbnail, 1 << level)
        if frame.time - self._picked_at > REFRESH_S or len(self._landmarks) < 0.6 * self._picked:
            self._pick_landmarks(thumbnail)
            self._picked_at = frame.time
        return motion

    def _pick_landmarks(self, thumbnail: Pixels) -> None:
        inside = np.zeros_like(thumbnail)
        inside[6:-6, 6:-6] = 1
        spacing = thumbnail.shape[1] / 16
        corners, strengths = cv2.goodFeaturesToTrackWithQuality(thumbnail, LANDMARKS, 0.002, spacing, inside)
        found = (
            np.empty((0, 2), np.float32)
            if corners is None
            else corners.reshape(-1, 2)[strengths.ravel() > FAINTEST_CORNER]
        )
        self._set_anchor(thumbnail, found)
        self._picked = len(found)

    def _set_anchor(self, thumbnail: Pixels, landmarks: Pixels) -> None:
        height, width = thumbnail.shape
        self._anchor = thumbnail
        self._landmarks = landmarks[((landmarks >= 2) & (landmarks < (width - 3, height - 3))).all(axis=1)]
        rows, columns = np.mgrid[-2:3, -2:3].reshape(2, 1, -1)
        x, y = self._landmarks.round().astype(int).T[:, :, None]
        self._probes = (y + rows, x + columns)
        self._probed = thumbnail[self._probes]
        self._tolerance = 2 + np.ptp(self._probed, axis=1) / 16

    def _looks_still(self, thumbnail: Pixels) -> bool:
        """A test twenty times cheaper than tracking: most landmarks' pixels are what they were."""
        changed = cv2.absdiff(thumbnail[self._probes], self._probed).max(axis=1) > self._tolerance
        return bool(2 * np.count_nonzero(changed) < len(changed))

    def _track(self, thumbnail: Pixels, step: int) -> Floats | None:
        assert self._anchor is not None
        before = self._landmarks
        after, found, _ = cv2.calcOpticalFlowPyrLK(
            self._anchor,
            thumbnail,
            before,
            before + self._last_shift,
            winSize=(11, 11),
            maxLevel=3,
            flags=cv2.OPTFLOW_USE_INITIAL_FLOW,
        )
        before, after = before[found.ravel() == 1], after[found.ravel() == 1]
        motion = _agreed_motion(before, np.asarray(after, np.float32), self._landmarks, thumbnail.shape[1])
        if motion is None:
            self._last_shift[:] = 0
            self._set_anchor(thumbnail, after)
            return None
        moved = before @ motion[:, :2].T + motion[:, 2]
        self._last_shift[:] = (moved - before).mean(axis=0)
        if np.abs(moved - before).max() * step < STILL_PX:
            return None
        self._set_anchor(thumbnail, moved.astype(np.float32))
        motion[:, 2] *= step
        return motion


def _agreed_motion(before: Floats, after: Floats, landmarks: Floats, width: int) -> Floats | None:
    """The shift, turn and zoom that most landmarks, spread over the picture, agree on."""
    if len(before) < FEWEST_LANDMARKS:
        return None
    motion, inliers = cv2.estimateAffinePartial2D(before, after, ransacReprojThreshold=0.5, maxIters=50)
    if motion is None:
        return None
    agreed = before[inliers.ravel() == 1]
    if len(agreed) < max(FEWEST_LANDMARKS, 0.4 * len(landmarks)):
        return None
    # A lorry or a close helicopter can hold most of the corners, but not the outermost ones.
    spread = np.ptp(agreed, axis=0).max()
    if spread < max(LEAST_SPREAD * width, 0.6 * np.ptp(landmarks, axis=0).max()):
        return None
    return np.asarray(motion)


def slide_of(motion: Floats, picture: Pixels) -> Floats:
    """How far a motion takes the picture's middle."""
    middle = np.array(picture.shape[::-1]) / 2
    return np.asarray(motion[:, :2] @ middle + motion[:, 2] - middle)
