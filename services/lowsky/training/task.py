"""What the trainer needs to know about one kind of network."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

type Batch = Sequence[Tensor]


class Verdict(NamedTuple):
    score: float  # from 0 to 1, on the held-out data
    threshold: float | None = None  # the least score of a box that did best there


class Task(nn.Module):
    """A network with its data and loss. Its parameters and buffers are what a checkpoint keeps."""

    network: nn.Module
    examples: int  # in an epoch
    batch_size: int
    steps: int  # when the user sets no limit
    rounds = 8  # each ends in a validation
    rate: float
    weight_decay: float

    @property
    def device(self) -> torch.device:
        return next(self.network.parameters()).device

    def batches(self, first_step: int) -> Iterator[Batch]:
        raise NotImplementedError

    def loss(self, batch: Batch) -> Tensor:
        raise NotImplementedError

    def validate(self) -> Verdict | None:
        """None if nothing is held out."""
        raise NotImplementedError

    def backbone(self) -> nn.Module:
        """The part that a frozen phase leaves as it is."""
        return self.network.get_submodule("backbone")
