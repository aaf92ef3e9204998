"""What stands by roads and water and in parks. Its arms and lattices are not a machine's."""

import numpy as np
from numpy.random import Generator

from lowsky.render.mesh import Material as Of
from lowsky.render.mesh import Mesh
from lowsky.render.shapes.groups import between, copies, kinds_of, lattice, patch, strewn
from lowsky.render.shapes.solids import box, line, paired, pick, rod, row, slab, strip

POLES = {Of.GALVANISED: 4, Of.WHITE: 1, Of.CONCRETE: 1, Of.TRIM: 1, Of.PAINT: 1}


def barriers(rng: Generator) -> Mesh:
    """A run of concrete or water-filled blocks."""
    length, count = rng.uniform(1.2, 3), between(rng, 3, 9)
    material = pick(rng, {Of.CONCRETE: 2, Of.PAINT: 3, Of.BRIGHT: 1})
    block = box(length, 0.6, (0, rng.uniform(0.7, 1.3)), material, top=(length, 0.22))
    spots = lattice((count, 1, 1), (length + rng.uniform(0.05, 0.5), 0, 0))
    spots[:, 1] = rng.normal(0, 0.02) * spots[:, 0] ** 2
    return copies(block, spots, rng.normal(0, 5, count))


def fence(rng: Generator) -> Mesh:
    """Rails, a hoarding or a wall, which may turn a corner."""
    bay, height, count = rng.uniform(1.8, 3), rng.uniform(1, 2.6), between(rng, 2, 7)
    material = pick(rng, {Of.SHEET: 3, Of.PAINT: 3, Of.WALL: 2, Of.WOOD: 1, Of.GALVANISED: 2, Of.BRIGHT: 1})
    if rng.random() < 0.35:
        panel = copies(box((0, bay), 0.07, (0.3, 0.4), material), lattice((1, 1, 3), (0, 0, height / 3)))
    else:
        panel = box((0, bay), 0.3 if material == Of.WALL else 0.08, (0, height), material)
    post = box(0.16, 0.2, (0, height + 0.1), pick(rng, POLES))
    run = copies(Mesh.joined([panel, post]), np.arange(count)[:, None] * (bay, 0, 0))
    return Mesh.joined([run, run.turned(pick(rng, {90: 1, 140: 1, 180: 1}))]) if rng.random() < 0.5 else run


def lamp_post(rng: Generator) -> Mesh:
    height, reach, material = rng.uniform(5, 12), rng.uniform(0.8, 3), pick(rng, POLES)
    arm = line([(0, 0, height - 1), (0, reach / 2, height - 0.2), (0, reach, height)], 0.06, material)
    lamp = Mesh.joined([arm, box(0.35, (reach, reach + 0.9), (height - 0.1, height + 0.1), Of.WHITE)])
    return Mesh.joined([_pole(height - 0.9, material), paired(lamp) if rng.random() < 0.4 else lamp])


def power_pole(rng: Generator) -> Mesh:
    height, span = rng.uniform(7, 12), rng.uniform(1.4, 2.8)
    arms = copies(
        box(0.14, span, (0, 0.14), Of.GALVANISED), lattice((1, 1, between(rng, 1, 3)), (0, 0, -0.9))
    )
    parts = [_pole(height, pick(rng, {Of.WOOD: 1, Of.CONCRETE: 1})), arms.moved(z=height - 0.4)]
    if rng.random() < 0.4:
        parts.append(box((0.1, 1.1), 0.9, (height / 2, height / 2 + 1.1), Of.GALVANISED))
    return Mesh.joined(parts)


