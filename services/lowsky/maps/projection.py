"""Brings features from their files' coordinate systems to longitude and latitude."""

from collections import defaultdict

import numpy as np
import shapely
from pyproj import CRS, Transformer
from pyproj.exceptions import ProjError
from pyproj.network import set_network_enabled  # type: ignore[attr-defined]

from lowsky.core.errors import LowskyError
from lowsky.core.messages import Floats
from lowsky.maps.features import GRID, WGS_84, Feature

EDGE_STEP_M = 500.0  # straight edges on a grid are curves in degrees
MOST_STEPS = 1000
ROUND_TRIP = 10_000  # metres or feet; far more than any two ways between datums differ


def to_degrees(features: list[Feature], stated: str | None, outlines: bool) -> None:
    """Changes the features in place. With `outlines`, edges stay straight on their own grid."""
    fallback = _system(stated, "map.crs") if stated else None
    groups = defaultdict(list)
    for feature in features:
        groups[feature.crs].append(feature)
    for declared, group in groups.items():
        if not len(points := _gathered(group)):
            continue
        if not np.isfinite(points).all():
            raise LowskyError("holds a coordinate that isn't a finite number")
        system = _system_of(points, declared, fallback)
        degrees, done = _transformed(points, system), 0
        if outlines and system.is_projected:
            for feature in group:
                _subdivide(feature, EDGE_STEP_M / system.axis_info[0].unit_conversion_factor)
            degrees = _transformed(_gathered(group), system)
        for array in (array for feature in group for array in feature.arrays()):
            array[:, :2] = degrees[done : done + len(array)]
            done += len(array)


def _gathered(features: list[Feature]) -> Floats:
    return np.vstack([np.empty((0, 3)), *(array for feature in features for array in feature.arrays())])[
        :, :2
    ]


def _system(text: str, where: str) -> CRS:
    try:
        system = CRS.from_user_input(text.strip())
    except ProjError:
        raise LowskyError(
            f"{where}: {text[:60]!r} isn't a known coordinate system; give one such as EPSG:25832"
        ) from None
    if not (system.is_projected or system.is_geographic):
        raise LowskyError(
            f"{where}: {system.name!r} isn't tied to a map; use a projected or geographic system"
        )
    return system


def _system_of(points: Floats, declared: str | None, fallback: CRS | None) -> CRS:
    if declared and declared != GRID:
        return _system(declared, "its coordinate system")
    if declared is None and (abs(points) <= 360).all():
        # One setting serves the route and the zones, and perhaps only one of them is projected.
        return fallback if fallback and fallback.is_geographic else CRS(WGS_84)
    if fallback is None:
        x, y = points[abs(points).max(axis=1).argmax()]
        raise LowskyError(
            f"declares no coordinate system, and {x:.10g}, {y:.10g} isn't longitude and latitude; "
            "name the system in map.crs, such as EPSG:25832"
        )
    return fallback


def _transformed(points: Floats, system: CRS) -> Floats:
    set_network_enabled(False)  # PROJ can fetch datum grids
    try:
        transformer = Transformer.from_crs(system, WGS_84, always_xy=True)
        lons, lats = transformer.transform(*points.T)
    except ProjError:
        raise LowskyError(f"{system.name!r} can't be converted to WGS 84") from None
    on_globe = (abs(lats) <= 90) & (abs(lons) <= 360)
    if system.is_projected:  # a northing with a digit too many would go round the globe
        on_globe &= abs(transformer.transform(lons, lats, direction="INVERSE")[1] - points[:, 1]) < ROUND_TRIP
    if not on_globe.all():
        x, y = points[on_globe.argmin()]
        swapped = system.is_geographic and abs(x) <= 90 and abs(y) <= 360
        fix = "longitude and latitude seem swapped" if swapped else "check the coordinate system"
        raise LowskyError(f"{x:.10g}, {y:.10g} is no place in {system.name}; {fix}")
    return np.column_stack([lons, lats])


def _subdivide(feature: Feature, step: float) -> None:
    def finer(array: Floats) -> Floats:
        if len(array) < 2:
            return array
        line = shapely.LineString(array[:, :2])
        return shapely.get_coordinates(line.segmentize(max(step, line.length / MOST_STEPS)), include_m=True)

    feature.lines = [finer(line) for line in feature.lines]
    feature.polygons = [[finer(ring) for ring in rings] for rings in feature.polygons]
