"""Which parts of a picture a model with a ground resolution searches, and at which steps."""

import math
from typing import NamedTuple

import numpy as np

from lowsky.core.messages import Floats

# Without a pose:
FINEST_PIXELS = 1920 * 1080  # a larger picture is shrunk to this many
SCALE_RATIO = 2.0
FILLING_PX = 150  # at the coarsest scale, a truck that fills the picture is this long

# With one:
BAND_RATIO = 1.7  # between the nearest and the farthest ground that share a step
FINEST_STEP = 0.8  # enlarging more adds cost and no detail
MARGIN_PX = 48  # around a band, in its own pixels, so that a machine on its edge is whole


class Window(NamedTuple):
    left: int  # in the picture's pixels
    top: int
    width: int
    height: int
    step: float  # picture pixels per searched pixel


def scales(size_wh: tuple[int, int]) -> list[Window]:
    """The whole picture at each step that could suit it."""
    steps = [max(math.sqrt(math.prod(size_wh) / FINEST_PIXELS), 1.0)]
    coarsest = max(size_wh) / FILLING_PX
    while steps[-1] * math.sqrt(SCALE_RATIO) < coarsest:
        steps.append(min(steps[-1] * SCALE_RATIO, coarsest))
    return [Window(0, 0, *size_wh, step) for step in steps]


def bands(pixels_xy: Floats, ideal_steps: Floats, size_wh: tuple[int, int]) -> list[Window]:
    """One for a view from above, and several for an oblique one.

    `pixels_xy` is a grid over the picture. Each node has the step that suits the ground there, or NaN.
    """
    levels = np.log(np.maximum(ideal_steps, FINEST_STEP))
    if np.isnan(levels).all():
        return []
    lowest, spread = np.nanmin(levels), float(np.nanmax(levels) - np.nanmin(levels))
    count = max(math.ceil(spread / math.log(BAND_RATIO)), 1)
    numbers = np.minimum(np.floor((levels - lowest) / max(spread, 1e-9) * count), count - 1)
    windows = []
    for number in np.unique(numbers[np.isfinite(numbers)]):
        own = numbers == number
        step = math.exp((levels[own].min() + levels[own].max()) / 2)
        margin = np.maximum(MARGIN_PX * step, (pixels_xy[1, 1] - pixels_xy[0, 0]) / 2 + MARGIN_PX * step / 2)
        left, top = np.maximum(pixels_xy[own].min(0) - margin, 0).astype(int).tolist()
        right, bottom = np.minimum(pixels_xy[own].max(0) + margin, size_wh).astype(int).tolist()
        windows.append(Window(left, top, right - left, bottom - top, step))
    return windows
