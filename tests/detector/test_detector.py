import json
import shutil
from dataclasses import replace

import numpy as np
import pytest

from lowsky.core.bundle import MANIFEST, ONNX, SHIPPED
from lowsky.core.errors import LowskyError
from lowsky.core.settings import GateSettings
from lowsky.detector.detector import Detector
from lowsky.detector.torch_runtime import TorchRuntime
from lowsky.gate.gate import Gate
from lowsky.sketch import flights
from tests.scenes import drone, frames, scene


@pytest.fixture(scope="module")
def batch():
    gate = Gate(GateSettings())
    scans = [gate.process(frame) for frame, _ in frames(scene(drone(flights.line((40, 120), (90, 0)))), 2)]
    return [scan.regions for scan in scans if scan.regions]


def numbers(answers):
    return np.array([[d.flying, *d.classes, *d.box] for detections in answers for d in detections])


def test_an_answer_does_not_depend_on_the_batch(batch):
    detector = Detector()
    alone = [detector.process([regions])[0] for regions in batch]
    assert np.array_equal(numbers(alone), numbers(detector.process(batch)))


def test_pytorch_gives_the_same_answers(batch):
    expected = numbers(Detector().process(batch))
    assert numbers(Detector(runtime=TorchRuntime).process(batch)) == pytest.approx(
        expected, abs=0.02, rel=0.002
    )


def test_boxes_are_in_the_pictures_pixels(batch):
    near, detector = batch[-1], Detector()
    far = replace(near, centres_xy=4 * near.centres_xy, steps=4 * near.steps)
    boxes = numbers(detector.process([near, far]))[:, -4:].reshape(2, -1)
    assert boxes[1] == pytest.approx(4 * boxes[0], rel=1e-5)


def test_the_shipped_bundle_credits_its_data_and_names_no_path():
    assert "Halmstad" in " ".join(Detector().manifest.credits)
    assert b".py" not in (SHIPPED / ONNX).read_bytes()[:20_000]


def edit_manifest(**changes):
    def edit(bundle):
        saved = json.loads((bundle / MANIFEST).read_bytes()) | changes
        (bundle / MANIFEST).write_text(json.dumps({k: v for k, v in saved.items() if v is not ...}))

    return edit


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (shutil.rmtree, "not a model bundle"),
        (lambda bundle: (bundle / MANIFEST).write_text("{"), "not a valid manifest"),
        (lambda bundle: (bundle / ONNX).write_text("no"), "model.onnx: can't be loaded"),
        (edit_manifest(format=2), "has format 2"),
        (edit_manifest(classes=...), "'classes' is missing"),
        (edit_manifest(classes=["drone"]), "has 1 class name"),
        (edit_manifest(thresholds={"alrt": 1}), "alrt"),
        (edit_manifest(input={"crop_size": 64}), "the gate cuts"),
    ],
)
def test_a_bad_bundle_is_named(tmp_path, spoil, message):
    bundle = shutil.copytree(SHIPPED, tmp_path / "bundle")
    spoil(bundle)
    with pytest.raises(LowskyError, match=message):
        Detector(bundle)
