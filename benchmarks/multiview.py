"""Feeds several cameras' sightings to the fusion stage in time order, and scores its positions and events.

FOLDER holds cameras.json, sightings.csv and truth.csv. The truth is read only for scoring. If the sightings
are of several drones, truth.csv may tell them apart in a column named drone.
"""

import argparse
import csv
import itertools
import json
import time
from collections import defaultdict
from pathlib import Path

import numpy as np

from lowsky.core.bundle import Manifest, Thresholds
from lowsky.core.camera_settings import Calibration, CameraSettings
from lowsky.core.messages import Detection, Scan
from lowsky.core.settings import Settings
from lowsky.embedded.joined import JoinedEvents
from lowsky.fusion.fusion import Fusion
from lowsky.geo.earth import LocalFrame

ORIGIN = LocalFrame(47.4, 8.5, 500)  # the folder gives only metres east, north and up
EPOCH = 1_800_000_000
MODEL = Manifest(("drone", "bird"), {}, None, Thresholds(), (), {})
DRONE = np.array([0.98, 0.02])
BOX_SHARE = 0.008  # of the focal length: half a metre at 60 m
STEP_S = 0.2  # of the coverage
GHOST_M = 5.0


class Follower:
    """Stands in for the gate. It numbers candidates by their positions alone, so it can mix drones up."""

    MEMORY_S = 0.5
    REACH_RAD, REACH_RAD_PER_S, UNKNOWN_RAD_PER_S = 0.01, 0.15, 0.6

    def __init__(self, focal_px):
        self._focal_px, self._numbers, self._known = focal_px, itertools.count(1), {}

    def number(self, now, points):
        self._known = {id: known for id, known in self._known.items() if now - known[0] < self.MEMORY_S}
        matches = []
        for id, (then, place, velocity) in self._known.items():
            expected = place if velocity is None else place + velocity * (now - then)
            rate = self.UNKNOWN_RAD_PER_S if velocity is None else self.REACH_RAD_PER_S
            reach = self._focal_px * (self.REACH_RAD + rate * (now - then))
            distances = np.linalg.norm(points - expected, axis=1)
            matches += [(distances[index], id, index) for index in np.flatnonzero(distances < reach)]
        ids = {}
        for _, id, index in sorted(matches):
            if index not in ids and id not in ids.values():
                ids[index] = id
        for index, point in enumerate(points):
            if index in ids:
                then, place, _ = self._known[ids[index]]
                self._known[ids[index]] = now, point, (point - place) / (now - then)
            else:
                ids[index] = next(self._numbers)
                self._known[ids[index]] = now, point, None
        return {id: tuple(points[index].tolist()) for index, id in ids.items()}


def read_rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def settings_of(camera, angle_error, position_error_m):
    lens = {key: camera[key] for key in ("width", "height", "fx", "fy", "cx", "cy")}
    lat, lon, height = map(float, ORIGIN.to_geodetic([camera["east"], camera["north"], camera["up"]]))
    stated = CameraSettings(
        lat=lat,
        lon=lon,
        above_ellipsoid_m=height,
        yaw=camera["yaw"],
        pitch=camera["pitch"],
        roll=camera["roll"],
        calibration=Calibration(**lens, distortion=tuple(camera["distortion"])),
        angle_error=angle_error,
        position_error_m=position_error_m,
    )
    return Settings(site="multiview", camera=stated)


