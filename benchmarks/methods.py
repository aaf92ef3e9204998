"""Trains the published networks and their baselines alike on sky-video/train, and scores them on val.

Usage: python benchmarks/methods.py FOLDER [RUN]      (about 2 core-hours, and 5 GB in FOLDER)

It makes the runs that FOLDER lacks, resuming those that were interrupted, and prints the tables.
"""

import json
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import torch
from footage import SHARED, VAL, print_table

from lowsky.core.bundle import MANIFEST
from lowsky.core.cores import usable_cores
from lowsky.embedded.finder import Finder
from lowsky.models import networks
from lowsky.training.data import read_dataset
from lowsky.training.options import Recipe
from lowsky.training.recipe import train
from lowsky.training.scores import average_precision
from lowsky.training.views import views_of

TRAIN = SHARED / "data/sky-video/train"
STEPS, BATCH = 3200, 8
EVERY = 30  # of val's frames, one in this many is scored
# The network, its width and the seed. The widths give a step about the same cost in each.
RUNS = {
    "yolov3-small": ("yolov3-small", 0.125, 0),
    "ms-net": ("ms-net", 0.125, 0),
    "aerial-yolov2": ("aerial-yolov2", 0.25, 0),
    "yolov3": ("yolov3", 0.125, 0),
    "yolov2": ("yolov2", 0.25, 0),
    "yolov3-seed1": ("yolov3", 0.125, 1),
    "yolov3-spp": ("yolov3-spp", 0.125, 0),
    "yolov3-spp-cbam": ("yolov3-spp-cbam", 0.125, 0),
}
SEEDS = ("yolov3", "yolov3-seed1")
CLAIMS = {
    "SPP over YOLOv3": ("yolov3-spp", SEEDS),
    "CBAM over SPP": ("yolov3-spp-cbam", ("yolov3-spp",)),
    "ESE over CBAM": ("ms-net", ("yolov3-spp-cbam",)),
    "ms-net over YOLOv3": ("ms-net", SEEDS),
    "yolov3-small over YOLOv3": ("yolov3-small", SEEDS),
    "aerial-yolov2 over YOLOv2": ("aerial-yolov2", ("yolov2",)),
}
MEASURES = ("AP50, classes ignored", "AP50 under 16 px", "mAP50")


def one_thread():
    torch.set_num_threads(1)
    cv2.setNumThreads(1)


def trained(data, bundle, recipe):
    if not (bundle / MANIFEST).exists():
        train(data, bundle, recipe, resume=True)
    return bundle


def scored(bundle, cache):
    dataset = read_dataset(VAL)
    samples = dataset.samples[::EVERY]
    frames = [view.pixels for view in views_of(samples, 640, False, cache, lambda doing, done: None)]
    finder = Finder(bundle)
    found = [finder.find(frame, 0.005) for frame in frames]
    unnamed = average_precision(samples, found, dataset.classes, ignore_classes=True)
    named = average_precision(samples, found, dataset.classes)
    times = []
    for frame in [frame for frame in frames if frame.shape[1] == 640][::10]:
        began = time.process_time()
        finder.find(frame)
        times.append(time.process_time() - began)
    return {
        **dict(zip(MEASURES, (unnamed.ap50, unnamed.by_size["tiny"].ap50, named.ap50), strict=True)),
        "Parameters, M": sum(p.numel() for p in networks.load(bundle).parameters()) / 1e6,
        "CPU ms at 640x512": round(1000 * sorted(times)[len(times) // 2]),
    }


def run(folder, name):
    one_thread()
    arch, width, seed = RUNS[name]
    recipe = Recipe(arch, width, seed=seed, steps=STEPS, batch=BATCH, hold_out=0.1, cache=folder / "cache")
    bundle = trained([TRAIN], folder / name, recipe)
    (folder / f"{name}.json").write_text(json.dumps(scored(bundle, folder / "cache")))


def verdict(scores, measure, new, olds):
    """A gain shows if it is over twice the gap between the two seeds, and over one point."""
    noise = max(2 * abs(scores[SEEDS[0]][measure] - scores[SEEDS[1]][measure]), 0.01)
    gain = scores[new][measure] - sum(scores[old][measure] for old in olds) / len(olds)
    return f"{gain:+.3f}, " + (
        "shows" if gain > noise else "doesn't" if gain < -noise else "within the noise"
    )


def main(folder):
    def launch(name):
        subprocess.run([sys.executable, __file__, folder, name], check=True)

    missing = [name for name in RUNS if not (folder / f"{name}.json").exists()]
    if not list(folder.glob("*.json")):
        launch(missing.pop(0))  # alone, as it fills the cache
    with ThreadPoolExecutor(usable_cores()) as pool:
        list(pool.map(launch, missing))
    scores = {name: json.loads((folder / f"{name}.json").read_text()) for name in RUNS}
    rows = [[name, RUNS[name][1], *(round(cell, 3) for cell in scores[name].values())] for name in RUNS]
    print_table(["Run", "Width", *scores["yolov3"]], rows)
    rows = [[claim, *(verdict(scores, m, *runs) for m in MEASURES)] for claim, runs in CLAIMS.items()]
    print_table(["Published gain", *MEASURES], rows)


if __name__ == "__main__":
    run(Path(sys.argv[1]), sys.argv[2]) if sys.argv[2:] else main(Path(sys.argv[1]))
