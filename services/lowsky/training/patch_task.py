"""Trains the network that names one patch."""

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional

from lowsky.core.messages import Pixels
from lowsky.models.designs import PATCH_SIZE
from lowsky.models.patch_net import PatchNet
from lowsky.training.cutter import Cutter, Spot, Spots
from lowsky.training.options import Recipe
from lowsky.training.picture_task import PictureTask
from lowsky.training.task import Batch, Verdict
from lowsky.training.views import UNWANTED, View

REACH = 4  # pixels by which a candidate may miss its thing's middle
TRIES = 20  # at finding background in pictures that are nearly all labelled
VALIDATION_PATCHES = 1000


class PatchTask(PictureTask):
    network: PatchNet
    rate = 1e-3

    def __init__(self, network: PatchNet, views: list[View], held_out: list[View], recipe: Recipe) -> None:
        super().__init__(views, held_out, recipe)
        self.network, self.batch_size = network, recipe.batch or 64
        self.steps = min(max(2 * len(views), 1000), 20_000)

    def draw(self, rng: Generator) -> list[Tensor]:
        return [torch.from_numpy(part) for part in patches(self._spots, self._cutter, self.batch_size, rng)]

    def loss(self, batch: Batch) -> Tensor:
        return functional.cross_entropy(self.network.logits(batch[0]), batch[1], label_smoothing=0.02)

    def validate(self) -> Verdict | None:
        """The share of patches named rightly."""
        if not any((view.classes >= 0).any() for view in self._held_out):
            return None
        count = min(8 * len(self._held_out), VALIDATION_PATCHES)
        plain = Cutter(("shift",), self._recipe.ace)
        pixels, labels = patches(Spots(self._held_out), plain, count, np.random.default_rng(0))
        named = self.network(torch.from_numpy(pixels).to(self.device)).argmax(1).cpu().numpy()
        return Verdict(float(np.mean(named == labels)))


def patches(spots: Spots, cutter: Cutter, count: int, rng: Generator) -> tuple[Pixels, np.ndarray]:
    """Patches, every other one on a thing, and their labels: 0 for background, then each class."""
    drawn = [_background(spots, rng) if n % 2 else spots.thing(rng) for n in range(count)]
    pixels = np.stack([cutter.cut(spot, PATCH_SIZE, rng, REACH).pixels for spot in drawn])
    return pixels, np.array([0 if spot.label is None else 1 + spot.label for spot in drawn])


def _background(spots: Spots, rng: Generator) -> Spot:
    for _ in range(TRIES):
        spot = spots.background(rng)
        boxes = spot.view.boxes_xywh[spot.view.classes != UNWANTED]
        gaps = np.abs(boxes[:, :2] + boxes[:, 2:] / 2 - spot.centre_xy) - boxes[:, 2:] / 2
        if (gaps.max(1) > 2 * REACH).all():
            return spot
    return spots.thing(rng)
