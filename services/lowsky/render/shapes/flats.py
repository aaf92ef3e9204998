"""What lies flat on the ground. It has a machine's or a roof's outline, and no height."""

import numpy as np
from numpy.random import Generator

from lowsky.render.mesh import Material as Of
from lowsky.render.mesh import Mesh
from lowsky.render.shapes.groups import between, copies, kinds_of, lattice, patch, stacks, strewn
from lowsky.render.shapes.solids import Span, box, paired, pick, row, sheet

HEIGHT = 0.02


def crossing(rng: Generator) -> Mesh:
    stripe = _tile(0.45, rng.uniform(2.5, 5), pick(rng, {Of.WHITE: 6, Of.PAINT: 1}))
    count = between(rng, 4, 14)
    return row(stripe, count * 1.0, count + 1)


def lane_arrows(rng: Generator) -> Mesh:
    length, lane, lanes = rng.uniform(3, 6), rng.uniform(3, 3.7), between(rng, 1, 3)
    head = sheet(
        [(length / 2 + 1.4, 0, HEIGHT), (length / 2, 0.45, HEIGHT), (length / 2, -0.45, HEIGHT)], Of.WHITE
    )
    parts = [
        head,
        _tile(length, 0.2, Of.WHITE),
        paired(_tile(length * 2.2, 0.15, Of.WHITE).moved(y=lane / 2)),
    ]
    if rng.random() < 0.5:
        parts.append(Mesh.joined(parts[:2]).moved(length / 2).scaled(0.3, 0.8, 1).turned(55))
    return copies(Mesh.joined(parts), lattice((1, lanes, 1), (0, lane, 0)))


def bay_lines(rng: Generator) -> Mesh:
    """Parking bays, or close and slanted as a hatched area."""
    step, depth, count = pick(rng, {2.5: 1, 0.9: 1}), rng.uniform(2.5, 5.5), between(rng, 3, 8)
    material = pick(rng, {Of.WHITE: 3, Of.PAINT: 1})
    mark = _tile(0.14 if step > 1 else 0.3, depth, material).turned(0 if step > 1 else 30)
    return Mesh.joined(
        [row(mark, step * count, count + 1), _tile(step * count, 0.14, material).moved(y=depth / 2)]
    )


def slabs(rng: Generator) -> Mesh:
    """Concrete bays, steel road plates or timber mats."""
    length, width = rng.uniform(2, 6), rng.uniform(1.2, 3)
    plate = box(
        length, width, (0, rng.uniform(HEIGHT, 0.12)), pick(rng, {Of.CONCRETE: 3, Of.STEEL: 3, Of.WOOD: 1})
    )
    spots = stacks(rng, (between(rng, 1, 3), between(rng, 1, 4), 1), (length + 0.08, width + 0.08, 0))
    return copies(plate, spots, rng.normal(0, pick(rng, {0: 1, 4: 1}), len(spots)))


def ground_sheets(rng: Generator) -> Mesh:
    """Dust nets, mulch film and dropped tarpaulins."""
    length, width, count = rng.uniform(4, 14), rng.uniform(1.5, 5), between(rng, 1, 4)
    cloth = _blot(
        rng, length, width, pick(rng, {Of.TARP: 4, Of.LEAF: 1, Of.FILM: 1}), squareness=6, ragged=0.06
    )
    spots = lattice((1, count, 1), (0, width * rng.uniform(0.7, 1.2), 0))
    spots[:, 0], spots[:, 2] = rng.normal(0, 1, count), np.arange(count) * 0.005
    return copies(cloth, spots, rng.normal(0, 6, count))


def puddles(rng: Generator) -> Mesh:
    length, material = rng.uniform(2, 8), pick(rng, {Of.GLASS: 2, Of.SOIL: 2, Of.FILM: 1})
    pool = _blot(rng, length, length * rng.uniform(0.25, 0.7), material, squareness=2, ragged=0.25)
    pools = strewn(rng, pool, patch(rng, between(rng, 1, 4), length * 1.5, length / 2), 0.4, 1)
    return Mesh.of(pools.triangles, material)


def _tile(x: Span, y: Span, material: Of) -> Mesh:
    return box(x, y, (0, HEIGHT), material)


def _blot(
    rng: Generator, length: float, width: float, material: Of, squareness: float, ragged: float
) -> Mesh:
    """An uneven oval at a squareness of 2, and nearly a rectangle at 6."""
    angles = np.linspace(0, 2 * np.pi, 48, endpoint=False)
    x, y, waves = np.cos(angles), np.sin(angles), np.arange(2, 12)[:, None]
    wobble = (np.sin(waves * angles + rng.uniform(0, 2 * np.pi, waves.shape)) / waves).sum(axis=0)
    reach = (1 + ragged * wobble) / (np.abs(x) ** squareness + np.abs(y) ** squareness) ** (1 / squareness)
    rim = np.column_stack([x * reach * length / 2, y * reach * width / 2, np.full_like(x, HEIGHT)])
    return Mesh.of(np.stack([rim * (0, 0, 1), rim, np.roll(rim, 1, axis=0)], axis=1), material)


KINDS = kinds_of(
    None, {crossing: 1, lane_arrows: 1.2, bay_lines: 1, slabs: 2, ground_sheets: 2, puddles: 1.5}
)
