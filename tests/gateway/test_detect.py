import cv2

from lowsky.core import bundle
from lowsky.detector.detector import Detector
from lowsky.v1.pictures_pb2 import DetectRequest
from tests.gateway.serving import serving
from tests.painted import picture, write_bundle


def test_a_large_picture_goes_to_the_model_for_stills_a_few_tiles_at_a_time(
    deployment, detector, tmp_path, monkeypatch
):
    monkeypatch.setattr(bundle, "SHIPPED_STILL", write_bundle(tmp_path / "still"))
    detector._detector = Detector(bundle.SHIPPED_STILL)
    blocks = [("bird", (20, 30, 12, 12)), ("drone", (820, 640, 30, 20))]
    png = cv2.imencode(".png", picture((1600, 1200), *blocks))[1].tobytes()
    with serving(deployment, tmp_path, detector_address=detector.address) as gateway:
        reply = gateway.call("Detect", DetectRequest(picture={"data": png}))
    assert (
        sorted((d.label, (d.box.x, d.box.y, d.box.width, d.box.height)) for d in reply.detections) == blocks
    )
    assert detector.calls == [("still", 3), ("still", 2)]
