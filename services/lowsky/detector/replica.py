"""What runs in each of Ray Serve's replicas."""

import tempfile
from collections.abc import Callable
from itertools import accumulate, groupby, pairwise
from pathlib import Path

import ray
from ray import serve
from ray._common.tls_utils import add_port_to_grpc_server
from ray.serve._private import replica as serve_replica

from lowsky.core.errors import LowskyError
from lowsky.core.logs import logger
from lowsky.core.messages import Regions
from lowsky.detector.detector import Detector, Runtime
from lowsky.detector.onnx_runtime import OnnxRuntime
from lowsky.rpc.regions import PART_REGIONS, unpack_regions
from lowsky.v1 import detector_pb2

REGION_BYTES = 2**16
LONE_FILE = "export.onnx"  # the name that an ONNX file without a bundle travels under
# A bundle's, by name. They travel through Ray, so its nodes need no shared folder.
type Files = dict[str, bytes]


# The rows, and the batch's regions: told to one of its requests, and 0 to the rest.
type Answer = tuple[bytes, int]


class Replica:
    def __init__(self, model: str, files: Files, gpu: bool) -> None:
        _listen_only_on_this_node()
        self._detector = load_detector(model, files, _gpu_runtime() if gpu else OnnxRuntime)

    async def __call__(self, packed: bytes) -> Answer:
        """Bytes go both ways, since they cost much less to pickle than arrays."""
        regions = unpack_regions(detector_pb2.Regions.FromString(packed))
        if not len(regions.steps):
            return b"", 0
        self._detector.check(regions)  # here, so that the rest of the batch doesn't fail with it
        return await self._answer(regions)

    # The network runs on the event loop, so what arrives during one batch makes up the next.
    @serve.batch(
        max_batch_size=PART_REGIONS,
        batch_wait_timeout_s=0,
        batch_size_fn=lambda batch: sum(min(weight(regions), PART_REGIONS) for regions in batch),
    )
    async def _answer(self, batch: list[Regions]) -> list[Answer]:
        answers: list[Answer] = []
        for _, alike in groupby(batch, lambda regions: (regions.crops.shape[1:], regions.tiled)):
            group = list(alike)
            rows = self._detector.answer(Regions.joined(group))
            bounds = pairwise(accumulate((len(regions.steps) for regions in group), initial=0))
            answers += [(rows[first:end].tobytes(), 0 if first else len(rows)) for first, end in bounds]
        return answers


def weight(regions: Regions) -> int:
    """How many regions they count for in a batch or a queue, where large crops count for more than one."""
    return max(len(regions.steps), regions.crops.nbytes // REGION_BYTES)


def load_detector(model: str, files: Files, runtime: Callable[[Path], Runtime] = OnnxRuntime) -> Detector:
    with tempfile.TemporaryDirectory() as folder:
        for name, content in files.items():
            Path(folder, name).write_bytes(content)
        path = Path(folder, LONE_FILE) if LONE_FILE in files else Path(folder)
        try:
            return Detector(path, runtime)
        except LowskyError as error:
            raise LowskyError(str(error).replace(str(path), model)) from None


def _gpu_runtime() -> Callable[[Path], Runtime]:
    import torch

    from lowsky.detector.torch_runtime import TorchRuntime

    if torch.cuda.is_available():
        return TorchRuntime
    logger().warning("this replica runs on the CPU, since PyTorch can't use the GPU")
    return OnnxRuntime


def _listen_only_on_this_node() -> None:
    """Once a replica is made, Serve opens a port for it on every interface, and has no setting for that."""
    host = ray.util.get_node_ip_address()  # type: ignore[no-untyped-call]
    address = f"[{host}]:0" if ":" in host else f"{host}:0"
    add_port: Callable[[object, str], int] = add_port_to_grpc_server
    vars(serve_replica)["add_port_to_grpc_server"] = lambda server, _: add_port(server, address)
