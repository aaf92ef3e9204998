"""Wheeled plant: loaders, rollers, graders and tractors."""

from numpy.random import Generator

from lowsky.render.mesh import Material as Of
from lowsky.render.mesh import Mesh
from lowsky.render.shapes.arms import DIGGING, WORKING, Pose, arm
from lowsky.render.shapes.parts import (
    axles,
    bonnet,
    cab,
    family,
    girder,
    handrail,
    mudguards,
    ram,
    scoop,
    sized,
    tracks,
)
from lowsky.render.shapes.solids import box, mound, paired, pick, rod, rounded, row

STOWED = Pose((22, 32), (110, 140), (0.3, 0.4))


def wheel_loader(rng: Generator) -> Mesh:
    """It steers by a hinge at the origin."""
    wheel, width = 0.78, 2.75
    rear = [
        axles([-1.6], width, wheel, 0.6, Of.PAINT),
        box((-3.3, 0), 1.4, (0.6, 1.5), Of.TRIM),
        _rear_engine(rng, (-3.5, -1.1), rng.uniform(1.5, 1.9), (1.3, 2.45)),
        rounded((-3.8, -3.1), 2.4, (0.7, 1.35), pick(rng, {Of.PAINT: 1, Of.TRIM: 1}), 0.25, 0.08),
        mudguards((-2.3, -0.2), (0.7, width / 2), 1.7, pick(rng, {Of.PAINT: 1, Of.TRIM: 1})),
        paired(handrail((-1.6, -0.6), 1.3, 1.7, Of.TRIM, 0.8)),
        cab(rng, (-1.15, 0.45), 1.5, (1.65, 3.4)),
    ]
    front = [
        axles([1.55], width, wheel, 0.6, Of.PAINT),
        box((0, 1.9), 1.1, (0.6, 1.3), Of.PAINT),
        box((0.5, 1.3), 1.1, (1.3, 2.1), Of.PAINT, top=((0.6, 0.9), 1.1)),
        mudguards((0.6, 1.9), (0.8, width / 2), 1.68, pick(rng, {Of.PAINT: 1, Of.TRIM: 1})),
        _shovel(rng, 2.3, 2.0, 3.0, 0.52).moved(x=0.7),
    ]
    return sized([*rear, Mesh.joined(front).turned(yaw=rng.normal(0, 14))], rng.triangular(0.62, 1, 1.15))


def backhoe_loader(rng: Generator) -> Mesh:
    scale, pose = 0.5, pick(rng, {STOWED: 3, WORKING: 2, DIGGING: 1})
    hoe = sized([arm(rng, 1.7j, 5.4, 4.2, pose, bend=0.1)], scale)
    foot = (-1.3, 1.1, 0.5) if pose is STOWED else (-1.5, 1.7, 0.05)
    return Mesh.joined(
        [
            _tractor(rng, Of.PAINT),
            _shovel(rng, 2.3, 1.6, 2.3, 0.6).moved(x=0.8),
            box((-1.35, -0.9), 2.1, (0.5, 1.05), pick(rng, {Of.TRIM: 1, Of.PAINT: 1})),
            paired(rod((-1.2, 1.0, 1.3), foot, 0.12, Of.PAINT, 4)),
            hoe.turned(yaw=180 + rng.normal(0, 25)).moved(x=-1.45),
        ]
    )


def skid_steer(rng: Generator) -> Mesh:
    gear = tracks(2.1, 1.8, 0.38, 0.6, Of.TRIM) if rng.random() < 0.5 else axles([-0.55, 0.55], 1.8, 0.4, 0.3)
    parts = [
        gear,
        rounded((-1.4, 0.9), 1.15, (0.25, 1.0), Of.PAINT, 0.1),
        _rear_engine(rng, (-1.45, -0.5), 1.1, (0.7, 1.4)),
        paired(box((-1.3, -0.9), (0.55, 0.8), (0.7, 1.6), Of.PAINT)),
        cab(rng, (-0.55, 0.8), 0.98, (0.8, 2.0), 0.3),
        _shovel(rng, 2.3, 1.55, 1.85, 0.66).moved(x=-1.1),
    ]
    return sized(parts, rng.uniform(0.88, 1.1))


def roller(rng: Generator) -> Mesh:
    drum = rod((1.5, -1.07, 0.76), (1.5, 1.07, 0.76), 0.76, pick(rng, {Of.STEEL: 2, Of.GALVANISED: 1}), 14)
    yoke = [
        drum,
        paired(box((0.5, 2.5), (1.1, 1.2), (0.5, 1.05), Of.PAINT)),
        row(box(0.3, 2.3, (0.55, 1.1), Of.PAINT), (0.5, 2.5), 2),
    ]
    parts = [
        Mesh.joined(yoke).turned(yaw=rng.normal(0, 8)),
        axles([-1.4], 2.15, 0.74, rng.choice([0.58, 1.05]), Of.PAINT),
        box((-2.8, 0.4), 1.1, (0.5, 1.4), Of.TRIM),
        _rear_engine(rng, (-3.0, -1.0), 1.5, (1.1, 2.1)),
        cab(rng, (-1.05, 0.35), 1.5, (1.35, 3.0), 0.4),
    ]
    return sized(parts, rng.uniform(0.7, 1.08))


