"""Round clutter: pipes, rings, drums, tanks and bales."""

import numpy as np
from numpy.random import Generator

from lowsky.render.mesh import Material as Of
from lowsky.render.mesh import Mesh
from lowsky.render.shapes.groups import between, copies, kinds_of, lattice, stacks, strewn
from lowsky.render.shapes.solids import box, line, paired, pick, rod, row, spindle

TUBING = {Of.CONCRETE: 3, Of.STEEL: 3, Of.TRIM: 2, Of.PAINT: 3, Of.GALVANISED: 1, Of.WHITE: 1}


def pipe_stack(rng: Generator) -> Mesh:
    length, radius, across = rng.uniform(2.4, 12), rng.uniform(0.12, 0.6), between(rng, 2, 9)
    layers = [
        lattice((1, across - layer, 1), (0, 2 * radius, 0)) + np.array([0, 0, radius * (1 + 1.73 * layer)])
        for layer in range(between(rng, 1, min(across, 3)))
    ]
    spots = np.concatenate(layers)
    spots[:, 0] = rng.normal(0, 0.2, len(spots))
    return copies(_pipe(length, radius, pick(rng, TUBING)), spots)


def pipe_string(rng: Generator) -> Mesh:
    """Joints laid end to end beside the line, on sleepers."""
    length, radius, count = rng.uniform(5, 11), rng.uniform(0.2, 0.6), between(rng, 1, 3)
    pipe = _pipe(length, radius, pick(rng, TUBING)).moved(z=radius + 0.2)
    joint = Mesh.joined([pipe, row(box(0.4, 2 * radius + 0.9, (0, 0.2), Of.WOOD), length * 0.7, 2)])
    return copies(joint, lattice((count, 1, 1), (length + 0.3, 0, 0)), rng.normal(0, 4, count))


def concrete_rings(rng: Generator) -> Mesh:
    radius, height = rng.uniform(0.5, 1.2), rng.uniform(0.5, 1.8)
    wall = [(0, radius), (1, radius), (1, radius * 0.8), (0.05, radius * 0.8)]
    ring = spindle((0, 0, 0), (0, 0, height), wall, Of.CONCRETE, pick(rng, {4: 1, 12: 2}))
    return strewn(rng, ring, stacks(rng, (between(rng, 1, 4), between(rng, 1, 3), 1), (radius * 2.6,) * 3))


def barrels(rng: Generator) -> Mesh:
    barrel = rod((0, 0, 0), (0, 0, 0.9), 0.3, pick(rng, {Of.BRIGHT: 1, Of.PAINT: 1}), 8)
    return copies(barrel, stacks(rng, (between(rng, 2, 6), between(rng, 1, 4), 1), (0.68, 0.68, 0)))


def cable_drums(rng: Generator) -> Mesh:
    radius, width = rng.uniform(0.6, 1.4), rng.uniform(0.8, 1.4)
    cheek = rod(
        (0, width / 2, radius), (0, width / 2 + 0.1, radius), radius, pick(rng, {Of.WOOD: 2, Of.PAINT: 1}), 10
    )
    coil = rod(
        (0, -width / 2, radius),
        (0, width / 2, radius),
        radius * 0.7,
        pick(rng, {Of.TRIM: 2, Of.BRIGHT: 1}),
        10,
    )
    spots = lattice((between(rng, 1, 3), 1, 1), (radius * 2.5, 0, 0))
    return strewn(rng, Mesh.joined([paired(cheek), coil]), spots)


def tank(rng: Generator) -> Mesh:
    """Lying on saddles, or standing on legs as a silo."""
    radius, material = (
        rng.uniform(0.6, 1.4),
        pick(rng, {Of.WHITE: 2, Of.PAINT: 3, Of.GALVANISED: 1, Of.STEEL: 1}),
    )
    length = radius * rng.uniform(3, 6)
    body = [(0, 0.2), (0.07, radius), (0.93, radius), (1, 0.2)]
    if rng.random() < 0.6:
        axis = radius + 0.3
        shell = spindle((-length / 2, 0, axis), (length / 2, 0, axis), body, material)
        saddles = row(box(0.3, radius * 2, (0, radius), Of.CONCRETE), length * 0.6, 2)
        return Mesh.joined([shell, saddles, rod((0, 0, axis), (0, 0, axis + radius + 0.2), 0.3, Of.SECOND)])
    legs = copies(box(0.15, 0.15, (0, 2.5), Of.SECOND), lattice((2, 2, 1), (radius * 1.4, radius * 1.4, 0)))
    feed = line([(radius, 0, 0), (radius + 0.1, 0, length + 1.6), (0, 0, length + 1.7)], 0.07, Of.SECOND)
    silo = Mesh.joined([spindle((0, 0, 1.5), (0, 0, 1.5 + length), body, material), legs, feed])
    return copies(silo, lattice((between(rng, 1, 2), 1, 1), (radius * 2.5, 0, 0)))


def bales(rng: Generator) -> Mesh:
    bale = rod(
        (-0.6, 0, 0.65), (0.6, 0, 0.65), 0.65, pick(rng, {Of.WOOD: 3, Of.WHITE: 2, Of.TRIM: 1, Of.TARP: 1}), 8
    )
    counts = (between(rng, 2, 8), between(rng, 1, 3), between(rng, 1, 2))
    return copies(bale, stacks(rng, counts, (1.3, 1.35, 1.2)))


def _pipe(length: float, radius: float, material: Of) -> Mesh:
    wall = [
        (0.2, radius * 0.8),
        (0, radius * 0.8),
        (0, radius),
        (1, radius),
        (1, radius * 0.8),
        (0.8, radius * 0.8),
    ]
    return spindle((-length / 2, 0, 0), (length / 2, 0, 0), wall, material, 8)


KINDS = kinds_of(
    None,
    {pipe_stack: 2.5, pipe_string: 1.5, concrete_rings: 1, barrels: 1, cable_drums: 0.7, tank: 2, bales: 0.7},
)
