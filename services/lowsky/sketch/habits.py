"""How each class is built and how it flies. Speeds are in body lengths a second."""

import math
from collections.abc import Callable
from dataclasses import replace

from numpy.random import Generator

from lowsky.sketch import flights, kites, shapes
from lowsky.sketch.cutouts import CutoutFlyer
from lowsky.sketch.flyer import Flyer
from lowsky.sketch.script import Script, spread

FIXED_WING_SHARE = 0.1  # of drones
HANGING_SHARE = 0.12  # of birds: they hover, face the wind or fly towards the camera
CUTOUT_SHARE = 0.6  # of multirotors, in a clip that has a cut-out


def random_flyer(rng: Generator, script: Script, kind: str, width: int, thermal: bool, above: bool) -> Flyer:
    """Not yet placed or painted. `above` is for a camera that looks down."""
    close = rng.random() < (0.22 if kind in ("airplane", "helicopter") else 0.1)
    largest = width / 3 if kind in ("airplane", "helicopter") else 60
    size = spread(rng, 25, largest) if close else spread(rng, 3.5, 18 if thermal else 26)
    # A camera on the ground sees most things from the side, since they are much farther than high.
    elevation = -rng.uniform(0.3, 1.4) if above else spread(rng, 0.04, 1.3 if rng.random() < 0.3 else 0.4)
    limit = width * spread(rng, 0.12, 0.45)  # in pixels a second, so that it stays in view for a while
    if kind == "drone" and not script.held_out and rng.random() < FIXED_WING_SHARE:
        flyer = _fixed_wing(rng, max(size, 6), limit, elevation)
    elif kind == "drone":
        flyer = _multirotor(rng, script, 0.8 * size, limit)  # its propellers reach beyond the unit
    elif kind == "bird":
        flyer = _bird(rng, max(0.8 * size, 3.5), limit)
    elif kind == "kite":
        flyer = _kite(rng, script, size)
    else:
        flyer = _aircraft(rng, kind, size, limit)
    return replace(flyer, elevation=elevation, growth=0 if kind == "kite" else rng.normal(0, 0.03))


def _multirotor(rng: Generator, script: Script, size: float, limit: float) -> Flyer:
    speed = min(size * spread(rng, 1.5, 20), limit)
    hold, hovering = (spread(rng, 0.5, 2.2), 0.2) if rng.random() < 0.72 else (14, 0.45)
    path = flights.piloted(rng, speed, rng.uniform(0.25, 0.8), hold, hovering)
    drift = flights.wobble(rng, min(size, 30) * spread(rng, 0.04, 0.6), spread(rng, 0.2, 0.6))
    flyer = Flyer(
        shapes.multirotor(rng, script.design(rng, shapes.MULTIROTORS, shapes.HELD_OUT_MULTIROTORS)),
        size,
        tone=0,
        path=flights.added(path, drift),
        heading=_swinging(rng, spread(rng, 0.03, 1.2)),
        lean=rng.normal(0, 0.13),
        agility=spread(rng, 0.8, 3),
    )
    if script.cutout is None or rng.random() > CUTOUT_SHARE:
        return flyer
    # Stills are taken from close by, or stretched to a square. From afar, a drone is flatter.
    height, width = script.cutout.shape[:2]
    tallness = min(height / width, 1) * rng.uniform(0.45, 0.7)
    return CutoutFlyer(
        **vars(flyer), cutout=script.cutout[:, :: rng.choice([-1, 1])].copy(), tallness=tallness
    )


def _fixed_wing(rng: Generator, size: float, limit: float, elevation: float) -> Flyer:
    speed = min(size * spread(rng, 6, 18), 1.5 * limit)
    path, heading, bank = flights.banking(rng, speed, math.sin(elevation))
    return Flyer(shapes.fixed_wing(rng, bank), size, 0, path, heading=heading, agility=0)


def _bird(rng: Generator, size: float, limit: float) -> Flyer:
    beats, period = spread(rng, 2.2, 7), rng.uniform(2, 7)
    gliding, speed = float(rng.choice([0, 0, 0.3, 0.6, 0.9])), min(size * spread(rng, 1.2, 28), 2 * limit)
    path = flights.wavering(rng, speed, spread(rng, 0.08, 1.2))
    if rng.random() < 0.2:
        beats, period, gliding = rng.uniform(9, 17), rng.uniform(0.5, 1.1), 0.4
        path = flights.added(path, flights.bounding(min(size, 20) * rng.uniform(0.2, 0.8), period))
    receding = rng.normal(0, 0.8) * speed
    if rng.random() < HANGING_SHARE:
        gliding, path = 0, flights.wavering(rng, size * spread(rng, 0.05, 0.8), 1)
    path = flights.added(path, flights.wobble(rng, min(size, 30) * 0.1, 0.8))
    shape = shapes.bird(rng, beats, gliding, period)
    return Flyer(
        shape, size, 0, path, receding=receding, lean=rng.normal(0, 0.15), agility=spread(rng, 0.6, 2)
    )


def _kite(rng: Generator, script: Script, size: float) -> Flyer:
    wind = rng.uniform(0, math.tau)
    path, turn = flights.tethered(rng, min(size, 30) * spread(rng, 1.2, 7), math.copysign(1, math.sin(wind)))
    shape = kites.kite(rng, script.design(rng, kites.KITES, kites.HELD_OUT_KITES), turn)
    swing = flights.wobble(rng, 0.25, 0.4)
    return Flyer(shape, size, 0, path, heading=lambda time: wind + swing(time)[0], agility=0)


def _aircraft(rng: Generator, kind: str, size: float, limit: float) -> Flyer:
    shape = shapes.airplane(rng) if kind == "airplane" else shapes.helicopter(rng)
    speed, receding = min(size * spread(rng, 0.35, 5), limit), rng.normal(0, 0.6) * size
    if rng.random() < 0.35:  # coming or going, and so hardly moving in the picture
        speed = min(size, 30) * spread(rng, 0.06, 0.8)
        receding = rng.choice([-1, 1]) * speed * spread(rng, 3, 20)
    path = flights.wavering(rng, speed, 0.005 if kind == "airplane" else spread(rng, 0.01, 0.12))
    heading = None
    if kind == "helicopter" and rng.random() < 0.2:
        path, heading = flights.piloted(rng, speed / 3, 2.5, 6, 0.5), _swinging(rng, 0.2)
    return Flyer(shape, size, 0, path, heading=heading, receding=receding, lean=rng.normal(0, 0.08))


def _swinging(rng: Generator, radians: float) -> Callable[[float], float]:
    facing, swing = rng.uniform(0, math.tau), flights.wobble(rng, radians, 0.12)
    return lambda time: facing + swing(time)[0]
