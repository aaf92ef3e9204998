"""Runs `lowsky up` at its default settings on RTSP feeds, and measures shedding, latency, CPU and memory.

The feeds are looped clips of real drones. The last line is the result. It fails if a feed never alerts.
"""

import argparse
import json
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import av
import numpy as np
import psutil
from footage import CACHE, VAL, drones_1080p, made, print_table
from rig import Camera, System, ffmpeg, watching

import lowsky

CAMERAS = 6  # more feeds than this share cameras, so that playing them doesn't take the CPU
WARM_UP_S = 15


def alerting(folder):
    """The clips whose drone the model alerts on. How often it does so is another benchmark's matter."""

    def make(cache):
        alerted = {event.source for event in lowsky.detect(folder) if event.alert_time is not None}
        (cache / "clips.json").write_text(json.dumps(sorted(Path(source).name for source in alerted)))

    names = json.loads((made(CACHE / f"alerting-{folder.name}", make) / "clips.json").read_text())
    return [folder / name for name in names][:CAMERAS]


def small_drones():
    def make(folder):
        for video in sorted(VAL.glob("IR_DRONE_*.mp4")):
            ffmpeg("-i", video, "-r", 5, "-c:v", "libx264", "-g", 10, "-bf", 0, folder / video.name)

    return made(CACHE / "small", make)


def decoding_s(video):
    """CPU seconds a frame, for decoding alone."""
    with av.open(video) as container:
        container.streams.video[0].thread_count = 1
        began = time.process_time()
        frames = sum(1 for _ in container.decode(video=0))
        return (time.process_time() - began) / frames


def by_part(system, measure):
    """A measure of every process under `lowsky up`, summed for each part. Ray counts as the detector."""
    parts = {entry["pid"]: name for name, entry in system.parts.items()}
    totals = Counter()
    for process in system.processes():
        with suppress(psutil.Error):
            line = [process.pid, *(parent.pid for parent in process.parents())]
            totals[next((parts[pid] for pid in line if pid in parts), "up")] += measure(process)
    return totals


def cpu_s(system):
    return by_part(system, lambda process: sum(process.cpu_times()[:4]))


def memory_mb(system):
    return by_part(system, lambda process: process.memory_full_info().pss / 2**20)


def frames(system):
    return np.array(
        [
            (f.status.frames_received, f.status.frames_processed, f.status.frames_shed)
            for f in system.client.feeds()
        ]
    )


def measure(system, seconds):
    counted, cpu, began, memory = frames(system), cpu_s(system), time.monotonic(), []
    while (left := began + seconds - time.monotonic()) > 0:
        time.sleep(min(left, 30))
        memory.append(memory_mb(system))
        print(f"{time.monotonic() - began:5.0f} s  {memory[-1].total():5.0f} MB", file=sys.stderr)
    return frames(system) - counted, cpu_s(system) - cpu, memory


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--feeds", type=int, default=6)
    parser.add_argument("--seconds", type=float, default=90)
    parser.add_argument("--small", action="store_true", help="320x256 at 5 frames/s, in place of 1080p30")
    options = parser.parse_args()
    videos = alerting(small_drones() if options.small else drones_1080p())[: options.feeds]
    floors = [decoding_s(video) for video in videos]
    names = [f"feed-{number:03}" for number in range(options.feeds)]

    def timed(event):
        return event.id, event.feed, event.alerted_at.ToMicroseconds() / 1e6, time.time()

    with (
        tempfile.TemporaryDirectory() as folder,
        Camera(Path(folder), videos[0]) as camera,
        System(Path(folder) / "data") as system,
        watching(system.client, timed, only_alerts=True) as heard,
    ):
        paths = ["sky", *(f"sky{number}" for number in range(1, len(videos)))]
        for video, path in zip(videos[1:], paths[1:], strict=True):
            camera.play(video, path)
        for number, name in enumerate(names):
            system.client.add_feed(name, camera.url(path=paths[number % len(paths)]))
        time.sleep(WARM_UP_S)
        began = time.time()
        counts, cpu, memory = measure(system, options.seconds)
        replicas = system.metric("detector", "lowsky_detector_replicas")

    floors = np.mean([floors, [decoding_s(video) for video in videos]], axis=0)  # the machine's speed drifts
    firsts = {id: (arrived, told) for id, _, arrived, told in reversed(heard)}
    delays = [1000 * (told - arrived) for arrived, told in firsts.values() if arrived >= began]
    received, processed, shed = counts.T
    floor = sum(floors[number % len(floors)] * count for number, count in enumerate(received))
    rows = [
        (part, f"{cpu[part] / options.seconds:.3f}", f"{memory[0][part]:.0f}", f"{memory[-1][part]:.0f}")
        for part in sorted(cpu)
    ]
    print_table(["Part", "Cores", "MB at first", "MB at last"], rows)
    rates, spread = processed / options.seconds, np.percentile(delays or [np.nan], [50, 95, 100]).round()
    print(f"Decoding alone: {1000 * np.mean(floors):.2f} ms a frame. Replicas at the end: {replicas:.0f}.")
    print(f"Each feed had from {rates.min():.1f} to {rates.max():.1f} frames a second through every stage.")
    print(f"Alerts: {len(delays)}. Median, p95 and longest delay in ms: {spread}.")
    result = {
        "shed": round(shed.sum() / max(shed.sum() + processed.sum(), 1), 4),
        "p95_ms": round(np.percentile(delays, 95)) if delays else None,
        "cpu_over_decode": round(cpu.total() / floor, 2),
        "memory_mb": round(max(sample.total() for sample in memory)),
    }
    print(json.dumps(result))
    if unalerted := set(names) - {feed for _, feed, _, _ in heard}:
        sys.exit(f"No alert came from {', '.join(sorted(unalerted))}.")


if __name__ == "__main__":
    main()
