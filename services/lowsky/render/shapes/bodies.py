"""Truck bodies. A body's floor is at z = 0, and it runs forward from x = 0."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from lowsky.render.mesh import Material as Of
from lowsky.render.mesh import Mesh
from lowsky.render.shapes import loads
from lowsky.render.shapes.parts import PROUD, handrail, lettering, ram
from lowsky.render.shapes.solids import (
    box,
    loft,
    mound,
    paired,
    pick,
    rod,
    row,
    spindle,
    strip,
)

type Body = Callable[[Generator, float, float], Mesh]  # from a length and a width


def tipper(rng: Generator, length: float, width: float) -> Mesh:
    depth = min(rng.uniform(0.4, 0.72) * width, 0.28 * length)
    paint = pick(rng, {Of.PAINT: 5, Of.SECOND: 4, Of.STEEL: 1.2, Of.GALVANISED: 0.6})
    shield = [
        (length - 0.1, depth),
        (length + 0.05, depth + 0.3),
        (length + rng.uniform(0.3, 1.1), depth + 0.38),
    ]
    parts = [_tray(rng, length, width, depth, paint), strip(shield, 0.92 * width, paint)]
    match pick(rng, {"empty": 4, "heaped": 3.5, "tarp": 2.5, "lids": 0.7, "tipping": 0.7}):
        case "heaped":
            parts += loads.heaps(rng, length, width, depth)
        case "tarp":
            parts.append(
                loads.tarp(rng, length * rng.choice([1, 1, rng.uniform(0.3, 0.9)]), width, depth, length)
            )
        case "lids":
            lid = box((0, length), (0.03, width / 2), (depth, depth + 0.08), paint)
            ribs = row(box(0.08, width, (depth, depth + 0.13), paint), (0.1, length - 0.1), 6)
            parts += [paired(lid), ribs]
        case "tipping":
            angle = rng.uniform(15, 48)
            x, z = 0.9 * length * np.cos(np.radians(angle)), 0.9 * length * np.sin(np.radians(angle))
            return Mesh.joined(
                [Mesh.joined(parts).turned(pitch=angle), ram((0.9 * length, 0, 0), (x, 0, z), 0.11, Of.TRIM)]
            )
        case _ if rng.random() < 0.5:  # what the last load left
            parts.append(
                mound(rng, (rng.uniform(0, 0.6) * length, length), 0.9 * width, (0.1, 0.25), Of.SOIL, 0.4)
            )
    return Mesh.joined(parts)


def skip(rng: Generator, length: float, width: float) -> Mesh:
    """A dumper's body: flared sides, a tail that slopes up, and no gate."""
    depth, half = 0.45 * width, width / 2
    sections = [(0, 0.75 * depth), (0.28 * length, 0), (0.92 * length, 0), (length, depth)]
    hull = [
        [(x, -half, depth), (x, -0.7 * half, z), (x, 0.7 * half, z), (x, half, depth)] for x, z in sections
    ]
    lining = (
        loft(hull, pick(rng, {Of.STEEL: 2, Of.PAINT: 1}), closed=False).scaled(1, 0.95, 0.95).moved(z=0.06)
    )
    parts = [
        loft(hull, Of.PAINT, closed=False),
        lining,
        paired(box((0, length), (half - 0.14, half + 0.04), (depth - 0.2, depth + PROUD), Of.PAINT)),
        strip(
            [(length - 0.1, depth), (length + 0.15, depth + 0.35), (length + 0.9, depth + 0.45)],
            0.9 * width,
            Of.PAINT,
        ),
    ]
    return Mesh.joined(parts + (loads.heaps(rng, length, 0.85 * width, depth) if rng.random() < 0.5 else []))


def dropside(rng: Generator, length: float, width: float) -> Mesh:
    """Low sides, or a stake body's high ones, with a load or under a tarp."""
    depth = rng.uniform(0.35, 0.6) if rng.random() < 0.65 else rng.uniform(0.9, 1.7)
    paint = pick(rng, {Of.PAINT: 4, Of.SECOND: 3, Of.GALVANISED: 2, Of.WOOD: 1})
    guard = box((length - 0.08, length), 0.95 * width, (depth, max(depth, 1.2) + 0.1), paint)
    load = (
        loads.tarp(rng, length, width, depth, length)
        if rng.random() < 0.25
        else loads.cargo(rng, length, width)
    )
    return Mesh.joined([_tray(rng, length, width, depth, paint), guard, load])


def flatbed(rng: Generator, length: float, width: float) -> Mesh:
    parts = [
        box((0, length), width, (-0.1, 0.08), Of.SECOND),
        box((0.1, length - 0.1), width - 0.2, (0, 0.11), pick(rng, {Of.WOOD: 1, Of.STEEL: 1})),
        box((length - 0.1, length), width, (0, rng.uniform(0.6, 1.5)), Of.SECOND),
        loads.cargo(rng, length, width),
    ]
    if length < 9 and rng.random() < 0.35:  # a loader crane
        post, paint = length - 0.35, pick(rng, {Of.BRIGHT: 1, Of.PAINT: 1})
        parts += [
            rod((post, 0, 0), (post, 0, 2), 0.28, paint, 4),
            rod((post, 0, 2), (post - 3.5, 0, 2.1), 0.22, paint, 4),
        ]
    return Mesh.joined(parts)


