"""Finds lone spots, of any size, whether or not they have ever moved."""

import cv2
import numpy as np

from lowsky.core.messages import Pixels
from lowsky.gate.pyramid import Pyramid, cell_centres, cell_max, cell_min, strongest_cells

CELL = 4  # a pixel, two levels up
LEAST_CONTRAST = 4  # grey levels beyond anything in the ring around the spot
LEAST_ISOLATION = 0.6
SPOTS_PER_LEVEL = 12

_RING = np.pad(np.zeros((3, 3), np.uint8), 1, constant_values=1)


def lone_spots(frame: Pyramid, watched: Pixels | None) -> list[tuple[float, float, int]]:
    """Cells brighter or darker than the whole ring around them, as (x, y, level), loneliest first.

    An edge, a wire or a tree runs through its own ring, so none of those is a spot.
    """
    spots = []
    for level, (plane, cell_means) in enumerate(zip(frame.levels, frame.levels[2:], strict=False)):
        # Measured from the local background, or a slope of the sky would hide a faint spot.
        background = cv2.medianBlur(cell_means, 3)
        brightest, darkest = (
            cv2.addWeighted(extreme(plane, CELL), 1, background, -1, 128) for extreme in (cell_max, cell_min)
        )
        ring_brightest, ring_darkest = cv2.dilate(brightest, _RING), cv2.erode(darkest, _RING)
        contrast = cv2.max(cv2.subtract(brightest, ring_brightest), cv2.subtract(ring_darkest, darkest))
        contrast[contrast < LEAST_CONTRAST] = 0
        step = CELL << level
        if watched is not None:
            contrast *= cell_centres(watched, step, contrast.shape)
        clutter = cv2.add(cv2.subtract(ring_brightest, ring_darkest), 3)
        isolation = cv2.divide(contrast, clutter, dtype=cv2.CV_32F)
        for score, column, row in strongest_cells(isolation, LEAST_ISOLATION, SPOTS_PER_LEVEL):
            spots.append((score, (column + 0.5) * step, (row + 0.5) * step, level))
    return [spot[1:] for spot in sorted(spots, reverse=True)]
