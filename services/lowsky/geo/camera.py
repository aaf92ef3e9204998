"""The camera model: between pixels of the displayed picture and directions east, north and up."""

import math
from dataclasses import replace

import cv2
import numpy as np
from numpy.typing import ArrayLike

from lowsky.core.messages import Floats
from lowsky.core.pose import Lens, Pose

UNTIL_SETTLED = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 100, 1e-3)  # the default stops at 5 steps


class Camera:
    def __init__(self, lens: Lens, size_wh: tuple[int, int], yaw: float, pitch: float, roll: float) -> None:
        width, height = size_wh
        self.focal_px = abs(lens.fx) * width
        self.axes = axes(yaw, pitch, roll)
        self._distortion = np.array(lens.distortion or [0] * 4, float)
        self._matrix = np.array(
            [
                [lens.fx * width, 0, (0.5 + lens.cx) * width],
                [0, lens.fy * width, height / 2 + lens.cy * width],
                [0, 0, 1],
            ]
        )

    @classmethod
    def of(cls, pose: Pose, size_wh: tuple[int, int]) -> Camera | None:
        """None if the pose lacks its lens, yaw or pitch. Without a roll, the camera is taken to be level."""
        if pose.lens is None or pose.yaw is None or pose.pitch is None:
            return None
        return cls(pose.lens, size_wh, pose.yaw, pose.pitch, pose.roll or 0.0)

    def rays(self, pixels_xy: ArrayLike) -> Floats:
        """(n, 3) unit vectors."""
        pixels = np.asarray(pixels_xy, float).reshape(-1, 1, 2)
        flat = cv2.undistortPoints(pixels, self._matrix, self._distortion, criteria=UNTIL_SETTLED)
        rays: Floats = flat.reshape(-1, 2) @ self.axes[:2] + self.axes[2]
        rays /= np.linalg.norm(rays, axis=1, keepdims=True)
        return rays

    def project(self, directions: ArrayLike) -> Floats:
        """(n, 2) pixels; NaN for what is behind the camera."""
        seen = np.asarray(directions, float).reshape(-1, 3) @ self.axes.T
        pixels = cv2.projectPoints(seen, np.zeros(3), np.zeros(3), self._matrix, self._distortion)[0]
        return np.where(seen[:, 2:] > 0, pixels.reshape(-1, 2), np.nan)


def axes(yaw: float, pitch: float, roll: float) -> Floats:
    """Rows: the picture's right, its down and the line of sight, each as east, north and up."""
    yaw, pitch, roll = map(math.radians, (yaw, pitch, roll))
    sin_yaw, cos_yaw, sin_pitch, cos_pitch = math.sin(yaw), math.cos(yaw), math.sin(pitch), math.cos(pitch)
    level = [
        [cos_yaw, -sin_yaw, 0],
        [sin_yaw * sin_pitch, cos_yaw * sin_pitch, -cos_pitch],
        [sin_yaw * cos_pitch, cos_yaw * cos_pitch, sin_pitch],
    ]
    sin_roll, cos_roll = math.sin(roll), math.cos(roll)
    rolled = np.array([[cos_roll, sin_roll, 0], [-sin_roll, cos_roll, 0], [0, 0, 1]]) @ np.array(level)
    return np.asarray(rolled)


def angles(camera_axes: Floats) -> tuple[float, float, float]:
    """The yaw, pitch and roll that give these axes. Looking straight up or down, the roll is 0."""
    right, down, ahead = camera_axes.tolist()
    level = math.hypot(ahead[0], ahead[1])
    if level < 1e-9:
        yaw, roll = math.atan2(-right[1], right[0]), 0.0
    else:
        yaw, roll = math.atan2(ahead[0], ahead[1]), math.atan2(-right[2], -down[2])
    return math.degrees(yaw) % 360, math.degrees(math.atan2(ahead[2], level)), math.degrees(roll)


def turn_between(start: float, end: float) -> float:
    """The shorter turn clockwise, from -180 to 180."""
    return (end - start + 180) % 360 - 180


def turned(pose: Pose, size_wh: tuple[int, int], quarters: int) -> Pose:
    """The pose of a picture of this size, once it has been turned clockwise."""
    if not quarters % 4:
        return pose
    lens, scale = pose.lens, size_wh[0] / size_wh[1]
    if lens:
        terms = lens.distortion
        distortion = terms and (*terms[:2], terms[3], -terms[2], *terms[4:])
        lens = Lens(
            lens.fy * scale, lens.fx * scale, -lens.cy * scale, lens.cx * scale, distortion, lens.error
        )
    pose = replace(pose, lens=lens, roll=turn_between(90, pose.roll or 0.0))
    return turned(pose, (size_wh[1], size_wh[0]), quarters - 1)


def mirrored(pose: Pose) -> Pose:
    """The pose of a picture once its left and right have been swapped."""
    return replace(pose, lens=pose.lens and replace(pose.lens, fx=-pose.lens.fx, cx=-pose.lens.cx))


def missing_from(pose: Pose) -> list[str]:
    """What the pose lacks for a direction, in words for the user."""
    needs = {"heading": pose.yaw, "gimbal angle": pose.pitch, "lens": pose.lens}
    return [name for name, value in needs.items() if value is None]
