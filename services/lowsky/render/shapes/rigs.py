"""Plant that drills, drives piles, lifts and lays pipe."""

import numpy as np
from numpy.random import Generator

from lowsky.render.mesh import Material as Of
from lowsky.render.mesh import Mesh
from lowsky.render.shapes.bulldozers import tractor
from lowsky.render.shapes.excavators import house, undercarriage
from lowsky.render.shapes.parts import cab, exhaust, family, girder, grille, lettering, ram, sized, tracks
from lowsky.render.shapes.solids import Point, box, line, paired, pick, repeated, rod, rounded, row, spindle
from lowsky.render.shapes.trucks import FLOOR, chassis


def drilling_rig(rng: Generator) -> Mesh:
    mast, height, drive = 3.0, rng.uniform(10, 16), rng.uniform(2, 5)
    paint, bar = pick(rng, {Of.PAINT: 3, Of.SECOND: 1, Of.TRIM: 1}), mast + 0.85
    mounted = [
        box((mast - 0.3, mast + 0.3), 0.6, (0.7, height), paint),
        box((mast - 0.8, bar + 0.2), 0.4, (height, height + 0.4), paint),
        rod((0.3, 0, 1.8), (mast, 0, 3.2), 0.42, paint, 4),
        paired(ram((1.2, 0.45, 2.4), (mast - 0.2, 0.4, 6), 0.1, paint)),
        rod((bar, 0, 1), (bar, 0, height - 1.5), 0.2, Of.STEEL),
        rod((bar, 0, drive), (bar, 0, drive + 0.9), 0.65, Of.PAINT, 8),
        rod((bar, 0, 0), (bar, 0, 1.4), rng.uniform(0.4, 0.7), Of.STEEL, 10),
        line([(-1.2, 0, 2.4), (mast - 0.8, 0, height + 0.3)], 0.02, Of.TRIM),
    ]
    return _on_crawler(rng, mounted)


def pile_driver(rng: Generator) -> Mesh:
    leader, height = 2.7, rng.uniform(11, 18)
    hammer, pile = rng.uniform(0.2, 0.7) * height, leader + 0.7
    upright = (
        _lattice(height, 0.6, Of.PAINT).turned(pitch=90)
        if rng.random() < 0.5
        else rod((0, 0, 0), (0, 0, height), 0.3, Of.SECOND, 8)
    )
    mounted = [
        upright.moved(leader, 0, 0.4),
        box((1, leader), 0.9, (1.1, 1.6), Of.PAINT),
        paired(rod((-2.4, 1.3, 2), (leader, 0.2, 0.72 * height), 0.11, Of.SECOND)),
        box((-2.9, -2.4), 4.0, (0.9, 1.3), Of.PAINT),
        rod((pile, 0, hammer), (pile, 0, hammer + 3), 0.38, Of.TRIM, 8),
        rod((pile, 0, 0), (pile, 0, hammer), 0.25, pick(rng, {Of.CONCRETE: 1, Of.STEEL: 1})),
        box((leader - 0.6, pile + 0.2), 0.6, (height + 0.3, height + 0.7), Of.PAINT),
    ]
    return _on_crawler(rng, mounted)


def crawler_crane(rng: Generator) -> Mesh:
    length, angle = rng.uniform(11, 20), rng.uniform(45, 76)
    tip = _tip((0.9, 0, 1.7), length, angle)
    gantry = (-2.5, 0.4, 4.3)
    mounted = [
        _lattice(length, 1.1, pick(rng, {Of.PAINT: 2, Of.SECOND: 2, Of.TRIM: 1}))
        .turned(pitch=angle)
        .moved(0.9, 0, 1.7),
        paired(line([(-0.5, 0.4, 2.2), gantry, (-2.7, 0.4, 2.2)], 0.06, Of.PAINT)),
        paired(line([gantry, tip], 0.02, Of.TRIM)),
        box((-3.4, -2.6), 2.9, (1.1, 2.4), pick(rng, {Of.TRIM: 1, Of.SECOND: 1})),
        _hook(rng, tip),
    ]
    return _on_crawler(rng, mounted)


