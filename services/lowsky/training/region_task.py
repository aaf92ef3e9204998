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
from lowsky.training.task import Batch, Task, Verdict

REGIONS = 16_000_000  # shown to the network, each varied anew
SMOOTHING = 0.05
BACKGROUND_SHARE = 0.35
HARD_BACKGROUND = 6
DRAWN_SHARE = 0.35
REWEIGH_EVERY = 50  # steps
VALIDATION_REGIONS = 4000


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
        self.register_buffer("weights", sampling_weights(real, drawn), persistent=False)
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
        """The share of regions named rightly, averaged over background and the classes."""
        held_out = self._held_out
        if (held_out.classes == BACKGROUND).all():
            return None
        some = slice(None, None, len(held_out) // VALIDATION_REGIONS + 1)
        inputs = (torch.from_numpy(part[some]).to(self.device) for part in (held_out.crops, held_out.paths))
        answers, truth = self.network(*inputs).cpu().numpy(), held_out.classes[some]
        named = np.where(answers[:, 0] > 0.5, answers[:, 1:-4].argmax(1), BACKGROUND)
        return Verdict(float(np.mean([np.mean(named[truth == kind] == kind) for kind in np.unique(truth)])))

    def backbone(self) -> nn.Module:
        return nn.ModuleList([self.network.close, self.network.wide, self.network.path])


def sampling_weights(real: Examples, drawn: Examples) -> Tensor:
    """For the real examples and then the drawn ones: every class is seen as often as any other."""
    weights = []
    for examples, share in ((real, 1 - DRAWN_SHARE), (drawn, DRAWN_SHARE)):
        counts = np.bincount(examples.classes - BACKGROUND, minlength=1)[examples.classes - BACKGROUND]
        shares = np.where(
            examples.classes == BACKGROUND, BACKGROUND_SHARE, (1 - BACKGROUND_SHARE) / len(CLASSES)
        )
        weights.append(share * shares / counts)
    return torch.from_numpy(np.concatenate(weights))


def _loss(logits: Logits, classes: Tensor, boxes: Tensor) -> Tensor:
    flying = (classes != BACKGROUND).float()

    def naming(opinion: Tensor) -> Tensor:
        return functional.cross_entropy(
            opinion, classes.clamp(min=0), reduction="none", label_smoothing=SMOOTHING
        )

    # Each opinion must also stand alone, or the path would be left with nothing to learn.
    named = naming(logits.by_looks + logits.by_path) + 0.5 * (
        naming(logits.by_looks) + naming(logits.by_path)
    )
    placed = functional.smooth_l1_loss(logits.box, encode_boxes(boxes), reduction="none", beta=0.1).sum(1)
    found = functional.binary_cross_entropy_with_logits(logits.flying, flying)
    return 2 * found + (flying * (named + placed)).mean()
