"""Paths through the picture: functions from seconds to pixels."""

import math
from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np
from numpy.random import Generator

from lowsky.core.messages import Floats
from lowsky.sketch.script import LONGEST_S, spread

type XY = tuple[float, float]
type Route = Callable[[float], XY]
type Angle = Callable[[float], float]

# Random flights are worked out for these times, start near (0, 0), and stand still afterwards.
_STEP = 0.02
_TIMES = np.arange(-1, LONGEST_S + 1, _STEP)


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


def banking(rng: Generator, speed: float, foreshortening: float) -> tuple[Route, Angle, Angle]:
    """A small plane's straights and tight turns, with its heading and its bank."""
    holds = np.cumsum(rng.uniform(0.8, 3, len(_TIMES) // 40)) - 1
    sticks = rng.choice([0, -1, 1], len(holds) + 1) * rng.uniform(0.3, 1.1, len(holds) + 1)
    bank = _lagging(_lagging(sticks[np.searchsorted(holds, _TIMES)], 0.2), 0.15) + 0.15 * _swell(rng, 1)
    heading = rng.uniform(0, math.tau) + np.cumsum(0.7 * np.tan(bank)) * _STEP
    down = np.sin(heading) * foreshortening + 0.15 * _swell(rng, 0.15)
    return _travelled(speed * np.cos(heading), speed * down), _sampled(heading), _sampled(bank)


def tethered(rng: Generator, speed: float, facing: float) -> tuple[Route, Angle]:
    """A kite's sway, and the turn of its nose. It follows its nose, until the line draws it back."""
    turn = spread(rng, 0.15, 0.9) * _swell(rng, spread(rng, 0.25, 0.9))
    for when in rng.uniform(-1, LONGEST_S, rng.choice([0, 3, 8])):  # dives
        turn += rng.choice([-1, 1]) * rng.uniform(1, 2.6) * np.exp(-(((_TIMES - when) / 0.55) ** 2))
    across = facing * -np.sin(turn) + 0.3 * _swell(rng, 0.1)
    down = 1 - np.cos(turn) + 0.35 * _swell(rng, 0.2) + 0.15 * _swell(rng, 1.3)
    slack = rng.uniform(1, 3)  # seconds
    xs, ys = (_sampled(speed * slack * _lagging(pull, slack)) for pull in (across, down))
    return lambda time: (xs(time), ys(time)), _sampled(turn)


def bounding(height: float, period: float) -> Route:
    """A small bird's rise while it flaps and fall while it rests."""
    return lambda time: (0, height * math.sin(math.tau * time / period))


def _travelled(across: Floats, down: Floats) -> Route:
    xs, ys = (np.cumsum(speeds) * _STEP for speeds in (across, down))
    x, y = (_sampled(places - np.interp(0, _TIMES, places)) for places in (xs, ys))
    return lambda time: (x(time), y(time))


def _swell(rng: Generator, hertz: float) -> Floats:
    """Smooth chance, mostly within 1 of 0."""
    rates, phases = math.tau * hertz * rng.uniform(0.4, 1.6, (3, 1)), rng.uniform(0, math.tau, (3, 1))
    return np.asarray(np.sin(rates * _TIMES + phases).sum(0) / 2)


def _lagging(values: Floats, lag: float) -> Floats:
    response = np.exp(-np.arange(0, 5 * lag, _STEP) / lag)
    padded = np.pad(values, (len(response) - 1, 0), "reflect")
    return np.asarray(np.convolve(padded, response / response.sum(), "valid"))


def _sampled(values: Floats) -> Callable[[float], float]:
    """As `np.interp` over the times, which is slow for one number."""
    table: list[float] = values.tolist()
    first, last = float(_TIMES[0]), len(table) - 1

    def value(time: float) -> float:
        position = min(max((time - first) / _STEP, 0), last)
        index = min(int(position), last - 1)
        return table[index] + (position - index) * (table[index + 1] - table[index])

    return value
