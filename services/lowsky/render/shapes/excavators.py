"""Excavators. Each is built at the size of a 20-tonne machine and scaled to its weight."""

import math

from numpy.random import Generator

from lowsky.render.mesh import Material as Of
from lowsky.render.mesh import Mesh
from lowsky.render.shapes.arms import POSES, arm
from lowsky.render.shapes.parts import (
    PROUD,
    axles,
    cab,
    exhaust,
    family,
    grille,
    handrail,
    lettering,
    mudguards,
    sized,
    tracks,
)
from lowsky.render.shapes.solids import box, paired, pick, rod, rounded, row, slab, strip

DECK = 1.1  # the underside of all that slews


def crawler(rng: Generator) -> Mesh:
    scale = _scale(rng.triangular(11, 21, 50))
    upper = [house(rng, rng.uniform(2.5, 3.0), scale), _arm(rng)]
    return _slewed(rng, undercarriage(rng, blade=scale < 0.9 and rng.random() < 0.4), upper, scale)


def short_tail(rng: Generator) -> Mesh:
    scale = _scale(rng.uniform(6, 24))
    upper = [house(rng, rng.uniform(1.7, 2.2), scale), _arm(rng, length=0.92)]
    return _slewed(rng, undercarriage(rng, blade=rng.random() < 0.65), upper, scale)


def wheeled(rng: Generator) -> Mesh:
    scale = _scale(rng.uniform(7, 21))
    bend = rng.uniform(0.2, 0.3) if rng.random() < 0.5 else 0.17  # a two-piece boom bends further
    upper = [house(rng, rng.uniform(2.0, 2.5), scale), _arm(rng, length=0.92, bend=bend)]
    chassis = [
        axles([-1.3, 1.45], 2.7, 0.54, rng.uniform(0.4, 0.68), Of.PAINT),
        box((-2.1, 2.1), 1.3, (0.5, 1.05), Of.TRIM),
        box(1.1, 2.6, (0.5, 0.95), Of.TRIM),
        row(mudguards((-0.7, 0.7), (0.7, 1.35), 1.12, Of.TRIM), (-1.3, 1.45), 2),
        _blade(rng, 2.5, 2.7).turned(yaw=pick(rng, {0: 1, 180: 1})),
        box((-2.3, -2.0), 2.6, (0.45, 0.9), Of.TRIM),
    ]
    return _slewed(rng, Mesh.joined(chassis), upper, scale)


def long_reach(rng: Generator) -> Mesh:
    scale = _scale(rng.uniform(20, 36))
    reach = arm(rng, 0.15 + 1.9j, rng.uniform(8, 10), rng.uniform(5.5, 7), pick(rng, POSES), bend=0.1)
    return _slewed(rng, undercarriage(rng), [house(rng, 3.1, scale), reach], scale)


def mini(rng: Generator) -> Mesh:
    """The seat is on top of the engine, and the boom swings on a post in front of it."""
    scale, tail = _scale(rng.uniform(1.8, 6)), rng.uniform(1.5, 2.2)
    cab_width, cab_length = min(1.0 / scale, 2.3), 1.3 / scale
    swung = arm(
        rng, 1.5j, rng.uniform(4.4, 5.1), rng.uniform(2.3, 2.8), pick(rng, POSES), rng.uniform(0.17, 0.24)
    )
    seat = cab(rng, (-1.3, 0), (-cab_width * scale, 0), (0, 2.45 - 1.6 * scale), open_share=0.5)
    upper = [
        slab(_plan(rng, tail, 1.3, 1.4), (DECK, 1.6), pick(rng, {Of.TRIM: 2, Of.PAINT: 1})),
        slab(_plan(rng, tail - 0.05, -0.5, 1.37), (1.6, 2.45), Of.PAINT, 0.2),
        rounded((-0.8, 1.2), (-1.37, 1.35 - cab_width), (1.6, 2.4), Of.PAINT, 0.2, 0.15),
        sized([seat], 1 / scale).moved(cab_length - 1.35, 1.35, 1.6),
        box((1.2, 1.9), 0.6, (DECK, 1.7), Of.TRIM),
        swung.turned(yaw=rng.normal(0, 10)).moved(x=1.7),
    ]
    return _slewed(rng, undercarriage(rng, blade=True), upper, scale)


def undercarriage(rng: Generator, blade: bool = False) -> Mesh:
    length, width = rng.uniform(3.9, 4.6), rng.uniform(2.75, 3.15)
    frame = pick(rng, {Of.TRIM: 5, Of.STEEL: 3, Of.PAINT: 1})
    parts = [tracks(length, width, rng.uniform(0.55, 0.78), 0.92, frame)]
    return Mesh.joined([*parts, _blade(rng, length / 2 + 0.45, width)] if blade else parts)


