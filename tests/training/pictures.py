"""Tiny labelled sets, and quick ways to train on them."""

import cv2
import numpy as np
import torch
from click.testing import CliRunner

from lowsky.cli.main import app
from lowsky.training.options import Recipe

torch.set_num_threads(1)  # several threads crawl when the machine is busy

QUICK = Recipe("aerial-yolov2", width=0.03, size=64, steps=8, batch=4, anchors=2)


def lowsky(*words):
    return CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)


def sky(size_wh, spots):
    """Plain sky with dark squares and pale discs, given as (class, centre x, centre y, radius)."""
    picture = np.full((*size_wh[::-1], 3), (200, 170, 140), np.uint8)
    for label, x, y, radius in spots:
        if label == 0:
            picture[max(y - radius, 0) : y + radius, max(x - radius, 0) : x + radius] = 30
        else:
            cv2.circle(picture, (x, y), radius, (255, 255, 255), cv2.FILLED)
    return picture


def write_yolo(folder, classes=("drone", "bird"), count=8, side=96, radius=8):
    """One thing in each picture. The last two are declared as the validation part."""
    rng = np.random.default_rng(0)
    for n in range(count):
        part = "train" if n < count - 2 else "val"
        label, (x, y) = n % len(classes), rng.integers(20, side - 20, 2).tolist()
        for kind in ("images", "labels"):
            (folder / kind / part).mkdir(parents=True, exist_ok=True)
        cv2.imwrite(folder / f"images/{part}/{n}.png", sky((side, side), [(label, x, y, radius)]))
        box = " ".join(str(value / side) for value in (x, y, 2 * radius, 2 * radius))
        (folder / f"labels/{part}/{n}.txt").write_text(f"{label} {box}\n")
    (folder / "classes.txt").write_text("\n".join(classes))
    return folder
