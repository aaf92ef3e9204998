"""PictureService."""

# ruff: noqa: N802

from collections.abc import Callable

from grpc import ServicerContext

from lowsky.core.bundle import SHIPPED_STILL, Manifest
from lowsky.core.messages import Finding, Floats, Pixels, Regions
from lowsky.gateway.models import Models
from lowsky.gateway.pictures import as_bgr
from lowsky.gateway.refusals import check_wanted, patience
from lowsky.v1.common_pb2 import Box
from lowsky.v1.pictures_pb2 import Detection, DetectRequest, DetectResponse
from lowsky.v1.pictures_pb2_grpc import PictureServiceServicer

DETECTOR_WAIT_S = 30.0

# It joins other stages, which a service may not import, so it is handed in.
type FindInStill = Callable[[Pixels, Manifest, Callable[[Regions], Floats]], list[Finding]]


class PictureService(PictureServiceServicer):
    def __init__(self, models: Models, find: FindInStill, max_pixels: int) -> None:
        self._models = models
        self._find = find
        self._max_pixels = max_pixels

    def Detect(self, request: DetectRequest, context: ServicerContext) -> DetectResponse:
        model = request.model or SHIPPED_STILL.name
        manifest = self._models.manifest(model)
        bgr = as_bgr(request.picture, self._max_pixels)

        def answer(regions: Regions) -> Floats:
            check_wanted(context)
            return self._models.answer(model, regions, patience(context, DETECTOR_WAIT_S))

        detections = [_detection(finding) for finding in self._find(bgr, manifest, answer)]
        return DetectResponse(detections=detections, width=bgr.shape[1], height=bgr.shape[0])


def _detection(finding: Finding) -> Detection:
    x, y, width, height = finding.box
    return Detection(label=finding.label, score=finding.score, box=Box(x=x, y=y, width=width, height=height))
