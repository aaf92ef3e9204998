"""Paths through the picture: functions from seconds to pixels."""

import math
from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np
from numpy.random import Generator

from lowsky.core.messages import Floats

XY = tuple[float, float]
Route = Callable[[float], XY]

# Random flights are worked out for these times, start at (0, 0), and stand still afterwards.
_STEP = 0.02
_TIMES = np.arange(-1, 12, _STEP)


def line(start: XY, velocity: XY = (0, 0)) -> Route:
    return lambda time: (start[0] + velocity[0] * time, start[1] + velocity[1] * time)


def stops(waypoints: Sequence[tuple[float, XY]]) -> Route:
    """Comes to rest at each (time, place) in turn."""

    def place(time: float) -> XY:
        x, y = waypoints[0][1]
        for (start, here), (end, there) in pairwise(waypoints):
            share = min(max((time - start) / (end - start), 0), 1)
            eased = share * share * (3 - 2 * share)
            x, y = x + eased * (there[0] - here[0]), y + eased * (there[1] - here[1])
        return x, y

    return place


def wobble(rng: Generator, reach: float, hertz: float) -> Route:
    """Wanders about (0, 0), for ever, by about `reach` pixels."""
    rates = math.tau * hertz * rng.uniform(0.4, 1.6, (2, 3))
    across, down = np.dstack([rates, rng.uniform(0, math.tau, (2, 3))]).tolist()
    return lambda time: (
        reach / 2 * sum(math.sin(rate * time + phase) for rate, phase in across),
        reach / 2 * sum(math.sin(rate * time + phase) for rate, phase in down),
    )


def added(first: Route, second: Route) -> Route:
    def place(time: float) -> XY:
        (x, y), (dx, dy) = first(time), second(time)
        return x + dx, y + dy

    return place


def piloted(rng: Generator, speed: float, lag: float, hold: float, hovering: float) -> Route:
    """Follows a stick that is moved about every `hold` seconds, and reacts within about `lag` seconds."""
    wanted = np.zeros(len(_TIMES), complex)
    start = 0
    while start < len(_TIMES):
        move = rng.choice([0, 1j, 1], p=[hovering, 0.2 * (1 - hovering), 0.8 * (1 - hovering)])
        sign = rng.choice([-1, 1]) * (0.5 if move == 1j else 1)
        wanted[start:] = sign * move * speed * rng.uniform(0.4, 1.3) * np.exp(1j * rng.normal(0, 0.35))
        start += round(hold * rng.uniform(0.4, 1.6) / _STEP)
    ages = np.arange(0, 6 * lag, _STEP)
    response = ages * np.exp(-2 * ages / lag)
    velocity = np.convolve(np.pad(wanted, (len(ages) - 1, 0), "edge"), response / response.sum(), "valid")
    return _travelled(velocity.real, velocity.imag)


def wavering(rng: Generator, speed: float, turning: float) -> Route:
    """Keeps moving along a course that bends by about `turning` radians a second."""
    swings = np.sin(rng.uniform(0.5, 3, (2, 3, 1)) * _TIMES + rng.uniform(0, math.tau, (2, 3, 1))).mean(1)
    course = rng.uniform(0, math.tau) + np.cumsum(turning * (rng.normal(0, 0.5) + 2 * swings[0])) * _STEP
    pace = speed * (1 + min(turning, 0.4) * swings[1])
    return _travelled(pace * np.cos(course), pace * np.sin(course) * rng.uniform(0.2, 0.8))


def bounding(height: float, period: float) -> Route:
    """A small bird's rise while it flaps and fall while it rests."""
    return lambda time: (0, height * math.sin(math.tau * time / period))


def _travelled(across: Floats, down: Floats) -> Route:
    xs, ys = (np.cumsum(speeds) * _STEP for speeds in (across, down))
    xs, ys = xs - np.interp(0, _TIMES, xs), ys - np.interp(0, _TIMES, ys)
    return lambda time: (float(np.interp(time, _TIMES, xs)), float(np.interp(time, _TIMES, ys)))
