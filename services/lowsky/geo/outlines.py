"""Many small polygons anywhere on the globe. They are worked on a few kilometres at a time, in the plane."""

from collections.abc import Iterator, Sequence

import numpy as np
import shapely
from scipy.spatial import KDTree

from lowsky.core.messages import Floats, Point
from lowsky.geo.earth import LocalFrame, from_ecef, to_ecef
from lowsky.geo.strips import Indices

CELL_M = 4000.0


class Outlines:
    def __init__(self, outlines: Sequence[Sequence[Point]]) -> None:
        """Each is (lat, lon) corners. One that has fewer than three holds no ground."""
        outlines = [outline for outline in outlines if len(outline) >= 3]
        self._counts = np.array([len(outline) for outline in outlines], np.intp)
        self._corners = to_ecef(*np.array([corner for each in outlines for corner in each]).reshape(-1, 2).T)
        self._firsts = self._counts.cumsum() - self._counts
        spans = np.linalg.norm(self._corners - self._corners[self._firsts.repeat(self._counts)], axis=1)
        self._radii = np.maximum.reduceat(spans, self._firsts)

    def may_be_within(self, points: Floats, radius_m: float) -> np.ndarray:
        """For each ECEF point, False if every outline is farther away."""
        reach = radius_m + self._radii.max(initial=0)
        distances, _ = KDTree(self._corners[self._firsts]).query(points, distance_upper_bound=reach)
        return np.asarray(distances < np.inf)

    def union_near(self, frame: LocalFrame, radius_m: float) -> shapely.Geometry:
        """In metres east and north of the frame's origin. It is complete as far as the radius."""
        distances = np.linalg.norm(self._corners[self._firsts] - frame.origin, axis=1)
        near = distances <= radius_m + self._radii
        corners, counts = self._corners[near.repeat(self._counts)], self._counts[near]
        if not len(counts):
            return shapely.Polygon()
        rings = shapely.linearrings(level(frame, corners), indices=np.arange(len(counts)).repeat(counts))
        polygons = shapely.make_valid(shapely.polygons(rings), method="structure", keep_collapsed=False)
        union = shapely.union_all(polygons)
        shapely.prepare(union)
        return shapely.Polygon() if union.is_empty else union

    def hold(self, lats: Floats, lons: Floats, radii_m: Floats) -> np.ndarray:
        """For each circle, whether all of it is within the outlines."""
        points, held = to_ecef(lats, lons), np.zeros(len(lats), bool)
        for frame, members, radius_m in cells(points):
            union = self.union_near(frame, radius_m + float(radii_m[members].max()))
            centres = level(frame, points[members])
            to_edge = shapely.distance(shapely.boundary(union), shapely.points(centres))
            held[members] = shapely.contains_xy(union, *centres.T) & (to_edge >= radii_m[members])
        return held


def cells(points: Floats) -> Iterator[tuple[LocalFrame, Indices, float]]:
    """Groups ECEF points that lie together: a frame among them, their numbers, and how far out they lie."""
    if not len(points):
        return
    keys = (points // CELL_M).astype(np.int64) @ [1 << 32, 1 << 16, 1]
    order = np.argsort(keys, kind="stable")
    for members in np.split(order, np.flatnonzero(np.diff(keys[order])) + 1):
        lat, lon, _ = from_ecef(points[members].mean(0))
        frame = LocalFrame(float(lat), float(lon))
        yield frame, members, float(np.linalg.norm(points[members] - frame.origin, axis=1).max())


def level(frame: LocalFrame, points: Floats) -> Floats:
    """ECEF points as east and north."""
    return np.asarray((points - frame.origin) @ frame.axes[:2].T)
