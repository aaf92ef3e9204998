"""The lights that aircraft carry, which are all that shows of them at night."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from lowsky.core.messages import Pixels
from lowsky.sketch.script import spread
from lowsky.sketch.solids import XYZ

_GLOW_WIDTH, _GLOW_SHARE = 2.8, 0.035  # beside the lamp's own width and peak


@dataclass(frozen=True)
class Lamp:
    place: XYZ  # in its shape's axes
    peak: float  # grey levels; above 255 it saturates and blooms
    period: float = 1.0  # seconds
    duty: float = 1.0  # the share of the period for which it is lit
    phase: float = 0.0

    def is_lit(self, time: float) -> bool:
        return (time / self.period + self.phase) % 1 < self.duty

    def shine(self, picture: Pixels, x: float, y: float, blur: float) -> None:
        sigma = 0.25 + blur
        reach = int(3 * _GLOW_WIDTH * sigma)
        left, top = max(int(x) - reach, 0), max(int(y) - reach, 0)
        patch = np.atleast_3d(picture[top : max(int(y) + reach, 0), left : max(int(x) + reach, 0)])
        across, down = np.arange(patch.shape[1]) + left + 0.5 - x, np.arange(patch.shape[0]) + top + 0.5 - y
        fall = (down[:, None, None] ** 2 + across[:, None] ** 2) / (-2 * sigma**2)
        light = self.peak * (np.exp(fall) + _GLOW_SHARE * np.exp(fall / _GLOW_WIDTH**2))
        patch[:] = np.minimum(patch + light + 0.5, 255)


def landing_lights(rng: Generator) -> list[Lamp]:
    """Bright enough to show by day."""
    peak = spread(rng, 70, 500)
    sides = (-0.1, 0.1) if rng.random() < 0.35 else (0.0,)
    return [Lamp((0.15, side, -0.05), peak) for side in sides]


def night_lights(rng: Generator, label: str) -> list[Lamp]:
    peak, phase = spread(rng, 50, 600), rng.random()
    if label == "drone":
        # Steady in front and blinking behind, as on most consumer drones. Some add a strobe.
        period, duty = spread(rng, 0.25, 2), rng.choice([1, 0.5, 0.5, 0.2])
        rear = peak * spread(rng, 0.5, 2)
        lamps = [Lamp((0.33, side, -0.03), peak) for side in (-0.33, 0.33)]
        lamps += [Lamp((-0.33, side, -0.03), rear, period, duty, phase) for side in (-0.33, 0.33)]
        if rng.random() < 0.3:
            lamps.append(Lamp((0, 0, 0.1), 4 * peak, rng.uniform(0.6, 1.5), 0.08, rng.random()))
        return lamps
    # The rules ask for 40 to 100 flashes a minute.
    span, period = 0.48 if label == "airplane" else 0.09, rng.uniform(0.6, 1.5)
    lamps = [Lamp(place, 0.6 * peak) for place in ((-0.05, -span, 0), (-0.05, span, 0), (-0.5, 0, 0.05))]
    lamps += [Lamp((-0.07, side, 0), 4 * peak, period, 0.08, phase) for side in (-span, span)]
    lamps.append(Lamp((0, 0, -0.08), 2 * peak, rng.uniform(0.6, 1.5), 0.15, rng.random()))
    if rng.random() < 0.5:
        lamps.append(Lamp((0.3, 0, -0.05), peak * spread(rng, 1, 8)))
    return lamps
