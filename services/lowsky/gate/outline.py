"""Sizes a spot, and picks the pyramid level at which it fits a crop."""

from typing import NamedTuple

import cv2
import numpy as np

from lowsky.core.messages import Pixels, Point
from lowsky.gate.pyramid import Pyramid, background_levels, snap

WINDOW = 48
SMALLEST_FIT = 10  # level pixels; the largest is over twice this, so that a spot doesn't flip between levels
LARGEST_FIT = 26
EDGE_SHARE = 0.3  # of the spot's contrast

_BRIDGE = np.ones((3, 3), np.uint8)


class Outline(NamedTuple):
    x: float
    y: float
    level: int
    width: int  # in level pixels, with a margin of one all round
    height: int

    @property
    def size(self) -> int:
        return max(self.width, self.height)

    @property
    def size_wh(self) -> tuple[int, int]:
        """In the picture's pixels, without the margin."""
        return max(self.width - 2, 1) << self.level, max(self.height - 2, 1) << self.level

    @property
    def radius(self) -> float:
        return (self.size << self.level) / 2


def sharpest_near(frame: Pyramid, x: float, y: float, level: int) -> Point:
    """The pixel of the cell at (x, y) that is least like its surroundings."""
    window = frame.cut(x, y, level, 24)
    column, row = cv2.minMaxLoc(_contrast(window)[7:17, 7:17])[3]
    return x + (column - 4.5) * (1 << level), y + (row - 4.5) * (1 << level)


def fit(frame: Pyramid, x: float, y: float, level: int, climb: int) -> Outline | None:
    """The spot at (x, y), or None if it runs on into its surroundings even `climb` levels up."""
    outline = _trace(frame, x, y, level)
    while outline and outline.size < SMALLEST_FIT and outline.level > 0:
        finer = _trace(frame, outline.x, outline.y, outline.level - 1)
        if not finer or finer.size > LARGEST_FIT:
            return outline
        outline = finer
    for coarser, plane in enumerate(frame.levels[level + 1 : level + 1 + climb], level + 1):
        if (outline and outline.size <= LARGEST_FIT) or min(plane.shape) < LARGEST_FIT:
            break
        outline = _trace(frame, x, y, coarser)
        if outline and outline.size < SMALLEST_FIT:
            return None  # too small to be what overflowed the finer level
    return outline


def _trace(frame: Pyramid, x: float, y: float, level: int) -> Outline | None:
    x, y = snap(x, y, level)
    window = frame.cut(x, y, level, WINDOW)
    contrast = _contrast(window)
    middle = WINDOW // 2
    _, peak, _, (column, row) = cv2.minMaxLoc(contrast[middle - 3 : middle + 3, middle - 3 : middle + 3])
    _, spot = cv2.threshold(contrast, max(EDGE_SHARE * peak, 2), 1, cv2.THRESH_BINARY)
    seed = (middle - 3 + column, middle - 3 + row)
    left, top, width, height = cv2.floodFill(cv2.dilate(spot, _BRIDGE), None, seed, 2, flags=8)[3]
    if min(left, top) == 0 or max(left + width, top + height) == WINDOW:
        return None
    step = 1 << level
    return Outline(
        x + (left + width / 2 - middle) * step,
        y + (top + height / 2 - middle) * step,
        level,
        width,
        height,
    )


def _contrast(window: Pixels) -> Pixels:
    return cv2.absdiff(window, np.full_like(window, background_levels(window)))
