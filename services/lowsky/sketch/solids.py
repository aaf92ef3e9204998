"""The convex parts that shapes are built from. Axes: x forward, y left, z up."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lowsky.core.messages import Floats

XYZ = Sequence[float]

# Every part has one point for each of these directions, so a whole shape is projected and lit as one array.
_HEIGHTS = np.linspace(-1, 1, 64)
_TURNS = np.arange(64) * np.pi * (3 - 5**0.5)
_RADII = np.sqrt(1 - _HEIGHTS**2)
NORMALS = np.column_stack([_RADII * np.cos(_TURNS), _RADII * np.sin(_TURNS), _HEIGHTS])


@dataclass(frozen=True)
class Part:
    """The convex hull of some points."""

    points: Floats
    trim: bool = False  # takes the second tone of a two-toned body
    heat: float = 0.0  # 1 for motors and engines, below 0 for parts that stay cold
    opacity: float = 1.0
    gloss: float = 1.0


@dataclass(frozen=True)
class Shape:
    """A model about one unit across."""

    label: str | None  # None for things that must not be detected
    parts: Sequence[Part]
    move: Callable[[Floats, float], None] | None = None  # poses the (part, point, xyz) array in place
    core: int | None = None  # how many of the first parts its box holds, if not all

    @cached_property
    def _at_rest(self) -> Floats:
        return np.stack([part.points for part in self.parts])

    @cached_property
    def reach(self) -> float:
        """No point gets farther from the centre than this, however it is posed."""
        return 1.5 * float(np.linalg.norm(self._at_rest, axis=2).max())

    def pose(self, time: float) -> Floats:
        points = self._at_rest.copy()
        if self.move:
            self.move(points, time)
        return points


def blob(centre: XYZ, radii: XYZ, boxiness: float = 0.0) -> Floats:
    """An ellipsoid, which turns into a box as `boxiness` nears 1."""
    return np.asarray(centre + np.sign(NORMALS) * np.abs(NORMALS) ** (1 - boxiness) * radii)


def rod(start: XYZ, end: XYZ, radius: float, taper: float = 1.0) -> Floats:
    points = start + NORMALS * radius
    points[::2] = end + NORMALS[::2] * radius * taper
    return np.asarray(points)


def sheet(corners: Sequence[XYZ], thickness: float = 0.006) -> Floats:
    return np.asarray(np.resize(np.array(corners), NORMALS.shape) + NORMALS * thickness)
