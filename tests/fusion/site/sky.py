"""Made-up flights, seen by cameras that talk to a site as their fusion stages would."""

import math
from dataclasses import dataclass, replace

import numpy as np

from lowsky.core.messages import Event
from lowsky.core.place import Sightline, View
from lowsky.fusion.site.site import Site
from lowsky.geo.earth import LocalFrame

HERE = LocalFrame(-33.9, 179.9995, 100)  # the sites straddle the date line
EPOCH = 1_800_000_000
BOX_ERROR = 0.1
ALERT_AFTER_S, CLOSE_AFTER_S = 1.0, 5.0


def straight(start, velocity=(0, 0, 0)):
    return lambda time: np.add(start, np.multiply(velocity, time))


def circling(centre, radius=30.0, speed=8.0, phase=0.0):
    def place(time):
        angle = phase + speed * time / radius
        return np.add(centre, (radius * math.cos(angle), radius * math.sin(angle), 4 * math.sin(2 * angle)))

    return place


@dataclass
class Camera:
    name: str
    place: object  # east, north and up, or a function of time that gives them
    rate: float = 10.0
    track: object = lambda drone, time: drone  # None while it doesn't see that drone
    angle_error: float = 0.3  # stated; its true bias is drawn to match
    shake: float = 0.0  # the share of that error that is drawn anew for each frame
    position_error_m: float = 0.3
    delay: object = lambda time: 0.0  # until its view reaches the site
    clock_error: float = 0.0
    is_up: object = lambda time: True
    height_kind: str = "above_sea_m"

    def views(self, flights, seconds, rng):
        bias = rng.normal(0, math.radians(self.angle_error) / 2.5, 3)
        for time in np.arange(rng.uniform(0, 1 / self.rate), seconds, 1 / self.rate).tolist():
            place = np.array(self.place(time) if callable(self.place) else self.place, float)
            lat, lon, height = map(float, HERE.to_geodetic(place))
            axes = LocalFrame(lat, lon).axes @ HERE.axes.T
            turn = bias + self.shake * rng.normal(0, math.radians(self.angle_error) / 2.5, 3)
            lines, shown = [], {}
            for drone, flight in enumerate(flights):
                if (track := self.track(drone, time)) is not None:
                    ray = axes @ (flight(time) - place)
                    ray = ray / np.linalg.norm(ray) + rng.normal(0, math.radians(BOX_ERROR) / 4, 3)
                    ray += ray[[2, 0, 1]] * turn[[1, 2, 0]] - ray[[1, 2, 0]] * turn[[2, 0, 1]]
                    lines.append(Sightline(track, tuple((ray / np.linalg.norm(ray)).tolist()), BOX_ERROR))
                    shown[track] = drone
            stand = lat, lon, height, self.height_kind, self.position_error_m, self.angle_error
            if self.is_up(time):
                yield View(self.name, time, EPOCH + time + self.clock_error, *stand, tuple(lines)), shown


def triangle(**settings):
    places = {"a": (-60, -40, 2), "b": (70, -30, 5), "c": (10, 90, 3)}
    return [Camera(name, place, **settings) for name, place in places.items()]


def changed(cameras, **by_name):
    return [replace(camera, **by_name.get(camera.name, {})) for camera in cameras]


class Run:
    def __init__(self, cameras, flights, seconds, seed=0):
        self.site, self.flights = Site(), flights
        self.sightings = []  # time, camera, drone and fix
        self.events = {}  # the last revision of each
        self.alerts = []  # the time and drone of each alert that is passed on
        self._open, self._began_on = {camera.name: {} for camera in cameras}, {}
        rng = np.random.default_rng(seed)
        views = [
            (view.time + camera.delay(view.time), view, shown)
            for camera in cameras
            for view, shown in camera.views(flights, seconds, rng)
        ]
        for _, view, shown in sorted(views, key=lambda each: each[0]):
            self._take(view, shown)
        for camera, events in self._open.items():
            for event in events.values():
                self._keep(self.site.revise(camera, event, True))
        self._keep(self.site.finish())

    def _take(self, view, shown):
        fixes, events = self.site.see(view), self._open[view.camera]
        for track, drone in shown.items():
            fix = fixes.get(track)
            self.sightings.append((view.time, view.camera, drone, fix))
            id = f"{view.camera}-{len(self._began_on)}"
            event = events.get(track) or Event(id, view.camera, track, "drone", 0.9, view.time, view.time)
            self._began_on.setdefault(event.id, drone)
            is_due = event.alert_time is None and view.time - event.start >= ALERT_AFTER_S
            alerts = is_due and not (fix and fix.alerted)
            is_news = track not in events or alerts or int(view.time) > int(event.end)
            place = {"lat": fix.lat, "lon": fix.lon, "above_sea_m": fix.height_m} if fix else {}
            alert_time = view.time if alerts else event.alert_time
            events[track] = event = replace(event, end=view.time, alert_time=alert_time, **place)
            if is_news:
                self._keep(self.site.revise(view.camera, event, False))
            if alerts and not self.events[event.id].event.merged_into:
                self.alerts.append((view.time, drone))
        for track in [track for track, event in events.items() if view.time - event.end > CLOSE_AFTER_S]:
            self._keep(self.site.revise(view.camera, events.pop(track), True))

    def _keep(self, revisions):
        self.events |= {revision.event.id: revision for revision in revisions}

    def fixes(self, start=0, end=math.inf):
        return [each for each in self.sightings if each[3] and start <= each[0] < end]

    def coverage(self, start=0, end=math.inf):
        return np.mean([fix is not None for time, *_, fix in self.sightings if start <= time < end])

    def errors(self, start=0, end=math.inf):
        """Each fix's distance from the drone that its track was on, and its stated error."""
        fixes = self.fixes(start, end)
        lats, lons, heights, radii = np.array([(f.lat, f.lon, f.height_m, f.error_m) for *_, f in fixes]).T
        truth = np.array([self.flights[drone](time) for time, _, drone, _ in fixes])
        return np.linalg.norm(HERE.to_local(lats, lons, heights) - truth, axis=1), radii

    def things(self):
        """For each event that stands for a thing, the drones that it and its merged events began on."""
        assert all(revision.closed for revision in self.events.values())
        drones = {id: set() for id, revision in self.events.items() if not revision.event.merged_into}
        for id, revision in self.events.items():
            drones[revision.event.merged_into or id].add(self._began_on[id])
        return sorted(map(sorted, drones.values()))
