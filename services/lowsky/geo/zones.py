"""Named areas on the map. Their edges are straight in longitude and latitude, as GeoJSON's are."""

import math
from collections.abc import Iterable

import numpy as np
import shapely
from numpy.typing import ArrayLike
from shapely.affinity import translate
from shapely.geometry.base import BaseGeometry

from lowsky.core.errors import LowskyError
from lowsky.core.messages import Floats
from lowsky.geo.earth import ECCENTRICITY_2, EQUATOR_M

TURNS = (-360, 0, 360)  # a copy on each side meets whatever crosses the antimeridian
TANGLED = 30  # times the way round it; repairs take as long as the square of this


class Zones:
    def __init__(self, polygons: Iterable[tuple[str, shapely.Polygon]]) -> None:
        """Takes longitudes and latitudes. Polygons that share a name are one zone."""
        parts: dict[str, list[shapely.Geometry]] = {}
        for name, polygon in polygons:
            parts.setdefault(name, []).append(_repaired(name, polygon))
        areas = {name: shapely.union_all(shapes) for name, shapes in parts.items()}
        for name, area in areas.items():
            if area.is_empty:
                raise LowskyError(f"zone {name!r} has no area")
        self.names = tuple(areas)
        self._by_size = sorted(areas, key=lambda name: _size(areas[name]))
        copies = [translate(areas[name], turn) for name in self._by_size for turn in TURNS]
        shapely.prepare(copies)
        self._tree = shapely.STRtree(copies)

    def at(self, lat: float, lon: float, within_m: float = 0.0) -> list[str]:
        """The zones that hold the point, then those that come within the distance. Smaller ones first."""
        return self._near(shapely.points(lon, lat), lat, within_m)

    def crossed(self, lats: ArrayLike, lons: ArrayLike, within_m: float = 0.0) -> list[str]:
        """As `at`, for a polyline of up to some tens of kilometres."""
        points = _unwrapped(np.column_stack([lons, lats]))
        shape = shapely.LineString(points) if np.ptp(points, axis=0).any() else shapely.Point(points[0])
        return self._near(shape, float(points[:, 1].mean()), within_m)

    def rings(self, name: str) -> list[Floats]:
        """The zone's outlines and holes, as longitudes and latitudes."""
        area = self._tree.geometries[self._by_size.index(name) * len(TURNS) + TURNS.index(0)]
        return [shapely.get_coordinates(ring) for ring in shapely.get_rings(shapely.get_parts(area))]

    def _near(self, shape: shapely.Geometry, lat: float, within_m: float) -> list[str]:
        names = self._touching(shape)
        if within_m > 0 and len(names) < len(self.names):
            scale = _metres_per_degree(lat)
            if len(self._tree.query(shape, "dwithin", within_m / scale.min())):  # widening is the slow part
                in_metres = shapely.transform(shape, lambda xy: xy * scale)
                widened = shapely.buffer(in_metres, within_m, quad_segs=16)
                names += self._touching(shapely.transform(widened, lambda xy: xy / scale))
        return list(dict.fromkeys(names))

    def _touching(self, shape: shapely.Geometry) -> list[str]:
        near = self._tree.query(shape)
        touched = near[shapely.intersects(self._tree.geometries[near], shape)]
        return [self._by_size[copy // len(TURNS)] for copy in sorted(touched.tolist())]


def _metres_per_degree(lat: float) -> Floats:
    """Of longitude and of latitude."""
    squeeze = 1 - ECCENTRICITY_2 * math.sin(math.radians(lat)) ** 2
    radii = math.cos(math.radians(lat)), (1 - ECCENTRICITY_2) / squeeze
    return np.radians(radii) * EQUATOR_M / math.sqrt(squeeze)


def _size(area: BaseGeometry) -> float:
    return float(area.area * _metres_per_degree(area.centroid.y).prod())


def _repaired(name: str, polygon: shapely.Polygon) -> shapely.Geometry:
    shell = _unwrapped(shapely.get_coordinates(polygon.exterior))
    holes = [_unwrapped(shapely.get_coordinates(ring)) for ring in polygon.interiors]
    middle = (shell[:, 0].min() + shell[:, 0].max()) / 2
    for hole in holes:
        hole[:, 0] += 360 * round((middle - hole[0, 0]) / 360)
    outline = shapely.LinearRing(shell)
    if outline.length > TANGLED * outline.convex_hull.length and not outline.is_simple:
        raise LowskyError(f"zone {name!r} crosses itself all over; put its corners in order")
    return shapely.make_valid(shapely.Polygon(shell, holes), method="structure", keep_collapsed=False)


def _unwrapped(points: Floats) -> Floats:
    """Each edge goes the short way round, but for one that spans the whole map."""
    steps = np.diff(points[:, 0], prepend=points[0, 0])
    wraps = np.round(steps / 360)
    turns = np.where(abs(steps) == 360, 0, wraps).cumsum()
    return np.column_stack([points[:, 0] - 360 * turns, points[:, 1]])
