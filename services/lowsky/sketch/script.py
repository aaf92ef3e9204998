"""What a random clip is asked to show."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from numpy.random import Generator

from lowsky.core.messages import Floats

SHARES = {"drone": 0.34, "bird": 0.24, "airplane": 0.15, "helicopter": 0.15, "kite": 0.12}
SECONDS = 5.0
LONGEST_S = 30.0


@dataclass(frozen=True)
class Script:
    classes: Sequence[str] = tuple(SHARES)
    held_out: bool = False
    seconds: float = SECONDS
    flyers: int | None = None  # how many, if not 3 to 6
    cutout: Floats | None = None  # a real drone, to fly in place of a drawn one

    def __post_init__(self) -> None:
        if strange := [name for name in self.classes if name not in SHARES]:
            raise ValueError(f"can't draw {', '.join(strange)}; the classes are {', '.join(SHARES)}")
        if not 0 < self.seconds <= LONGEST_S:
            raise ValueError(f"a clip lasts up to {LONGEST_S:g} s, not {self.seconds:g}")

    def design(self, rng: Generator, usual: Sequence[str], held_out: Sequence[str]) -> str:
        """Every choice of a design goes through here, so that those for measuring stay out of training."""
        return str(rng.choice(held_out if self.held_out else usual))


def spread(rng: Generator, low: float, high: float) -> float:
    """Log-uniform: as likely to fall in any octave."""
    return math.exp(rng.uniform(math.log(low), math.log(high)))