def grader(rng: Generator) -> Mesh:
    blade = girder([(-0.1, 0.35, 0.6), (0.1, 0.35, 0.6)], 3.7, pick(rng, {Of.STEEL: 1, Of.PAINT: 1}))
    parts = [
        axles([-2.3, -0.8, 4.6], 2.5, 0.66, 0.42, Of.PAINT),
        box((-3.3, 1), 1.5, (0.55, 1.3), Of.TRIM),
        _rear_engine(rng, (-3.3, -0.5), 1.4, (1.2, 2.3)),
        cab(rng, (-0.45, 1.1), 1.5, (1.4, 3.25)),
        girder([(1, 1.5, 0.5), (1.9, 1.9, 0.4), (4.2, 1.7, 0.4), (4.9, 1.0, 0.7)], 0.42, Of.PAINT),
        rod((2.3, 0, 0.8), (2.3, 0, 0.95), 0.78, Of.PAINT, 10),
        paired(rod((2.3, 0.6, 1.0), (4.5, 0, 1.1), 0.1, Of.PAINT, 4)),
        paired(ram((2.4, 0.55, 2.7), (2.3, 0.7, 1.0), 0.08, Of.PAINT)),
        box((4.9, 5.3), 1.0, (0.6, 1.2), Of.PAINT),
        box((-4.0, -3.3), 2.0, (0.7, 0.95), Of.PAINT),
        blade.turned(yaw=rng.uniform(-45, 45)).moved(x=2.3),
    ]
    return sized(parts, rng.uniform(0.88, 1.08))


def farm_tractor(rng: Generator) -> Mesh:
    parts = [_tractor(rng, pick(rng, {Of.PAINT: 1, Of.TRIM: 1})), box((2.7, 3.1), 0.7, (0.6, 1.0), Of.TRIM)]
    if rng.random() < 0.5:  # a harrow
        width, paint = rng.uniform(2.4, 4), pick(rng, {Of.BRIGHT: 2, Of.STEEL: 1})
        bars = row(rod((0, -width / 2, 0.4), (0, width / 2, 0.4), 0.17, paint), (-3.0, -1.6), 3)
        parts += [bars, paired(rod((-0.6, 0.2, 0.8), (-3, 0.3 * width, 0.6), 0.08, paint, 4))]
    return sized(parts, rng.uniform(0.78, 1.15))


def _tractor(rng: Generator, guards: Of) -> Mesh:
    """With its large wheels at x = 0."""
    return Mesh.joined(
        [
            axles([0], 2.25, 0.76, 0.5, Of.SECOND),
            axles([2.2], 2.15, 0.55, 0.36, Of.SECOND),
            box((-0.9, 2.7), 0.7, (0.5, 1.15), Of.TRIM),
            bonnet(rng, (0.9, 2.75), 0.88, (1.0, 1.8)),
            mudguards((-0.85, 0.75), (0.6, 1.12), 1.62, guards),
            cab(rng, (-0.65, 0.95), 1.45, (1.15, 2.8), 0.2),
        ]
    )


def _rear_engine(rng: Generator, x: tuple[float, float], width: float, z: tuple[float, float]) -> Mesh:
    return bonnet(rng, (-x[1], -x[0]), width, z).turned(yaw=180)


def _shovel(rng: Generator, reach: float, pivot: float, width: float, spread: float) -> Mesh:
    """A loader's bucket, on two arms at y = ±`spread` that turn about x = 0, z = `pivot`."""
    size, raised = width / 3, rng.choice([0, 0, 0.3, rng.uniform(0.5, 1.4 * pivot)])
    shell = [(1.3, 0), (0.2, 0), (0, 0.4), (0.1, 0.95), (0.6, 1.3)]
    bucket = [scoop(shell, 3, pick(rng, {Of.STEEL: 3, Of.PAINT: 2, Of.TRIM: 2}))]
    if raised and rng.random() < 0.5:
        bucket.append(mound(rng, (0.1, 1.2), 2.9, (0.3, 1.0), Of.SOIL))
    pin, paint = raised + 0.4 * size, pick(rng, {Of.PAINT: 3, Of.TRIM: 1})
    crook = (0.55 * reach, (pivot + pin) / 2 + 0.25, 0.42 * size)
    return Mesh.joined(
        [
            sized(bucket, size).turned(pitch=30 if raised else 0).moved(reach, 0, raised),
            paired(
                girder([(0, pivot, 0.25), crook, (reach, pin, 0.25)], (spread - 0.08, spread + 0.08), paint)
            ),
            rod((0.7 * reach, -spread, pin + 0.4), (0.7 * reach, spread, pin + 0.4), 0.13 * size, paint),
            ram((0.6 * reach, 0, crook[1] + 0.4), (reach, 0, pin + 0.4 * size), 0.1 * size, paint),
        ]
    )


KINDS = {
    "wheel-loader": family("machine", 2.2, wheel_loader),
    "backhoe-loader": family("machine", 1.5, backhoe_loader),
    "skid-steer": family("machine", 0.5, skid_steer),
    "roller": family("machine", 0.7, roller),
    "grader": family("machine", 0.5, grader),
    "farm-tractor": family("machine", 0.7, farm_tractor),
}
