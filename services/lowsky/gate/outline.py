"""Sizes a spot, and picks the pyramid level at which it fits a crop."""

from typing import NamedTuple

import cv2
import numpy as np

from lowsky.core.messages import Pixels, Point
from lowsky.gate.pyramid import Pyramid, snap

WINDOW = 48
SMALLEST_FIT = 10  # level pixels; the largest is over twice this, so that a spot doesn't flip between levels
LARGEST_FIT = 26
EDGE_SHARE = 0.3  # of the spot's contrast

_BRIDGE = np.ones((3, 3), np.uint8)


class Outline(NamedTuple):
    x: float
    y: float
    level: int
    size: int  # the longer side, in level pixels


def sharpest_near(frame: Pyramid, x: float, y: float, level: int) -> Point:
    """The pixel of the cell at (x, y) that is least like its surroundings."""
    window = frame.cut(x, y, level, 24)
    column, row = cv2.minMaxLoc(cv2.absdiff(window, _background(window))[7:17, 7:17])[3]
    return x + (column - 4.5) * (1 << level), y + (row - 4.5) * (1 << level)


def fit(frame: Pyramid, x: float, y: float, level: int) -> Outline | None:
    """The spot at (x, y), or None if it runs on into its surroundings at every level."""
    outline = _trace(frame, x, y, level)
    while outline and outline.size < SMALLEST_FIT and outline.level > 0:
        finer = _trace(frame, outline.x, outline.y, outline.level - 1)
        if not finer or finer.size > LARGEST_FIT:
            return outline
        outline = finer
    while not outline or outline.size > LARGEST_FIT:
        level += 1
        if level >= len(frame.levels) or min(frame.levels[level].shape) < LARGEST_FIT:
            return outline
        outline = _trace(frame, x, y, level)
        if outline and outline.size < SMALLEST_FIT:
            return None  # too small to be what overflowed the finer level
    return outline


def _trace(frame: Pyramid, x: float, y: float, level: int) -> Outline | None:
    x, y = snap(x, y, level)
    window = frame.cut(x, y, level, WINDOW)
    contrast = cv2.absdiff(window, _background(window))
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
        max(width, height),
    )


def _background(window: Pixels) -> int:
    samples = np.sort(window[1::5, 1::5], axis=None)
    return int(samples[len(samples) // 2])
