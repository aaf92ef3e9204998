"""What lies about yards and building sites. Much of it has the size and the colours of a machine."""

from numpy.random import Generator

from lowsky.render.mesh import Material as Of
from lowsky.render.mesh import Mesh
from lowsky.render.shapes.cylinders import barrels, cable_drums, tank
from lowsky.render.shapes.groups import between, copies, kinds_of, lattice, patch, stacks, strewn
from lowsky.render.shapes.solids import box, mound, paired, pick, rod, rounded, row

SCRAP = {
    Of.BRIGHT: 5,
    Of.WHITE: 2,
    Of.STEEL: 2,
    Of.WOOD: 2,
    Of.TARP: 1,
    Of.CONCRETE: 1,
    Of.TRIM: 1,
    Of.PAINT: 2,
}


def containers(rng: Generator) -> Mesh:
    length, width, height = pick(rng, {3.0: 1, 6.06: 5, 12.19: 2}), 2.44, 2.59
    counts = (1, 1, 1) if rng.random() < 0.55 else (1, between(rng, 2, 5), between(rng, 1, 2))
    material = pick(rng, {Of.BRIGHT: 3, Of.SHEET: 1})
    shell = box(length, width, (0, height), material)
    rib = box(0.14, width + 0.08, (0.15, height + 0.04), material)
    ribbed = Mesh.joined([shell, row(rib, length - 0.5, int(length * 2))])
    one = Mesh.of(ribbed.triangles, material)  # as one part, so that it gets one colour
    return copies(one, stacks(rng, counts, (0, width + rng.uniform(0.1, 1), height)))


def skips(rng: Generator) -> Mesh:
    length, width, height = rng.uniform(2.6, 6), rng.uniform(1.6, 2.3), rng.uniform(0.9, 1.5)
    side = box(
        length - 1.2,
        (width / 2 - 0.1, width / 2),
        (0, height),
        Of.PAINT,
        (length, (width / 2 - 0.1, width / 2)),
    )
    end = box(
        (length / 2 - 0.7, length / 2 - 0.6),
        width,
        (0, height),
        Of.PAINT,
        ((length / 2 - 0.1, length / 2), width),
    )
    floor = box(length - 1.2, width - 0.1, (0, 0.1), Of.STEEL)
    parts = [paired(side), end, end.turned(180), floor]
    if rng.random() < 0.7:
        parts.append(_scrap(rng, 12, length - 1.5, width - 0.9, 0.4).moved(z=height / 2))
    return copies(Mesh.joined(parts), lattice((1, pick(rng, {1: 3, 2: 1, 3: 1}), 1), (0, width + 0.6, 0)))


def goods(rng: Generator) -> Mesh:
    """Pallets of bricks, blocks, sacks or boards."""
    length, width, height = rng.uniform(1, 2.6), rng.uniform(0.9, 1.3), rng.uniform(0.3, 1.2)
    material = pick(
        rng, {Of.TILES: 2, Of.CONCRETE: 2, Of.WHITE: 2, Of.WOOD: 2, Of.PAINT: 2, Of.BRIGHT: 2, Of.TARP: 1}
    )
    load = rounded(length - 0.1, width - 0.1, (0.14, height), material, 0.06, 0.05)
    counts, gap = (between(rng, 1, 5), between(rng, 1, 3), between(rng, 1, 2)), rng.uniform(0.05, 0.6)
    spots = stacks(rng, counts, (length + gap, width + gap, height))
    return copies(
        Mesh.joined([box(length, width, (0, 0.14), Of.WOOD), load]), spots, rng.normal(0, 4, len(spots))
    )


