"""How often the gate reports each camera fault, when things are drawn over real footage, and what it costs.

Usage: python benchmarks/camera_health.py [FOLDER] [--every N]      (by default, every 4th clip of val)

Each clip of 10 s is played to and fro for two minutes, and then through each of tests/gate/mishaps.py.
"""

import argparse
import sys
import time
from collections import Counter, defaultdict
from itertools import islice
from pathlib import Path

import av
import cv2
import numpy as np
from footage import ROOT, VAL, print_table

from lowsky.gate.health import BLINDED, COVERED, KNOCKED, CameraHealth

sys.path.insert(0, str(ROOT))

from tests.gate.mishaps import MISHAPS, SETTLED_S, SIZE, watch


def view_of(video):
    with av.open(video) as container:
        frames = islice(container.decode(video=0), 0, None, 30)
        pictures = [cv2.resize(frame.to_ndarray(format="gray"), SIZE) for frame in frames]
    loop = pictures + pictures[-2:0:-1]
    return lambda seconds: loop[seconds % len(loop)]


def first_faults(view):
    health = CameraHealth()
    yield "the first two minutes", next(filter(None, watch(health, view, 0, SETTLED_S)), "")
    for name, (change, seconds, _) in MISHAPS.items():
        faults = watch(CameraHealth(health.save()), view, SETTLED_S, seconds, change)
        yield name, next(filter(None, faults), "")


def cpu_ms_a_look(looks=500):
    health, luma = CameraHealth(), np.random.default_rng(0).integers(0, 256, (1080, 1920), np.uint8)
    began = time.process_time()
    for second in range(looks):
        health.look(luma, second)
    return 1000 * (time.process_time() - began) / looks


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("folder", nargs="?", type=Path, default=VAL)
    parser.add_argument("--every", type=int, default=4)
    options = parser.parse_args()
    cv2.setNumThreads(1)
    counts = defaultdict(Counter)
    for video in sorted(options.folder.glob("*.mp4"))[:: options.every]:
        for name, fault in first_faults(view_of(video)):
            counts[name][fault] += 1
    faults = "", COVERED, BLINDED, KNOCKED
    rows = [[name, *(count[fault] for fault in faults)] for name, count in counts.items()]
    print_table(["Clips", "no fault", *faults[1:]], rows)
    print(f"{cpu_ms_a_look():.2f} ms of CPU a look, at 1080p")
