"""Runs a bundle's network in PyTorch: on a GPU in half precision, from CUDA graphs."""

from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file
from torch import Tensor, nn

from lowsky.core.bundle import WEIGHTS, Manifest
from lowsky.core.crops import CROP_PLANES, CROP_SIZE, PATH_POINTS
from lowsky.core.messages import Floats, Pixels
from lowsky.models.region_net import RegionNet

GRAPH_BATCHES = (16, 128, 512, 2048)


class TorchRuntime:
    """Gives the same answers as ONNX Runtime. One thread at a time may call it."""

    def __init__(self, bundle: Path) -> None:
        self._network = load_network(bundle)
        self._graphs: list[_Graph] = []
        if torch.cuda.is_available():
            _fold_batch_norms(self._network)
            self._network.to("cuda", torch.half, memory_format=torch.channels_last)  # type: ignore[call-overload]
            self._graphs = [_Graph(self._network, size) for size in GRAPH_BATCHES]

    @torch.no_grad()
    def __call__(self, crops: Pixels, paths: Floats) -> Floats:
        if not self._graphs:
            return np.asarray(self._network(torch.tensor(crops), torch.tensor(paths)))
        most = GRAPH_BATCHES[-1]
        answers = []
        for first in range(0, len(crops), most):
            graph = next(graph for graph in self._graphs if graph.size >= min(len(crops) - first, most))
            answers.append(graph.run(crops[first : first + most], paths[first : first + most]))
        return np.concatenate(answers)


def load_network(bundle: Path) -> RegionNet:
    network = RegionNet(len(Manifest.load(bundle).classes))
    network.load_state_dict(load_file(bundle / WEIGHTS))
    return network.eval()


class _Graph:
    """The network, recorded for one batch size: launching its small kernels costs more than running them."""

    def __init__(self, network: RegionNet, size: int) -> None:
        self.size = size
        self._pinned = (
            torch.zeros(size, CROP_PLANES, CROP_SIZE, CROP_SIZE, dtype=torch.uint8, pin_memory=True),
            torch.zeros(size, PATH_POINTS, 2, pin_memory=True),
        )
        self._inputs = [pinned.cuda() for pinned in self._pinned]
        self._graph = torch.cuda.CUDAGraph()
        with torch.no_grad():
            network(*self._inputs)  # cuDNN can't set itself up while it is being recorded
            with torch.cuda.graph(self._graph):
                self._answers: Tensor = network(*self._inputs)

    def run(self, crops: Pixels, paths: Floats) -> Floats:
        count = len(crops)
        for given, pinned, on_device in zip((crops, paths), self._pinned, self._inputs, strict=True):
            pinned.numpy()[:count] = given
            on_device[:count].copy_(pinned[:count], non_blocking=True)
        self._graph.replay()
        return self._answers[:count].cpu().numpy()


def _fold_batch_norms(network: nn.Module) -> None:
    for block in network.modules():
        if isinstance(block, nn.Sequential) and isinstance(norm := block[1], nn.BatchNorm2d):
            assert isinstance(block[0], nn.Conv2d)
            block[0], block[1] = nn.utils.fuse_conv_bn_eval(block[0], norm), nn.Identity()
