"""A thing as triangles. Metres; x forward, y left, z up; the ground is z = 0."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import IntEnum, auto

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike, NDArray

from lowsky.core.messages import Floats


class Material(IntEnum):
    """What a surface is made of. Its colour and pattern are drawn anew for each picture."""

    PAINT = 0  # the body's colour
    SECOND = auto()  # a second colour, often the same: a boom, a cab's roof, a truck's bed
    WHITE = auto()  # box bodies, tanks, road markings
    TRIM = auto()  # dark frames, grilles, hoses and seats
    RUBBER = auto()
    TRACK = auto()  # ribbed steel, usually caked with soil
    GLASS = auto()
    STEEL = auto()  # worn, rusty or bare: buckets, blades, the inside of a bed
    GALVANISED = auto()  # bright metal: rods, fences, poles
    SOIL = auto()  # a load or a heap of earth, sand or gravel
    TARP = auto()
    SHEET = auto()  # corrugated, with ribs that run along y
    TILES = auto()  # in courses that run along x
    WALL = auto()
    CONCRETE = auto()
    WOOD = auto()
    FILM = auto()  # a greenhouse's skin
    PANEL = auto()  # solar
    LEAF = auto()
    BRIGHT = auto()  # any strong colour, another for each part: signs, barrels, litter, clothes


@dataclass(frozen=True)
class Mesh:
    """Triangles are lit on whichever side is seen. Each part gets a shade of its own."""

    triangles: Floats  # (n, 3, 3)
    materials: NDArray[np.uint8]  # (n,)
    parts: NDArray[np.int32]  # (n,)

    @classmethod
    def of(cls, triangles: ArrayLike, material: Material) -> Mesh:
        corners = np.asarray(triangles, np.float32).reshape(-1, 3, 3)
        return cls(corners, np.full(len(corners), material, np.uint8), np.zeros(len(corners), np.int32))

    @classmethod
    def joined(cls, meshes: Iterable[Mesh]) -> Mesh:
        listed = list(meshes)
        firsts = np.cumsum([0, *(int(mesh.parts.max()) + 1 for mesh in listed)], dtype=np.int32)
        return cls(
            np.concatenate([mesh.triangles for mesh in listed]),
            np.concatenate([mesh.materials for mesh in listed]),
            np.concatenate([mesh.parts + first for mesh, first in zip(listed, firsts, strict=False)]),
        )

    def moved(self, x: float = 0, y: float = 0, z: float = 0) -> Mesh:
        return Mesh(self.triangles + np.array([x, y, z], np.float32), self.materials, self.parts)

    def scaled(self, x: float, y: float, z: float) -> Mesh:
        return Mesh(self.triangles * np.array([x, y, z], np.float32), self.materials, self.parts)

    def turned(self, yaw: float = 0, pitch: float = 0, roll: float = 0) -> Mesh:
        """In degrees about the origin: roll lifts the left side, pitch the front, and yaw turns left."""
        corners = self.triangles.reshape(-1, 3) @ rotation(yaw, pitch, roll).T
        return Mesh(corners.reshape(-1, 3, 3), self.materials, self.parts)


def rotation(yaw: float, pitch: float = 0, roll: float = 0) -> Floats:
    (cy, cp, cr), (sy, sp, sr) = (f(np.radians([yaw, pitch, roll])) for f in (np.cos, np.sin))
    turn = (
        np.array([[cy, -sy, 0], [sy, cy, 0], [0, 0, 1]])
        @ np.array([[cp, 0, -sp], [0, 1, 0], [sp, 0, cp]])
        @ np.array([[1, 0, 0], [0, cr, -sr], [0, sr, cr]])
    )
    return np.asarray(turn, np.float32)


@dataclass(frozen=True)
class Kind:
    """A family of things."""

    label: str | None  # None for things that must not be found
    share: float  # how often it comes up, against the other kinds with its label
    make: Callable[[Generator], Mesh]  # another member each time, centred over the origin
