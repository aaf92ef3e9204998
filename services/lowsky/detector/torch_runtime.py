"""Runs a bundle's network in PyTorch: on a GPU, in half precision and from CUDA graphs."""

import math
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from lowsky.core.messages import Floats, Pixels
from lowsky.detector.boxes import MOST_CONTENDERS
from lowsky.models.box_net import BoxNet, surest
from lowsky.models.inference import fold_norms, halve
from lowsky.models.networks import load
from lowsky.models.recording import Recording

GRAPH_BATCHES = (1, 4, 16, 64, 128, 256, 512, 2048)
GRAPH_BYTES = 2**24  # of pixels in a batch
MOST_GRAPHS = 12  # each keeps the memory that its batch needs
CALLS_TO_RECORD = 3  # a shape that comes only once or twice isn't worth a graph
FORGET_AFTER = 10_000  # calls; a graph that none of them used gives up its place

type Shape = tuple[int, ...]


class TorchRuntime:
    """Gives ONNX Runtime's answers, less the boxes too unsure to matter. One thread at a time may call it."""

    def __init__(self, model: Path | nn.Module) -> None:
        self._network = load(model) if isinstance(model, Path) else model
        self._device = "cuda" if torch.cuda.is_available() else "cpu"
        self._graphs: dict[Shape, _Graph] = {}
        self._calls: Counter[Shape] = Counter()
        fold_norms(self._network)
        if self._device == "cuda":
            halve(self._network)
            self._network.to("cuda", memory_format=torch.channels_last)  # type: ignore[call-overload]

    @torch.no_grad()
    def __call__(self, crops: Pixels, paths: Floats | None = None) -> Floats:
        given = [crops] if paths is None else [crops, paths]
        fitting = max(GRAPH_BYTES // math.prod(crops.shape[1:]), 1)
        sizes = [size for size in GRAPH_BATCHES if size <= fitting]
        answers = []
        for first in range(0, len(crops), sizes[-1]):
            lot = [part[first : first + sizes[-1]] for part in given]
            answers.append(self._answer(lot, next(size for size in sizes if size >= len(lot[0]))))
        return np.concatenate(answers)

    def _answer(self, lot: list[NDArray[Any]], size: int) -> Floats:
        shape = (size, *lot[0].shape[1:])
        if self._is_worth_a_graph(shape):
            blanks = [torch.from_numpy(np.zeros((size, *part.shape[1:]), part.dtype)) for part in lot]
            self._graphs[shape] = _Graph(Recording(self._forward, blanks))
        if shape in self._graphs:
            return self._graphs[shape].run(lot)
        return self._forward([torch.tensor(part, device=self._device) for part in lot]).cpu().numpy()

    def _is_worth_a_graph(self, shape: Shape) -> bool:
        if self._calls.total() >= FORGET_AFTER:
            self._graphs = {used: graph for used, graph in self._graphs.items() if used in self._calls}
            self._calls.clear()
        self._calls[shape] += 1
        has_room = self._device == "cuda" and len(self._graphs) < MOST_GRAPHS
        return has_room and shape not in self._graphs and self._calls[shape] >= CALLS_TO_RECORD

    def _forward(self, inputs: Sequence[Tensor]) -> Tensor:
        rows: Tensor = self._network(*inputs)
        return surest(rows, MOST_CONTENDERS) if isinstance(self._network, BoxNet) else rows


class _Graph:
    """A recording, fed through pinned memory. It takes any batch up to its own size."""

    def __init__(self, recording: Recording) -> None:
        self._recording = recording
        self._pinned = [part.cpu().pin_memory() for part in recording.inputs]

    def run(self, lot: list[NDArray[Any]]) -> Floats:
        count = len(lot[0])
        for given, pinned, on_device in zip(lot, self._pinned, self._recording.inputs, strict=True):
            pinned.numpy()[:count] = given
            on_device[:count].copy_(pinned[:count], non_blocking=True)
        return self._recording.replay()[:count].cpu().numpy()