def house(rng: Generator, tail: float, scale: float) -> Mesh:
    """All that slews but the arm: counterweight, engine, tanks and cab. The cab stays a person's size."""
    half, top = rng.uniform(1.25, 1.42), rng.uniform(2.05, 2.35)
    weight, bay = -tail + rng.uniform(0.5, 0.75), -0.55
    cab_size = scale**-0.8
    cab_back, cab_right = bay + 0.1, half - 1.02 * cab_size
    skirt = pick(rng, {Of.TRIM: 1, Of.PAINT: 1})
    counterweight = pick(rng, {Of.PAINT: 6, Of.TRIM: 3, Of.SECOND: 1})
    parts = [
        rod((0, 0, 0.7), (0, 0, DECK), 0.7, Of.TRIM, 8),
        box((weight, 1.3), 2 * half + PROUD, (DECK, 1.32), skirt),
        slab(_plan(rng, tail, weight, half), (DECK, top - rng.uniform(0, 0.15)), counterweight, 0.12),
        rounded((weight + PROUD, bay), 2 * half, (1.32, top), Of.PAINT, 0.02, 0.07),
        rounded((bay, 0.6), (-half, -0.5), (1.32, top - rng.uniform(0, 0.15)), Of.PAINT, 0.02, 0.05),
        box(
            (0.6, 1.4),
            (-half, -0.5),
            (1.32, 1.8),
            pick(rng, {Of.PAINT: 3, Of.TRIM: 1}),
            top=((0.6, 1.15), (-half, -0.5)),
        ),
        box((bay, 0.5), (-0.5, cab_right), (1.32, 1.75), Of.TRIM),  # the slew motor and valves
        grille((rng.uniform(bay, 0), 0.5), (-half + 0.15, -rng.uniform(0.6, 0.9)), top),
        lettering(rng, (weight + 0.1, bay - 0.1), half, (top - 0.55, top - 0.2)),
        box((-tail - PROUD, -tail + 0.1), 1.0, (top - 0.65, top - 0.4), pick(rng, {Of.TRIM: 1, Of.WHITE: 1})),
        cab(
            rng,
            (cab_back, cab_back + rng.uniform(1.7, 1.95) * cab_size),
            (cab_right, half),
            (1.32, 1.32 + 1.68 * cab_size),
        ),
        *_engine_cover(rng, (weight, bay), half, top),
    ]
    if rng.random() < 0.6:
        rails = pick(rng, {Of.TRIM: 3, Of.PAINT: 1, Of.GALVANISED: 1})
        parts += [
            handrail((bay, 1.0), 0.05 - half, top - 0.2, rails, 0.7),
            handrail((weight, bay), half - 0.1, top, rails),
        ]
    return Mesh.joined(parts)


def _engine_cover(rng: Generator, x: tuple[float, float], half: float, top: float) -> list[Mesh]:
    back, front = x[0], x[1] - rng.uniform(0.05, 0.4) * (x[1] - x[0])
    right, left, lid = (
        -rng.uniform(0.5, 0.9) * half,
        rng.uniform(0.4, 0.9) * half,
        top + rng.uniform(0.08, 0.3),
    )
    step = (front - back) / 5
    vent_y = rng.uniform(right + 0.15, left - 0.7)
    vent = grille(rng.uniform(0.5, 1) * step, (vent_y, vent_y + rng.uniform(0.35, 0.6)), lid)
    parts = [
        rounded(
            (back, front),
            (right, left),
            (top, lid),
            pick(rng, {Of.PAINT: 6, Of.TRIM: 3, Of.SECOND: 1}),
            0.08,
            0.06,
        ),
        row(vent, (back + step, front - step), 4),
        exhaust(back + 0.25, right + 0.2, (top, lid + rng.uniform(0.2, 0.5))),
    ]
    if rng.random() < 0.6:
        parts.append(grille((front, x[1]), (right, rng.uniform(0, left)), top))
    return parts


def _plan(rng: Generator, tail: float, front: float, half: float) -> list[tuple[float, float]]:
    """A deck's outline, whose back is rounded to clear what it swings past."""
    cut = min(rng.uniform(0.3, 0.9), front + tail - PROUD)
    side = [(front, half), (cut - tail, half), (0.35 * cut - tail, 0.78 * half), (-tail, 0.35 * half)]
    return side + [(x, -y) for x, y in side[::-1]]


def _blade(rng: Generator, x: float, width: float) -> Mesh:
    paint = pick(rng, {Of.TRIM: 2, Of.PAINT: 2, Of.STEEL: 1})
    face = strip(
        [(x + 0.15, 0.05), (x, 0.3), (x + 0.08, 0.65), (x - 0.12, 0.65), (x - 0.12, 0.1)], width, paint
    )
    return Mesh.joined([face, paired(rod((0.8, 0.45, 0.55), (x, 0.5, 0.35), 0.13, paint, 4))])


def _arm(rng: Generator, length: float = 1, bend: float = 0.17) -> Mesh:
    boom, stick = length * rng.uniform(5.3, 6.0), length * rng.uniform(2.4, 3.3)
    return arm(rng, 0.15 + 1.9j, boom, stick, pick(rng, POSES), bend * rng.uniform(0.85, 1.15)).moved(y=-0.12)


def _scale(tonnes: float) -> float:
    return math.cbrt(tonnes / 20)


def _slewed(rng: Generator, base: Mesh, upper: list[Mesh], scale: float) -> Mesh:
    in_line = rng.normal(0, 8) + pick(rng, {0: 2, 180: 1})
    slew = in_line if rng.random() < 0.45 else rng.uniform(0, 360)
    return sized([base, Mesh.joined(upper).turned(yaw=slew)], scale)


KINDS = {
    "crawler-excavator": family("excavator", 5.5, crawler),
    "short-tail-excavator": family("excavator", 1.8, short_tail),
    "wheeled-excavator": family("excavator", 1, wheeled),
    "long-reach-excavator": family("excavator", 0.4, long_reach),
    "mini-excavator": family("excavator", 1.3, mini),
}
