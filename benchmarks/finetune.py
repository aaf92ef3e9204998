"""Times `lowsky train`, with its defaults, on 200 pictures of something that the shipped model never saw.

Usage: python benchmarks/finetune.py [OPTION...]      (options go to `lowsky train`)

The pictures are overlapping windows, of up to 1280x430, on nine aerial photos of cars.
"""

import csv
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np
from footage import SHARED, print_table

from lowsky.core.bundle import Manifest
from lowsky.training.data import pictures, read_dataset
from lowsky.training.views import within

PICTURES, HELD_OUT, SIZE = 200, 40, (1280, 430)


def write_pictures(folder):
    """The held-out windows come from other photos than the rest."""
    photos, rng = list(pictures(read_dataset(SHARED / "data/cars").samples)), np.random.default_rng(0)
    cut = len(photos) * (PICTURES - HELD_OUT) // PICTURES
    for part, some, count in (("train", photos[:cut], PICTURES - HELD_OUT), ("val", photos[cut:], HELD_OUT)):
        (folder / part).mkdir(parents=True)
        for n in range(count):
            sample, photo = some[n % len(some)]
            size = np.minimum(SIZE, sample.size_wh)
            left, top = rng.integers(0, sample.size_wh - size + 1)
            cv2.imwrite(folder / part / f"{n}.jpg", photo[top : top + size[1], left : left + size[0]])
            boxes, classes = within(sample.boxes_xywh - (left, top, 0, 0), sample.classes, size)
            rows = [
                f"0 {x + w / 2} {y + h / 2} {w} {h}\n" for x, y, w, h in boxes[classes >= 0] / [*size, *size]
            ]
            (folder / part / f"{n}.txt").write_text("".join(rows))
    (folder / "classes.txt").write_text("vehicle\n")
    return folder


def main(folder):
    command = [
        sys.executable,
        "-m",
        "lowsky",
        "train",
        write_pictures(folder / "data"),
        "--out",
        folder / "model",
    ]
    began = time.monotonic()
    subprocess.run([*command, *sys.argv[1:]], check=True)
    minutes, used = (time.monotonic() - began) / 60, resource.getrusage(resource.RUSAGE_CHILDREN)
    training = Manifest.load(folder / "model").training
    with (folder / "model/curves.csv").open() as curves:
        first = next(csv.DictReader(curves))
    figures = {
        "Minutes": minutes,
        "CPU minutes": (used.ru_utime + used.ru_stime) / 60,
        "Steps": training["steps"],
        "Loading's share of a step": training["loading_share"],
        "AP50 at the first validation": float(first["validation"]),
        "AP50, kept": training["validation"],
    }
    print_table(figures, [[round(figure, 2) for figure in figures.values()]])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(name))
