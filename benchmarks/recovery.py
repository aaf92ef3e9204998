"""Breaks each part of `lowsky up` in the middle of an event, and times how soon a live feed flows again.

It fails if a file's events differ from the embedded ones, or if the camera's one drone isn't one event.
"""

import tempfile
from pathlib import Path

from footage import looped, print_table
from rig import Camera, System, faults, wait_until

from lowsky.sketch.demo import write_demo

STORE_AWAY_S = 60


def survive(folder, camera, video, workers, drills):
    expected = faults.embedded_events(video)
    with System(folder / f"data-{workers}", "--workers", workers) as system:
        system.client.add_feed("camera", camera.url())
        wait_until(lambda: list(system.client.events(feed="camera", only_alerts=True)))
        rows = [
            (name, f"{faults.drill(system, camera, drills[name], video, expected, name):.1f}")
            for name in drills
        ]
        system.client.remove_feed("camera")
        (event,) = [event for event in system.settled_events("camera") if event.HasField("alert_time")]
        faults.assert_whole(system, event)
    filmed = sum(min(clip.end, event.end) - max(clip.start, event.start) for clip in event.evidence.clips)
    print_table([f"Fault, with {workers} worker(s) a stage", "Seconds until the live feed flows"], rows)
    print(f"The camera's event lasted {event.end - event.start:.0f} s, and its clips hold {filmed:.0f} s.\n")


with tempfile.TemporaryDirectory() as name:
    folder = Path(name)
    write_demo(folder / "demo.mp4")
    video = looped(folder / "demo.mp4", 3)
    with Camera(folder, faults.write_circling_drone(folder / "circling.mp4")) as camera:
        survive(folder, camera, video, 1, faults.single_worker_faults(STORE_AWAY_S))
        survive(folder, camera, video, 2, faults.TWO_WORKER_FAULTS)