def van_body(rng: Generator, length: float, width: float) -> Mesh:
    """A box, a curtain-sider or a container."""
    height = rng.uniform(0.85, 1.08) * width
    walls = pick(rng, {Of.WHITE: 6, Of.GALVANISED: 1.5, Of.TARP: 2, Of.SECOND: 2, Of.SHEET: 2})
    roof = walls if rng.random() < 0.65 else Of.WHITE
    parts = [
        box((0, length), width, (0, height), walls),
        box((0.06, length - 0.06), width - 0.12, (height, height + PROUD), roof),
    ]
    if rng.random() < 0.4:
        parts.append(
            row(box(0.05, width + PROUD, (0, height + 2 * PROUD), roof), (0, length), int(length / 0.8))
        )
    if rng.random() < 0.5:
        parts.append(lettering(rng, (0.2 * length, 0.8 * length), width / 2, (0.4 * height, 0.7 * height)))
    if rng.random() < 0.2:  # a refrigerator
        parts.append(box((length, length + 0.45), 0.6 * width, (height - 0.6, height - 0.05), Of.WHITE))
    return Mesh.joined(parts)


def tank(rng: Generator, length: float, width: float) -> Mesh:
    radius, dome = 0.48 * width, 0.35 / length
    paint = pick(rng, {Of.WHITE: 3, Of.GALVANISED: 3, Of.PAINT: 2, Of.SECOND: 2})
    outline = [(0, 0.4 * radius), (dome, radius), (1 - dome, radius), (1, 0.4 * radius)]
    squash = rng.uniform(0.65, 0.95)
    top = 2 * radius * squash
    return Mesh.joined(
        [
            spindle((0, 0, radius), (length, 0, radius), outline, paint, 16).scaled(1, 1, squash),
            box(
                (0.12 * length, 0.88 * length),
                0.7,
                (top - 0.1, top + 0.04),
                pick(rng, {paint: 1, Of.STEEL: 1}),
            ),
            row(
                rod((0, 0, top), (0, 0, top + 0.18), 0.27, Of.GALVANISED, 8),
                (0.25 * length, 0.75 * length),
                int(length / 3) + 1,
            ),
            paired(handrail((0.12 * length, 0.88 * length), 0.4, top, Of.GALVANISED, 0.25)),
            box((0.2, length - 0.2), width, (0, 0.2), Of.SECOND),
        ]
    )


def mixer(rng: Generator, length: float, width: float) -> Mesh:
    radius, mouth, foot = 0.46 * width, (0.5, 0, 1.9), (length - 0.8, 0, 1.1)
    drum, band = pick(rng, {Of.WHITE: 3, Of.PAINT: 2, Of.SECOND: 1}), pick(rng, {Of.PAINT: 1, Of.BRIGHT: 1})
    return Mesh.joined(
        [
            spindle(
                mouth, foot, [(0, 0.45 * radius), (0.45, radius), (0.75, radius), (1, 0.65 * radius)], drum
            ),
            spindle(mouth, foot, [(0.5, radius + PROUD), (rng.uniform(0.55, 0.72), radius + PROUD)], band),
            spindle((0.3, 0, 1.7), (0.3, 0, 2.6), [(0, 0.2), (1, 0.55)], Of.STEEL, 6),
            rod((0.4, 0, 1.1), (-0.6, 0.2, 0.6), 0.25, Of.STEEL, 4),
            box((0.4, 0.8), 1.4, (0, 1.5), Of.SECOND),
            box((length - 0.8, length - 0.3), 0.9, (0, 1.3), Of.SECOND),
            rod((length - 0.4, -0.7, 1.6), (length - 0.4, 0.7, 1.6), 0.32, drum, 8),
            paired(box((0.3, 0.6 * length), (width / 2 - 0.65, width / 2), (0, 0.06), Of.SECOND)),
        ]
    )


def _tray(rng: Generator, length: float, width: float, depth: float, paint: Of) -> Mesh:
    """An open box with ribs outside, whose inside is painted or worn bare."""
    half, inside = width / 2 - 0.07, pick(rng, {Of.STEEL: 3, paint: 2.2}) if paint != Of.STEEL else paint
    corners = [
        (0.1, 0.06 - half),
        (length - 0.1, 0.06 - half),
        (length - 0.1, half - 0.06),
        (0.1, half - 0.06),
    ]
    rings = [
        [(x, y * narrow, z) for x, y in corners]
        for narrow, z in [(0, 0.1), (rng.uniform(0.65, 1), 0.1), (1, 0.4 * depth + 0.1), (1, depth)]
    ]
    upright = row(
        box(0.12, (half, width / 2), (0, depth), paint),
        (0.06, length - 0.06),
        int(length / rng.uniform(0.6, 1.2)) + 1,
    )
    level = box((0, length), (half, width / 2), (0.4 * depth, 0.55 * depth), paint)
    side = [
        box((0, length), (half - 0.04, half), (0, depth), paint),
        box((0, length), (half - 0.07, width / 2), (depth - 0.1, depth + PROUD), paint),
        upright if rng.random() < 0.7 else level,
    ]
    gates = row(box(0.09, 2 * half, (0, depth + PROUD), paint), (0.04, length - 0.04), 2)
    return Mesh.joined([loft(rings, inside, capped=False), paired(Mesh.joined(side)), gates])
