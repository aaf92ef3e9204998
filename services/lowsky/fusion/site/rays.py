"""Rays and where they meet, in Earth-centred metres. Angles are in radians, and errors are 95% bounds.

A single meeting is solved in plain floats, which at this size is several times quicker than numpy.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lowsky.core.messages import Floats
from lowsky.core.place import Vector

LEAST_CROSSING = math.radians(3)
MOST_ERROR_SHARE = 0.5  # of the mean range; past this, the position says little more than one ray does
DRIFT_SHARE = 0.15  # of a pose's errors: what may show as a change within a second or so


class Ray(NamedTuple):
    """A pose's errors stay much the same from frame to frame, and noise doesn't."""

    x: float
    y: float
    z: float
    dx: float
    dy: float
    dz: float
    pose_angle: float
    pose_m: float
    noise_angle: float
    noise_m: float


class Spot(NamedTuple):
    point: Vector
    error_m: float
    misfits: list[float]  # how far each ray passes from the point, as a share of that ray's error


def meet(rays: Sequence[Ray], near: Vector) -> Spot | None:
    """The point nearest to the rays, each weighted by its error at `near`; None if they can't place one."""
    xx = xy = xz = yy = yz = zz = bx = by = bz = 0.0
    weighted = []
    for x, y, z, dx, dy, dz, pose_angle, pose_m, noise_angle, noise_m in rays:
        x, y, z = x - near[0], y - near[1], z - near[2]
        weight = 1 / ((x * x + y * y + z * z) * (pose_angle**2 + noise_angle**2) + pose_m**2 + noise_m**2)
        along = x * dx + y * dy + z * dz
        xx, yy, zz = xx + weight * (1 - dx * dx), yy + weight * (1 - dy * dy), zz + weight * (1 - dz * dz)
        xy, xz, yz = xy - weight * dx * dy, xz - weight * dx * dz, yz - weight * dy * dz
        bx += weight * (x - along * dx)
        by += weight * (y - along * dy)
        bz += weight * (z - along * dz)
        weighted.append((x, y, z, dx, dy, dz, weight))
    if not _cross(rays):
        return None

    # The inverse of the symmetric normal matrix is these cofactors over its determinant.
    cxx, cyy, czz = yy * zz - yz * yz, xx * zz - xz * xz, xx * yy - xy * xy
    cxy, cxz, cyz = xz * yz - xy * zz, xy * yz - xz * yy, xy * xz - xx * yz
    determinant = xx * cxx + xy * cxy + xz * cxz
    px = (cxx * bx + cxy * by + cxz * bz) / determinant
    py = (cxy * bx + cyy * by + cyz * bz) / determinant
    pz = (cxz * bx + cyz * by + czz * bz) / determinant

    misses, ranges = [], 0.0
    for x, y, z, dx, dy, dz, weight in weighted:
        x, y, z = px - x, py - y, pz - z
        along = x * dx + y * dy + z * dz
        if along <= 0:
            return None
        ranges += along
        misses.append(math.sqrt(weight * abs(x * x + y * y + z * z - along * along)))
    # This blend of the trace and the norm gives the 95% radius of a needle, a disc and a ball alike.
    norm = math.hypot(cxx, cyy, czz, cxy, cxy, cxz, cxz, cyz, cyz)
    error_m = math.sqrt((0.24 * (cxx + cyy + czz) + 0.76 * norm) / determinant) * max(*misses, 1)
    if error_m > MOST_ERROR_SHARE * ranges / len(rays):
        return None
    return Spot((near[0] + px, near[1] + py, near[2] + pz), error_m, misses)


def _cross(rays: Sequence[Ray]) -> bool:
    parallel = math.cos(LEAST_CROSSING)
    return any(abs(a.dx * b.dx + a.dy * b.dy + a.dz * b.dz) < parallel for a in rays for b in rays)


def drift(past: Ray, start: Vector, ray: Ray, end: Vector) -> float:
    """How far a ray's miss changed while its point went from start to end, as a share of how far it may."""
    range_m = math.dist(end, ray[:3])
    pose_m = math.hypot(range_m * ray.pose_angle, ray.pose_m)
    noise_m = math.hypot(range_m * ray.noise_angle, ray.noise_m, past.noise_m)
    return math.dist(_miss(past, start), _miss(ray, end)) / math.hypot(DRIFT_SHARE * pose_m, noise_m)


def _miss(ray: Ray, point: Vector) -> Vector:
    x, y, z = point[0] - ray.x, point[1] - ray.y, point[2] - ray.z
    along = x * ray.dx + y * ray.dy + z * ray.dz
    return x - along * ray.dx, y - along * ray.dy, z - along * ray.dz


def misfits(rays: Floats, points: Floats, errors_m: Floats | float) -> Floats:
    """How far rays pass from points, as a share of both their errors. The arrays are broadcast."""
    offsets = points - rays[:, :3]
    ranges = np.maximum(dot(offsets, rays[:, 3:6]), 0)
    offsets -= ranges[..., None] * rays[:, 3:6]
    shares: Floats = np.sqrt(dot(offsets, offsets)) / np.hypot(_errors_at(rays, ranges)[0], errors_m)
    return shares


class Crossings(NamedTuple):
    """Where pairs of rays come nearest to each other."""

    points: Floats
    normals: Floats  # of the planes that the pairs lie in
    misses_m: Floats  # along the normals
    errors_m: Floats  # of the misses
    drifts_m: Floats
    reaches_m: Floats  # from the line between the cameras; 0 for rays that are parallel or cross behind one
    sines: Floats


def crossings(first: Floats, second: Floats) -> Crossings:
    a, b, base = first[:, 3:6], second[:, 3:6], second[:, :3] - first[:, :3]
    cosines, base_a, base_b = dot(a, b), dot(base, a), dot(base, b)
    sines = np.sqrt(np.maximum(1 - cosines**2, 1e-12))
    range_a, range_b = (base_a - cosines * base_b) / sines**2, (cosines * base_a - base_b) / sines**2
    normals = (a[:, [1, 2, 0]] * b[:, [2, 0, 1]] - a[:, [2, 0, 1]] * b[:, [1, 2, 0]]) / sines[:, None]
    (error_a, drift_a), (error_b, drift_b) = _errors_at(first, range_a), _errors_at(second, range_b)
    usable = (range_a > 0) & (range_b > 0) & (sines > math.sin(LEAST_CROSSING))
    return Crossings(
        points=first[:, :3] + (base + range_a[:, None] * a + range_b[:, None] * b) / 2,
        normals=normals,
        misses_m=dot(base, normals),
        errors_m=np.hypot(error_a, error_b),
        drifts_m=np.hypot(drift_a, drift_b),
        reaches_m=usable * range_a * range_b * sines / np.sqrt(dot(base, base) + 1e-6),
        sines=sines,
    )


def _errors_at(rays: Floats, ranges: Floats) -> tuple[Floats, Floats]:
    """In metres: the whole error, and how far it may drift."""
    pose, noise = np.hypot(ranges * rays[:, 6], rays[:, 7]), np.hypot(ranges * rays[:, 8], rays[:, 9])
    return np.hypot(pose, noise), np.hypot(DRIFT_SHARE * pose, noise)


def dot(a: Floats, b: Floats) -> Floats:
    products: Floats = np.einsum("...i,...i->...", a, b)
    return products