def pylon(rng: Generator) -> Mesh:
    height, foot, levels = rng.uniform(14, 26), rng.uniform(1.5, 3), 8
    heights, halves = np.linspace(0, height, levels), np.geomspace(foot, 0.35, levels)
    leg = line([(half, half, z) for half, z in zip(halves, heights, strict=True)], 0.09, Of.GALVANISED)
    zigzag = [(halves[level], halves[level] * (-1) ** level, heights[level]) for level in range(levels)]
    face = Mesh.joined([leg, paired(line(zigzag, 0.05, Of.GALVANISED))])
    arm = line([(0.5, 0, 0), (0, rng.uniform(2.5, 4.5), 0), (-0.5, 0, 0.9)], 0.07, Of.GALVANISED)
    arms = copies(paired(arm), lattice((1, 1, between(rng, 1, 3)), (0, 0, -2.6))).moved(z=height - 1.5)
    return Mesh.joined([copies(face, np.zeros((4, 3)), [0, 90, 180, 270]), arms])


def gantry(rng: Generator) -> Mesh:
    """Signs or signals over a road, on one post or two."""
    span, height, material = rng.uniform(4, 15), rng.uniform(5.5, 7), pick(rng, POLES)
    post, beam = (
        _pole(height, material),
        box((0, span), rng.uniform(0.2, 0.7), (height - 0.3, height), material),
    )
    sign = box(
        rng.uniform(0.5, span / 3.5), (0.3, 0.5), (height - 0.9, height + rng.uniform(0.2, 1.5)), Of.BRIGHT
    )
    parts = [post, beam, row(sign, (span * 0.3, span * 0.85), between(rng, 1, 3))]
    return Mesh.joined([*parts, post.moved(span)] if span > 9 else parts)


def billboard(rng: Generator) -> Mesh:
    """Or, when it is small, a road sign."""
    length = rng.uniform(1.2, 3.3) ** 2
    foot = rng.uniform(0.5, 2 + length / 3)
    top = foot + length * rng.uniform(0.3, 0.5)
    board = box(length, 0.25, (foot, top), pick(rng, {Of.BRIGHT: 3, Of.WHITE: 1}))
    picture = box((-length * 0.4, length * rng.uniform(-0.2, 0.4)), 0.3, (foot + 0.1, top - 0.1), Of.BRIGHT)
    prop = line([(0, 0.2, 0), (0, 0.2, top), (0, top / 3, 0)], 0.07, Of.GALVANISED)
    return Mesh.joined([board, picture, row(prop, length * 0.8, 2 + int(length / 4))])


def bridge_pier(rng: Generator) -> Mesh:
    """Some are still in their painted formwork."""
    span, height, material = rng.uniform(4, 12), rng.uniform(3, 10), pick(rng, {Of.CONCRETE: 3, Of.PAINT: 1})
    columns = row(rod((0, 0, 0), (0, 0, height), rng.uniform(0.6, 1), material, 10), span * 0.6, 2)
    cap = box(span * 0.8, 2, (height, height + 1.3), material, top=(span, 2))
    bearings = row(box(0.6, 0.8, (height, height + 1.5), Of.STEEL), span * 0.8, between(rng, 2, 5))
    footing = box(span, 3.5, (0, 0.4), Of.CONCRETE)
    return Mesh.joined([footing, columns, cap, bearings] if rng.random() < 0.7 else [footing, columns])


def scaffold(rng: Generator) -> Mesh:
    bay, depth, lift, tube = 2, 1.3, 2, pick(rng, {Of.GALVANISED: 2, Of.PAINT: 2, Of.STEEL: 1})
    frame = [
        (-1, depth / 2, 0),
        (-1, depth / 2, lift),
        (1, depth / 2, lift),
        (1, depth / 2, 0),
        (-1, depth / 2, lift),
    ]
    deck = box(
        bay,
        rng.uniform(0.3, depth),
        (lift - 0.05, lift),
        pick(rng, {Of.WOOD: 2, Of.GALVANISED: 1, Of.TARP: 1}),
    )
    counts = (between(rng, 1, 5), between(rng, 1, 2), between(rng, 1, 4))
    return copies(Mesh.joined([paired(line(frame, 0.04, tube)), deck]), lattice(counts, (bay, depth, lift)))


