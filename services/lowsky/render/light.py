"""How a scene is seen and lit. On the ground, x is to the picture's right and y is up it."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from lowsky.core.messages import Floats

TILTS = ((0, 25), (25, 55), (55, 70))  # degrees from straight down
TILT_SHARES = (0.42, 0.43, 0.15)


def axes_towards(tilt: float, azimuth: float) -> Floats:
    """Rows of right, down and forward for a look that leans by `tilt` towards `azimuth`, in degrees."""
    lean, turn = math.radians(tilt), math.radians(azimuth)
    level = np.array([math.sin(turn), math.cos(turn), 0])
    side = np.array([math.cos(turn), -math.sin(turn), 0])
    up = level * math.cos(lean) + (0, 0, math.sin(lean))
    forward = level * math.sin(lean) - (0, 0, math.cos(lean))
    right, down = side * side[0] + up * level[0], -side * side[1] - up * level[1]
    return np.array([right, down, forward], np.float32)


@dataclass(frozen=True)
class Outlook:
    """A parallel projection, as a machine is small beside its distance, and the sun's place."""

    metres_per_pixel: float
    tilt: float
    azimuth: float
    sun_tilt: float
    sun_azimuth: float

    @classmethod
    def drawn(cls, rng: Generator, finest: float, coarsest: float) -> Outlook:
        band = rng.choice(len(TILTS), p=TILT_SHARES)
        # In a photo taken straight down, things lean away from its middle, so in every direction.
        azimuth = rng.uniform(0, 360) if band == 0 else rng.normal(0, 18)
        scale = finest * (coarsest / finest) ** rng.random() ** 0.8
        return cls(scale, rng.uniform(*TILTS[band]), azimuth, rng.uniform(10, 66), rng.uniform(0, 360))

    @property
    def axes(self) -> Floats:
        return axes_towards(self.tilt, self.azimuth)

    @property
    def sun_axes(self) -> Floats:
        return axes_towards(self.sun_tilt, self.sun_azimuth)

    def pixels_of(self, ground_xy: Floats) -> Floats:
        return np.asarray(ground_xy @ self.axes[:2, :2].T / self.metres_per_pixel)


@dataclass(frozen=True)
class Daylight:
    """Linear BGR strengths, which together light level ground with about 1."""

    sun: Floats
    sky: Floats
    sun_height: float  # the cosine of its tilt

    @classmethod
    def drawn(cls, rng: Generator, outlook: Outlook) -> Daylight:
        sunny = rng.uniform(0.55, 0.92) if rng.random() < 0.55 else rng.uniform(0, 0.4)
        return cls.of(sunny, rng.uniform(0, 0.5) * sunny, outlook)

    @classmethod
    def of(cls, sunny: float, blueness: float, outlook: Outlook) -> Daylight:
        height = math.cos(math.radians(outlook.sun_tilt))
        sky = (1 - sunny) * np.array([1 + blueness, 1, 1 - blueness * 0.7], np.float32)
        return cls((1 - sky).clip(0) / height, sky, height)
