"""Real drones, cut out of still pictures and flown like the drawn ones."""

import math
from dataclasses import dataclass, field

import cv2
import numpy as np

from lowsky.core.messages import Box, Floats, Pixels
from lowsky.sketch.flyer import Flyer

WIDTH = 64  # of the box, as it is cut out
_MARGIN = 0.2  # of the box
_LEAST_CONTRAST = 40  # between a drone's colours and those around it
_LEAST_SYMMETRY = 0.7


def cut_out(picture: Pixels, box: Box) -> Floats | None:
    """Shading times coverage, and coverage, from a BGR picture. None unless it parts cleanly."""
    x, y, width, height = box
    if min(width, height) < 16:
        return None
    left, top = max(int(x - _MARGIN * width), 0), max(int(y - _MARGIN * height), 0)
    patch = picture[top : int(y + (1 + _MARGIN) * height), left : int(x + (1 + _MARGIN) * width)]
    scale = WIDTH / max(width, height)
    patch = cv2.resize(patch, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    x0, y0, x1, y1 = (round(scale * v) for v in (x - left, y - top, x + width - left, y + height - top))
    inside = np.zeros(patch.shape[:2], bool)
    inside[y0:y1, x0:x1] = True
    if inside.mean() > 0.9:
        return None

    # A pixel is the drone's as far as its colour is unlike all that are common around the box.
    palette = np.unique(patch[~inside] // 12, axis=0, return_counts=True)
    common = palette[0][palette[1] >= 3] * 12 + 6.0
    if not len(common):
        return None
    colours = patch[inside].astype(np.float32)
    unlike = np.zeros(inside.shape, np.float32)
    unlike[inside] = np.linalg.norm(colours[:, None] - common.astype(np.float32), axis=2).min(1)
    contrast = float(np.percentile(unlike[inside], 92))
    if contrast < _LEAST_CONTRAST:
        return None
    coverage = ((unlike - 12) / (0.5 * contrast)).clip(0, 1)
    _, pieces, stats, _ = cv2.connectedComponentsWithStats((coverage > 0.4).astype(np.uint8))
    main = 1 + int(stats[1:, cv2.CC_STAT_AREA].argmax())
    _, _, wide, _, area = stats[main]
    if wide < 0.75 * (x1 - x0) or not 0.1 < area / inside.sum() < 0.6:
        return None
    coverage[cv2.dilate((pieces == main).astype(np.uint8), np.ones((5, 5), np.uint8)) == 0] = 0
    # A drone is nearly symmetric, and one that lost an arm or gained a branch is not.
    left, top, wide, high = stats[main, :4].tolist()
    body = cv2.blur(coverage[top : top + high, left : left + wide], (7, 7))
    if np.minimum(body, body[:, ::-1]).sum() < _LEAST_SYMMETRY * body.sum():
        return None
    grey = cv2.cvtColor(patch, cv2.COLOR_BGR2GRAY).astype(np.float32)
    shading = (grey - np.median(grey[pieces == main])) / 128
    return np.dstack([shading * coverage, coverage])[y0:y1, x0:x1].astype(np.float32)


@dataclass(frozen=True)
class CutoutFlyer(Flyer):
    """A flat picture that always faces the camera. Its shape gives only its label."""

    cutout: Floats = field(kw_only=True)
    tallness: float = 0.5  # height over width

    def _project(self, time: float, size: float, attitude: Floats) -> Floats:
        roll = math.asin(attitude[0, 2])
        corners = np.array([-1 - 1j, 1 - 1j, -1 + 1j, 1 + 1j]) * 0.6 * size
        corners = (corners.real + 1j * self.tallness * corners.imag) * np.exp(1j * roll)
        return np.column_stack([corners.real, corners.imag, np.zeros(4)])[None]

    def _paint(self, points: Floats, sunny: Pixels, size_wh: tuple[int, int]) -> Pixels:
        height, width = self.cutout.shape[:2]
        zoom = min(math.ceil(WIDTH / self.size), 12)
        source = np.array([(0, 0), (width, 0), (0, height)], np.float32) - 0.5
        warp = cv2.getAffineTransform(source, (points[0, :3, :2] * zoom - 0.5).astype(np.float32))
        canvas = cv2.warpAffine(self.cutout, warp, (size_wh[0] * zoom, size_wh[1] * zoom))
        layer = cv2.resize(canvas, size_wh, interpolation=cv2.INTER_AREA)
        layer[..., 0] = layer[..., 0] * 1.5 * self.shine + layer[..., 1] * (self.tone + self.shine / 2)
        return layer
