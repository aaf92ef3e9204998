"""Many like things together, each in a shade of its own."""

from collections.abc import Callable, Mapping
from functools import partial

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike, NDArray

from lowsky.render.mesh import Kind, Mesh
from lowsky.render.shapes.solids import centred

type Maker = Callable[[Generator], Mesh]
type Spots = NDArray[np.float64]  # (n, 3)


def kinds_of(label: str | None, shares: Mapping[Maker, float]) -> dict[str, Kind]:
    """Each maker as a kind with its name."""
    return {
        make.__name__.replace("_", "-"): Kind(label, share, partial(_centred_member, make))
        for make, share in shares.items()
    }


def copies(mesh: Mesh, spots: ArrayLike, yaws: ArrayLike = 0, sizes: ArrayLike = 1) -> Mesh:
    """A copy at each spot. `yaws` (n,) are in degrees, and `sizes` (n, 1) or (n, 3) stretch it first."""
    at = np.reshape(spots, (-1, 1, 3))
    points = mesh.triangles.reshape(-1, 3) * np.broadcast_to(np.asarray(sizes), (len(at), 3))[:, None]
    plan = (points[..., 0] + 1j * points[..., 1]) * np.exp(1j * np.radians(np.reshape(yaws, (-1, 1))))
    corners = np.stack([plan.real, plan.imag, points[..., 2]], axis=-1) + at
    parts = mesh.parts + np.arange(len(at), dtype=np.int32)[:, None] * (mesh.parts.max() + 1)
    return Mesh(corners.reshape(-1, 3, 3).astype(np.float32), np.tile(mesh.materials, len(at)), parts.ravel())


def strewn(rng: Generator, mesh: Mesh, spots: Spots, least: float = 1, most: float = 1) -> Mesh:
    """Copies that face any way, each side stretched by between `least` and `most`."""
    return copies(mesh, spots, rng.uniform(0, 360, len(spots)), rng.uniform(least, most, spots.shape))


def lattice(counts: tuple[int, int, int], steps: tuple[float, float, float]) -> Spots:
    """Rows and layers, centred over the origin."""
    return np.asarray((np.indices(counts).reshape(3, -1).T - (np.array(counts) - 1) * (0.5, 0.5, 0)) * steps)


def stacks(rng: Generator, counts: tuple[int, int, int], steps: tuple[float, float, float]) -> Spots:
    """A lattice whose piles are of uneven height, and a little out of line."""
    heights = rng.integers(rng.random() < 0.6, counts[2] + 1, counts[:2])
    heights[0, 0] = counts[2]
    spots = lattice(counts, steps)[(np.arange(counts[2]) < heights[..., None]).ravel()]
    return np.asarray(spots + rng.normal(0, 0.02, spots.shape) * (steps[0], steps[1], 0))


def patch(rng: Generator, count: int, length: float, width: float, height: float = 0) -> Spots:
    """Spots on an oval heap, or on level ground."""
    reach, angle = np.sqrt(rng.random(count)), rng.uniform(0, 2 * np.pi, count)
    x, y = reach * np.cos(angle) * length / 2, reach * np.sin(angle) * width / 2
    return np.column_stack([x, y, (1 - reach) * height])


def between(rng: Generator, least: int, most: int) -> int:
    return int(rng.integers(least, most + 1))


def _centred_member(make: Maker, rng: Generator) -> Mesh:
    return centred(make(rng))
