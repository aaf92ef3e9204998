"""Whether a picture is too blurred to find a machine in.

Ground has about half as much contrast over 2 px as over 6. Blur takes the first and leaves the second, in one
direction if the camera moved and in all if it was out of focus. Plain ground, which has neither, passes.
"""

import cv2
import numpy as np

from lowsky.core.messages import Pixels

DIRECTIONS = ((1, 0), (0, 1), (1, 1), (1, -1))
NOISE_PX, FINE_PX, COARSE_PX = 1, 2, 6
LEAST_DETAIL = 0.3  # fine contrast, as a share of the coarse
SHARP_EDGE = 0.5  # the same share at the strongest edge; one sharp thing shows that soft ground is no blur
PLAIN_LEVELS = 5.0  # less coarse contrast than this says nothing
ALONG_FURROWS = 0.45  # nor does a direction with less than this share of the strongest one's
LEAST_SIDE = 64


def is_blurred(grey: Pixels) -> bool:
    """`grey` is at the resolution that is searched."""
    if min(grey.shape) < LEAST_SIDE:
        return False
    lags = NOISE_PX, FINE_PX, COARSE_PX
    energies, peaks = np.array([[_contrast(grey, n * x, n * y) for n in lags] for x, y in DIRECTIONS]).T
    fine, coarse = np.sqrt(np.maximum(energies[1:] - energies[0], 0))
    telling = coarse >= max(PLAIN_LEVELS, ALONG_FURROWS * coarse.max())
    return bool((telling & (fine < LEAST_DETAIL * coarse) & (peaks[1] < SHARP_EDGE * peaks[2])).any())


def _contrast(grey: Pixels, x: int, y: int) -> tuple[float, float]:
    """The mean square and the peak of the second difference, which a smooth slope of light doesn't have."""
    height, width = grey.shape
    before, middle, after = (
        grey[COARSE_PX + n * y : height - COARSE_PX + n * y, COARSE_PX + n * x : width - COARSE_PX + n * x]
        for n in (-1, 0, 1)
    )
    half = cv2.absdiff(cv2.addWeighted(before, 0.5, after, 0.5, 0), middle)
    return 4 * cv2.norm(half, cv2.NORM_L2SQR) / half.size, 2.0 * float(half.max())
