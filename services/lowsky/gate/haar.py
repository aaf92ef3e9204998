"""The published measure of change: Haar-like rectangle features, reduced by a random projection.

Each patch is described by a few signed sums of random rectangles, which is a sparse random projection
of all its rectangle features. Its change is the distance between its descriptions in two frames.
"""

from functools import cache

import cv2
import numpy as np

from lowsky.core.messages import Pixels
from lowsky.gate.change import CELL

PATCH = 2 * CELL
FEATURES = 16
RECTANGLES_PER_FEATURE = 3
GAIN = 3.0  # rectangles average a speck away, and this brings it back to the scale of the noise floor


@cache
def _projection() -> list[list[tuple[float, int, int, int, int]]]:
    random = np.random.default_rng(0)

    def rectangle() -> tuple[float, int, int, int, int]:
        width, height = random.integers(2, PATCH // 2 + 1, 2).tolist()
        left, top = random.integers(0, (PATCH - width + 1, PATCH - height + 1)).tolist()
        return float(random.choice((-1, 1))) / (width * height), left, top, left + width, top + height

    return [[rectangle() for _ in range(RECTANGLES_PER_FEATURE)] for _ in range(FEATURES)]


def feature_distance(now: Pixels, before: Pixels) -> Pixels:
    """The root-mean-square change of the features of the patch around each cell."""
    rows, columns = now.shape[0] // CELL, now.shape[1] // CELL
    # The features are linear, so the features of the difference are the difference of the features.
    difference = np.pad(cv2.subtract(now, before, dtype=cv2.CV_16S), CELL // 2)
    sums = cv2.integral(difference, sdepth=cv2.CV_64F)

    def corner(x: int, y: int) -> Pixels:
        return sums[y::CELL, x::CELL][:rows, :columns]

    squares = np.zeros((rows, columns))
    for rectangles in _projection():
        feature = sum(
            weight * (corner(x1, y1) - corner(x0, y1) - corner(x1, y0) + corner(x0, y0))
            for weight, x0, y0, x1, y1 in rectangles
        )
        squares += np.square(feature)
    return np.asarray(GAIN * np.sqrt(squares / FEATURES))
