"""Trains the network that names the gate's regions."""

import itertools
from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from lowsky.models.region_net import Logits, RegionNet, encode_boxes
from lowsky.training.augment import augment
from lowsky.training.clips import CLASSES
from lowsky.training.examples import BACKGROUND, Examples
from lowsky.training.sampling import sampling_weights
from lowsky.training.task import Batch, Task, Verdict

REGIONS = 16_000_000  # shown to the network, each varied anew
SMOOTHING = 0.05
HARD_BACKGROUND = 6
REWEIGH_EVERY = 50  # steps
VALIDATION_REGIONS = 8000
TEMPERATURES = torch.linspace(0.8, 3, 45)


class RegionTask(Task):
    network: RegionNet
    rate = 3e-3
    weight_decay = 0.1
    hardness: Tensor
    ladder: Tensor

    def __init__(self, real: Examples, drawn: Examples, held_out: Examples, batch: int | None = None) -> None:
        super().__init__()
        self.network = RegionNet(len(CLASSES))
        self.examples = len(real) + len(drawn)
        self.batch_size = batch or (1024 if torch.cuda.is_available() else 128)
        self.steps = REGIONS // self.batch_size
        self._held_out = held_out
        # As buffers, the examples move to the device that trains.
        for name in ("crops", "paths", "classes", "boxes"):
            joined = torch.cat([torch.from_numpy(getattr(part, name)) for part in (real, drawn)])
            self.register_buffer(name, joined, persistent=False)
        self.register_buffer("weights", torch.from_numpy(sampling_weights(real, drawn)), persistent=False)
        for name in ("hardness", "ladder"):
            self.register_buffer(name, torch.ones(self.examples, dtype=torch.double))

    def batches(self, first_step: int) -> Iterator[Batch]:
        crops, paths, classes, boxes = map(self.get_buffer, ("crops", "paths", "classes", "boxes"))
        for step in itertools.count(first_step):
            if step % REWEIGH_EVERY == 0:
                self.ladder = (self.get_buffer("weights") * self.hardness).cumsum(0)
            draws = torch.rand(self.batch_size, dtype=torch.double, device=self.device)
            picked = torch.searchsorted(self.ladder, draws * self.ladder[-1])
            yield *augment(crops[picked], paths[picked], boxes[picked]), classes[picked], picked

    def loss(self, batch: Batch) -> Tensor:
        crops, paths, boxes, classes, picked = batch
        logits = self.network.logits(crops, paths)
        # Most background is easy. What fooled the network comes round again sooner.
        fooled = logits.flying.detach().sigmoid() * (classes == BACKGROUND)
        self.hardness[picked] = 1 + HARD_BACKGROUND * fooled.double()
        return _loss(logits, classes, boxes)

    def validate(self) -> Verdict | None:
        """The share of regions named rightly, averaged over background and the classes. It calibrates too."""
        held_out = self._held_out
        if (held_out.classes == BACKGROUND).all():
            return None
        some = slice(None, None, len(held_out) // VALIDATION_REGIONS + 1)
        inputs = (torch.from_numpy(part[some]).to(self.device) for part in (held_out.crops, held_out.paths))
        flying, named = (logits.cpu() for logits in self.network.logits(*inputs)[:2])
        truth, weights = held_out.classes[some], sampling_weights(held_out, Examples.of([]))[some]
        self.network.temperatures[:] = temperatures(flying, named, *map(torch.from_numpy, (truth, weights)))
        right = np.where(flying > 0, named.argmax(1), BACKGROUND) == truth
        kinds = (truth == kind for kind in np.unique(truth))
        return Verdict(float(np.mean([np.average(right[kind], weights=weights[kind]) for kind in kinds])))

    def backbone(self) -> nn.Module:
        return nn.ModuleList([self.network.close, self.network.wide, self.network.path])


def temperatures(flying: Tensor, named: Tensor, classes: Tensor, weights: Tensor) -> Tensor:
    """Those under which held-out regions surprise the network least."""
    things = classes != BACKGROUND

    def surprises(temperature: Tensor) -> Tensor:
        found = functional.binary_cross_entropy_with_logits(
            flying / temperature, things.float(), weights.float()
        )
        naming = functional.cross_entropy(named[things] / temperature, classes[things], reduction="none")
        return torch.stack([found, naming @ weights[things].float()])

    return TEMPERATURES[torch.stack([surprises(temperature) for temperature in TEMPERATURES]).argmin(0)]


def _loss(logits: Logits, classes: Tensor, boxes: Tensor) -> Tensor:
    flying = (classes != BACKGROUND).float()

    def naming(opinion: Tensor) -> Tensor:
        return functional.cross_entropy(
            opinion, classes.clamp(min=0), reduction="none", label_smoothing=SMOOTHING
        )

    # Each opinion must also stand alone, or the path would be left with nothing to learn.
    named = naming(logits.named) + 0.5 * (naming(logits.by_looks) + naming(logits.by_path))
    placed = functional.smooth_l1_loss(logits.box, encode_boxes(boxes), reduction="none", beta=0.1).sum(1)
    found = functional.binary_cross_entropy_with_logits(logits.flying, flying)
    return 2 * found + (flying * (named + placed)).mean()
