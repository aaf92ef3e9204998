"""Calls the detector service."""

import grpc

from lowsky.core.deployment import Deployment
from lowsky.core.messages import Regions
from lowsky.rpc.channels import bearer, open_channel
from lowsky.rpc.regions import pack_regions
from lowsky.v1.detector_pb2 import NameRegionsRequest, NameRegionsResponse
from lowsky.v1.detector_pb2_grpc import DetectorServiceStub

# After these, the same call may yet succeed.
PASSING = (
    grpc.StatusCode.UNAVAILABLE,
    grpc.StatusCode.DEADLINE_EXCEEDED,
    grpc.StatusCode.RESOURCE_EXHAUSTED,
    grpc.StatusCode.CANCELLED,
)


class RemoteDetector:
    def __init__(self, deployment: Deployment) -> None:
        deployment.require("detector_token")
        self._channel = open_channel(deployment.detector_address, deployment.tls_ca, deployment.plaintext)
        self._stub = DetectorServiceStub(self._channel)
        self._metadata = bearer(deployment.detector_token)

    def ask(self, model: str, regions: Regions, timeout: float) -> grpc.Future[NameRegionsResponse]:
        request = NameRegionsRequest(model=model, regions=pack_regions(regions))
        return self._stub.NameRegions.future(request, timeout, self._metadata)

    def close(self) -> None:
        self._channel.close()
