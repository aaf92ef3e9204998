"""What the tasks that learn from crops of pictures share."""

import sys
from collections.abc import Callable, Iterator

import cv2
import numpy as np
from numpy.random import Generator
from torch import Tensor
from torch.utils.data import DataLoader, Dataset

from lowsky.core.cores import usable_cores
from lowsky.training.cutter import Cutter, Spots
from lowsky.training.options import Recipe
from lowsky.training.task import Batch, Task
from lowsky.training.views import View

MOST_WORKERS = 16


class PictureTask(Task):
    """A batch depends only on the seed and its step, so networks can be compared on the very same crops."""

    rate = 2e-3
    weight_decay = 0.05

    def __init__(self, views: list[View], held_out: list[View], recipe: Recipe) -> None:
        super().__init__()
        self.examples = len(views)
        self._spots, self._cutter = Spots(views), Cutter(recipe.augment, recipe.ace)
        self._held_out, self._recipe = held_out, recipe

    def draw(self, rng: Generator) -> list[Tensor]:
        raise NotImplementedError

    def padded(self, batch: Batch) -> Batch:
        """With the same loss, in shapes that seldom change, since a CUDA graph takes only one."""
        return batch

    def batches(self, first_step: int, workers: int | None = None) -> Iterator[Batch]:
        if workers is None:  # on the CPU, the network has a better use for the cores
            workers = min(usable_cores() - 1, MOST_WORKERS) if self.device.type == "cuda" else 0
        loader = DataLoader(
            _Steps(self.draw, self._recipe.seed),
            batch_size=None,
            sampler=range(first_step, sys.maxsize),
            num_workers=workers,
            multiprocessing_context="fork" if workers else None,
            pin_memory=self.device.type == "cuda",
        )
        threads = cv2.getNumThreads()
        cv2.setNumThreads(1)  # for the workers to inherit: a forked process can't stop its parent's threads
        started = iter(loader)
        cv2.setNumThreads(threads)
        return started


class _Steps(Dataset[list[Tensor]]):
    def __init__(self, draw: Callable[[Generator], list[Tensor]], seed: int) -> None:
        self._draw, self._seed = draw, seed

    def __getitem__(self, step: int) -> list[Tensor]:
        return self._draw(np.random.default_rng([self._seed, step]))
