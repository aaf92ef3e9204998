"""A frame at every scale, and the two cheap operations that the gate is built from."""

from dataclasses import dataclass

import cv2
import numpy as np

from lowsky.core.messages import Pixels, Point

SMALLEST_SIDE = 8


@dataclass(slots=True)
class Pyramid:
    """A frame and its halvings. Level n has pixels 2**n wide."""

    time: float
    levels: list[Pixels]
    pan_xy: Point = (0.0, 0.0)  # how far the scene has slid across the picture since the first frame

    @classmethod
    def of(cls, luma: Pixels, time: float) -> Pyramid:
        levels = [luma]
        while min(luma.shape) >= 2 * SMALLEST_SIDE:
            height, width = luma.shape[0] // 2, luma.shape[1] // 2
            # Even sides keep OpenCV on its exact halving, which is ten times faster than any other ratio.
            luma = cv2.resize(luma[: 2 * height, : 2 * width], (width, height), interpolation=cv2.INTER_AREA)
            levels.append(luma)
        return cls(time, levels)

    def cut(self, x: float, y: float, level: int, size: int) -> Pixels:
        """The square of `size` level pixels centred on (x, y). Past the picture's edge, that is repeated."""
        top = len(self.levels) - 1
        if level > top:
            zoom = 1 << level - top
            return cv2.resize(self.cut(x, y, top, size * zoom), (size, size), interpolation=cv2.INTER_AREA)
        step = 1 << level
        return cv2.getRectSubPix(self.levels[level], (size, size), (x / step - 0.5, y / step - 0.5))

    def slide_since(self, earlier: Pyramid) -> Point:
        return self.pan_xy[0] - earlier.pan_xy[0], self.pan_xy[1] - earlier.pan_xy[1]


def snap(x: float, y: float, level: int) -> Point:
    """The nearest corner of a level pixel. An even-sized cut centred there copies pixels unblurred."""
    step = 1 << level
    return round(x / step) * step, round(y / step) * step


def cell_max(plane: Pixels, cell: int) -> Pixels:
    """The greatest value in each whole cell."""
    rows = _whole_rows(plane, cell).max(axis=1)
    return cv2.dilate(rows, np.ones((1, cell), np.uint8), anchor=(0, 0))[:, : 1 - cell : cell].copy()


def cell_min(plane: Pixels, cell: int) -> Pixels:
    """The least value in each whole cell."""
    rows = _whole_rows(plane, cell).min(axis=1)
    return cv2.erode(rows, np.ones((1, cell), np.uint8), anchor=(0, 0))[:, : 1 - cell : cell].copy()


def _whole_rows(plane: Pixels, cell: int) -> Pixels:
    rows = plane.shape[0] // cell
    return plane[: rows * cell].reshape(rows, cell, plane.shape[1])


def cell_centres(plane: Pixels, cell: int, shape: tuple[int, ...]) -> Pixels:
    return plane[cell // 2 :: cell, cell // 2 :: cell][: shape[0], : shape[1]]


def background_levels(windows: Pixels) -> Pixels:
    """About the median of a window, or of each in a stack."""
    samples = windows[..., 1::5, 1::5]
    samples = np.sort(samples.reshape(*samples.shape[:-2], -1))
    return samples[..., samples.shape[-1] // 2]


def strongest_cells(scores: Pixels, least: float, most: int) -> list[tuple[float, int, int]]:
    """Up to `most` separate peaks above `least`, best first, as (score, column, row). Overwrites `scores`."""
    peaks = []
    for _ in range(most):
        row, column = divmod(int(scores.argmax()), scores.shape[1])
        if scores[row, column] <= least:
            break
        peaks.append((float(scores[row, column]), column, row))
        scores[max(row - 2, 0) : row + 3, max(column - 2, 0) : column + 3] = 0
    return peaks
