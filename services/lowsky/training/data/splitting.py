"""Holds some of a data set out of training."""

from collections import defaultdict

import numpy as np

from lowsky.core.errors import LowskyError
from lowsky.training.data.samples import Dataset, Sample

TRIES = 200
LEAST_SHARE = 0.25  # of the share asked for; a smaller part measures too little


def split(dataset: Dataset, seed: int, share: float = 0.2) -> tuple[list[Sample], list[Sample]]:
    """The samples to train on and to validate on: as the data declares, or else by whole groups."""
    if dataset.held_out:
        return dataset.samples, dataset.held_out
    tallies: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(1 + len(dataset.classes)))
    for sample in dataset.samples:
        tally = tallies[sample.group]
        tally[0] += 1
        for index in sample.classes.tolist():
            tally[1 + index] += 1
    names = sorted(tallies)
    chosen = _choose(np.array([tallies[name] for name in names]), share, np.random.default_rng(seed))
    if chosen is None:
        return _cut_in_time(dataset.samples, share)
    held = {names[index] for index in chosen}
    return [s for s in dataset.samples if s.group not in held], [
        s for s in dataset.samples if s.group in held
    ]


def _choose(tallies: np.ndarray, share: float, rng: np.random.Generator) -> list[int] | None:
    """Of some random draws of groups, the one nearest to the share of the samples and of each class."""
    tallies = tallies[:, tallies.any(axis=0)]
    shares = tallies / tallies.sum(axis=0)
    best, least = None, np.inf
    for _ in range(TRIES if len(shares) > 1 else 0):
        order = rng.permutation(len(shares))
        drawn = order[: 1 + int(np.abs(np.cumsum(shares[order[:-1], 0]) - share).argmin())]
        held = shares[drawn].sum(axis=0)
        untrained, unmeasured = np.isclose(held[1:], 1), held[1:] == 0
        if untrained.all() or unmeasured.all() or not LEAST_SHARE * share <= held[0] <= (1 + share) / 2:
            continue
        error = (
            abs(held[0] - share) + np.abs(held[1:] - share).mean() + unmeasured.mean() + 10 * untrained.sum()
        )
        if error < least:
            best, least = drawn.tolist(), error
    return best


def _cut_in_time(samples: list[Sample], share: float) -> tuple[list[Sample], list[Sample]]:
    """For data that is nearly all one scene: holds out its end, after a gap that neither part gets."""
    labelled = [index for index, sample in enumerate(samples) if len(sample.classes)]
    if len(labelled) < 2:
        raise LowskyError("at least two pictures or frames with objects are needed, to train and to validate")
    cut = labelled[-min(max(round(share * len(labelled)), 1), len(labelled) - 1)]
    return samples[: max(cut - len(samples) // 20, labelled[0] + 1)], samples[cut:]
