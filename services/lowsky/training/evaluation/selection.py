"""Chooses what to score, and gives its classes the model's names."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from lowsky.core.errors import LowskyError
from lowsky.training.data import Dataset, Sample, split


def part_of(dataset: Dataset, part: str) -> list[Sample]:
    """`train` and `val` are the halves that training takes by default."""
    if part == "all":
        return [*dataset.samples, *dataset.held_out, *dataset.test]
    if part != "test":
        return split(dataset, seed=0)[part == "val"]
    if not any(len(sample.classes) for sample in dataset.test):
        raise LowskyError("the data has no labelled test part beside a validation part; try --part val")
    return dataset.test


def as_the_model_names(
    samples: list[Sample], classes: Sequence[str], known: Sequence[str], renames: Mapping[str, str]
) -> tuple[list[Sample], list[str]]:
    """The samples, and the classes that they now count by. Classes that get one name become one."""
    spellings = {name.casefold(): name for name in known}
    for old, new in renames.items():
        if old not in classes:
            raise LowskyError(f"--rename: the data has no class {old!r}; it has {', '.join(classes)}")
        if new.casefold() not in spellings:
            raise LowskyError(f"--rename: the model has no class {new!r}; it has {', '.join(known)}")
    wanted = [renames.get(name, name) for name in classes]
    names = [name if name in known else spellings.get(name.casefold(), name) for name in wanted]
    distinct = list(dict.fromkeys(names))
    places = np.array([distinct.index(name) for name in names])
    return [replace(sample, classes=places[sample.classes]) for sample in samples], distinct