def solar_array(rng: Generator) -> Mesh:
    length, depth = rng.uniform(4, 16), rng.uniform(1.7, 3.6)
    table = Mesh.joined(
        [box(length + 0.1, depth + 0.1, 0.04, Of.GALVANISED), box(length, depth, 0.08, Of.PANEL)]
    )
    legs = row(box(0.1, 0.1, (0, 1.2), Of.GALVANISED), length - 1, 3)
    rack = Mesh.joined([table.turned(roll=rng.uniform(10, 30)).moved(z=1.2), legs])
    return copies(rack, lattice((1, between(rng, 1, 3), 1), (0, depth * 1.7, 0)))


def boats(rng: Generator) -> Mesh:
    length = rng.uniform(3.5, 9)
    beam, height = length * rng.uniform(0.22, 0.36), length * 0.12
    side = [(-0.5, 0.42), (-0.1, 0.5), (0.25, 0.36)]
    plan = [(x * length, y * beam) for x, y in [*side, (0.5, 0), *((x, -y) for x, y in side[::-1])]]
    well = slab(plan, (0, height + 0.02), pick(rng, {Of.WOOD: 1, Of.TARP: 2, Of.STEEL: 1, Of.WHITE: 1}))
    parts = [slab(plan, (0, height), pick(rng, {Of.WHITE: 1, Of.BRIGHT: 1})), well.scaled(0.85, 0.78, 1)]
    if length > 6:
        parts.append(
            box(length / 4, beam * 0.6, (height, height + 0.9), Of.WHITE, top=(length / 6, beam / 2))
        )
    else:
        parts.append(
            row(box(0.25, beam * 0.8, (height, height + 0.06), Of.WOOD), (-length * 0.3, length * 0.1), 2)
        )
    count = between(rng, 1, 3)
    return copies(Mesh.joined(parts), lattice((1, count, 1), (0, beam * 1.4, 0)), rng.normal(0, 7, count))


def picnic_tables(rng: Generator) -> Mesh:
    material = pick(rng, {Of.WOOD: 2, Of.PAINT: 1, Of.CONCRETE: 1})
    seats = paired(box(1.9, (0.55, 0.82), (0.4, 0.46), material))
    table = Mesh.joined(
        [box(1.9, 0.75, (0.7, 0.76), material), seats, row(box(0.08, 1.5, (0, 0.4), Of.TRIM), 1.4, 2)]
    )
    return strewn(rng, table, lattice((between(rng, 1, 3), between(rng, 1, 2), 1), (3.4, 3.4, 0)))


def playground(rng: Generator) -> Mesh:
    deck, span = rng.uniform(1.2, 2), rng.uniform(2.5, 4.5)
    tower = Mesh.joined(
        [
            copies(box(0.12, 0.12, (0, deck + 1.5), Of.PAINT), lattice((2, 2, 1), (1.3, 1.3, 0))),
            box(1.4, 1.4, (deck, deck + 0.6), Of.BRIGHT),
            box(1.7, 1.7, (deck + 1.5, deck + 2.2), Of.BRIGHT, top=(0.1, 0.1)),
            strip([(0.7, deck), (deck * 2, 0.3), (deck * 2 + 0.7, 0.2)], 0.65, Of.BRIGHT),
        ]
    )
    trestles = row(line([(0, -1, 0), (0, 0, 2.3), (0, 1, 0)], 0.06, Of.PAINT), span, 2)
    swing = Mesh.joined([trestles, box(span, 0.12, (2.25, 2.37), Of.PAINT)])
    return Mesh.joined([strewn(rng, tower, patch(rng, between(rng, 1, 3), 6, 4)), swing.moved(y=4)])


def _pole(height: float, material: Of) -> Mesh:
    return rod((0, 0, 0), (0, 0, height), 0.07 + height / 130, material)


KINDS = kinds_of(
    None,
    {
        barriers: 2,
        fence: 3,
        lamp_post: 2,
        power_pole: 1.5,
        pylon: 1,
        gantry: 1.5,
        billboard: 1.5,
        bridge_pier: 1.2,
        scaffold: 1.5,
        solar_array: 0.8,
        boats: 1.2,
        picnic_tables: 0.7,
        playground: 1,
    },
)