def frames_of(sightings, shifts, end):
    """One camera's (time, points) for each frame, from its rows of time, x and y.

    A camera sees all drones in the same frames, so a shifted copy is interpolated to the frames' times.
    """
    times = np.unique(sightings[:, 0])
    period = np.median(np.diff(times)) if len(times) > 1 else STEP_S
    first = times[0] - period * ((times[0] - min([0, *shifts])) // period + 1)
    gaps = itertools.pairwise([first, *times, end + period])
    ticks = np.concatenate([np.linspace(a, b, max(round((b - a) / period), 1) + 1)[1:] for a, b in gaps])
    points = defaultdict(list)
    for now, *point in sightings:
        points[now].append(point)
    if shifts and len(times) < len(sightings):
        raise SystemExit("--shifts needs a folder with one drone")
    for shift in shifts:
        after = np.clip(np.searchsorted(times, ticks - shift), 1, len(times) - 1)
        start, stop = times[after - 1], times[after]
        for now in ticks[(start <= ticks - shift) & (ticks - shift <= stop) & (stop - start < 2.5 * period)]:
            points[now].append([np.interp(now - shift, times, sightings[:, axis]) for axis in (1, 2)])
    return [(float(now), np.array(sorted(points[now])).reshape(-1, 2)) for now in ticks]


class Feed:
    def __init__(self, camera, settings, see):
        self.name, self.fusion = camera["camera"], Fusion(camera["camera"], settings, MODEL, see)
        self._size_wh, self._box_px = (camera["width"], camera["height"]), BOX_SHARE * camera["fy"]
        self._follower, self._frames = Follower(camera["fy"]), itertools.count()

    def process(self, now, points):
        # The sightings count from the centre of the first pixel, as OpenCV does.
        candidates, size = self._follower.number(now, points + 0.5), self._box_px
        scan = Scan(next(self._frames), now, self._size_wh, None, candidates, None, utc=EPOCH + now)
        boxes = {id: (x - size / 2, y - size / 2, size, size) for id, (x, y) in candidates.items()}
        return self.fusion.process(scan, [Detection(id, 0.99, DRONE, box) for id, box in boxes.items()])


def fuse(cameras, sightings, shifts, angle_error, position_error_m):
    """Each position with its time, the events, the alerts that a user gets, and the site's cost."""
    joined, costs, places, alerts = JoinedEvents(), [], [], []

    def see(view):
        started = time.thread_time()
        fixes = joined.site.see(view)
        costs.extend([time.thread_time() - started] * bool(view.sightlines))
        return fixes

    def publish(feed, update):
        places.extend((each.time, each.place) for each in update.sightings if each.place.lat is not None)
        alerts.extend(joined.note(feed.name, update))

    feeds = [Feed(each, settings_of(each, angle_error, position_error_m), see) for each in cameras]
    end = max(rows[-1, 0] for rows in sightings.values()) + max([0, *shifts])
    frames = [(*frame, feed) for feed in feeds for frame in frames_of(sightings[feed.name], shifts, end)]
    for now, points, feed in sorted(frames, key=lambda frame: frame[0]):
        publish(feed, feed.process(now, points))
    for feed in feeds:
        publish(feed, feed.fusion.finish())
        joined.expect_no_more(feed.name)
    joined.finish()
    return places, joined.take_complete(), alerts, float(np.mean(costs))


def read_flights(folder, shifts):
    """Rows of time, east, north and up for each drone."""
    flights = defaultdict(list)
    for row in read_rows(folder / "truth.csv"):
        flights[row.get("drone")].append([float(row[key]) for key in ("time_s", "east", "north", "up")])
    return [np.add(sorted(rows), [shift, 0, 0, 0]) for rows in flights.values() for shift in (0, *shifts)]


def at(flight, times):
    """NaN where the truth has ended."""
    place = np.stack([np.interp(times, flight[:, 0], flight[:, axis]) for axis in (1, 2, 3)], 1)
    return np.where(((times > flight[0, 0] - 0.5) & (times < flight[-1, 0] + 0.5))[:, None], place, np.nan)


def steps(times):
    return set((np.asarray(times) // STEP_S).astype(int).tolist())


def score(places, flights, sightings, shifts):
    """Each position is scored against the nearest drone."""
    times = np.array([now for now, _ in places])
    lats, lons, heights, radii, speeds = np.array(
        [(p.lat, p.lon, p.above_ellipsoid_m, p.error_m, p.speed_m_s) for _, p in places], float
    ).T
    points = ORIGIN.to_local(lats, lons, heights)
    distances = np.array([np.linalg.norm(points - at(flight, times), axis=1) for flight in flights])
    distances[np.isnan(distances)] = np.inf
    known = np.isfinite(distances.min(0))
    nearest, errors = distances.argmin(0), distances.min(0)[known]
    true_speeds = [np.hypot(*(at(each, times + 0.2) - at(each, times - 0.2)).T[:2]) / 0.4 for each in flights]

    wanted = covered = 0
    for copy, shift in enumerate((0, *shifts)):
        seen = [steps(rows[:, 0] + shift) for rows in sightings.values()]
        by_two = set().union(*(a & b for a, b in itertools.combinations(seen, 2)))
        wanted += len(by_two)
        covered += len(by_two & steps(times[nearest % (len(shifts) + 1) == copy]))
    return {
        "positions": len(places),
        "worst_m": errors.max(),
        "ghosts": int((errors > GHOST_M).sum()),
        "error_m_covers": (errors <= radii[known]).mean(),
        "median_error_m": np.median(radii),
        "median_speed_error_m_s": np.nanmedian(
            abs(speeds - np.array(true_speeds)[nearest, range(len(times))])
        ),
        "median_m": np.median(errors),
        "p95_m": np.percentile(errors, 95),
        "coverage": covered / wanted,
    }


def measure(folder, shifts, only, angle_error, position_error_m):
    rows = defaultdict(list)
    for row in read_rows(folder / "sightings.csv"):
        if not only or row["camera"] in only:
            rows[row["camera"]].append([float(row[key]) for key in ("time_s", "x", "y")])
    cameras = [each for each in json.loads((folder / "cameras.json").read_bytes()) if each["camera"] in rows]
    if unseen := set(only or ()) - set(rows):
        raise SystemExit(f"{folder} has no sightings from {', '.join(sorted(unseen))}")
    sightings = {each["camera"]: np.array(sorted(rows[each["camera"]])) for each in cameras}
    places, events, alerts, cost_s = fuse(cameras, sightings, shifts, angle_error, position_error_m)
    figures = {"median_m": None, "p95_m": None, "coverage": 0.0}
    if places:
        scores = score(places, read_flights(folder, shifts), sightings, shifts)
        figures = {name: round(np.asarray(value).item(), 3) for name, value in scores.items()}
    return figures | {
        "events": sum(not event.merged_into for event in events),
        "camera_events": len(events),
        "alerts": len(alerts),
        "site_cpu_ms_a_view": round(1000 * cost_s, 3),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument(
        "--shifts", type=float, nargs="+", default=(), help="add copies, so many seconds later"
    )
    parser.add_argument("--only", nargs="+", metavar="CAMERA", help="leave the other cameras out")
    parser.add_argument("--angle-error", type=float, default=0.5, help="stated for each camera, in degrees")
    parser.add_argument("--position-error-m", type=float, default=0.3, help="stated for each camera")
    figures = measure(**vars(parser.parse_args()))
    headline = {name: figures.pop(name) for name in ("median_m", "p95_m", "coverage", "events")}
    print(json.dumps(figures))
    print(json.dumps(headline))


if __name__ == "__main__":
    main()
