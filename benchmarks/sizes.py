"""What live feeds send, keep and store under `lowsky up`: the inputs of docs/sizing.md."""

import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import psutil
from footage import CACHE, SHARED, VAL, made, print_table
from leases import FEEDS_A_PAIR
from live import cpu_s
from rig import Camera, System

from lowsky.bus.events import CHANGES

DRONE = VAL / "V_DRONE_106.mp4"
ALL_MASKED = {"gate": {"ignore": [[[0, 0], [1920, 0], [1920, 1080], [0, 1080]]]}}
SETTLING_S, MEASURED_S = 5, 20


def drone_1080p():
    def make(folder):
        subprocess.run([sys.executable, SHARED / "make_1080p.py", DRONE, folder / DRONE.name], check=True)

    return made(CACHE / DRONE.stem, make) / DRONE.name


def totals(system):
    gate = next(part for part in system.parts if part.startswith("gate") and part != "gateway")
    found = {
        "Frames searched": system.metric(gate, "lowsky_regions_per_frame_count"),
        "Regions": system.metric(gate, "lowsky_regions_per_frame_sum"),
        "Detector calls": system.metric("detector", "lowsky_detector_call_seconds_count"),
    }
    for name, redis in (("Media", system.media), ("Durable", system.redis)):
        counts = redis.info()
        found[f"{name} Redis, kB in"] = counts["total_net_input_bytes"] / 1e3
        found[f"{name} Redis, kB out"] = counts["total_net_output_bytes"] / 1e3
    found["Durable Redis, kB to disk"] = system.redis.info()["aof_current_size"] / 1e3
    found |= {f"CPU ms, {part}": 1000 * seconds for part, seconds in sorted(cpu_s(system).items())}
    front = psutil.Process(system.parts["detector"]["pid"])
    return found | {"CPU ms, the detector's own process": 1000 * sum(front.cpu_times()[:2])}


def rates(system):
    time.sleep(SETTLING_S)
    before, began = totals(system), time.monotonic()
    time.sleep(MEASURED_S)
    seconds = time.monotonic() - began
    return {name: (total - before[name]) / seconds for name, total in totals(system).items()}


def kept_bytes(system, events):
    """What the events left in the bucket and in the durable Redis."""
    clips = {clip.video.key: clip for event in events for clip in event.evidence.clips}.values()
    stored = Counter()
    for event in events:
        with tempfile.TemporaryDirectory() as folder:
            for path in system.client.download(event.id, folder):
                stored[path.suffix] += path.stat().st_size
    indexed = sum(system.redis.memory_usage(f"lowsky:event:{event.id}", samples=0) for event in events)
    revisions = system.redis.xlen(CHANGES)
    return {
        "A second of clip": sum(clip.video.size for clip in clips) / sum(c.end - c.start for c in clips),
        "An event's snapshot": stored[".jpg"] / len(events),
        "An event's boxes and manifest": stored[".json"] / len(events),
        "An event's record in Redis": indexed / len(events),
        "A revision in Redis": system.redis.memory_usage(CHANGES, samples=0) / revisions,
    }


def parcel_bytes(media):
    (stream,) = media.keys("lowsky:parcels:*")
    return media.memory_usage(stream, samples=0) / media.xlen(stream)


def main():
    with (
        tempfile.TemporaryDirectory() as folder,
        Camera(Path(folder), drone_1080p()) as camera,
        System(Path(folder) / "data") as system,
    ):
        columns = {"No feed": rates(system)}
        system.client.add_feed("north", camera.url(), settings=ALL_MASKED)
        columns["All masked"] = rates(system)
        system.client.update_feed("north", settings={})
        columns["A drone in view"] = rates(system)
        sizes = {"A parcel in Redis": parcel_bytes(system.media)}
        system.client.remove_feed("north")
        sizes |= kept_bytes(system, system.settled_events("north"))
        camera.play(DRONE, "small")  # as many messages as at 1080p, for far less decoding
        for number in range(FEEDS_A_PAIR):
            system.client.add_feed(f"small-{number}", camera.url(path="small"))
        columns[f"{FEEDS_A_PAIR} small feeds, with drones"] = rates(system)
    rows = [(name, *(f"{each[name]:.1f}" for each in columns.values())) for name in columns["No feed"]]
    print_table(["A second", *columns], rows)
    print_table(["What", "Bytes"], [(name, f"{size:,.0f}") for name, size in sizes.items()])


if __name__ == "__main__":
    main()
