"""Picks the flyers of a random clip. Class decides shape and flight, but not place or tone."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from lowsky.core.messages import Pixels
from lowsky.sketch import flights, shapes
from lowsky.sketch.flights import Route
from lowsky.sketch.flyer import Flyer
from lowsky.sketch.solids import Part, Shape, blob, rod

SECONDS = 6


def random_flyers(
    rng: Generator, backdrop: Pixels, sky: Pixels, camera: Route | None, thermal: bool, from_above: bool
) -> list[Flyer]:
    flyers: list[Flyer] = []
    taken: list[Pixels] = []
    for _ in range(rng.integers(3, 7)):
        flyer = _placed(rng, _random_flyer(rng, backdrop.shape[1], thermal, from_above), sky, camera, taken)
        flyers += _with_extras(rng, _painted(rng, flyer, backdrop, thermal), thermal)
    return flyers


def spread(rng: Generator, low: float, high: float) -> float:
    """Log-uniform: as likely to fall in any octave."""
    return math.exp(rng.uniform(math.log(low), math.log(high)))


def _random_flyer(rng: Generator, width: int, thermal: bool, from_above: bool) -> Flyer:
    """A flyer of any class, not yet placed or painted. Speeds are in body lengths per second."""
    kind = rng.choice(["drone", "bird", "airplane", "helicopter"], p=[0.34, 0.28, 0.19, 0.19])
    close = rng.random() < (0.25 if kind in ("airplane", "helicopter") else 0.1)
    size = spread(rng, 25, width / 3) if close else spread(rng, 4, 20 if thermal else 28)
    limit = width * spread(rng, 0.1, 0.4)  # in pixels per second, so that it stays in view for a while
    heading, lean, receding = None, rng.normal(0, 0.08), rng.normal(0, 0.6) * size
    if kind == "drone":
        size *= 0.8  # its propellers reach beyond the unit
        shape, speed = shapes.multirotor(rng), min(size * spread(rng, 2, 24), limit)
        hold, hovering = (spread(rng, 0.8, 3), 0.25) if rng.random() < 0.7 else (14, 0.45)
        path = flights.piloted(rng, speed, rng.uniform(0.25, 0.8), hold, hovering)
        path = flights.added(path, flights.wobble(rng, min(size, 40) * spread(rng, 0.03, 0.35), 0.3))
        heading, lean = _swinging(rng, spread(rng, 0.03, 1.2)), rng.normal(0, 0.12)
    elif kind == "bird":
        beats, period = spread(rng, 2.2, 7), rng.uniform(2, 7)
        gliding, speed = rng.choice([0, 0, 0.3, 0.6, 0.9]), min(size * spread(rng, 1.8, 26), 2 * limit)
        path = flights.wavering(rng, speed, spread(rng, 0.08, 1))
        if rng.random() < 0.2:
            beats, period, gliding = rng.uniform(9, 17), rng.uniform(0.5, 1.1), 0.4
            path = flights.added(path, flights.bounding(min(size, 20) * rng.uniform(0.2, 0.8), period))
        path = flights.added(path, flights.wobble(rng, min(size, 30) * 0.1, 0.8))
        shape, receding = shapes.bird(rng, beats, gliding, period), rng.normal(0, 0.8) * speed
    elif kind == "airplane":
        shape, path = (
            shapes.airplane(rng),
            flights.wavering(rng, min(size * spread(rng, 0.35, 5), limit), 0.005),
        )
    else:
        shape, speed = shapes.helicopter(rng), min(size * spread(rng, 0.35, 5), limit)
        path = flights.wavering(rng, speed, spread(rng, 0.01, 0.12))
        if rng.random() < 0.2:
            path, heading = flights.piloted(rng, speed / 3, 2.5, 6, 0.5), _swinging(rng, 0.2)
    return Flyer(
        shape,
        size,
        tone=0,
        path=path,
        elevation=-rng.uniform(0.3, 1.4)
        if from_above
        else spread(rng, 0.05, 1.3 if rng.random() < 0.4 else 0.5),
        heading=heading,
        receding=receding,
        lean=lean,
        agility=rng.uniform(0.6, 1.5),
        growth=rng.normal(0, 0.03),
    )


def _swinging(rng: Generator, radians: float) -> Callable[[float], float]:
    facing, swing = rng.uniform(0, math.tau), flights.wobble(rng, radians, 0.12)
    return lambda time: facing + swing(time)[0]


def _track(path: Route) -> Pixels:
    return np.array([path(time) for time in np.linspace(0, SECONDS, 25)])


def _placed(rng: Generator, flyer: Flyer, sky: Pixels, camera: Route | None, taken: list[Pixels]) -> Flyer:
    """Moves the path to where it is mostly in view, clear of the tracks `taken`, and usually in the sky."""
    size, track = np.array(sky.shape[::-1]), _track(flyer.path)
    corner, wants_sky = _track(camera) if camera else np.zeros_like(track), rng.random() < 0.85

    def merit(offset: Pixels) -> float:
        places = track + offset
        seen = ((places >= corner + 0.04 * size) & (places < corner + 0.96 * size)).all(1)
        xs, ys = places.clip(0, size - 1).astype(int).T
        gaps = [(np.hypot(*(places - other[:, :2]).T) - other[:, 2]).min() for other in taken]
        crossings = sum(gap < flyer.size / 2 + size[0] / 25 for gap in gaps)
        return float(min(seen.mean(), 0.6) - wants_sky * (seen & ~sky[ys, xs]).mean() - crossings)

    offset = max(
        (rng.random(2) * size + (corner - track)[rng.integers(len(track))] for _ in range(16)), key=merit
    )
    taken.append(np.column_stack([track + offset, np.full(len(track), flyer.size / 2)]))
    return replace(flyer, path=flights.added(flyer.path, flights.line(tuple(offset.tolist()))))


def _painted(rng: Generator, flyer: Flyer, backdrop: Pixels, thermal: bool) -> Flyer:
    """Picks tones that stand out from what lies behind the path, whatever the class."""
    xs, ys = _track(flyer.path).clip(0, np.array(backdrop.shape[::-1]) - 1).astype(int).T
    behind = float(np.median(backdrop[ys, xs]))
    faintest = min(25 + 450 / flyer.size, 120)  # the lens thins small things out
    if thermal and behind < 200 and rng.random() < 0.9:
        contrast = spread(rng, 1.2 * faintest, 260 + 3 * faintest)
        return replace(flyer, tone=behind + contrast, heat=contrast * rng.uniform(0.3, 1.4), shine=0)
    dark = rng.uniform(5, max(behind - faintest, 6))
    light = rng.uniform(behind + faintest, max(behind + faintest, 255) + 20)
    is_dark = behind > 270 - faintest or (behind > 0.9 * faintest and rng.random() < 0.65)
    tone, other = (dark, light) if is_dark else (light, dark)
    shine = spread(rng, 5, 70)
    if is_dark and rng.random() < 0.25:  # a white body that shows its shaded side
        shine = light - dark
    trim = tone + (other - tone) * rng.choice([0, 0.15, rng.uniform(0.4, 1) if flyer.size > 7 else 0])
    bearing, height = rng.uniform(0, math.tau), rng.uniform(0.2, 1.2)
    sun = (math.cos(bearing) * math.cos(height), math.sin(bearing) * math.cos(height), math.sin(height))
    return replace(flyer, tone=tone if is_dark else tone - shine / 2, trim_tone=trim, shine=shine, sun=sun)


def _with_extras(rng: Generator, flyer: Flyer, thermal: bool) -> list[Flyer]:
    """Gives some airplanes a contrail, and some aircraft of every class a lamp."""
    if flyer.shape.label == "airplane" and flyer.size < 16 and rng.random() < 0.25:
        length, opacity = rng.uniform(3, 12), rng.uniform(0.1, 0.5)
        puffs = [
            Part(rod((-0.7, 0, 0), (-length * share, 0, 0), 0.1, 1 + share), opacity=opacity * (1.1 - share))
            for share in (1, 0.85, 0.7, 0.55, 0.4)
        ]
        flyer = replace(flyer, receding=0, lean=0, agility=0, elevation=max(flyer.elevation, 0.6))
        return [replace(flyer, shape=Shape(None, puffs), tone=250), flyer]
    if flyer.shape.label != "bird" and not thermal and rng.random() < 0.1:
        lamp = Shape(None, [Part(blob((0.15, 0, -0.08), (0.05, 0.05, 0.05)))])
        return [flyer, replace(flyer, shape=lamp, tone=max(300, 9000 / flyer.size))]
    return [flyer]
