"""Earth, plants, people and animals."""

import numpy as np
from numpy.random import Generator

from lowsky.render.mesh import Material as Of
from lowsky.render.mesh import Mesh
from lowsky.render.shapes.groups import Spots, between, copies, kinds_of, lattice, patch, strewn
from lowsky.render.shapes.solids import box, line, loft, pick, rounded, spindle


def spoil_heap(rng: Generator) -> Mesh:
    """Tipped loads that run together, from one cone to a long bank."""
    length, width, cells = rng.uniform(4, 18), rng.uniform(3, 8), (30, 18)
    ground = lattice((*cells, 1), (length * 1.1 / cells[0], width * 1.1 / cells[1], 0))
    peaks = patch(rng, between(rng, 2, 12), max(length - width * 0.7, 0), width * 0.3)
    radii = rng.uniform(0.5, 1, len(peaks)) * min(length, width) * 0.42
    heights = (radii - np.linalg.norm(ground[:, None] - peaks, axis=2)).max(axis=1) * rng.uniform(0.6, 1)
    ground[:, 2] = (heights + rng.normal(0, rng.uniform(0.015, 0.07), len(ground))).clip(0)
    ground[:, :2] += rng.normal(0, 0.06, (len(ground), 2))
    material = pick(rng, {Of.SOIL: 8, Of.CONCRETE: 1})
    skin = loft(ground.reshape(*cells, 3), material, closed=False).triangles
    return Mesh.of(skin[skin[..., 2].max(axis=1) > 0.01], material)


def rocks(rng: Generator) -> Mesh:
    size = rng.uniform(0.6, 2.4)
    material = pick(rng, {Of.CONCRETE: 2, Of.SOIL: 1})
    rock = rounded(size, size * 0.7, (0, size / 2), material, size / 5, size / 6).turned(0, 3, 5)
    rock = rock.moved(z=-float(rock.triangles[..., 2].min()))
    count = between(rng, 2, 26)
    return strewn(rng, rock, patch(rng, count, size * count**0.6, size * count**0.4), 0.35, 1.3)


def tree(rng: Generator) -> Mesh:
    radius = rng.uniform(1.3, 5)
    trunk = radius * rng.uniform(0.4, 1)
    boughs = patch(rng, between(rng, 14, 36), radius * 1.7, radius * 1.7, radius * rng.uniform(1, 2))
    crown = _foliage(rng, boughs, radius * 0.36).moved(z=trunk)
    return Mesh.joined([_trunk(trunk + radius, radius * 0.06), crown])


def bushes(rng: Generator) -> Mesh:
    """A clump or a hedge."""
    size = rng.uniform(0.5, 1.2)
    return _foliage(
        rng, patch(rng, between(rng, 4, 28), rng.uniform(1.5, 11), rng.uniform(0.5, 3), size / 2), size
    )


def conifer(rng: Generator) -> Mesh:
    radius, height = rng.uniform(1.2, 3), rng.uniform(4, 13)
    boughs = patch(rng, 50, radius * 2, radius * 2, height)
    core = spindle((0, 0, 1), (0, 0, height + 1), [(0, radius * 0.8), (1, 0.05)], Of.LEAF, 8)
    return Mesh.joined([_trunk(2, 0.2), core, _foliage(rng, boughs, radius * 0.25).moved(z=1)])


def bare_tree(rng: Generator) -> Mesh:
    height, bark = rng.uniform(4, 11), pick(rng, {Of.WOOD: 2, Of.STEEL: 1, Of.CONCRETE: 1})
    limb = shoot = line([(0, 0, 0), (0.4, 0.05, 0.5), (1, 0, 1)], 0.025, bark)
    for forks in (5, 4):
        along = rng.uniform(0.4, 1, (forks, 1))
        twigs = strewn(rng, limb, along ** (1.3, 1, 1) * (1, 0, 1), 0.45, 0.7)
        limb = Mesh.joined([shoot, twigs])
    forks_at = rng.uniform(0.3, 0.5, (between(rng, 4, 7), 1)) * (0, 0, height)
    return Mesh.joined(
        [_trunk(height / 2, height / 45, bark), strewn(rng, limb, forks_at, height / 4, height / 2.5)]
    )


def fallen_trunks(rng: Generator) -> Mesh:
    length, radius, bark = rng.uniform(4, 12), rng.uniform(0.15, 0.4), pick(rng, {Of.WOOD: 2, Of.CONCRETE: 1})
    log = spindle((-length / 2, 0, radius), (length / 2, 0, radius), [(0, radius), (1, radius / 2)], bark, 6)
    branch = line([(0, 0, radius), (0.8, 0.3, 0.8), (1.8, 0.2, 1)], 0.06, bark)
    branches = strewn(rng, branch, rng.uniform(0, length / 2, (between(rng, 1, 6), 1)) * (1, 0, 0), 0.5, 1.3)
    count = between(rng, 1, 5)
    return copies(Mesh.joined([log, branches]), patch(rng, count, 3, 3), rng.normal(0, 25, count))


def people(rng: Generator) -> Mesh:
    legs, chest = box(0.22, 0.36, (0, 0.85), Of.TRIM), rounded(0.3, 0.55, (0.85, 1.5), Of.BRIGHT, 0.08, 0.06)
    head = rounded(0.22, 0.2, (1.5, 1.75), pick(rng, {Of.TRIM: 1, Of.BRIGHT: 1}), 0.05, 0.05)
    return strewn(rng, Mesh.joined([legs, chest, head]), patch(rng, between(rng, 1, 9), 7, 4), 0.9, 1.1)


def cattle(rng: Generator) -> Mesh:
    hide = pick(rng, {Of.TRIM: 2, Of.WOOD: 2, Of.WHITE: 1, Of.STEEL: 1})
    body = spindle((-0.9, 0, 1), (0.9, 0, 1), [(0, 0.2), (0.15, 0.38), (0.6, 0.42), (1, 0.22)], hide, 8)
    head = spindle((0.8, 0, 1.1), (1.45, 0, rng.uniform(0.3, 1.2)), [(0, 0.22), (1, 0.1)], hide, 6)
    legs = copies(box(0.14, 0.14, (0, 0.8), hide), lattice((2, 2, 1), (1.2, 0.35, 0)))
    return strewn(rng, Mesh.joined([body, head, legs]), patch(rng, between(rng, 1, 8), 13, 9), 0.8, 1.1)


def _trunk(height: float, radius: float, bark: Of = Of.WOOD) -> Mesh:
    return spindle((0, 0, 0), (0, 0, height), [(0, radius), (1, radius * 0.6)], bark, 6)


def _foliage(rng: Generator, boughs: Spots, radius: float) -> Mesh:
    """A ball of leaves on each bough. They lie nearly along its surface, so that it has a sunny side."""
    outward = rng.normal(size=(110, 1, 3))
    outward[..., 2] = np.abs(outward[..., 2])
    corners = outward / np.linalg.norm(outward, axis=2, keepdims=True) + rng.normal(0, 0.2, (110, 3, 3))
    corners /= np.linalg.norm(corners, axis=2, keepdims=True) ** 0.7
    corners *= rng.uniform(0.65, 1.1, (110, 1, 1))
    corners[..., 2] = corners[..., 2].clip(0)
    return strewn(rng, Mesh.of(corners * radius, Of.LEAF), boughs, 0.7, 1.3)


KINDS = kinds_of(
    None,
    {
        spoil_heap: 4,
        rocks: 1.5,
        tree: 5,
        bushes: 3,
        conifer: 1.2,
        bare_tree: 1,
        fallen_trunks: 1,
        people: 1,
        cattle: 0.6,
    },
)
