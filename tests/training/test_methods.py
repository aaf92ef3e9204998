"""Each network overfits a tiny set, exports, and detects through the pipeline."""

import pytest

import lowsky
from lowsky.models.designs import PATCH
from lowsky.sketch.clip import write_frames
from lowsky.training.options import Recipe
from lowsky.training.recipe import train
from tests.training.pictures import sky, write_yolo


def place(frame):
    return 40 + 4 * frame, 60 + frame


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return write_yolo(tmp_path_factory.mktemp("data"), ("drone",), radius=16)


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    path = tmp_path_factory.mktemp("video") / "flight.mp4"
    write_frames(path, ((sky((320, 192), [(0, *place(n), 16)]), []) for n in range(40)), 30)
    return path


# The last has every layer of yolov3 and yolov3-spp.
STEPS = {
    PATCH: 60,
    "ms-net": 60,
    "yolov3-small": 60,
    "aerial-yolov2": 100,
    "yolov2": 120,
    "yolov3-spp-cbam": 60,
}


@pytest.mark.parametrize("arch", STEPS)
def test_it_learns_exports_and_finds_the_drone_in_video(arch, data, video, tmp_path):
    size = {PATCH: None, "yolov2": 128}.get(arch, 64)  # its one head needs more than 2 by 2 cells
    recipe = Recipe(arch, 0.06, size=size, steps=STEPS[arch], batch=8, rate=0.006, augment=("shift",))
    manifest = train([data], tmp_path / "model", recipe)
    assert manifest.training["validation"] > 0.9
    seen = []
    events = list(lowsky.detect(video, model=tmp_path / "model", on_detection=seen.append))
    assert [event.label for event in events] == ["drone"]
    assert len(seen) > 20
    for detection in seen:
        x, y, width, height = detection.box
        assert (x + width / 2, y + height / 2) == pytest.approx(place(detection.frame), abs=9)
