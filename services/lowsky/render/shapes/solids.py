"""The solids that shapes are built of. Each is one part of one material."""

import math
from collections.abc import Mapping, Sequence
from functools import cache

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike, NDArray

from lowsky.render.mesh import Material, Mesh

type Span = float | tuple[float, float]  # from and to, or a size that is centred on zero
type Point = tuple[float, float, float]
type Outline = Sequence[tuple[float, float]]


def ends(span: Span) -> tuple[float, float]:
    return span if isinstance(span, tuple) else (-span / 2, span / 2)


def pick[T](rng: Generator, weights: Mapping[T, float]) -> T:
    """One of the keys, each as often as its weight says."""
    totals = np.cumsum(list(weights.values()))
    return list(weights)[int(np.searchsorted(totals, rng.random() * totals[-1], side="right"))]


def paired(mesh: Mesh) -> Mesh:
    """The mesh and its mirror image on the other side, in the same shades."""
    both = np.concatenate([mesh.triangles, mesh.scaled(1, -1, 1).triangles])
    return Mesh(both, np.tile(mesh.materials, 2), np.tile(mesh.parts, 2))


def centred(mesh: Mesh) -> Mesh:
    """Moved level, until the middle of its plan is over the origin."""
    x, y = mesh.triangles[..., 0], mesh.triangles[..., 1]
    return mesh.moved(-float(x.min() + x.max()) / 2, -float(y.min() + y.max()) / 2)


def loft(rings: ArrayLike, material: Material, *, closed: bool = True, capped: bool = True) -> Mesh:
    """A skin over rows of points (rows, points, 3). Closed rows are rings, and convex if they are capped."""
    points = np.asarray(rings, np.float32)
    faces = _faces(len(points), points.shape[1], closed, closed and capped)
    return Mesh.of(points.reshape(-1, 3)[faces], material)


def sheet(corners: Sequence[Point], material: Material) -> Mesh:
    """A flat convex face without thickness."""
    return loft([corners], material)


def box(x: Span, y: Span, z: Span, material: Material, top: tuple[Span, Span] | None = None) -> Mesh:
    """With `top`, the upper face has its own x and y: a taper, a wedge or a gable."""
    rings = []
    for (along, across), height in zip([(x, y), top or (x, y)], ends(z), strict=True):
        (back, front), (right, left) = ends(along), ends(across)
        rings.append(
            [(a, b, height) for a, b in [(back, right), (front, right), (front, left), (back, left)]]
        )
    return loft(rings, material)


def rounded(x: Span, y: Span, z: Span, material: Material, corner: float, edge: float = 0) -> Mesh:
    """A box with its upright corners cut off by `corner`, and its upper edges by `edge`."""
    (back, front), (right, left) = ends(x), ends(y)
    side = [(back, corner), (back + corner, 0), (front - corner, 0), (front, corner)]
    return slab([(a, right + b) for a, b in side] + [(a, left - b) for a, b in side[::-1]], z, material, edge)


def slab(plan: Outline, z: Span, material: Material, edge: float = 0) -> Mesh:
    """A convex plan of (x, y), raised, with its upper edges cut off by `edge`."""
    low, high = ends(z)
    rings = np.empty((3 if edge else 2, len(plan), 3))
    rings[..., :2] = plan
    rings[0, :, 2], rings[1:, :, 2] = low, high - edge
    if edge:
        least, most = rings[0].min(axis=0), rings[0].max(axis=0)
        rings[2, :, :2] -= (rings[0] - (least + most) / 2)[:, :2] * 2 * edge / (most - least)[:2]
        rings[2, :, 2] = high
    return loft(rings, material)


def prism(profile: Outline, y: Span, material: Material) -> Mesh:
    """A side view of (x, z), given a width. All of the profile must be in sight of its first point."""
    return loft([[(x, side, z) for x, z in profile] for side in ends(y)], material)


def strip(profile: Outline, y: Span, material: Material) -> Mesh:
    """A bent sheet: a line of (x, z), given a width."""
    return loft([[(x, side, z) for x, z in profile] for side in ends(y)], material, closed=False)


