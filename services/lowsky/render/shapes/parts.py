"""Parts that many machines share."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from numpy.random import Generator

from lowsky.render.mesh import Kind, Mesh
from lowsky.render.mesh import Material as Of
from lowsky.render.shapes.solids import (
    Outline,
    Point,
    Span,
    box,
    centred,
    ends,
    line,
    loft,
    paired,
    pick,
    prism,
    repeated,
    rod,
    rounded,
    row,
    sheet,
    spindle,
    strip,
)

PROUD = 0.02  # how far a panel stands off the face that it lies on


def family(label: str, share: float, build: Callable[[Generator], Mesh]) -> Kind:
    """A kind whose members are centred, and stretched a little as one maker's differ from another's."""
    return Kind(label, share, partial(_member, build))


def _member(build: Callable[[Generator], Mesh], rng: Generator) -> Mesh:
    return centred(build(rng).scaled(*rng.uniform(0.95, 1.05, 3)))


def sized(parts: Sequence[Mesh], scale: float) -> Mesh:
    return Mesh.joined(parts).scaled(scale, scale, scale)


def axles(places: Sequence[float], width: float, radius: float, tyre: float, hub: Of = Of.STEEL) -> Mesh:
    """A pair of wheels at each x. `width` is over the tyres, and `tyre` is the width of one."""
    outer = width / 2
    tread = [(0, 0.88 * radius), (0.2, radius), (0.8, radius), (1, 0.88 * radius)]
    wheel = spindle((0, outer - tyre, radius), (0, outer, radius), tread, Of.RUBBER)
    through = rod((0, 0, radius), (0, outer - tyre, radius), 0.25 * radius, Of.TRIM, 4)
    rim = rod((0, outer - tyre, radius), (0, outer + PROUD, radius), 0.52 * radius, hub, 8)
    return repeated(paired(Mesh.joined([wheel, rim, through])), [(x, 0, 0) for x in places])


def mudguards(x: tuple[float, float], y: Span, top: float, material: Of) -> Mesh:
    back, front = x
    arch = [(back, 0.55 * top), (back + 0.25, top), (front - 0.25, top), (front, 0.7 * top)]
    return paired(strip(arch, y, material))


def tracks(length: float, width: float, shoe: float, height: float, frame: Of, peak: float = 0) -> Mesh:
    """Two crawlers and the frame between them. `peak` is the height of a raised drive sprocket."""
    radius, outer = height / 2, width / 2
    straight = length / 2 - radius
    nose = [(straight + radius * np.sin(a), radius - radius * np.cos(a)) for a in np.linspace(0, np.pi, 5)]
    sprocket = [(-0.18 * length, peak), (-0.3 * length, peak), (-0.35 * length, 0.9 * peak)] if peak else []
    tail = [(-x, z) for x, z in nose[::-1]]
    belt = [*nose, *sprocket, *tail[bool(peak) :], nose[0]]
    inside = [(0.95 * x, 0.1 + 0.8 * z) for x, z in belt[:-1]]
    crawler = [
        strip(belt, (outer - shoe, outer), Of.TRACK),
        prism(inside, (outer - 0.75 * shoe, outer - 0.25 * shoe), Of.TRIM),
        box(1.8 * straight, (outer - shoe, outer - 0.1 * shoe), (0.25 * height, 0.6 * height), frame),
    ]
    middle = box(0.42 * length, width - shoe, (0.4 * height, 0.9 * height), frame)
    return Mesh.joined([paired(Mesh.joined(crawler)), middle])


def ram(start: Point, end: Point, radius: float, material: Of) -> Mesh:
    """A hydraulic cylinder and its bright rod."""
    barrel = spindle(start, end, [(0, radius), (0.6, radius)], material, 6)
    return Mesh.joined([barrel, rod(start, end, 0.55 * radius, Of.GALVANISED, 4)])


def girder(stations: Sequence[tuple[float, float, float]], y: Span, material: Of) -> Mesh:
    """A box beam through stations of (x, z, depth)."""
    right, left = ends(y)
    corners = [(right, -0.5), (left, -0.5), (left, 0.5), (right, 0.5)]
    return loft([[(x, side, z + up * depth) for side, up in corners] for x, z, depth in stations], material)


def scoop(profile: Outline, width: float, material: Of) -> Mesh:
    """A bucket: a bent sheet with closed ends."""
    cheek = sheet([(x, width / 2, z) for x, z in profile], material)
    return Mesh.joined([strip(profile, width, material), paired(cheek)])


def grille(x: Span, y: Span, z: float) -> Mesh:
    """A dark patch on a level face: a vent, a hatch, a tread plate."""
    return box(x, y, (z - PROUD, z + PROUD), Of.TRIM)


def exhaust(x: float, y: float, z: tuple[float, float]) -> Mesh:
    return rod((x, y, z[0]), (x - 0.05, y, z[1]), 0.08, Of.TRIM)


def handrail(x: tuple[float, float], y: float, z: float, material: Of, height: float = 0.55) -> Mesh:
    back, front = x
    middle, top = (back + front) / 2, z + height
    path = [(back, z), (back, top), (middle, top), (middle, z), (middle, top), (front, top), (front, z)]
    return line([(along, y, up) for along, up in path], 0.02, material)


def lettering(rng: Generator, x: Span, y: float, z: Span) -> Mesh:
    """A maker's name on the faces at y and -y: blocks for letters, on a band."""
    (back, front), (low, high) = ends(x), ends(z)
    band, ink = pick(
        rng,
        {(Of.TRIM, Of.WHITE): 3, (Of.PAINT, Of.TRIM): 2, (Of.PAINT, Of.WHITE): 2, (Of.WHITE, Of.BRIGHT): 1},
    )
    count = int(rng.integers(3, 8))
    step, margin = (front - back) / (count + 1), 0.2 * (high - low)
    letter = box(0.65 * step, (y, y + 2 * PROUD), (low + margin, high - margin), ink)
    letters = row(letter, (back + step, front - step), count)
    return paired(Mesh.joined([box(x, (y, y + PROUD), z, band), letters]))


