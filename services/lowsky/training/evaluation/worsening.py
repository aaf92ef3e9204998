"""Dims pictures and adds noise to them, to see how a model holds up."""

import math
from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.random import Generator

from lowsky.core.messages import Frame, Pixels


@dataclass(frozen=True)
class Worsening:
    brightness: float = 1.0
    snr_db: float | None = None  # the dimmed picture's mean square, over the noise's variance

    def __bool__(self) -> bool:
        return self != Worsening()

    def picture(self, bgr: Pixels, rng: Generator) -> Pixels:
        if not self:
            return bgr
        if self.snr_db is None:
            return cv2.convertScaleAbs(bgr, alpha=self.brightness)
        deviation = self.brightness * cv2.norm(bgr) / math.sqrt(bgr.size * 10 ** (self.snr_db / 10))
        grain = np.rint(deviation * rng.standard_normal(bgr.shape[:2], np.float32)).astype(np.int16)
        # The same in each channel, or a model that looks at grey would get a better ratio than is stated.
        return cv2.addWeighted(bgr, self.brightness, cv2.merge([grain] * 3), 1, 0, dtype=cv2.CV_8U)

    def frame(self, frame: Frame, rng: Generator) -> Frame:
        if not self:
            return frame
        assert frame.bgr
        bgr = self.picture(frame.bgr(), rng)
        grey = cv2.cvtColor(bgr, cv2.COLOR_BGR2GRAY)
        luma = cv2.convertScaleAbs(grey, alpha=219 / 255, beta=16)  # video's black is 16, and its white 235
        return replace(frame, luma=luma, bgr=lambda: bgr)
