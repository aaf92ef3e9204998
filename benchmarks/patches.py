"""Compares patch-net with dense SIFT, a bag of words and an SVM at telling drones from everything else.

Usage: python benchmarks/patches.py FOLDER      (about 5 core-minutes, and 2.5 GB in FOLDER)

Half of the patches are on a drone. The others are on birds, aircraft, corners and empty sky.
"""

import sys
import time
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import torch
from footage import VAL, print_table
from sklearn.cluster import MiniBatchKMeans
from sklearn.metrics import average_precision_score
from sklearn.svm import SVC

from lowsky.core.bundle import MANIFEST
from lowsky.detector.onnx_runtime import OnnxRuntime
from lowsky.models.designs import PATCH, PATCH_SIZE
from lowsky.training.cutter import Cutter, Spots
from lowsky.training.evaluation.worsening import Worsening
from lowsky.training.options import Recipe
from lowsky.training.parts import read_parts
from lowsky.training.patch_task import patches
from lowsky.training.recipe import train
from lowsky.training.views import views_of

TRAIN = VAL.with_name("train")
RECIPE = Recipe(PATCH, 0.5, classes=("drone",), steps=1500, hold_out=0.1, frames=2000)
SVM_PATCHES, TEST_PATCHES, WORDS = 6000, 2000, 300
GRID = [cv2.KeyPoint(x, y, 4, 0) for x in range(8, PATCH_SIZE - 4, 8) for y in range(8, PATCH_SIZE - 4, 8)]


class BagOfWords:
    def __init__(self, pictures, labels):
        descriptors = self.describe(pictures)
        self.words = MiniBatchKMeans(WORDS, random_state=0).fit(descriptors[::3].reshape(-1, 128))
        self.svm = SVC(C=10).fit(self.count(descriptors), labels)

    def describe(self, pictures):
        sift = cv2.SIFT.create()
        return np.array([sift.compute(cv2.cvtColor(bgr, cv2.COLOR_BGR2GRAY), GRID)[1] for bgr in pictures])

    def count(self, descriptors):
        words = self.words.predict(descriptors.reshape(-1, 128)).reshape(len(descriptors), -1)
        return np.sqrt([np.bincount(row, minlength=WORDS) / len(row) for row in words])

    def __call__(self, pictures):
        return self.svm.decision_function(self.count(self.describe(pictures)))


def cut(data, recipe, count, cache):
    (part,), _ = read_parts([data], recipe)
    samples = part.training[:: -(-len(part.training) // recipe.frames)]
    views = views_of(samples, 640, False, cache, lambda doing, done: None)
    return patches(Spots(views), Cutter(recipe.augment, None), count, np.random.default_rng(0))


def main(folder):
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    cache, bundle = folder / "cache", folder / PATCH
    if not (bundle / MANIFEST).exists():
        train([TRAIN], bundle, replace(RECIPE, cache=cache), resume=True)
    network = OnnxRuntime(bundle)
    methods = {  # above 0 means a drone
        PATCH: lambda pictures: np.concatenate([network(lot)[:, 1] for lot in np.split(pictures, 100)]) - 0.5,
        "Dense SIFT, bag of words, SVM": BagOfWords(*cut(TRAIN, RECIPE, SVM_PATCHES, cache)),
    }
    as_filmed = Recipe(classes=RECIPE.classes, hold_out=0, augment=("shift",), frames=2000)
    clean, labels = cut(VAL, as_filmed, TEST_PATCHES, cache)
    rng = np.random.default_rng(0)
    tests = [np.array([Worsening(snr_db=db).picture(bgr, rng) for bgr in clean]) for db in (None, 20, 10)]
    rows = []
    for name, method in methods.items():
        began = time.process_time()
        answers = [method(pictures) for pictures in tests]
        milliseconds = 1000 * (time.process_time() - began) / (len(tests) * len(clean))
        cells = [
            f"{np.mean((a > 0) == labels):.3f} / {average_precision_score(labels, a):.3f}" for a in answers
        ]
        rows.append([name, *cells, f"{milliseconds:.2f}"])
    print_table(["Accuracy / AP", "Clean", "20 dB", "10 dB", "CPU ms a patch"], rows)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