def beams(rng: Generator) -> Mesh:
    """Timber, girders, reinforcing bars or formwork, in a loose stack."""
    length, width, height = rng.uniform(3, 10), rng.uniform(0.15, 0.6), rng.uniform(0.1, 0.35)
    beam = box(length, width, (0, height), pick(rng, {Of.WOOD: 3, Of.STEEL: 3, Of.PAINT: 3, Of.CONCRETE: 1}))
    spots = stacks(rng, (1, between(rng, 3, 10), between(rng, 1, 4)), (length * 3, width * 1.25, height))
    return copies(beam, spots, rng.normal(0, pick(rng, {1: 3, 5: 1, 25: 1}), len(spots)))


def covered_pile(rng: Generator) -> Mesh:
    length, width, height = rng.uniform(3, 11), rng.uniform(2, 5), rng.uniform(0.8, 2.4)
    cloth = pick(rng, {Of.TARP: 3, Of.PAINT: 1})
    heap = mound(rng, length, width, (0, height), cloth, 0.3)
    crate = box(length / 3, width * 0.7, (0, height * 0.8), cloth, top=(length / 4, width * 0.5))
    crates = strewn(rng, crate, patch(rng, between(rng, 1, 3), length * 0.6, 0.3), 0.6, 1.1)
    weights = strewn(rng, box(0.4, 0.3, (0, 0.3), Of.TRIM), patch(rng, 8, length, width, height * 0.7))
    return Mesh.joined([heap, crates, weights])


def junk(rng: Generator) -> Mesh:
    length, width, height = rng.uniform(3, 12), rng.uniform(2, 6), rng.uniform(0.05, 1.5)
    parts = [_scrap(rng, between(rng, 12, 110), length, width, height)]
    if height > 0.4:
        parts.append(mound(rng, length, width, (0, height), pick(rng, {Of.SOIL: 2, Of.STEEL: 1})))
    return Mesh.joined(parts)


def site_stores(rng: Generator) -> Mesh:
    """Unlike things pushed together: the nearest that clutter comes to a body, a cab and a boom."""
    parts = []
    for spot in patch(rng, between(rng, 2, 4), rng.uniform(5, 11), rng.uniform(2, 6)):
        make = pick(rng, {generator: 3, barrels: 2, cable_drums: 1, beams: 2, tank: 1, goods: 1, skips: 1})
        parts.append(make(rng).scaled(0.75, 0.75, 0.9).turned(rng.uniform(0, 360)).moved(*spot))
    return Mesh.joined(parts)


def generator(rng: Generator) -> Mesh:
    """Or a transformer, a compressor or a switch cabinet."""
    length, width, height = rng.uniform(1.6, 4.2), rng.uniform(0.9, 1.8), rng.uniform(1.1, 2.2)
    return Mesh.joined(
        [
            box(length + 0.2, width + 0.2, (0, 0.2), pick(rng, {Of.TRIM: 1, Of.CONCRETE: 1})),
            rounded(length, width, (0.2, height), Of.PAINT, 0.06, 0.08),
            row(box(length / 5, width + 0.04, (height * 0.4, height * 0.8), Of.TRIM), length / 2, 2),
            box((length * 0.15, length * 0.4), width * 0.6, (height, height + 0.05), Of.SECOND),
            rod((-length / 4, 0, height), (-length / 4, 0, height + 0.4), 0.08, Of.STEEL),
        ]
    )


def _scrap(rng: Generator, count: int, length: float, width: float, height: float) -> Mesh:
    size, sorts = rng.uniform(0.5, 1.1), 4
    pieces = [
        box(size * rng.uniform(0.6, 2), size * 0.6, (0, size * rng.uniform(0.1, 0.6)), pick(rng, SCRAP))
        .turned(0, rng.uniform(0, 25), rng.uniform(0, 25))
        .moved(z=size / 2)
        for _ in range(sorts)
    ]
    return Mesh.joined(
        strewn(rng, piece, patch(rng, count // sorts, length, width, height), 0.3, 1.3) for piece in pieces
    )


KINDS = kinds_of(
    None,
    {
        containers: 4,
        skips: 2.5,
        goods: 3,
        beams: 2.5,
        covered_pile: 2.5,
        junk: 4,
        site_stores: 2.5,
        generator: 2,
    },
)