def mobile_crane(rng: Generator) -> Mesh:
    bed, working = rng.uniform(6.5, 9), rng.random() < 0.55
    length, angle = (rng.uniform(11, 20), rng.uniform(35, 70)) if working else (bed + 2, 2)
    foot, paint = (-1.3, 0, 2.0), pick(rng, {Of.PAINT: 3, Of.SECOND: 1, Of.WHITE: 1})
    tip = _tip(foot, length, angle)
    steps = [(0, 0.5), (0.5, 0.48), (0.5, 0.38), (0.78, 0.38), (0.78, 0.28), (1, 0.28)]
    upper = [
        rounded((-2.3, 1.0), (-1.2, 0.45), (0.2, 1.4), Of.PAINT, 0.2, 0.1),
        box((-2.8, -2.0), 2.4, (0.3, 1.2), pick(rng, {Of.TRIM: 1, Of.PAINT: 1})),
        cab(rng, (-0.3, 1.4), (0.45, 1.25), (0.2, 1.7)),
        spindle(foot, tip, steps if working else [(0, 0.5), (0.92, 0.48), (1, 0.3)], paint, 4),
        ram((0.8, 0, 0.5), _tip(foot, 4.5, angle), 0.15, paint),
        *([_hook(rng, tip)] if working else []),
    ]
    spread = rng.uniform(2.5, 3.1) if working else 1.1
    outrigger = [
        box(0.3, (0, spread), (0.75, 1.05), Of.SECOND),
        box(0.45, (spread - 0.3, spread + 0.15), (0 if working else 0.5, 0.8), Of.TRIM),
    ]
    return Mesh.joined(
        [
            chassis(rng, bed, 2, twin_steer=bed > 7.5, roof=2.75),
            box((0, bed), 2.5, (FLOOR - 0.1, FLOOR + 0.1), Of.PAINT),
            row(paired(Mesh.joined(outrigger)), (0.3, bed - 2), 2),
            Mesh.joined(upper).turned(yaw=rng.uniform(0, 360) if working else 0).moved(2.5, 0, FLOOR),
        ]
    )


def directional_drill(rng: Generator) -> Mesh:
    rods = repeated(
        rod((-1.6, 0, 0.5), (1.6, 0, 0.5), 0.06, Of.STEEL, 4), [(0, -0.14 * n, 0) for n in range(2, 6)]
    )
    rack = [
        box((-3, 3.2), 0.4, 0.35, pick(rng, {Of.TRIM: 2, Of.PAINT: 1})),
        box(0.7, 0.55, (0.15, 0.7), Of.PAINT).moved(x=rng.uniform(-2.5, 2)),
        box((2.6, 3.2), 0.8, (0, 0.55), Of.PAINT),
        row(box(0.1, (-0.8, -0.2), (-0.1, 0.7), Of.PAINT), 3.2, 2),
        rods,
    ]
    parts = [
        tracks(3.0, 2.0, 0.38, 0.6, Of.TRIM),
        rounded((-2.3, 0.7), (-0.05, 1.05), (0.65, 1.9), Of.PAINT, 0.12, 0.12),
        grille((-2.0, -1.2), (0.2, 0.8), 1.9),
        exhaust(-0.6, 0.5, (1.9, 2.3)),
        lettering(rng, (-1.8, 0), 0.55, (1.2, 1.55)).moved(y=0.5),
        cab(rng, (0.8, 1.9), (0.1, 1.05), (0.7, 2.3), 0.6),
        Mesh.joined(rack).turned(pitch=-rng.uniform(5, 17)).moved(0.3, -0.3, 1.15),
        box((3.2, 3.7), (-1.0, 0.4), (0, 0.25), Of.STEEL),
    ]
    return sized(parts, rng.uniform(0.8, 1.5))


