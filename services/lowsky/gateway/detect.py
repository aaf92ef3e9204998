"""PictureService."""

# ruff: noqa: N802

from collections.abc import Callable

from grpc import ServicerContext

from lowsky.core.bundle import Manifest
from lowsky.core.messages import Floats, Pixels, Regions, Sighting
from lowsky.gateway.models import DEFAULT, Models
from lowsky.gateway.pictures import as_luma
from lowsky.gateway.refusals import check_wanted, patience
from lowsky.v1.common_pb2 import Box
from lowsky.v1.pictures_pb2 import Detection, DetectRequest, DetectResponse
from lowsky.v1.pictures_pb2_grpc import PictureServiceServicer

DETECTOR_WAIT_S = 30.0

# It joins other stages, which a service may not import, so it is handed in.
FindInStill = Callable[[Pixels, Manifest, Callable[[Regions], Floats]], list[Sighting]]


class PictureService(PictureServiceServicer):
    def __init__(self, models: Models, find: FindInStill, max_pixels: int) -> None:
        self._models = models
        self._find = find
        self._max_pixels = max_pixels

    def Detect(self, request: DetectRequest, context: ServicerContext) -> DetectResponse:
        model = request.model or DEFAULT
        manifest = self._models.manifest(model)
        luma = as_luma(request.picture, self._max_pixels)

        def answer(regions: Regions) -> Floats:
            check_wanted(context)
            return self._models.answer(model, regions, patience(context, DETECTOR_WAIT_S))

        detections = [_detection(sighting) for sighting in self._find(luma, manifest, answer)]
        return DetectResponse(detections=detections, width=luma.shape[1], height=luma.shape[0])


def _detection(sighting: Sighting) -> Detection:
    x, y, width, height = sighting.box
    return Detection(
        label=sighting.label, score=sighting.score, box=Box(x=x, y=y, width=width, height=height)
    )
