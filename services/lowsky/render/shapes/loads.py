"""What lies in a truck's body, or covers it. The floor is at z = 0, and runs forward from x = 0."""

import numpy as np
from numpy.random import Generator

from lowsky.render.mesh import Material as Of
from lowsky.render.mesh import Mesh
from lowsky.render.shapes.parts import PROUD
from lowsky.render.shapes.solids import box, loft, mound, paired, pick, repeated, rod, rounded, row


def heaps(rng: Generator, length: float, width: float, depth: float) -> list[Mesh]:
    level, count = depth * rng.uniform(0.55, 0.92), max(1, round(length / rng.uniform(2, 4)))
    step = (length - 0.3) / (count + 0.6)
    spans = [(0.15 + n * step, 0.15 + (n + 1.6) * step) for n in range(count)]
    heaps = [
        mound(rng, x, width - 0.2, (level, level + rng.uniform(0.15, 0.36) * width), Of.SOIL) for x in spans
    ]
    return [box((0.2 * depth, length - 0.15), width - 0.3, (level - 0.05, level), Of.SOIL), *heaps]


def tarp(rng: Generator, covered: float, width: float, depth: float, front: float) -> Mesh:
    """Drawn back from the front, flat or sagging between hoops."""
    half, crown, sag = width / 2 + PROUD, rng.uniform(0.06, 0.4), rng.choice([0, 0.08])
    arch = [
        (-half, -0.2),
        (-half, 0.05),
        (-0.5 * half, crown),
        (0.5 * half, crown),
        (half, 0.05),
        (half, -0.2),
    ]
    places = np.linspace(front - covered, front, 2 * int(covered / 0.8) + 3)
    rings = np.array([[(x, y, depth + z) for y, z in arch] for x in places])
    rings[::2, 2:4, 2] += sag
    rings[:, 2:4, 2] += rng.uniform(0, 0.06, (len(places), 2))
    return loft(rings, Of.TARP)


def cargo(rng: Generator, length: float, width: float) -> Mesh:
    match pick(rng, {"pallets": 3, "pipes": 2, "wrapped": 1.5, "little": 3}):
        case "pallets":
            goods = pick(rng, {Of.WOOD: 2, Of.CONCRETE: 2, Of.WHITE: 2, Of.BRIGHT: 1, Of.TILES: 1})
            count = max(1, int(length * rng.uniform(0.5, 1) / 1.3))
            stack = box((-1.3, -0.2), (0.05, width / 2 - 0.18), (0.1, rng.uniform(0.6, 1.5)), goods)
            return row(paired(stack), (length, length - 1.25 * (count - 1)), count)
        case "pipes":
            count = int(rng.integers(2, 8))
            radius, goods = (
                (width - 0.35) / count / 2,
                pick(rng, {Of.STEEL: 2, Of.TRIM: 2, Of.WOOD: 2, Of.BRIGHT: 1}),
            )
            pipe = rod((0.1, 0, 0.1 + radius), (length - 0.3, 0, 0.1 + radius), radius, goods, 8)
            return repeated(pipe, [(0, (2 * n + 1 - count) * radius, 0) for n in range(count)])
        case "wrapped":
            along = (rng.uniform(0.05, 0.4) * length, length - 0.2)
            return rounded(along, width - 0.3, (0.1, rng.uniform(0.8, 1.8)), Of.TARP, 0.15, 0.25)
    x, y = rng.uniform(0.2, length - 1), rng.uniform(-0.3, 0) * width
    return box((x, x + 0.7), (y, y + 0.5), (0.1, 0.4), pick(rng, {Of.WOOD: 1, Of.TRIM: 1, Of.BRIGHT: 1}))