def pipelayer(rng: Generator) -> Mesh:
    angle, length = np.radians(rng.uniform(35, 75)), rng.uniform(6, 7.5)
    tip = (0, 1.6 + length * np.cos(angle), 0.8 + length * np.sin(angle))
    parts = [
        tractor(rng, 2.9, 1.1),
        *(rod((x, 1.6, 0.8), tip, 0.14, Of.PAINT, 4) for x in (-1.0, 1.2)),
        box((-0.7, 0.9), (-rng.uniform(2.0, 2.8), -1.4), (1.0, 1.8), Of.PAINT),
        box((0.2, 1.0), (-1.4, 1.2), (1.3, 2.0), Of.TRIM),
        line([(0.6, 0.6, 2.4), tip], 0.025, Of.TRIM),
        _hook(rng, tip),
    ]
    return sized(parts, rng.uniform(0.95, 1.25))


def trencher(rng: Generator) -> Mesh:
    length = rng.uniform(3.5, 5)
    chain = girder([(-length, 0, 0.4), (0.4 - length, 0, 0.9), (0, 0, 0.9)], rng.uniform(0.4, 0.8), Of.TRACK)
    guard = box((-0.9 * length, 0), 0.25, (0.65, 0.85), Of.PAINT)
    parts = [
        tractor(rng, 2.7, 1),
        box((-3.0, -1.9), 1.5, (0.6, 2.2), Of.PAINT),
        box((-2.8, -2.1), (-1.2, rng.uniform(2, 3.2)), (1.0, 1.25), Of.RUBBER),  # the spoil conveyor
        Mesh.joined([chain, guard]).turned(pitch=rng.uniform(-8, 28)).moved(-2.8, 0, 1.3),
    ]
    return sized(parts, rng.uniform(0.75, 1.2))


def _on_crawler(rng: Generator, mounted: list[Mesh]) -> Mesh:
    scale = rng.uniform(0.95, 1.35)
    upper = Mesh.joined([house(rng, 2.9, scale), *mounted]).turned(yaw=rng.choice([0, rng.uniform(0, 360)]))
    return sized([undercarriage(rng).scaled(1.1, 1.12, 1), upper], scale)


def _lattice(length: float, width: float, paint: Of) -> Mesh:
    """A boom that lies along x and narrows at both ends."""
    places = np.linspace(0, length, int(length / width) + 1)
    halves = np.interp(places, [0, 2, length - 2, length], [0.15, width / 2, width / 2, 0.15])
    corners = [(1, 1), (1, -1), (-1, -1), (-1, 1)]
    chords = [[(x, y * half, z * half) for x, half in zip(places, halves, strict=True)] for y, z in corners]
    braces = [[chords[side - step % 2][step] for step in range(len(places))] for side in range(4)]
    return Mesh.joined(
        [line(path, 0.05, paint) for path in chords] + [line(path, 0.03, paint) for path in braces]
    )


def _tip(foot: Point, length: float, degrees: float) -> Point:
    return (foot[0] + length * np.cos(np.radians(degrees)), 0, foot[2] + length * np.sin(np.radians(degrees)))


def _hook(rng: Generator, tip: Point) -> Mesh:
    x, y, z = tip[0], tip[1], rng.uniform(0.2, 0.8) * tip[2]
    return Mesh.joined([line([tip, (x, y, z)], 0.02, Of.TRIM), box(0.3, 0.3, 0.6, Of.BRIGHT).moved(x, y, z)])


KINDS = {
    "drilling-rig": family("machine", 0.8, drilling_rig),
    "pile-driver": family("machine", 0.7, pile_driver),
    "crawler-crane": family("machine", 0.5, crawler_crane),
    "mobile-crane": family("machine", 0.7, mobile_crane),
    "directional-drill": family("machine", 0.6, directional_drill),
    "pipelayer": family("machine", 0.3, pipelayer),
    "trencher": family("machine", 0.3, trencher),
}
