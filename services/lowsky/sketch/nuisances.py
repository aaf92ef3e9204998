"""Small things that cross the picture and get no label: insects, and what the wind carries."""

import cmath
import math
from dataclasses import replace

import cv2
import numpy as np
from numpy.random import Generator

from lowsky.core.messages import Floats, Pixels
from lowsky.sketch import flights
from lowsky.sketch.backdrops import Size
from lowsky.sketch.flights import Route
from lowsky.sketch.flyer import Flyer, Lens
from lowsky.sketch.scene import Effect
from lowsky.sketch.script import spread
from lowsky.sketch.shapes import SIDES
from lowsky.sketch.solids import Part, Shape, blob, rod, sheet

INSECTS = ("fly", "moth", "midges", "mote")
HELD_OUT_INSECTS = ("crane fly", "wasp", "spider")
LITTER = ("leaf", "leaf", "seed")
HELD_OUT_LITTER = ("bag", "paper")

# Length in pixels, speed in widths a second, zigzag in widths, its hertz, and the lens's blur.
_HABITS = {
    "fly": ((5, 22), (0.8, 3), (0.01, 0.08), 2.5, (1.2, 3.5)),
    "moth": ((6, 30), (0.25, 1.2), (0.03, 0.12), 1.6, (0.8, 3)),
    "midges": ((2.5, 6), (0.02, 0.15), (0.02, 0.07), 1.8, (0.7, 1.6)),
    "mote": ((6, 26), (0.05, 0.5), (0.005, 0.04), 0.5, (1.2, 3)),
    "crane fly": ((12, 36), (0.12, 0.5), (0.03, 0.08), 1.3, (1, 3)),
    "wasp": ((6, 18), (0.1, 0.8), (0.04, 0.14), 1.1, (0.9, 2.5)),
    "spider": ((14, 40), (0.01, 0.08), (0.005, 0.03), 0.9, (2, 4)),
}


def insects(rng: Generator, size: Size, design: str, seconds: float, lit: bool) -> Effect:
    """So near the lens that they are out of focus. `lit` is by the camera's own infrared lamp."""
    lengths, speeds, zigzags, hertz, blurs = _HABITS[design]
    lens = Lens(rng.uniform(*blurs), 0, rng.uniform(0.015, 0.04) if lit else spread(rng, 0.002, 0.02))
    tone = spread(rng, 200, 900) if lit or design == "mote" else float(rng.choice([20, 20, 280]))
    count = {"fly": rng.uniform(0.4, 1.2) * seconds, "moth": 0.4 * seconds, "midges": 4}.get(design, 2)
    visitors = []
    for _ in range(math.ceil(count)):
        velocity = cmath.rect(size[0] * spread(rng, *speeds), rng.uniform(0, math.tau))
        zigzag = flights.wobble(rng, size[0] * rng.uniform(*zigzags), hertz)
        path = flights.added(_crossing(rng, size, seconds, velocity), zigzag)
        visitors.append(Flyer(_insect(rng, design), spread(rng, *lengths), tone, path, elevation=0.9))
    return _drawing(visitors, lens)


def litter(rng: Generator, size: Size, design: str, seconds: float, lens: Lens) -> Effect:
    """It tumbles, sinks and goes with the gusts."""
    wind = size[0] * spread(rng, 0.15, 0.7) * rng.choice([-1, 1])
    pieces = []
    for _ in range(math.ceil(seconds * rng.uniform(0.3, 0.9))):
        length = spread(rng, 8, 26) if design in ("bag", "paper") else spread(rng, 4, 16)
        sinking = size[1] * rng.uniform(*((0.15, 0.6) if design == "leaf" else (-0.05, 0.25)))
        path = _crossing(rng, size, seconds, complex(wind * rng.uniform(0.6, 1.4), sinking))
        path = flights.added(path, flights.wobble(rng, length * rng.uniform(0.5, 1.5), rng.uniform(0.7, 2)))
        path = flights.added(path, flights.wobble(rng, abs(wind) * 0.2, 0.3))
        tone = rng.uniform(15, 70) if rng.random() < 0.6 else rng.uniform(190, 270)
        pieces.append(Flyer(_scrap(rng, design), length, tone, path, shine=spread(rng, 10, 90), agility=0))
    return _drawing(pieces, replace(lens, blur=lens.blur * spread(rng, 1, 2.2)))


def _insect(rng: Generator, design: str) -> Shape:
    if design == "mote":  # a point out of focus is a disc
        return Shape(None, [Part(blob((0, 0, 0), (0.5, 0.5, 0.5)), opacity=rng.uniform(0.08, 0.3))])
    span, girth = {"moth": (0.6, 0.14), "crane fly": (0.45, 0.04), "wasp": (0.4, 0.12)}.get(
        design, (0.4, 0.25)
    )
    wings = [sheet([(0.2, 0, 0), (0.15, side * span, 0), (-0.3, side * span * 0.7, 0)]) for side in SIDES]
    parts = [Part(wing, opacity=0.8 if design == "moth" else 0.25) for wing in wings if design != "spider"]
    flapping = len(parts)
    parts.append(Part(blob((0, 0, 0), (0.25 if design == "spider" else 0.45, girth, girth))))
    for angle in np.arange(6) + rng.random(6) if design in ("crane fly", "spider") else ():
        parts.append(Part(rod((0, 0, 0), (0.6 * math.cos(angle), 0.6 * math.sin(angle), -0.3), 0.015)))
    rate = math.tau * rng.uniform(11, 47)

    def flap(points: Floats, time: float) -> None:
        _, y, z = np.moveaxis(points[:flapping], 2, 0)
        lift = 1.2 * math.sin(rate * time)
        z += np.abs(y) * math.sin(lift)
        y *= math.cos(lift)

    return Shape(None, parts, flap)


def _scrap(rng: Generator, design: str) -> Shape:
    if design == "bag":
        parts = [
            Part(blob(rng.normal(0, 0.15, 3).tolist(), rng.uniform(0.15, 0.4, 3).tolist())) for _ in "abc"
        ]
    elif design == "paper":
        parts = [Part(sheet([(x, y, 0) for x in (-0.5, 0.5) for y in (-0.35, 0.35)]))]
    elif design == "seed":
        parts = [Part(blob((0, 0, 0), (0.4, 0.4, 0.3)), opacity=0.35), Part(blob((0, 0, -0.2), (0.1,) * 3))]
    else:
        parts = [Part(blob((0, 0, 0), (0.5, rng.uniform(0.15, 0.4), 0.02)))]
    spin, precession = rng.normal(0, 1, (2, 3)) * (2 if design == "bag" else spread(rng, 3, 10))

    def tumble(points: Floats, time: float) -> None:
        points[:] = points @ (cv2.Rodrigues(spin * time)[0] @ cv2.Rodrigues(precession * time / 3)[0])

    return Shape(None, parts, tumble)


def _crossing(rng: Generator, size: Size, seconds: float, velocity: complex) -> Route:
    """A straight path that is in view at some time in the clip."""
    start = complex(*(rng.random(2) * size)) - velocity * rng.uniform(0, seconds)
    return flights.line((start.real, start.imag), (velocity.real, velocity.imag))


def _drawing(flyers: list[Flyer], lens: Lens) -> Effect:
    def apply(picture: Pixels, time: float) -> None:
        for flyer in flyers:
            flyer.draw(picture, time, lens)

    return apply
