"""The data sets of one training, under one list of classes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from lowsky.core.errors import LowskyError
from lowsky.training.data import Sample, read_dataset, split
from lowsky.training.options import Recipe
from lowsky.training.views import UNWANTED

SPLIT_SEED = 0  # not the user's, so that runs with different seeds are validated alike


@dataclass(frozen=True)
class Part:
    training: list[Sample]
    held_out: list[Sample]
    notes: tuple[str, ...]


def read_parts(paths: Sequence[Path], recipe: Recipe) -> tuple[list[Part], tuple[str, ...]]:
    datasets = [read_dataset(path) for path in paths]
    labelled = tuple(dict.fromkeys(name for dataset in datasets for name in dataset.classes))
    classes = tuple(dict.fromkeys(recipe.classes)) or labelled
    for name in classes:
        if name not in labelled:
            raise LowskyError(f"the data has no class {name!r}; it has {', '.join(labelled)}")
    parts = []
    for path, dataset in zip(paths, datasets, strict=True):
        places = np.array([classes.index(name) if name in classes else UNWANTED for name in dataset.classes])
        halves = split(dataset, SPLIT_SEED, recipe.hold_out) if recipe.hold_out else (dataset.samples, [])
        training, held_out = ([replace(s, classes=places[s.classes]) for s in half] for half in halves)
        if not any((sample.classes >= 0).any() for sample in training):
            raise LowskyError(f"{path}: its training part holds no {' or '.join(classes)}")
        parts.append(Part(training, held_out, dataset.notes))
    return parts, classes
