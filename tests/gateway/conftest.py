import shutil
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest

from lowsky.core.bundle import SHIPPED
from lowsky.detector.detector import Detector
from lowsky.rpc.channels import SERVER_OPTIONS
from lowsky.rpc.regions import unpack_regions
from lowsky.v1.detector_pb2 import NameRegionsResponse
from lowsky.v1.detector_pb2_grpc import DetectorServiceServicer, add_DetectorServiceServicer_to_server
from tests.gateway.serving import gateway  # noqa: F401


@pytest.fixture(autouse=True)
def quick_ticks(monkeypatch):
    monkeypatch.setattr("lowsky.gateway.service.TICK_S", 0.02)
    monkeypatch.setattr("lowsky.gateway.service.GRACE_S", 0.05)


class DetectorWithoutRay(DetectorServiceServicer):
    """The real model. `refusals` are given out first."""

    def __init__(self):
        self.refusals, self.calls, self._detector = [], [], Detector()

    def NameRegions(self, request, context):  # noqa: N802
        regions = unpack_regions(request.regions)
        self.calls.append((request.model, len(regions.steps)))
        if self.refusals:
            context.abort(*self.refusals.pop(0))
        return NameRegionsResponse(
            answers=self._detector.answer(regions).tobytes() if regions.steps.size else b""
        )


@pytest.fixture
def detector():
    servicer, server = DetectorWithoutRay(), grpc.server(ThreadPoolExecutor(2), options=SERVER_OPTIONS)
    add_DetectorServiceServicer_to_server(servicer, server)
    servicer.address = f"127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}"
    server.start()
    yield servicer
    server.stop(0).wait()


@pytest.fixture
def models_dir(tmp_path):
    """Holds the model "night"."""
    shutil.copytree(SHIPPED, tmp_path / "models" / "night")
    return tmp_path / "models"
