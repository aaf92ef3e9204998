"""Learning rates, and when to stop."""

import math
from dataclasses import dataclass

import torch

from lowsky.training.task import Task

WARM_UP = 0.03
PUBLISHED_RATE = 1e-3


@dataclass
class Schedule:
    """AdamW under a cosine, in rounds that each end in a validation. Checkpoints keep the fields."""

    peak: float | None = None

    def steps(self, task: Task) -> int:
        return task.steps

    def optimiser(self, task: Task) -> torch.optim.Optimizer:
        return torch.optim.AdamW(_groups(task), weight_decay=task.weight_decay, fused=True)

    def rate(self, task: Task, done: float) -> float:
        return (self.peak or task.rate) * min(done / WARM_UP + 0.01, math.cos(done * math.pi / 2) ** 2)

    def round_of(self, task: Task, step: int, done: float) -> int:
        return int(done * task.rounds)

    def skip_to(self, done: float, loss: float) -> float:
        """Is told each round's loss, and answers with the share of the training to count as done."""
        return done


@dataclass
class Sgd(Schedule):
    """MS-Net's: 100,000 steps of SGD with momentum 0.9, at 0.001."""

    def steps(self, task: Task) -> int:
        return 100_000

    def optimiser(self, task: Task) -> torch.optim.Optimizer:
        return torch.optim.SGD(_groups(task), momentum=0.9, weight_decay=5e-4)

    def rate(self, task: Task, done: float) -> float:
        return self.peak or PUBLISHED_RATE


@dataclass
class Plateau(Schedule):
    """yolov3-small's: 100 epochs at 0.001, then 100 at 0.0001.

    In each half, the rate falls tenfold after three epochs without a lower loss, and ten end that half.
    """

    half: int = 0
    least_loss: float | None = None
    stale: int = 0
    falls: int = 0

    def steps(self, task: Task) -> int:
        return 200 * _epoch(task)

    def rate(self, task: Task, done: float) -> float:
        return (self.peak or PUBLISHED_RATE) * 0.1 ** (self.half + self.falls)

    def round_of(self, task: Task, step: int, done: float) -> int:
        return step // _epoch(task)

    def skip_to(self, done: float, loss: float) -> float:
        if self.least_loss is None or loss < self.least_loss:
            self.least_loss, self.stale = loss, 0
        else:
            self.stale += 1
            self.falls += self.stale % 3 == 0
        if self.stale == 10:
            done = max(done, (self.half + 1) / 2)
        if done >= 0.5 and not self.half:
            self.half, self.least_loss, self.stale, self.falls = 1, None, 0, 0
        return done


BY_NAME = {"cosine": Schedule, "sgd": Sgd, "plateau": Plateau}


def _epoch(task: Task) -> int:
    return math.ceil(task.examples / task.batch_size)


def _groups(task: Task) -> list[dict[str, object]]:
    """The backbone can learn at a rate of its own. Biases and the scales of norms are spared weight decay."""
    backbone = set(task.backbone().parameters())
    groups: list[dict[str, object]] = []
    for in_backbone in (False, True):
        own = [p for p in task.parameters() if (p in backbone) == in_backbone]
        groups += [
            {"params": [p for p in own if p.dim() > 1], "backbone": in_backbone},
            {"params": [p for p in own if p.dim() <= 1], "backbone": in_backbone, "weight_decay": 0.0},
        ]
    return groups
