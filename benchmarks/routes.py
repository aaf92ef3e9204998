"""Lookups against routes of 100,000 vertices: CPU time, and the error against pyproj's geodesics."""

import json
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from footage import print_table
from pyproj import Geod

from lowsky.maps.reading import read_route

GEOD = Geod(ellps="WGS84")
VERTICES, LOOKUPS, CHECKED, LENGTH_M = 100_000, 10_000, 30, 1e6


def winding_route(steps_m, random):
    """Eastwards from 5°E, over three UTM zones."""
    bearings = 80 + 50 * np.sin(steps_m.cumsum() / 3000) + random.normal(0, 3, len(steps_m))
    points = [(5.0, 52.0)]
    for bearing, step in zip(bearings, steps_m, strict=True):
        points.append(GEOD.fwd(*points[-1], bearing, step)[:2])
    return np.array(points)


def by_pyproj(points, bearings, lengths, lon, lat):
    """Searches along every segment that could be the nearest. Gives the distance and the chainage."""
    reach = GEOD.inv(*np.broadcast_arrays(lon, lat, *points.T))[2]
    near = np.flatnonzero(reach[:-1] - lengths <= reach.min())

    def distances(along):
        lons, lats, _ = GEOD.fwd(*points[near].T, bearings[near], along)
        return GEOD.inv(*np.broadcast_arrays(lon, lat, lons, lats))[2]

    low, high = np.zeros(len(near)), lengths[near]
    while (third := (high - low) / 3).max() > 1e-4:
        falling = distances(low + third) > distances(high - third)
        low, high = np.where(falling, low + third, low), np.where(falling, high, high - third)
    best = distances(low).argmin()
    return distances(low)[best], lengths[: near[best]].sum() + low[best]


def timed(work):
    started = time.process_time()
    return work(), f"{time.process_time() - started:.2f}"


def measure(points, within_m, random):
    with TemporaryDirectory() as folder:
        path = Path(folder, "route.geojson")
        path.write_text(json.dumps({"type": "LineString", "coordinates": points.tolist()}))
        route, load_s = timed(lambda: read_route(path))
    bearings, _, lengths = GEOD.inv(*points[:-1].T, *points[1:].T)
    segments = random.choice(len(lengths), LOOKUPS, p=lengths / lengths.sum())
    feet = GEOD.fwd(*points[segments].T, bearings[segments], lengths[segments] * random.random(LOOKUPS))[:2]
    lons, lats, _ = GEOD.fwd(*feet, random.uniform(0, 360, LOOKUPS), random.uniform(0, within_m, LOOKUPS))

    found, together_s = timed(lambda: route.nearest(lats, lons))
    _, singly_s = timed(lambda: [route.nearest([lat], [lon]) for lat, lon in zip(lats, lons, strict=True)])
    truth = np.array([by_pyproj(points, bearings, lengths, lons[n], lats[n]) for n in range(CHECKED)])
    errors = abs(truth - np.column_stack([found.distance_m, found.chainage_m])[:CHECKED]).max(axis=0)
    return [load_s, together_s, singly_s, *(f"{error:.3f}" for error in errors)]


def main():
    random = np.random.default_rng(0)
    spread = random.lognormal(0, 3, VERTICES - 1)
    even = winding_route(np.full(VERTICES - 1, LENGTH_M / VERTICES), random)
    uneven = winding_route(spread * LENGTH_M / spread.sum(), random)
    cases = [("Even", even, 1000), ("Uneven", uneven, 1000), ("Even", even, 100_000)]
    errors = ["Distance error, m", "Chainage error, m"]
    print_table(
        ["Spacing", "Points within", "Load, s", "At once, s", "Singly, s", *errors],
        [[name, f"{within // 1000} km", *measure(points, within, random)] for name, points, within in cases],
    )


if __name__ == "__main__":
    main()
