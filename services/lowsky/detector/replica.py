"""What runs in each of Ray Serve's replicas."""

import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import ray
from ray import serve
from ray._common.network_utils import build_address
from ray._common.tls_utils import add_port_to_grpc_server
from ray.serve._private import replica as serve_replica

from lowsky.core.errors import LowskyError
from lowsky.core.messages import Regions
from lowsky.detector.detector import Detector, Runtime
from lowsky.detector.onnx_runtime import OnnxRuntime

MAX_BATCH_REGIONS = 512
Files = dict[str, bytes]  # a bundle's, by name. They travel through Ray, so its nodes need no shared folder.


class Answer(NamedTuple):
    rows: bytes
    batch_regions: int  # told to one request of each batch, and 0 to the others


class Replica:
    def __init__(self, model: str, files: Files, gpu: bool) -> None:
        _listen_only_on_this_node()
        self._detector = load_detector(model, files, _gpu_runtime() if gpu else OnnxRuntime)

    async def __call__(self, regions: Regions) -> Answer:
        return await self._answer(regions) if len(regions.steps) else Answer(b"", 0)

    # The network runs on the event loop, so what arrives during one batch makes up the next.
    @serve.batch(
        max_batch_size=MAX_BATCH_REGIONS,
        batch_wait_timeout_s=0,
        batch_size_fn=lambda batch: sum(len(regions.steps) for regions in batch),
    )
    async def _answer(self, batch: list[Regions]) -> list[Answer]:
        rows = self._detector.answer(Regions.joined(batch))
        parts = np.split(rows, np.cumsum([len(regions.steps) for regions in batch[:-1]], dtype=int))
        return [Answer(part.tobytes(), 0 if index else len(rows)) for index, part in enumerate(parts)]


def load_detector(model: str, files: Files, runtime: Callable[[Path], Runtime] = OnnxRuntime) -> Detector:
    with tempfile.TemporaryDirectory() as folder:
        for name, content in files.items():
            Path(folder, name).write_bytes(content)
        try:
            return Detector(Path(folder), runtime)
        except LowskyError as error:
            raise LowskyError(str(error).replace(folder, model)) from None


def _gpu_runtime() -> Callable[[Path], Runtime]:
    import torch

    from lowsky.detector.torch_runtime import TorchRuntime

    return TorchRuntime if torch.cuda.is_available() else OnnxRuntime  # PyTorch may be built without CUDA


def _listen_only_on_this_node() -> None:
    """Once a replica is made, Serve opens a port for it on every interface, and has no setting for that."""
    address = build_address(ray.util.get_node_ip_address(), 0)
    vars(serve_replica)["add_port_to_grpc_server"] = lambda server, _: add_port_to_grpc_server(
        server, address
    )
