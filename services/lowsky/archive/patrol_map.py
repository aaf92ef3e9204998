"""What the patrol report's map draws, in Web Mercator metres east and south of a point nearby."""

import math
from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import Any

import numpy as np
import shapely
from numpy.typing import ArrayLike

from lowsky.core.messages import Floats, Point
from lowsky.core.patrol import Look, PatrolResult
from lowsky.geo.coverage import FARTHEST_STEP_M
from lowsky.geo.earth import EQUATOR_M, from_ecef
from lowsky.geo.route import Route

DETAIL_M = 0.2
MOST_TICKS = 10_000
LAST_LATITUDE = 89.9


def map_data(
    result: PatrolResult, looks: Sequence[Look], route: Route | None, findings: Sequence[dict[str, Any]]
) -> dict[str, Any] | None:
    """None if nothing has a position. Lines and rings are flat lists: x, y, x, y..."""
    placed = [finding for finding in findings if "lat" in finding]
    places = [(each["lat"], each["lon"]) for each in placed]
    flown = [point for look in looks for point in (look.aircraft, *look.footprint.shown[:1]) if point]
    known = [*flown, *places, *([(route.lines[0].lats[0], route.lines[0].lons[0])] if route else [])]
    if not known:
        return None
    sheet = _Sheet(*known[0])
    return {
        "origin": sheet.origin.tolist(),
        "corridor_m": result.corridor_m,
        "route": sheet.lines(_route_paths(route)) if route else [],
        "ticks": _ticks(sheet, route) if route else [],
        "unseen": sheet.lines(stretch.path for stretch in result.unseen),
        "path": sheet.lines(_passes(sheet, looks)),
        "searched": sheet.rings(look.footprint.searched for look in looks),
        "flawed": sheet.rings(look.footprint.shown for look in looks if look.footprint.flaw),
        "findings": [
            [*xy, each["error_m"], each["tone"], each["mark"]]
            for xy, each in zip(sheet.project(places).round(2).tolist(), placed, strict=True)
        ],
    }


class _Sheet:
    def __init__(self, lat: float, lon: float) -> None:
        self._lon = lon
        self.origin = np.zeros(2)
        self.origin = self.project([lat, lon])[0]

    def project(self, points: ArrayLike) -> Floats:
        lats, lons = np.reshape(points, (-1, 2)).T
        east = np.radians(self._lon + (lons - self._lon + 180) % 360 - 180)  # whole across the antimeridian
        radians = np.radians(np.clip(lats, -LAST_LATITUDE, LAST_LATITUDE))
        north = np.arcsinh(np.tan(radians))
        return np.asarray(EQUATOR_M * np.stack([east, -north], 1) - self.origin)

    def lines(self, paths: Iterable[ArrayLike]) -> list[list[float]]:
        return _flat([shapely.LineString(self.project(path)) for path in paths])

    def rings(self, outlines: Iterable[Sequence[Point]]) -> list[list[float]]:
        polygons = [shapely.Polygon(self.project(outline)) for outline in outlines if len(outline) >= 3]
        union = shapely.union_all(shapely.make_valid(polygons, method="structure", keep_collapsed=False))
        return _flat(shapely.get_rings(shapely.get_parts(union)))


def _flat(lines: Any) -> list[list[float]]:
    simpler = shapely.simplify(lines, DETAIL_M, preserve_topology=False)
    return [shapely.get_coordinates(line).round(1).ravel().tolist() for line in simpler]


def _lat_lon(points: Floats) -> Floats:
    return np.stack(from_ecef(points)[:2], -1)


def _route_paths(route: Route) -> Iterable[Floats]:
    """From its short pieces, as a long geodesic isn't straight on the map."""
    starts, ends, lines, *_ = route.pieces()
    starts, ends = _lat_lon(starts), _lat_lon(ends)
    for pieces in np.split(np.arange(len(lines)), np.flatnonzero(np.diff(lines)) + 1):
        yield np.vstack([starts[pieces], ends[pieces[-1]]])


def _ticks(sheet: _Sheet, route: Route) -> list[list[float]]:
    """At round chainages: x, y, the line's direction there, and the chainage."""
    starts, ends, _, firsts, rates = route.pieces()
    rises = rates * np.linalg.norm(ends - starts, axis=1)
    step = 10 ** math.ceil(math.log10(max(abs(rises).sum() / MOST_TICKS, 10)))
    spans = np.sort([firsts, firsts + rises], axis=0).round(2)
    low, high = np.ceil(spans / step).astype(np.int64)
    counts = high - low
    pieces = np.arange(len(counts)).repeat(counts)
    chainages = step * (np.arange(len(pieces)) + (low - counts.cumsum() + counts)[pieces])
    starts, ends = (sheet.project(_lat_lon(points[pieces])) for points in (starts, ends))
    points = starts + (ends - starts) * ((chainages - firsts[pieces]) / rises[pieces])[:, None]
    angles = np.angle((ends - starts) @ [1, 1j])
    return list(np.column_stack([points, angles, chainages]).round(2).tolist())


def _passes(sheet: _Sheet, looks: Sequence[Look]) -> Iterable[Floats]:
    """The flight path, broken where the pictures jump to another place."""
    for is_placed, run in groupby(looks, lambda look: look.aircraft is not None):
        points = np.array([look.aircraft for look in run] if is_placed else []).reshape(-1, 2)
        steps = np.linalg.norm(np.diff(sheet.project(points), axis=0), axis=1)
        jumps = steps * np.cos(np.radians(points[1:, 0])) > FARTHEST_STEP_M
        yield from (part for part in np.split(points, np.flatnonzero(jumps) + 1) if len(part) > 1)
