"""Cars, vans, buses and caravans: vehicles that a patrol passes over."""

from numpy.random import Generator

from lowsky.render.mesh import Material as Of
from lowsky.render.mesh import Mesh
from lowsky.render.shapes.parts import PROUD, axles, family, grille, lettering
from lowsky.render.shapes.solids import box, loft, paired, pick, rod, rounded, row


def saloon(rng: Generator) -> Mesh:
    length = rng.uniform(4.3, 5.0)
    return _car(rng, length, 1.8, 1.45, (0.14 * length, 0.73 * length), rakes=(0.7, 0.8))


def hatchback(rng: Generator) -> Mesh:
    length = rng.uniform(3.5, 4.6)
    return _car(rng, length, 1.72, 1.5, (0.1, 0.76 * length), rakes=(rng.uniform(0.35, 0.6), 0.8))


def suv(rng: Generator) -> Mesh:
    length, height = rng.uniform(4.2, 5.1), rng.uniform(1.65, 1.9)
    car = _car(rng, length, 1.88, height, (0.1, 0.73 * length), rakes=(rng.uniform(0.15, 0.45), 0.65))
    rails = paired(box((0.6, 0.5 * length), (0.55, 0.61), (height, height + 0.06), Of.TRIM))
    return Mesh.joined([car, rails])


def pickup(rng: Generator) -> Mesh:
    length, bed, height = rng.uniform(5.0, 5.8), rng.uniform(1.5, 2.2), 1.8
    car = _car(rng, length, 1.88, height, (bed, 0.75 * length), rakes=(0.15, 0.6))
    belt = 0.62 * height
    floor = box(
        (0.12, bed - 0.05), 1.5, (belt - 0.2, belt + PROUD), pick(rng, {Of.TRIM: 4, Of.STEEL: 1, Of.PAINT: 1})
    )
    side = paired(box((0.05, bed), (0.76, 0.88), (belt - 0.2, belt + 0.2), Of.PAINT))
    return Mesh.joined([car, floor, side, box((0.03, 0.12), 1.6, (belt - 0.2, belt + 0.2), Of.PAINT)])


def van(rng: Generator) -> Mesh:
    """A panel van or a minibus."""
    length = rng.uniform(4.0, 6.4)
    width, height = 1.1 + 0.15 * length, 0.9 + rng.uniform(0.2, 0.26) * length
    paint, screen = pick(rng, {Of.WHITE: 1, Of.PAINT: 1}), length - rng.uniform(0.5, 1.0)
    parts = [
        _car(rng, length, width, height, (0.05, screen), rakes=(0.08, 0.65), paint=paint),
        row(box(0.08, width - 0.7, (height, height + 0.03), paint), (0.5, screen - 1.5), 6),
    ]
    if rng.random() < 0.6:
        panels, top = (0.02, screen - 1.5), (0.1, screen - 1.5)
        parts.append(
            box(panels, width - 0.06, (0.55 * height, height - 0.05), paint, top=(top, width - 0.34))
        )
    return Mesh.joined(parts)


def coach(rng: Generator) -> Mesh:
    length, width, height = rng.uniform(7, 12.5), rng.uniform(2.3, 2.55), rng.uniform(2.8, 3.5)
    roof, cooler = pick(rng, {Of.WHITE: 2, Of.PAINT: 1}), rng.uniform(0.2, 0.55) * length
    sill, eaves = height - 1.4, height - 0.4
    return Mesh.joined(
        [
            axles([0.27 * length, 0.8 * length], width + PROUD, 0.48, 0.3, Of.GALVANISED),
            rounded((0, length), width, (0.35, sill), Of.PAINT, 0.15),
            rounded((0.03, length - 0.03), width - 0.04, (sill, eaves), Of.GLASS, 0.15),
            row(box(0.12, width, (sill, eaves), Of.TRIM), (0.3, length - 1), int(length / 1.4)),
            rounded((0, length - 0.1), width, (eaves, height), roof, 0.2, 0.2),
            rounded((cooler, cooler + 2.2), 1.7, (height, height + 0.22), Of.WHITE, 0.2, 0.08),
            row(grille(0.4, 0.4, height + 0.22), (cooler + 0.5, cooler + 1.7), 3),
            row(box(0.6, 0.6, (height, height + 0.06), Of.GALVANISED), (0.1 * length, 0.87 * length), 2),
            lettering(rng, (0.35 * length, 0.7 * length), width / 2, (0.8, 1.25)),
        ]
    )


