"""Calms a grainy picture, in which a speck would be lost among single pixels of noise."""

import math

import cv2
import numpy as np

from lowsky.core.messages import Pixels

CHECK_S = 1.0
GRAINY, CLEAN = 4.0, 3.0  # the noise's deviation, in grey levels, at which calming starts and stops
MEMORY_S_PER_LEVEL, LONGEST_MEMORY_S = 0.005, 0.15  # a longer memory would smear what moves
BLOCKS, BLOCK = 6, 16  # along each side, and in pixels


class Calmer:
    """Costs a clean picture nothing but a glance each second."""

    def __init__(self) -> None:
        self._grain = 0.0
        self._checked = self._time = -math.inf
        self._calm: Pixels | None = None

    def process(self, luma: Pixels, time: float) -> Pixels:
        if not 0 <= time - self._checked < CHECK_S:
            self._grain, self._checked = grain_of(luma), time
        if self._grain < (GRAINY if self._calm is None else CLEAN):
            self._calm = None
            return luma
        calm = cv2.GaussianBlur(luma, (3, 3), 0)
        if self._calm is not None and self._calm.shape == luma.shape and time > self._time:
            kept = math.exp((self._time - time) / min(MEMORY_S_PER_LEVEL * self._grain, LONGEST_MEMORY_S))
            cv2.addWeighted(self._calm, kept, calm, 1 - kept, 0, calm)
        self._calm, self._time = calm, time
        return calm


def grain_of(luma: Pixels) -> float:
    """The noise's deviation, by Immerkær's measure, in the plainer parts of the picture."""
    rows, columns = (
        (np.linspace(0, side - BLOCK, BLOCKS).astype(int)[:, None] + np.arange(BLOCK)) for side in luma.shape
    )
    blocks = luma[rows[:, None, :, None], columns[None, :, None, :]].astype(np.int16)
    ripple = np.abs(np.diff(np.diff(blocks, 2, axis=2), 2, axis=3)).mean(axis=(2, 3))
    return float(np.sort(ripple, axis=None)[ripple.size // 3]) * math.sqrt(math.pi / 2) / 6
