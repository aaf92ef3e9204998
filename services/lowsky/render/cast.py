"""The geometry of one thing in one outlook. It costs far more than paint, so it is painted many times."""

from dataclasses import dataclass

import cv2
import numpy as np

from lowsky.core.messages import Floats, Pixels
from lowsky.render.light import Outlook, axes_towards
from lowsky.render.mesh import Mesh, rotation
from lowsky.render.raster import Indices, rasterise

FINE_SIDE = 170  # a smaller thing is drawn at two or three samples a pixel, each way
MAP_SIDE = 160  # of the maps of shadow and height
MARGIN_M = 1.2
SHELTER_M = (0.25, 0.8)  # how far around a point its neighbours keep the sky from it


@dataclass(frozen=True)
class Cast:
    """Arrays of length n hold the samples that fall on the thing."""

    mesh: Mesh
    samples: int  # to a pixel, each way
    origin_xy: Indices  # of the mesh, in pixels from the corner
    where: Indices  # (n,), in the flattened samples
    faces: Indices  # (n,)
    points: Floats  # (n, 3), in the mesh's own axes
    normals: Floats  # of the triangles, towards the viewer, in the scene's axes
    sunlit: Floats  # (n,), from 0 to 1
    open_sky: Floats  # (n,)
    cover: Pixels  # (height, width): the share of each pixel that the thing takes
    ground_sunlit: Pixels  # (height, width)
    ground_open_sky: Floats
    base_xy: Pixels  # the outline of the ground under it, in pixels from the origin
    extents_xy: Floats  # its length and its width on the ground, as steps in pixels


def cast(mesh: Mesh, heading: float, outlook: Outlook) -> Cast:
    """`heading` is in degrees, counterclockwise from the picture's right."""
    corners = mesh.turned(heading).triangles
    axes, sun = outlook.axes, outlook.sun_axes
    flat = corners.reshape(-1, 3)
    fallen = (flat - flat[:, 2:].clip(0) * sun[2] / sun[2, 2]) * np.array([1, 1, 0], np.float32)
    seen = np.concatenate([flat, fallen]) @ axes[:2].T
    scale = outlook.metres_per_pixel
    origin = np.ceil((MARGIN_M - seen.min(0)) / scale).astype(np.int64)
    width, height = (np.ceil((seen.max(0) + MARGIN_M) / scale).astype(int) + origin).tolist()
    samples = int(np.clip(FINE_SIDE * scale / np.ptp(seen[: len(flat)], axis=0).max(), 1, 3) + 0.4)

    per_metre = np.array([samples / scale, samples / scale, 1], np.float32)
    shift = np.array([*(origin * samples), 0], np.float32)
    projected = (flat @ axes.T * per_metre + shift).reshape(-1, 3, 3)
    faces, depth = rasterise(projected, (width * samples, height * samples))
    where = np.flatnonzero(faces >= 0)
    rows, columns = np.divmod(where, width * samples)
    placed = np.column_stack([columns + 0.5, rows + 0.5, depth.ravel()[where]]).astype(np.float32)
    points = (placed - shift) / per_metre @ axes
    where, points = where[points[:, 2] >= 0], points[points[:, 2] >= 0]
    faces = faces.ravel()[where]
    cover = np.zeros(depth.size, np.float32)
    cover[where] = 1

    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    normals /= np.linalg.norm(normals, axis=1, keepdims=True) + 1e-12
    normals *= np.where(normals @ axes[2] > 0, np.float32(-1), np.float32(1))[:, None]
    grid = (np.indices((width, height), np.float32).T.reshape(-1, 2) + 0.5 - origin) * scale
    ground = np.pad(grid @ np.linalg.inv(axes[:2, :2]).T, ((0, 0), (0, 1))).astype(np.float32)
    from_sun, from_above = _DepthMap(corners, sun), _DepthMap(corners, axes_towards(0, 0))
    lifted = points + normals[faces] * np.float32(1.5 * from_sun.cell + 0.02)
    both = np.concatenate([lifted, ground])
    sunlit, open_sky = from_sun.reaches(both), _open_sky(from_above, both)
    count = len(points)
    base = cv2.convexHull(outlook.pixels_of(flat[:, :2]).astype(np.int32))[:, 0]
    return Cast(
        mesh,
        samples,
        origin,
        where,
        faces,
        points @ rotation(heading),
        normals,
        sunlit[:count],
        open_sky[:count],
        cv2.resize(cover.reshape(depth.shape), (width, height), interpolation=cv2.INTER_AREA),
        cv2.GaussianBlur(sunlit[count:].reshape(height, width), (0, 0), 0.7),
        open_sky[count:].reshape(height, width),
        base,
        outlook.pixels_of(
            rotation(heading).T[:2, :2] * np.ptp(mesh.triangles[..., :2], axis=(0, 1))[:, None]
        ),
    )


class _DepthMap:
    """The thing as seen along a direction."""

    def __init__(self, corners: Floats, axes: Floats) -> None:
        seen = corners.reshape(-1, 3) @ axes.T
        self._axes, self._corner = axes, seen[:, :2].min(0) - 2 * MARGIN_M
        extent = seen[:, :2].max(0) + 2 * MARGIN_M - self._corner
        self.cell = float(extent.max()) / MAP_SIDE
        seen[:, :2] = (seen[:, :2] - self._corner) / self.cell
        width, height = np.ceil(extent / self.cell).astype(int).tolist()
        _, self.depth = rasterise(seen.reshape(-1, 3, 3), (width, height))

    def cells_of(self, points: Floats) -> Indices:
        columns, rows = ((self._axes[:2] @ points.T - self._corner[:, None]) / self.cell).astype(np.int64)
        height, width = self.depth.shape
        return np.asarray(rows.clip(0, height - 1) * width + columns.clip(0, width - 1))

    def reaches(self, points: Floats) -> Floats:
        return np.asarray(points @ self._axes[2] <= self.depth.take(self.cells_of(points)), np.float32)


def _open_sky(from_above: _DepthMap, points: Floats) -> Floats:
    """A point is sheltered as far as the surface around it stands higher."""
    heights, cells = (-from_above.depth).clip(0), from_above.cells_of(points)
    open_sky = np.ones(len(points), np.float32)
    for reach in SHELTER_M:
        around = cv2.GaussianBlur(heights, (0, 0), reach / from_above.cell).take(cells)
        rise = (around - points[:, 2]).clip(0)
        open_sky *= 1 - 0.75 * rise / (rise + 2.2 * reach)
    return open_sky
