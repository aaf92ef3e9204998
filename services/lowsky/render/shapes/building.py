"""What buildings are made of. Ridges run along x."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from lowsky.render.mesh import Material as Of
from lowsky.render.mesh import Mesh
from lowsky.render.shapes.groups import between, copies, lattice, patch
from lowsky.render.shapes.solids import box, loft, pick, rod, sheet

STOREY = 2.9
ODD_SHEETS = {Of.SHEET: 3, Of.STEEL: 2, Of.FILM: 3, Of.GALVANISED: 2, Of.TARP: 1, Of.GLASS: 1, Of.PANEL: 1}
UNIT = box(1, 1, (0, 1), Of.GALVANISED)


@dataclass(frozen=True)
class Block:
    length: float
    width: float
    eaves: float
    rise: float = 0  # from the eaves to the ridge
    ridge: float = 0  # its y, from -1 to 1: a gable at 0, and a lean-to at 1

    def roof_at(self, y: float) -> float:
        half = self.width / 2
        run = half * (1 + self.ridge) if y <= self.ridge * half else half * (1 - self.ridge)
        return self.eaves + self.rise * (1 - abs(y - self.ridge * half) / max(run, 0.01))


def walls(rng: Generator, block: Block, material: Of = Of.WALL, glazed: float = 1) -> Mesh:
    """With a door and, as often as `glazed` says, rows of windows."""
    length, width = block.length - 0.5, block.width - 0.5
    door = min(rng.uniform(0.9, 4), width / 2)
    parts = [
        box(length, width, (0, block.eaves), material),
        box((0, length / 2 + 0.04), door, (0, block.eaves * 0.8 / _storeys(block)), Of.STEEL),
    ]
    if rng.random() < glazed:
        gap, pane, sill = rng.uniform(1.8, 3.6), rng.uniform(0.7, 1.5), (0.9, min(2.2, block.eaves - 0.2))
        across, along = box(pane, width + 0.06, sill, Of.GLASS), box(length + 0.06, pane, sill, Of.GLASS)
        parts += [
            copies(across, lattice((max(int(length / gap), 1), 1, _storeys(block)), (gap, 0, STOREY))),
            copies(along, lattice((1, max(int(width / gap), 1), _storeys(block)), (0, gap, STOREY))),
        ]
    return Mesh.joined(parts)


def posts(block: Block, material: Of = Of.GALVANISED) -> Mesh:
    bays = max(round(block.length / 4), 1)
    spots = lattice((bays + 1, 2, 1), ((block.length - 0.4) / bays, block.width - 0.4, 0))
    return copies(box(0.14, 0.14, (0, block.eaves), material), spots)


def gables(block: Block, material: Of = Of.WALL) -> Mesh:
    ridge, top = block.ridge * (block.width / 2 - 0.25), block.eaves + block.rise - 0.1
    length = block.length - 0.5
    return box(length, block.width - 0.5, (block.eaves - 0.1, top), material, top=(length, (ridge, ridge)))


def pitched_roof(block: Block, material: Of, bays: int = 1) -> Mesh:
    """Each slope is laid in `bays` lengths, which weather differently."""
    half, bay = block.width / 2, block.length / bays
    ridge = block.ridge * half
    slopes = [_on_roof(block, (-bay / 2, bay / 2), (ridge, eave), 0, material) for eave in (-half, half)]
    return copies(Mesh.joined(slopes), lattice((bays, 1, 1), (bay, 0, 0)))


def hipped_roof(block: Block, material: Of) -> Mesh:
    ridge = max(block.length - block.width, 0.1)
    heights = (block.eaves, block.eaves + block.rise)
    return box(block.length, block.width, heights, material, top=(ridge, 0.1))


def arch(block: Block, material: Of) -> Mesh:
    """A barrel roof with its ends."""
    angles = np.linspace(0, np.pi, 11)
    hoop = np.column_stack([0 * angles, np.cos(angles) * block.width / 2, np.sin(angles) * block.rise])
    return loft([hoop + np.array([end * block.length / 2, 0, block.eaves]) for end in (-1, 1)], material)


def patches(rng: Generator, block: Block, most: int) -> list[Mesh]:
    """Repairs, skylights and solar panels on a pitched roof."""
    material, found = pick(rng, ODD_SHEETS), []
    length = rng.uniform(0.7, min(3, block.length / 3))
    for layer in range(between(rng, 0, most)):
        x = rng.uniform(-block.length / 2, block.length / 2 - length)
        eave = pick(rng, {-1: 1 + block.ridge, 1: 1 - block.ridge})
        near, far = (block.ridge + (eave - block.ridge) * np.sort(rng.random(2))) * block.width / 2
        found.append(_on_roof(block, (x, x + length), (near, far), 0.03 + layer * 0.004, material))
    return found


def stacks_on(rng: Generator, block: Block, most: int) -> list[Mesh]:
    """Chimneys and vents near the ridge."""
    side, material = rng.uniform(0.4, 0.9), pick(rng, {Of.WALL: 2, Of.GALVANISED: 1, Of.STEEL: 1})
    stack = box(side, side, (block.eaves, block.eaves + block.rise + 0.6), material)
    return [stack.moved(*spot) for spot in patch(rng, between(rng, 0, most), block.length * 0.6, 1.5)]


def flat_roof(rng: Generator, block: Block) -> Mesh:
    """With a parapet, and the stair heads, tanks and coolers that stand on it."""
    length, width, rim = block.length, block.width, (-0.2, rng.uniform(0.1, 0.9))
    parts = [
        box(
            length,
            width,
            (-0.2, 0),
            pick(rng, {Of.CONCRETE: 6, Of.WALL: 1, Of.TARP: 1, Of.STEEL: 1, Of.TRIM: 1}),
        ),
        copies(box(length, 0.25, rim, Of.WALL), lattice((1, 2, 1), (0, width, 0))),
        copies(box(0.25, width, rim, Of.WALL), lattice((2, 1, 1), (length, 0, 0))),
    ]
    coolers = patch(rng, between(rng, 1, 1 + int(length * width / 30)), length - 2, width - 2)
    parts.append(copies(UNIT, coolers, sizes=rng.uniform(0.3, (1.8, 1.4, 1), coolers.shape)))
    for spot in patch(rng, between(rng, 0, 3), length - 3.5, width - 3.5):
        stairs = box(rng.uniform(2, 3.5), 2.4, (0, 2.3), pick(rng, {Of.WALL: 2, Of.SHEET: 1}))
        tank = rod((0, 0, 0), (0, 0, 1.5), 0.65, pick(rng, {Of.BRIGHT: 1, Of.GALVANISED: 1, Of.TRIM: 1}), 10)
        panel = box(2, 1.6, (0.9, 1), Of.PANEL).turned(roll=25)
        parts.append((stairs, tank, panel)[rng.integers(3)].moved(*spot))
    return Mesh.joined(parts).moved(z=block.eaves)


def _storeys(block: Block) -> int:
    return max(int(block.eaves / STOREY), 1)


def _on_roof(block: Block, x: tuple[float, float], y: tuple[float, float], lift: float, material: Of) -> Mesh:
    plan = [(x[0], y[0]), (x[1], y[0]), (x[1], y[1]), (x[0], y[1])]
    return sheet([(along, across, block.roof_at(across) + lift) for along, across in plan], material)
