"""Bulldozers. Each is built at the size of a 20-tonne machine and scaled."""

from numpy.random import Generator

from lowsky.render.mesh import Material as Of
from lowsky.render.mesh import Mesh
from lowsky.render.shapes.parts import bonnet, cab, family, grille, handrail, lettering, ram, sized, tracks
from lowsky.render.shapes.solids import box, loft, mound, paired, pick, repeated, rod, rounded

NOSE = 2.0  # where the radiator is


def bulldozer(rng: Generator) -> Mesh:
    """The blade is on push arms that run outside the tracks."""
    scale, width = rng.triangular(0.88, 1, 1.45), rng.triangular(2.4, 2.6, 3.3)
    reach, side, lift = rng.uniform(2.55, 2.9), width / 2 + 0.14, rng.choice([0, 0, 0.15, 0.4])
    height = rng.uniform(1.1, 1.55)
    blade = _blade(rng, width + rng.uniform(0.6, 1.1), height, wings=pick(rng, {0.0: 2, 0.3: 3, 0.55: 1}))
    linkage = [
        rod((-0.4, side, 0.5), (reach, side, 0.35 + lift), 0.16, Of.PAINT, 4),
        ram((reach - 1.3, side, 0.55), (reach - 0.1, side, 0.8 * height + lift), 0.08, Of.PAINT),
        rod((reach - 0.8, side, 0.4 + lift), (reach - 0.1, 0.2, 0.4 + lift), 0.09, Of.PAINT, 4),
        ram((NOSE - 0.35, 0.68, 2.6), (reach - 0.1, 0.68, 0.6 + lift), 0.09, Of.PAINT),
    ]
    parts = [tractor(rng, width, scale), blade.moved(reach, 0, lift), paired(Mesh.joined(linkage))]
    return sized([*parts, _ripper(rng) if rng.random() < 0.55 else _drawbar()], scale)


def angledozer(rng: Generator) -> Mesh:
    """The blade swivels on a frame between the tracks."""
    scale, width = rng.uniform(0.72, 1.02), rng.uniform(2.5, 3.2)
    reach, yaw = rng.uniform(2.7, 3.0), rng.choice([0, rng.uniform(-22, 22)])
    blade = _blade(rng, width + rng.uniform(0.6, 1.2), rng.uniform(1.05, 1.3), wings=0).turned(yaw=yaw)
    linkage = [
        rod((1.2, 0.55, 0.55), (reach - 0.15, 0.2, 0.45), 0.18, Of.PAINT, 4),
        ram((NOSE - 0.2, 0.62, 1.6), (reach - 0.3, 0.6, 0.7), 0.08, Of.PAINT),
    ]
    parts = [
        tractor(rng, width, scale),
        blade.moved(reach, 0, rng.uniform(0, 0.25)),
        paired(Mesh.joined(linkage)),
    ]
    return sized([*parts, _ripper(rng) if rng.random() < 0.3 else _drawbar()], scale)