def caravan(rng: Generator) -> Mesh:
    length, width, height = rng.uniform(4, 7), 2.25, 2.55
    return Mesh.joined(
        [
            axles([0.47 * length], width + PROUD, 0.32, 0.2, Of.GALVANISED),
            rounded((0, length), width, (0.4, height), Of.WHITE, 0.2, 0.25),
            row(box(0.9, width + 2 * PROUD, (1.4, 1.9), Of.GLASS), (0.9, length - 0.9), 2),
            box((-PROUD, length + PROUD), 1.4, (1.4, 1.9), Of.GLASS),
            row(
                box(0.5, 0.5, (height, height + 0.08), pick(rng, {Of.GLASS: 1, Of.WHITE: 1})),
                (1, length - 1.2),
                2,
            ),
            paired(rod((length, 0.5, 0.45), (length + 1.1, 0, 0.45), 0.05, Of.GALVANISED, 4)),
        ]
    )


def _car(
    rng: Generator,
    length: float,
    width: float,
    height: float,
    cabin: tuple[float, float],
    rakes: tuple[float, float],
    paint: Of = Of.PAINT,
) -> Mesh:
    """From its tail at x = 0. The glass meets the body at `cabin`, and its ends lean in by `rakes`."""
    half, belt, eaves = width / 2, min(0.62 * height, 1.2), height - 0.06
    back, front = cabin
    roof, roof_half = (back + rakes[0], front - rakes[1]), half - 0.22
    # Each section is (x, share of the width, share of the height).
    sections = [
        (0, 0.78, 0.8),
        (0.15, 0.95, 0.98),
        (0.3 * length, 1, 1),
        (front, 1, 1),
        (length - 0.3, 0.93, 0.86),
        (length, 0.62, 0.68),
    ]
    flank = [(1, 0.25), (1, 0.8), (0.88, 0.97), (0.4, 1)]
    ring = flank + [(-y, z) for y, z in flank[::-1]]
    pillars = [(back, roof[0]), (sum(roof) / 2,) * 2, (front, roof[1])]
    parts = [
        loft([[(x, y * wide * half, z * high * belt) for y, z in ring] for x, wide, high in sections], paint),
        axles([0.19 * length, 0.81 * length], width + PROUD, 0.16 + 0.17 * belt, 0.22, Of.GALVANISED),
        box(cabin, width - 0.16, (belt - 0.04, eaves), Of.GLASS, top=(roof, 2 * roof_half)),
        rounded(roof, 2 * roof_half + 0.06, (eaves - PROUD, height), paint, 0.1, 0.05),
        *(
            paired(rod((foot, half - 0.1, belt - 0.04), (head, roof_half, eaves), 0.055, paint, 4))
            for foot, head in pillars
        ),
        paired(box((front - 0.4, front - 0.28), (half - 0.05, half + 0.16), (belt, belt + 0.12), paint)),
        paired(
            box(
                (length - 0.28, length - 0.08),
                (0.5 * half, 0.82 * half),
                (0.6 * belt, 0.77 * belt),
                Of.GALVANISED,
            )
        ),
        box((length - 0.1, length + PROUD), half, (0.3 * belt, 0.6 * belt), Of.TRIM),
    ]
    if rng.random() < 0.25:
        parts.append(box((roof[1] - 0.75, roof[1] - 0.25), 0.8, (height, height + PROUD), Of.GLASS))
    return Mesh.joined(parts)


KINDS = {
    "saloon": family("car", 2.5, saloon),
    "hatchback": family("car", 2, hatchback),
    "suv": family("car", 2, suv),
    "pickup": family("car", 1.2, pickup),
    "van": family("car", 1.5, van),
    "coach": family("car", 0.6, coach),
    "caravan": family("car", 0.2, caravan),
}
