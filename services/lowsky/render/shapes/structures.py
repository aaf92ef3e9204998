"""Anything with a roof, from a tent to a hall."""

from dataclasses import replace

from numpy.random import Generator

from lowsky.render.mesh import Material as Of
from lowsky.render.mesh import Mesh
from lowsky.render.shapes.building import (
    STOREY,
    Block,
    arch,
    flat_roof,
    gables,
    hipped_roof,
    patches,
    pitched_roof,
    posts,
    stacks_on,
    walls,
)
from lowsky.render.shapes.groups import between, copies, kinds_of, lattice
from lowsky.render.shapes.solids import box, line, pick, row

ROOFING = {Of.SHEET: 10, Of.GALVANISED: 1, Of.STEEL: 1, Of.TILES: 1, Of.TRIM: 0.7, Of.WHITE: 0.7}
SIDING = {Of.WALL: 4, Of.SHEET: 2, Of.WOOD: 1.5, Of.CONCRETE: 1, Of.WHITE: 1}


def shed(rng: Generator) -> Mesh:
    width = rng.uniform(3, 7)
    block = Block(width * rng.uniform(1, 2.2), width, rng.uniform(2.1, 3.2), width * rng.uniform(0.06, 0.25))
    block = replace(block, ridge=pick(rng, {0.0: 5, 1.0: 4, 0.4: 1}))
    return _with_annex(
        rng, _roofed(rng, block, pick(rng, ROOFING), pick(rng, SIDING), glazed=0.4), block, 0.3
    )


def hall(rng: Generator) -> Mesh:
    """A barn or a works, of one span or two."""
    width = rng.uniform(7, 15)
    block = Block(rng.uniform(width * 1.3, 33), width, rng.uniform(3, 6.5), width * rng.uniform(0.07, 0.25))
    roofing, siding = pick(rng, ROOFING), pick(rng, SIDING)
    if rng.random() < 0.15:
        return Mesh.joined([walls(rng, block, siding, 0.3), arch(replace(block, rise=width / 4), roofing)])
    span = Mesh.joined([_roofed(rng, block, roofing, siding, glazed=0.5), *stacks_on(rng, block, 3)])
    if width < 11 and rng.random() < 0.3:
        return copies(span, lattice((1, 2, 1), (0, width, 0)))
    return _with_annex(rng, span, block, 0.3)


def house(rng: Generator) -> Mesh:
    """Gabled or hipped, and often with a wing that makes an L or a T."""
    width, eaves = rng.uniform(5.5, 10), STOREY * pick(rng, {1: 5, 2: 4, 3: 1}) + 0.1
    main = Block(width * rng.uniform(1.05, 2), width, eaves, width * rng.uniform(0.15, 0.45))
    roofing, hipped = pick(rng, {Of.TILES: 4, Of.SHEET: 1}), rng.random() < 0.4

    def built(block: Block) -> Mesh:
        if hipped:
            return Mesh.joined([walls(rng, block), hipped_roof(block, roofing)])
        return _roofed(rng, block, roofing, Of.WALL, glazed=1)

    parts = [built(main), *stacks_on(rng, main, 2)]
    if rng.random() < 0.45:
        share = rng.uniform(0.55, 0.95)
        wing = Block(width * rng.uniform(0.9, 1.4), width * share, eaves, main.rise * share)
        along = (main.length - wing.width) / 2 * pick(rng, {-1: 1, 0: 1, 1: 1})
        parts.append(built(wing).turned(90).moved(along, wing.length / 2 - hipped * wing.width / 2.5))
    if rng.random() < 0.25:
        dormer = box(
            1.3, width * 0.6, (eaves, eaves + main.rise * 0.75), pick(rng, {roofing: 2, Of.WHITE: 1})
        )
        parts.append(row(dormer, main.length - width * 0.9, 2))
    return _with_annex(rng, Mesh.joined(parts), main, 0.3)


def flat_block(rng: Generator) -> Mesh:
    width, storeys = rng.uniform(4.5, 14), pick(rng, {1: 4, 2: 3, 3: 2, 5: 1})
    main = Block(width * rng.uniform(1, 2.1), width, STOREY * storeys + 0.2)
    parts = [walls(rng, main), flat_roof(rng, main)]
    if rng.random() < 0.4:
        wing = Block(max(main.length / 2, 4), rng.uniform(4, 8), STOREY * between(rng, 1, storeys) + 0.1)
        beside = ((main.length - wing.length) / 2, (width + wing.width) / 2)
        parts += [walls(rng, wing).moved(*beside), flat_roof(rng, wing).moved(*beside)]
    return _with_annex(rng, Mesh.joined(parts), main, 0.25)


