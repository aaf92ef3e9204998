"""Uploads a drawn flight to `lowsky up`, and one ten times as long, and gives each service's peak memory.

It then kills each part in the middle of the short flight, and fails if the findings change.
The model finds painted blocks, so that the figures are the services' and not a network's.
"""

import argparse
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np
import psutil
from footage import print_table
from rig import System, wait_until  # it puts tests/ on the path
from tests import painted
from tests.telemetry import photos

from lowsky.v1.feeds_pb2 import FEED_STATE_FAILED, FEED_STATE_FINISHED

WIDTH, HEIGHT, STEP_PX = 4000, 3000, 1000
STEP_M = STEP_PX * 40 * np.hypot(36, 24) / 24 / np.hypot(WIDTH, HEIGHT)  # from 40 m, with a 24 mm lens
PARTS = ("gateway", "decoder-1", "gate-1", "preprocess-1", "fusion-1", "archive-1", "redis", "media-redis")
PATROL = {"model": "blocks", "settings": {"profile": "patrol"}}


def write_flight(folder, count):
    """The ground repeats every five photos, with one block on it."""
    rng = np.random.default_rng(1)
    grey = cv2.resize(rng.integers(60, 200, (500, 400), np.uint8), (WIDTH, 5 * STEP_PX))
    ground = cv2.cvtColor(grey, cv2.COLOR_GRAY2RGB)
    cv2.rectangle(ground, (1500, 1400, 250, 200), painted.PAINT["drone"][::-1], cv2.FILLED)
    folder.mkdir()
    for number in range(count):
        pixels = np.roll(ground, number % 5 * STEP_PX, axis=0)[:HEIGHT]
        tags = photos.xmp(photos.dji(0, number * STEP_M, yaw=0))
        photos.save(folder / f"DJI_{number:05}.JPG", tags, pixels=pixels)
    return sorted(folder.iterdir())


def peak_memory(system, name, flight):
    processes = {part: psutil.Process(system.parts[part]["pid"]) for part in PARTS} | {
        "client": psutil.Process()
    }
    peaks = dict.fromkeys(processes, 0)

    def sample(*_):
        for part, process in processes.items():
            peaks[part] = max(peaks[part], process.memory_info().rss)

    system.client.upload(flight, name, **PATROL, on_progress=sample)
    while system.client.feed(name).status.state not in (FEED_STATE_FINISHED, FEED_STATE_FAILED):
        sample()
        time.sleep(0.1)
    return peaks


def findings(system, name):
    status = system.client.wait(name, 600).status
    assert (status.state, status.photos_unread) == (FEED_STATE_FINISHED, 0), status
    events = system.settled_events(name)
    assert not any(system.client.verify(event.id).problems for event in events)
    return sorted((e.lat, e.lon, e.alert_time, e.photo, e.evidence.snapshot.sha256) for e in events)


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--photos", type=int, default=1000, help="in the long flight")
count = parser.parse_args().photos
with tempfile.TemporaryDirectory() as scratch, System(Path(scratch) / "data") as system:
    painted.write_bundle(system.data / "models/blocks", ground_mm=125)
    long = write_flight(Path(scratch) / "flight", count)
    short = long[: count // 10]
    before, after = peak_memory(system, "short", short), peak_memory(system, "long", long)
    rows = [(part, f"{before[part] / 1e6:.0f}", f"{after[part] / 1e6:.0f}") for part in before]
    print_table(["Peak MB", f"{len(short)} photos", f"{count} photos"], rows)
    expected = findings(system, "short")
    print(f"{len(expected)} and {len(findings(system, 'long'))} findings", flush=True)
    for part in PARTS:
        system.client.upload(short, part, **PATROL)
        wait_until(lambda part=part: len(list(system.client.events(feed=part))) >= 2)
        system.kill(part)
        assert findings(system, part) == expected, part
        print(f"The same findings after the death of {part}", flush=True)
