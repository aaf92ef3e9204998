"""Turns a model file's coloured, finely cut surfaces into a few thousand triangles of our materials."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from lowsky.core.messages import Floats
from lowsky.render.mesh import Material, Mesh

MOST_MERGED = 6500  # triangles that are left when close corners have been merged
MOST_ADDED = 3500  # triangles that are then cut from large textured ones, so that painted windows show
CYAN, GREY = 3, 6  # among the shades: six hues from red, and then no hue
# Where a triangle's texture is read, as shares of its corners. One place might fall on a painted line.
SAMPLES = (
    np.array([(2, 2, 2), (4, 1, 1), (1, 4, 1), (1, 1, 4), (1, 2.5, 2.5), (2.5, 1, 2.5), (2.5, 2.5, 1)]) / 6
)
NAMED = {
    Material.GLASS: r"glass|window|windscreen|windshield",
    Material.RUBBER: r"wheel|tyre|tire",
    Material.TRACK: r"track|crawler",
    Material.STEEL: r"bucket",
}


@dataclass(frozen=True)
class Surface:
    name: str
    corners: Floats  # (n, 3, 5): x, y and z in metres, and the place in the texture
    tints: Floats  # (n, 4): RGBA from 0 to 1
    texture: Floats | None  # (height, width, 4), which the tints multiply

    @classmethod
    def of(cls, name: str, geometry: Any) -> Surface:
        """From a trimesh.Trimesh."""
        visual, places, texture = geometry.visual, np.zeros((len(geometry.vertices), 2)), None
        if visual.kind == "texture":
            material = visual.material.to_pbr() if hasattr(visual.material, "to_pbr") else visual.material
            name += f" {material.name}"
            tints = (255,) * 4 if material.baseColorFactor is None else material.baseColorFactor
            if material.baseColorTexture is not None and visual.uv is not None:
                places, texture = (
                    visual.uv,
                    np.asarray(material.baseColorTexture.convert("RGBA")) / np.float32(255),
                )
        else:
            tints = visual.face_colors
        corners = np.hstack([geometry.vertices, places])[geometry.faces].astype(np.float32)
        return cls(name, corners, np.broadcast_to(tints, (len(corners), 4)) / np.float32(255), texture)

    def areas(self) -> Floats:
        a, b, c = self.corners[..., :3].transpose(1, 0, 2)
        return np.asarray(np.linalg.norm(np.cross(b - a, c - a), axis=1) / 2)

    def colours(self) -> Floats:
        if self.texture is None:
            return self.tints
        u, v = (SAMPLES @ self.corners[..., 3:]).T % 1
        height, width, _ = self.texture.shape
        texels = self.texture[((1 - v) * (height - 1)).astype(int), (u * (width - 1)).astype(int)]
        return np.asarray(self.tints * np.median(texels, axis=0))


def meshes_of(surfaces: Sequence[Surface]) -> list[Mesh]:
    """One mesh for each surface, in which the model's main colour has become PAINT."""
    cell = 0.03
    while sum(len(surface.corners) for surface in surfaces) > MOST_MERGED:
        surfaces = [_merged(surface, cell) for surface in surfaces]
        cell *= 1.3
    largest = 2 * sum(float(surface.areas().sum()) for surface in surfaces) / MOST_ADDED
    surfaces = [surface if surface.texture is None else _split(surface, largest) for surface in surfaces]
    materials = _materials(surfaces)
    return [
        Mesh(surface.corners[..., :3], made_of, np.zeros(len(made_of), np.int32))
        for surface, made_of in zip(surfaces, materials, strict=True)
    ]


def _merged(surface: Surface, cell: float) -> Surface:
    """The corners in each cell of a grid move to their mean, and triangles that collapse or coincide go."""
    points = surface.corners[..., :3].reshape(-1, 3)
    cells = _numbered(np.floor(points / cell).astype(np.int64))
    means = np.stack([np.bincount(cells, axis) / np.bincount(cells) for axis in points.T], axis=1)
    corners = surface.corners.copy()
    corners[..., :3] = means[cells].reshape(-1, 3, 3)
    faces = np.sort(cells.reshape(-1, 3))
    firsts = np.unique(_numbered(faces), return_index=True)[1]
    kept = firsts[np.diff(faces[firsts]).all(axis=1)]
    return replace(surface, corners=corners[kept], tints=surface.tints[kept])


def _numbered(rows: NDArray[np.int64]) -> NDArray[np.intp]:
    """Equal rows of three get the same number. This is several times quicker than np.unique along an axis."""
    return np.unique(rows @ np.array([1, 1 << 21, 1 << 42]), return_inverse=True)[1]


def _split(surface: Surface, largest: float) -> Surface:
    """Triangles are halved across their longest edge until none has a larger area."""
    while (large := surface.areas() > largest).any():
        corners = surface.corners[large]
        edges = np.linalg.norm((corners - np.roll(corners, -1, axis=1))[..., :3], axis=2)
        a, b, c = (corners[np.arange(len(corners)), (edges.argmax(axis=1) + n) % 3] for n in range(3))
        halves = [np.stack([end, (a + b) / 2, c], axis=1) for end in (a, b)]
        surface = replace(
            surface,
            corners=np.concatenate([surface.corners[~large], *halves]),
            tints=np.concatenate([surface.tints[~large], *[surface.tints[large]] * 2]),
        )
    return surface


def _materials(surfaces: Sequence[Surface]) -> list[NDArray[np.uint8]]:
    colours = np.concatenate([surface.colours() for surface in surfaces]).astype(np.float32)
    areas = np.concatenate([surface.areas() for surface in surfaces])
    counts = [len(surface.corners) for surface in surfaces]
    named = np.repeat(_named([surface.name for surface in surfaces]), counts)
    hue, saturation, value = cv2.cvtColor(colours[None, :, :3], cv2.COLOR_RGB2HSV)[0].T
    vivid = (saturation > 0.35) & (value > 0.2)
    dark = ~vivid & (value < 0.3)
    shades = np.where(vivid, np.round(hue / 60) % GREY, GREY).astype(int)
    cover = np.bincount(shades, areas * (named < 0) * ~dark, minlength=GREY + 1)
    main = cover[:GREY].argmax() if cover[:GREY].max() > 0.15 * cover.sum() else GREY
    rules: list[tuple[NDArray[np.bool_], Any]] = [
        (colours[:, 3] < 0.7, Material.GLASS),
        (named >= 0, named),
        (dark, Material.TRIM),
        (shades == main, Material.PAINT),
        (shades == CYAN, Material.GLASS),
        (vivid, Material.SECOND),
        (value < 0.65, Material.STEEL),
    ]
    materials = np.select([where for where, _ in rules], [what for _, what in rules], Material.WHITE)
    return np.split(materials.astype(np.uint8), np.cumsum(counts)[:-1])


def _named(names: Sequence[str]) -> NDArray[np.int64]:
    """The material that each name speaks of, or -1."""
    materials = np.full(len(names), -1)
    for material, words in NAMED.items():
        says = [bool(re.search(words, name, re.IGNORECASE)) for name in names]
        if not all(says):  # or it is the machine's own name, such as "wheel loader"
            materials[says] = material
    return materials