def greenhouse(rng: Generator) -> Mesh:
    """Glass spans or film tunnels, side by side."""
    width, tunnel = rng.uniform(3.2, 8), rng.random() < 0.65
    rise = width * (0.4 if tunnel else 0.16)
    block = Block(rng.uniform(width * 1.5, 32), width, 0.05 if tunnel else 2.2, rise)
    if tunnel:
        skin = arch(block, pick(rng, {Of.FILM: 6, Of.TARP: 1}))
        hoop = arch(replace(block, length=0.08, width=width + 0.06, rise=block.rise + 0.03), Of.GALVANISED)
    else:
        skin = Mesh.joined(
            [walls(rng, block, Of.FILM, 0), gables(block, Of.FILM), pitched_roof(block, Of.FILM, 6)]
        )
        hoop = line([(0, y, block.roof_at(y) + 0.03) for y in (-width / 2, 0, width / 2)], 0.05, Of.WHITE)
    span = Mesh.joined([skin, row(hoop, block.length - 0.1, int(block.length / rng.uniform(1.5, 3)) + 2)])
    return copies(span, lattice((1, pick(rng, {1: 6, 2: 2, 3: 1}), 1), (0, width, 0)))


def site_cabins(rng: Generator) -> Mesh:
    """One office unit or a range of them, with a gallery if it has two floors."""
    units, floors = pick(rng, {1: 2, 2: 2, 4: 2, 7: 1}), pick(rng, {1: 3, 2: 1})
    block = Block(units * 3.2 + 0.5, rng.uniform(5.5, 7), STOREY * floors + 0.05, rng.uniform(0.15, 0.8))
    roof = pitched_roof(block, pick(rng, {Of.SHEET: 3, Of.PAINT: 1, Of.WHITE: 1}), units)
    parts = [walls(rng, block, Of.WHITE), gables(block, Of.WHITE), roof, posts(block, Of.PAINT)]
    if floors == 2:
        parts.append(box(block.length, (0, block.width / 2 + 1), (STOREY - 0.1, STOREY), Of.GALVANISED))
    return Mesh.joined(parts)


def tent(rng: Generator) -> Mesh:
    width, cloth = rng.uniform(3, 8), pick(rng, {Of.TARP: 3, Of.WHITE: 1, Of.PAINT: 1})
    block = Block(width * rng.uniform(1, 2), width, rng.uniform(1.6, 2.5), width * rng.uniform(0.2, 0.35))
    sides = posts(block) if rng.random() < 0.4 else walls(rng, block, cloth, 0.2)
    if rng.random() < 0.5:
        return Mesh.joined([sides, hipped_roof(block, cloth)])
    return Mesh.joined([sides, gables(block, cloth), pitched_roof(block, cloth, 3)])


def carport(rng: Generator) -> Mesh:
    block = Block(rng.uniform(4, 20), rng.uniform(4, 8), rng.uniform(2.3, 4), rng.uniform(0.3, 0.9))
    block = replace(block, ridge=pick(rng, {0.0: 1, 1.0: 1}))
    roof = pitched_roof(block, pick(rng, ROOFING), between(rng, 1, 6))
    return Mesh.joined([posts(block), roof, *patches(rng, block, 3)])


def _roofed(rng: Generator, block: Block, roofing: Of, siding: Of, glazed: float) -> Mesh:
    bays = 1 if roofing == Of.TILES else between(rng, 1, int(block.length / 1.5))
    shell = [walls(rng, block, siding, glazed), gables(block, siding), pitched_roof(block, roofing, bays)]
    return Mesh.joined([*shell, *patches(rng, block, int(block.length / 3))])


def _with_annex(rng: Generator, building: Mesh, block: Block, chance: float) -> Mesh:
    """Sometimes with a lean-to against its right side."""
    if rng.random() > chance:
        return building
    annex = Block(block.length * rng.uniform(0.7, 0.95), rng.uniform(2, 3.5), 1.9, 0.4, ridge=1)
    built = _roofed(rng, annex, pick(rng, ROOFING | {Of.TARP: 3, Of.PAINT: 3}), pick(rng, SIDING), glazed=0.2)
    along = rng.uniform(-0.5, 0.5) * (block.length - annex.length)
    return Mesh.joined([building, built.moved(along, 0.3 - (block.width + annex.width) / 2)])


KINDS = kinds_of(
    "structure",
    {shed: 5, hall: 2.5, house: 4, flat_block: 2.5, greenhouse: 1.5, site_cabins: 1.5, tent: 1, carport: 1},
)