def rod(start: Point, end: Point, radius: float, material: Material, sides: int = 6) -> Mesh:
    """A cylinder. With four sides it is a square beam, about 1.4 radii thick."""
    return spindle(start, end, [(0, radius), (1, radius)], material, sides)


def spindle(start: Point, end: Point, radii: Outline, material: Material, sides: int = 12) -> Mesh:
    """A turned solid, from pairs of (share of the way, radius): a cone, a tank, a dome."""
    x, y, z = (to - at for at, to in zip(start, end, strict=True))
    yaw, pitch = math.atan2(y, x), math.atan2(z, math.hypot(x, y))
    cy, sy, cp, sp = math.cos(yaw), math.sin(yaw), math.cos(pitch), math.sin(pitch)
    ring = _circle(sides) @ np.array([(-sy, cy, 0), (-sp * cy, -sp * sy, cp)])
    steps = np.array([(start[0] + t * x, start[1] + t * y, start[2] + t * z, r) for t, r in radii])
    return loft(steps[:, None, :3] + steps[:, None, 3:] * ring, material)


def line(points: Sequence[Point], radius: float, material: Material) -> Mesh:
    """A thin rod that bends: a hose, a rail, a cable."""
    # Three crossed ribbons look the same as a tube, and need no turning at the bends.
    path = np.asarray(points, np.float32)
    ribbons = np.stack([path - radius * np.eye(3)[:, None], path + radius * np.eye(3)[:, None]], axis=1)
    return Mesh.of(ribbons.reshape(3, -1, 3)[:, _faces(2, len(path), False, False)], material)


def repeated(mesh: Mesh, offsets: ArrayLike) -> Mesh:
    """A copy at each offset (n, 3), all in the same shades: ribs, posts, rungs."""
    steps = np.asarray(offsets, np.float32).reshape(-1, 1, 1, 3)
    copies = (mesh.triangles + steps).reshape(-1, 3, 3)
    return Mesh(copies, np.tile(mesh.materials, len(steps)), np.tile(mesh.parts, len(steps)))


def row(mesh: Mesh, x: Span, count: int) -> Mesh:
    """Copies moved along x in even steps, from one end of the span to the other."""
    return repeated(mesh, np.linspace(*ends(x), count)[:, None] * (1, 0, 0))


def mound(rng: Generator, x: Span, y: Span, z: Span, material: Material, lumpy: float = 0.15) -> Mesh:
    """A heap with an oval foot that fills x and y."""
    spread, rise = np.array([(1, 0), (0.75, 0.35), (0.48, 0.7), (0.22, 0.93), (0, 1)]).T[:, :, None]
    sides = 12
    rings = np.empty((len(rise), sides, 3))
    rings[..., :2] = (spread * (1 - lumpy * rng.random((len(rise), sides))))[..., None] * _circle(sides) / 2
    rings[..., 2] = rise * (1 - lumpy * 2 * np.sqrt(spread) * rng.random((len(rise), sides)))
    low, high = np.array([ends(x), ends(y), ends(z)]).T
    return loft(low + (rings + np.array([0.5, 0.5, 0])) * (high - low), material, capped=False)


@cache
def _circle(sides: int) -> NDArray[np.float64]:
    angles = (np.arange(sides) + 0.5) * 2 * np.pi / sides
    return np.stack([np.cos(angles), np.sin(angles)], axis=1)


@cache
def _faces(rows: int, count: int, closed: bool, capped: bool) -> NDArray[np.intp]:
    faces = []
    for first in range(0, (rows - 1) * count, count):
        for step in range(count if closed else count - 1):
            a, b = first + step, first + (step + 1) % count
            faces += [(a, b, b + count), (a, b + count, a + count)]
    for first in sorted({0, (rows - 1) * count}) if capped else ():
        faces += [(first, first + step, first + step + 1) for step in range(1, count - 1)]
    return np.array(faces, np.intp)
