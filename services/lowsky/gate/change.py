"""Finds the cells that changed more than they usually do."""

from collections.abc import Callable

import cv2
import numpy as np

from lowsky.core.messages import Pixels
from lowsky.gate.pyramid import Pyramid, cell_max

CELL = 8
NOISE_FLOOR = 4.0  # grey levels
NOISE_MARGIN = 1.6
NOISE_RISE_S = 0.5
NOISE_FALL_S = 3.0
MISALIGNMENT = 0.5  # the share of an edge's contrast that is left after aligning to whole pixels

# Takes two aligned pictures to how much each cell differs, in grey levels.
type Measure = Callable[[Pixels, Pixels], Pixels]


def largest_difference(now: Pixels, before: Pixels) -> Pixels:
    return cell_max(cv2.absdiff(now, before), CELL)


class ChangeMap:
    """Scores each cell's change against that cell's own noise, so swaying trees don't deafen calm sky."""

    def __init__(self, measure: Measure, shape: tuple[int, int]) -> None:
        self._measure = measure
        self._noise: Pixels | None = None
        self._cells_hw = shape[0] // CELL, shape[1] // CELL
        self._origin = (0, 0)
        self._time = 0.0

    def score(self, frame: Pyramid, reference: Pyramid) -> Pixels:
        """Above 1 where a cell changed, and its surroundings didn't change with it."""
        dx, dy = frame.slide_since(reference)
        change = self._aligned_change(frame.levels[0], reference.levels[0], round(dx), round(dy))
        noise = self._noise_under(frame, change)
        limit = noise * NOISE_MARGIN + NOISE_FLOOR
        if abs(dx) + abs(dy) > 0.3:
            limit += MISALIGNMENT * self._edges(frame)
        scores = change / limit
        self._learn(noise, change, frame.time)
        # An exposure step, a key frame or a gust changes a whole neighbourhood; a target, only its own cells.
        around = cv2.blur(scores, (7, 7))
        return np.asarray(cv2.divide(scores, cv2.max(around * 2.0, 1.0)))

    def _aligned_change(self, now: Pixels, before: Pixels, dx: int, dy: int) -> Pixels:
        """Zero in the cells that the camera has only just brought into view."""
        height, width = now.shape
        left, top = -(-max(dx, 0) // CELL), -(-max(dy, 0) // CELL)
        right, bottom = (width + min(dx, 0)) // CELL, (height + min(dy, 0)) // CELL
        change = np.zeros(self._cells_hw, np.float32)
        if left < right and top < bottom:
            x0, y0, x1, y1 = left * CELL, top * CELL, right * CELL, bottom * CELL
            change[top:bottom, left:right] = self._measure(
                now[y0:y1, x0:x1], before[y0 - dy : y1 - dy, x0 - dx : x1 - dx]
            )
        return change

    def _noise_under(self, frame: Pyramid, change: Pixels) -> Pixels:
        """The noise map, slid along with the scene."""
        origin = round(frame.pan_xy[0] / CELL), round(frame.pan_xy[1] / CELL)
        if self._noise is None:
            self._noise = cv2.medianBlur(change, 5)
        elif origin != self._origin:
            slide = np.array([[1.0, 0, origin[0] - self._origin[0]], [0, 1.0, origin[1] - self._origin[1]]])
            self._noise = cv2.warpAffine(
                self._noise,
                slide,
                self._cells_hw[::-1],
                flags=cv2.INTER_NEAREST,
                borderMode=cv2.BORDER_REPLICATE,
            )
        self._origin = origin
        return self._noise

    def _learn(self, noise: Pixels, change: Pixels, time: float) -> None:
        elapsed, self._time = min(time - self._time, 0.1), time
        cv2.accumulateWeighted(cv2.max(change, noise), noise, elapsed / NOISE_RISE_S)
        cv2.accumulateWeighted(change, noise, elapsed / NOISE_FALL_S)

    def _edges(self, frame: Pyramid) -> Pixels:
        """Each cell's edge contrast, less any lone speck's: that may be the target."""
        half = frame.levels[1]
        contrast = cell_max(cv2.morphologyEx(half, cv2.MORPH_GRADIENT, np.ones((2, 2), np.uint8)), CELL // 2)
        return np.minimum(contrast, 3 * cv2.blur(contrast, (5, 5)).astype(np.float32))
