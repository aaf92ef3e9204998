"""Scripted cameras that write parcels to a real Redis, and fusion workers that are stepped by hand."""

from dataclasses import replace
from functools import cache

import numpy as np

from lowsky.bus.events import EventIndex
from lowsky.bus.feeds import FeedRegistry, new_uid
from lowsky.bus.leases import Leases
from lowsky.bus.parcels import Pace, send_parcel
from lowsky.core.camera_settings import CameraSettings
from lowsky.core.settings import Settings
from lowsky.fusion.service import Worker
from lowsky.geo.camera import Camera
from lowsky.geo.earth import LocalFrame, bearing_and_elevation
from lowsky.rpc.places import pack_pose
from lowsky.v1.bus_pb2 import FeedRecord, Parcel, Run, Stamp
from lowsky.v1.events_pb2 import EventFilter

RATE, SIZE, MIDNIGHT = 10, (1280, 720), 1_800_000_000
FIELD = LocalFrame(47.4, 8.5, 400)
SPOTS = {"west": (-120, -60, 2), "east": (110, -80, 2), "north": (10, 140, 2)}
DRONE = (1, 0, 0, 0)


def flight(time, drone=0):
    """Metres east, north and up."""
    return np.array([-45 + 3 * time + 15 * drone, 5 + 0.2 * time, 40 + 15 * drone])


@cache
def aimed(spot, target=(0, 10, 40), fov=50):
    lat, lon, height = map(float, FIELD.to_geodetic(spot))
    yaw, pitch = bearing_and_elevation(*np.subtract(target, spot).tolist())
    return CameraSettings(lat, lon, 2, height, yaw=yaw, pitch=pitch, horizontal_fov=fov, angle_error=0.2)


def pixel_of(point, camera, size=SIZE):
    there = LocalFrame(camera.lat, camera.lon, camera.above_sea_m).to_local(*FIELD.to_geodetic(point))
    return Camera.of(camera.complete(None), size).project(there)[0].tolist()


@cache
def drone_pixel(name, frame, drone):
    return pixel_of(flight(frame / RATE, drone), aimed(SPOTS[name]))


def metres_off(event, point):
    return np.linalg.norm(FIELD.to_local(event.lat, event.lon, event.above_sea_m) - point)


class ScriptedFeed:
    """Its own time starts `ahead_s` before the script's."""

    def __init__(self, bus, name, settings, finite=False, ahead_s=0, kind=None):
        self.name, self.settings, self._bus, self._ahead_s = name, settings, bus, ahead_s
        record = FeedRecord(uid=new_uid(), feed={"id": name, "model": "sky", "kind": kind})
        self._fill(record)
        FeedRegistry(bus).add(record, 100)
        self.run = Run(uid=record.uid, model="sky", finite=finite, version=1)
        self.begin_run()

    def begin_run(self):
        self.run.epoch += 1
        self._sequence = 0
        Pace(self._bus, self.run).begin()

    def update(self, **changes):
        self.settings = replace(self.settings, **changes)
        self.run.version = FeedRegistry(self._bus).update(self.name, self._fill).feed.version
        self.begin_run()

    def send(self, frame, pixels, pose=None, classes=DRONE, last=False):
        time = frame / RATE
        stamp = Stamp(
            index=frame, time=time + self._ahead_s, utc=MIDNIGHT + time, pose=pose and pack_pose(pose)
        )
        stamp.width, stamp.height = SIZE
        rows = np.array([(0.99, *classes, x - 6, y - 6, 12, 12) for x, y in pixels], np.float32)
        parcel = Parcel(
            run=self.run, sequence=self._sequence, answers=rows.tobytes(), ending={} if last else None
        )
        numbers = range(len(pixels))
        parcel.scans.add(
            stamp=stamp, candidates=numbers, candidates_xy=np.ravel(pixels), named=numbers, looked=True
        )
        send_parcel(self._bus.media, parcel)
        self._sequence += 1

    def _fill(self, record):
        record.settings_json, record.site = self.settings.to_json(), self.settings.site_name(True) or ""


class Stage:
    def __init__(self, deployment, bus):
        self.deployment, self.bus, self.feeds, self.frame = deployment, bus, {}, 0
        self.drones = 1
        self.index = EventIndex(bus)
        self._start, self._leases = self.index.cursor(), None
        self.replace_worker()

    def add(self, *names, finite=False, kind=None, **settings):
        for name in names:
            chosen = Settings(**{"camera": aimed(SPOTS[name])} | settings)
            self.feeds[name] = ScriptedFeed(self.bus, name, chosen, finite, 100 * len(self.feeds), kind)
        return self

    def replace_worker(self):
        if self._leases:
            self._leases.leave()
        self._leases = Leases(self.bus, "fusion", 600)
        self.worker = Worker(self.deployment, self.bus, self._leases)

    def play(self, until_s, seen_by=SPOTS, down=(), work=True, every=1):
        for frame in range(self.frame, round(until_s * RATE), every):
            for name, feed in self.feeds.items():
                if name not in down:
                    feed.send(
                        frame, [drone_pixel(name, frame, n) for n in range(self.drones) if name in seen_by]
                    )
        self.frame = round(until_s * RATE)
        if work:
            self.work()

    def work(self):
        self.worker.follow_leases()
        for _ in range(self.frame // 20 + 2):
            self.worker.read(0)
        self.worker.follow_leases()
        assert not self.bus.durable.xrange("lowsky:dead-letters")

    def events(self, **wanted):
        return list(self.index.matching(EventFilter(**wanted)))

    def revisions(self):
        return [change.event for change in self.index.changes(self._start)]

    def alerts(self):
        return {event.id for event in self.revisions() if event.HasField("alert_time")}
