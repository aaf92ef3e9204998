"""A long job's progress as plain lines, which read as well in a log as in a terminal."""

import time
from collections.abc import Callable

from lowsky.core.wording import duration

STEP = 0.05
SOONEST_S, LATEST_S = 3, 60


class ProgressLines:
    """Is told what is being done, and the share of it that is done. A share of 1 ends that phase."""

    def __init__(self, say: Callable[[str], None], clock: Callable[[], float] = time.monotonic) -> None:
        self._say, self._clock = say, clock
        self._first: tuple[float, float] | None = None  # a resumed phase doesn't begin at 0
        self._said_at, self._said = clock(), 0.0

    def __call__(self, doing: str, done: float) -> None:
        now = self._clock()
        began, first = self._first = self._first or (now, done)
        waited = now - self._said_at
        if done >= 1:
            self._say(f"100%  {doing}")
            self._first, self._said_at, self._said = None, now, 0.0
        elif done > first and waited >= (SOONEST_S if done >= self._said + STEP else LATEST_S):
            left = (now - began) * (1 - done) / (done - first)
            self._say(f"{done:4.0%}  {doing}; {duration(left)} left")
            self._said_at, self._said = now, done
