"""The models that feeds may name, and the detector service that runs them."""

import time

import grpc
import numpy as np
from grpc import StatusCode

from lowsky.core.bundle import Manifest, named_bundle
from lowsky.core.deployment import Deployment
from lowsky.core.errors import AwayError, LowskyError
from lowsky.core.messages import Floats, Regions
from lowsky.gateway.refusals import RefusedError
from lowsky.rpc.detector import PASSING, RemoteDetector
from lowsky.rpc.regions import unpack_answers

STARTING = "is starting"  # how the detector's refusal ends while it loads a model
RETRY_S = 0.25
_NO_REGIONS = Regions.of_tiles(np.zeros((0, 1, 1, 3), np.uint8), [], [])


class Models:
    def __init__(self, deployment: Deployment) -> None:
        self._folder = deployment.models_dir
        self._detector = RemoteDetector(deployment)

    def manifest(self, model: str) -> Manifest:
        bundle = named_bundle(self._folder, model)
        try:
            return Manifest.load(bundle)
        except LowskyError as error:
            raise _broken(model, str(error)) from None

    def warm(self, model: str, wait_s: float) -> None:
        """Has the detector load a model before a feed depends on it. A detector that is away is no bar."""
        try:
            self._ask(model, _NO_REGIONS, wait_s)
        except AwayError:
            return

    def answer(self, model: str, regions: Regions, wait_s: float) -> Floats:
        return unpack_answers(self._ask(model, regions, wait_s), len(regions.steps))

    def close(self) -> None:
        self._detector.close()

    def _ask(self, model: str, regions: Regions, wait_s: float) -> bytes:
        deadline = time.monotonic() + wait_s
        while True:
            try:
                return self._detector.ask(model, regions, deadline - time.monotonic()).result().answers
            except grpc.RpcError as error:
                code, cause = error.code(), error.details() or ""
            if code not in (*PASSING, StatusCode.UNAUTHENTICATED):
                raise _broken(model, cause or code.name)
            if not cause.endswith(STARTING):
                raise AwayError(f"the detector can't be used just now ({code.name})")
            if time.monotonic() + 2 * RETRY_S > deadline:
                raise AwayError(cause)
            time.sleep(RETRY_S)


def _broken(model: str, cause: str) -> RefusedError:
    return RefusedError(StatusCode.FAILED_PRECONDITION, f"the model {model!r} can't be used: {cause}")
