"""Roads, and the cars, lorries and people on them. They get no label."""

import cmath
import math
from dataclasses import replace

import cv2
import numpy as np
from numpy.random import Generator

from lowsky.core.messages import Floats, Pixels
from lowsky.sketch import flights
from lowsky.sketch.flyer import Flyer, Lens
from lowsky.sketch.solids import Part, Shape, blob, rod


def vehicle(rng: Generator) -> Shape:
    if rng.random() < 0.25:
        half_width, wheel, axles = 0.13, 0.055, [-0.36, -0.22, 0.36]
        parts = [
            Part(blob((-0.12, 0, 0.22), (0.38, half_width, 0.15), 0.93)),
            Part(blob((0.39, 0, 0.17), (0.11, half_width, 0.12), 0.8), trim=rng.random() < 0.5, heat=0.5),
        ]
    else:
        half_width, wheel, axles = 0.2, 0.075, [-0.3, 0.3]
        cabin, middle, roof = rng.uniform(0.25, 0.38), rng.uniform(-0.12, -0.04), rng.uniform(0.29, 0.37)
        parts = [
            Part(blob((0, 0, 0.13), (0.5, half_width, 0.085), rng.uniform(0.55, 0.8)), heat=0.3),
            Part(blob((middle, 0, roof - 0.07), (cabin, 0.175, 0.07), 0.6), trim=True, gloss=0.3),
            Part(blob((middle - 0.02, 0, roof), (cabin * 0.62, 0.155, 0.015), 0.75)),
        ]
    parts.append(
        Part(blob((0.04, 0.05, 0), (0.54, half_width + 0.04, 0.01), 0.6), True, opacity=0.5)
    )  # shadow
    for y in (0.02 - half_width, half_width - 0.02):
        parts += [Part(blob((x, y, wheel), (wheel, 0.025, wheel)), True, heat=1, gloss=0) for x in axles]
    return Shape(None, parts)


def person(rng: Generator) -> Shape:
    sides, steps_per_s = (-1, 1), rng.uniform(1.5, 2.6)
    parts = [Part(rod((0, 0.05 * side, 0.5), (0, 0.05 * side, 0), 0.05, 0.6), trim=True) for side in sides]
    parts += [Part(rod((0, -0.13 * side, 0.8), (0, -0.14 * side, 0.46), 0.03)) for side in sides]
    parts.append(Part(blob((0, 0, 0.66), (0.075, 0.12, 0.2), 0.4)))
    parts.append(Part(blob((0, 0, 0.93), (0.06, 0.05, 0.07)), trim=True, heat=1))
    pivots, swings = np.array([[0.5], [0.5], [0.8], [0.8]]), np.array([[0.45], [-0.45], [0.4], [-0.4]])

    def walk(points: Floats, time: float) -> None:
        points[:4, :, 0] += (pivots - points[:4, :, 2]) * swings * math.sin(math.pi * steps_per_s * time)

    return Shape(None, parts, walk)


def street(rng: Generator, backdrop: Pixels, from_above: bool, thermal: bool) -> list[Flyer]:
    """Paints a road with parked cars onto a grey backdrop, and returns what moves along it."""
    height, width = backdrop.shape
    car = math.exp(rng.uniform(math.log(6), math.log(width / (3 if from_above else 6))))
    elevation = -rng.uniform(0.4, math.pi / 2) if from_above else -rng.uniform(0.03, 0.35)
    course = rng.uniform(0, math.tau) if from_above else rng.normal(0, 0.25)
    middle = complex(width / 2, height * (rng.uniform(0.3, 0.7) if from_above else rng.uniform(0.9, 0.98)))

    def place(along: float, across: float) -> flights.XY:
        """From car lengths on the road to pixels."""
        offset = complex(along, across) * car * cmath.exp(1j * course)
        return middle.real + offset.real, middle.imag + offset.imag * math.sin(elevation)

    def paint(start: float, end: float, near: float, far: float, tone: float) -> None:
        corners = np.array([place(start, near), place(end, near), place(end, far), place(start, far)])
        cv2.fillConvexPoly(backdrop, (corners * 16).astype(np.int32), tone, cv2.LINE_AA, 4)

    def road_user(shape: Shape, size: float, along: float, across: float, velocity: complex) -> Flyer:
        turn = rng.normal(0, 0.12) if rng.random() < 0.3 else 0
        heading = course + cmath.phase(velocity)

        def path(time: float) -> flights.XY:
            moved = velocity * time * cmath.exp(0.5j * turn * time)
            return place(along + moved.real, across + moved.imag)

        tone, trim = rng.uniform(120, 260, 2) if thermal else (rng.uniform(15, 240), rng.uniform(10, 60))
        flyer = Flyer(shape, size, tone, path, trim, heat=70 * thermal, elevation=elevation, agility=0)
        return replace(flyer, heading=lambda time: heading + turn * time)

    reach, asphalt, car_park = width / car, rng.uniform(50, 150), rng.random() < 0.5
    paint(-reach, reach, -0.9, 2.2 if car_park else 0.9, asphalt)
    for along in np.arange(-reach, reach, 1.6):
        paint(along, along + 0.7, -0.015, 0.015, asphalt + 80)
    for bay in np.arange(-8, 8) * 0.6 if car_park else ():
        paint(bay, bay + 0.03, 1, 2.1, asphalt + 80)
        if rng.random() < 0.5:
            road_user(vehicle(rng), car, bay + 0.3, 1.55, 1j).draw(backdrop, 0, Lens())
    users = []
    for _ in range(rng.integers(2, 4 if car > 60 else 7)):
        way, on_foot = rng.choice([-1, 1]), car > 14 and rng.random() < 0.35
        speed = way * (rng.uniform(0.2, 0.5) if on_foot else rng.uniform(0.4, min(5, reach / 2)))
        along = reach * rng.uniform(-0.4, 0.4) - speed * rng.uniform(1, 5)
        shape, size, lane = (person(rng), 0.4 * car, 1.0) if on_foot else (vehicle(rng), car, 0.45)
        users.append(road_user(shape, size * rng.uniform(0.85, 1.2), along, -way * lane, complex(speed)))
    return users
