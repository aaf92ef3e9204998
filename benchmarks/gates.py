"""The two measures of change side by side: recall, regions a frame, and cost.

Both feed the same follower. The sweep finds most things in clear sky whatever the measure, so each is
also run without it.
"""

import time
from unittest import mock

import cv2
from footage import VAL, drones_1080p, print_table

from lowsky.core.settings import GateSettings
from lowsky.gate.gate import Gate
from lowsky.gate.sweep import lone_spots
from lowsky.training.clips import find_clips


def measure(method, clips):
    """A label is recalled if a candidate that has been sent for naming lies in its box."""
    frames = regions = things = recalled = seconds = 0
    for clip in clips:
        gate, labels, named = Gate(GateSettings(method=method)), clip.labels(), set()
        for frame in clip.frames():
            started = time.process_time()
            scan = gate.process(frame)
            seconds += time.process_time() - started
            frames += 1
            if scan.regions:
                regions += len(scan.regions.candidates)
                named.update(scan.regions.candidates)
            places = [place for id, place in scan.candidates.items() if id in named]
            for _, (left, top, width, height) in labels.get(frame.index, []):
                things += 1
                recalled += any(0 <= x - left <= width and 0 <= y - top <= height for x, y in places)
    return [f"{recalled / things:.3f}", f"{regions / frames:.2f}", f"{1000 * seconds / frames:.2f}"]


def main():
    cv2.setNumThreads(1)
    rows = []
    for name, clips in (("val", find_clips(VAL)), ("1080p", find_clips(drones_1080p())[::3])):
        for sweep, find in (("yes", lone_spots), ("no", lambda *_: [])):
            with mock.patch("lowsky.gate.gate.lone_spots", find):
                rows += [[name, method, sweep, *measure(method, clips)] for method in ("contrast", "haar")]
    print_table(["Clips", "Measure", "Sweep", "Recall", "Regions a frame", "CPU ms a frame"], rows)


if __name__ == "__main__":
    main()