def tractor(rng: Generator, width: float, scale: float) -> Mesh:
    """A crawler tractor with nothing fitted."""
    peak = 1.55 if rng.random() < 0.35 else 0
    floor, frame = 1.6 if peak else 1.25, pick(rng, {Of.PAINT: 2, Of.STEEL: 1, Of.TRIM: 1})
    cab_size, cab_back, wing = scale**-0.6, rng.uniform(-1.45, -1.1), rng.uniform(0.95, 1.15)
    cab_front, top = cab_back + 1.5 * cab_size, rng.uniform(2.0, 2.3)
    parts = [
        tracks(rng.uniform(3.7, 4.3), width, (width - 1.3) / 2 - 0.04, 0.92, frame, peak),
        box((-1.85, NOSE - 0.1), 1.2, (0.45, floor), Of.PAINT),
        bonnet(rng, (cab_front - 0.1, NOSE), rng.uniform(1.0, 1.25), (1.1, top)),
        rounded((-1.75, cab_front - 0.2), 2 * wing, (floor - 0.1, floor + 0.5), Of.PAINT, 0.12, 0.06),
        rounded((-2.0, cab_back), 1.6, (floor - 0.2, floor + 0.85), Of.PAINT, 0.1, 0.08),  # the fuel tank
        paired(grille((-0.9, cab_front - 0.3), (wing - 0.25, wing - 0.08), floor + 0.5)),
        lettering(rng, (-1.5, -0.4), wing, (floor + 0.05, floor + 0.38)),
        cab(
            rng,
            (cab_back, cab_front),
            rng.uniform(1.35, 1.65) * cab_size,
            (floor + 0.2, floor + 0.2 + 1.55 * cab_size),
            0.2,
        ),
    ]
    if rng.random() < 0.15:  # sweeps, which fend off branches
        parts.append(
            paired(rod((cab_front - 0.1, 0.6, floor + 1.7), (NOSE - 0.1, 0.5, top - 0.2), 0.06, Of.TRIM, 4))
        )
    elif rng.random() < 0.4:
        parts.append(paired(handrail((-1.7, -0.8), wing - 0.05, floor + 0.5, Of.TRIM)))
    return Mesh.joined(parts)


def _blade(rng: Generator, width: float, height: float, wings: float) -> Mesh:
    """A curved face whose ends sweep forward by `wings`, a boxed back, and perhaps a load of soil."""
    curve = [(0.35, 0), (0.08, 0.3 * height), (0.03, 0.65 * height), (0.2, height)]
    back = [(0.2, height), (-0.05, height), (-0.22, 0.65 * height), (-0.22, 0.15), (0.3, 0)]
    sweep = [(wings, -width / 2), (0, -0.3 * width), (0, 0.3 * width), (wings, width / 2)]
    face, rear = (
        [[(x + ahead, y, z) for x, z in profile] for ahead, y in sweep] for profile in (curve, back)
    )
    parts = [
        loft(face, pick(rng, {Of.STEEL: 5, Of.GALVANISED: 1, Of.PAINT: 2}), closed=False),
        loft(rear, pick(rng, {Of.PAINT: 4, Of.TRIM: 1, Of.STEEL: 1}), closed=False),
        paired(box((wings - 0.22, wings + 0.38), (width / 2 - 0.06, width / 2), (0, height), Of.PAINT)),
        box((0, 0.1), 0.55 * width, (height, height + rng.uniform(0.02, 0.3)), Of.PAINT),
    ]
    if rng.random() < 0.25:
        parts.append(mound(rng, (0, rng.uniform(1, 1.5)), width, (0, 0.7 * height), Of.SOIL))
    return Mesh.joined(parts)


def _ripper(rng: Generator) -> Mesh:
    beam, places = -rng.uniform(2.8, 3.2), [0.0] if rng.random() < 0.5 else [-0.9, 0, 0.9]
    shank = rod((beam, 0, 1.35), (beam + 0.1, 0, 0.15), 0.12, Of.STEEL, 4)
    return Mesh.joined(
        [
            box((beam - 0.18, beam + 0.18), max(1.1, 2.4 * places[-1]), (0.75, 1.1), Of.PAINT),
            repeated(shank, [(0, y, 0) for y in places]),
            paired(rod((-1.8, 0.5, 0.6), (beam, 0.45, 0.85), 0.13, Of.PAINT, 4)),
            paired(ram((-1.9, 0.35, 1.55), (beam, 0.3, 1.2), 0.1, Of.PAINT)),
        ]
    )


def _drawbar() -> Mesh:
    return box((-2.3, -1.8), 0.5, (0.5, 0.8), Of.STEEL)


KINDS = {
    "bulldozer": family("bulldozer", 6.5, bulldozer),
    "angledozer": family("bulldozer", 3.5, angledozer),
}