def cab(rng: Generator, x: Span, y: Span, z: tuple[float, float], open_share: float = 0) -> Mesh:
    """An operator's cab or, as often as `open_share` says, a canopy over a seat."""
    (back, front), (right, left), (floor, top) = ends(x), ends(y), z
    half, sill, eaves = (left - right) / 2, floor + rng.uniform(0.2, 0.4) * (top - floor), top - 0.1
    brow, nape = front - rng.uniform(0.03, 0.22) * (front - back), back + 0.05
    frame = pick(rng, {Of.TRIM: 5, Of.PAINT: 4, Of.SECOND: 1})
    roof = pick(rng, {Of.PAINT: 5, Of.TRIM: 3, Of.SECOND: 1.5, Of.WHITE: 1.5})
    posts = [(back, nape), ((back + brow) / 2,) * 2, (front, brow)]
    parts = [rounded((nape - 0.06, brow + 0.08), 2 * half, (eaves, top), roof, 0.1, 0.05)]
    if rng.random() < open_share:
        del posts[1]
        parts += [
            box((back + 0.2, back + 0.8), 0.55, (floor, floor + 0.5), Of.TRIM),
            box((back + 0.15, back + 0.3), 0.5, (floor, floor + 0.95), Of.TRIM),
        ]
    else:
        parts += [
            box(x, 2 * half, (floor, sill), frame),
            box(x, 2 * half - 0.04, (sill, eaves), Of.GLASS, top=((nape, brow), 2 * half - 0.12)),
            _roof_fitting(rng, (nape, brow), half, top),
            paired(box((front - 0.1, front), (half + 0.1, half + 0.25), (top - 0.7, top - 0.4), Of.TRIM)),
        ]
    for foot, head in posts:
        parts.append(paired(rod((foot, half - 0.03, sill - 0.3), (head, half - 0.06, eaves), 0.06, frame, 4)))
    parts.append(paired(box((brow, brow + 0.14), (half - 0.25, half - 0.08), (eaves, top + 0.08), Of.TRIM)))
    if rng.random() < 0.3:
        parts.append(box((nape, nape + 0.13), (half - 0.2, half - 0.07), (top, top + 0.18), Of.BRIGHT))
    return Mesh.joined(parts).moved(y=(left + right) / 2)


def _roof_fitting(rng: Generator, x: tuple[float, float], half: float, top: float) -> Mesh:
    back, front = x
    middle = (back + front) / 2
    match pick(rng, {"skylight": 4, "hatch": 3, "guard": 1, "ribs": 2}):
        case "skylight":
            return box((middle + 0.1, front - 0.05), 1.4 * half, (top, top + PROUD), Of.GLASS)
        case "hatch":
            return box(
                (middle - 0.3, middle + 0.3), half, (top, top + 0.08), pick(rng, {Of.PAINT: 2, Of.TRIM: 1})
            )
        case "guard":
            return row(box(0.07, 1.9 * half, (top, top + 0.12), Of.TRIM), (middle - 0.2, front), 6)
    return paired(box((back + 0.1, front - 0.1), (0.3 * half, 0.5 * half), (top, top + 0.04), Of.PAINT))


def bonnet(rng: Generator, x: tuple[float, float], width: float, z: tuple[float, float]) -> Mesh:
    """A narrow engine cover that falls to a radiator at its front, with vents, exhaust and intake."""
    (back, front), (floor, top) = x, z
    length, fall = front - back, rng.uniform(0, 0.22) * (top - floor)
    crest, side = back + 0.55 * length, width / 2
    profile = [(back, floor), (back, top), (crest, top), (front - 0.08, top - fall), (front, floor)]
    parts = [
        prism(profile, width, Of.PAINT),
        box((front - 0.2, front + PROUD), 0.8 * width, (floor + 0.1, top - fall - 0.08), Of.TRIM),
        box(
            (back + 0.3 * length, front - 0.3),
            width + 2 * PROUD,
            (top - fall - 0.5, top - fall - 0.12),
            Of.TRIM,
        ),
        exhaust(back + rng.uniform(0.2, 0.5) * length, -0.5 * side, (top, top + rng.uniform(0.4, 0.95))),
        spindle(
            (back + 0.3, 0.4 * side, top),
            (back + 0.3, 0.4 * side, top + 0.35),
            [(0, 0.06), (0.6, 0.15), (1, 0.13)],
            Of.TRIM,
            6,
        ),
    ]
    if rng.random() < 0.3:  # a black top, against glare
        parts.append(strip(profile[1:4], 0.85 * width, Of.TRIM).moved(z=PROUD))
    elif rng.random() < 0.6:
        parts.append(grille((crest - 0.25 * length, crest), 0.55 * width, top))
    return Mesh.joined(parts)
