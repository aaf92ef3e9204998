import json
import re

import onnx
import pytest
from click.testing import CliRunner

from lowsky.cli.main import app
from lowsky.core.bundle import ONNX, Manifest, Thresholds
from lowsky.sketch import flights
from lowsky.sketch.clip import write_clip
from tests import painted
from tests.media import write_dot_video
from tests.scenes import drone, scene
from tests.training.data.sets import YOLO_BOX, write

# Whatever it is shown, it is sure of the data sets' usual box, and doubts another.
FIXED_ANSWER = """
<ir_version: 10, opset_import: ["" : 18]>
fixed (uint8[n, h, w, 3] pictures) => (float[n, 2, 6] boxes)
<float[1, 2, 6] rows = {25, 25, 30, 10, 0.9, 1, 75, 25, 10, 10, 0.3, 1}, int64[2] rest = {2, 6}> {
    count = Shape<end = 1>(pictures)
    shape = Concat<axis = 0>(count, rest)
    boxes = Expand(rows, shape)
}
"""


@pytest.fixture
def model(tmp_path):
    bundle = tmp_path / "model"
    bundle.mkdir()
    onnx.save(onnx.parser.parse_model(FIXED_ANSWER), bundle / ONNX)
    Manifest(("Drone",), {"size": 128, "stride": 32}, None, Thresholds(), (), {}, "boxes").save(bundle)
    return bundle


def run(*arguments):
    return CliRunner().invoke(app, ["evaluate", *map(str, arguments)], catch_exceptions=False)


def scored(*arguments):
    return json.loads(run(*arguments, "--json").stdout)


def pictures_of(root, name):
    files = {"train/a.jpg": None, "train/a.txt": "0 0.75 0.5 0.1 0.2", "val/b.jpg": None}
    return write(root / "data", files | {"val/b.txt": f"0 {YOLO_BOX}", "classes.txt": name})


def test_the_declared_part_is_scored_from_the_models_own_threshold(tmp_path, model):
    data = pictures_of(tmp_path, "drone")
    result = scored(data, "--model", model)
    assert (result["part"], result["samples"], result["overall"]["f1"], result["alerts"]) == (
        "val",
        1,
        1,
        None,
    )
    doubted = scored(data, "--model", model, "--part", "train")["overall"]
    assert (doubted["recall"], doubted["ap50"]) == (0, pytest.approx(0.5))
    assert scored(data, "--model", model, "--part", "train", "--score", 0.2)["overall"]["recall"] == 1


def test_a_class_that_the_model_lacks_is_missed_until_it_is_renamed(tmp_path, model):
    data = pictures_of(tmp_path, "uav")
    result = scored(data, "--model", model)
    assert (result["overall"]["recall"], result["classes_ignored"]["recall"]) == (0, 1)
    assert any("no class uav" in note for note in result["notes"])
    assert scored(data, "--model", model, "--rename", "uav=drone")["overall"]["recall"] == 1
    assert "the model has no class 'kite'" in run(data, "--model", model, "--rename", "uav=kite").stderr


def test_the_page_loads_nothing_and_keeps_names_as_text(tmp_path, model):
    result = run(pictures_of(tmp_path, "<img src=x>"), "--model", model, "--out", tmp_path / "out")
    assert re.search(r"classes ignored +1 +1 +1\.000", result.stdout)
    page = (tmp_path / "out/evaluation.html").read_text()
    assert "&lt;img src=x&gt;" in page
    assert not re.search(r"<img|<script|<link|url\(", page)
    assert json.loads((tmp_path / "out/evaluation.json").read_text())["format"] == 1


def test_frames_are_thinned_for_a_picture_model(tmp_path, model):
    data = write(tmp_path / "data", {"a.csv": "frame,label,x,y,w,h\n0,drone,10,20,30,10\n1,drone,1,1,5,5"})
    write_dot_video(data / "a.mp4", 10, (96, 64))
    result = scored(data, "--model", model, "--every", 5, "--no-alerts")
    assert (result["samples"], result["overall"]["precision"], result["overall"]["recall"]) == (2, 0.5, 1)


def test_the_shipped_model_alerts_on_a_drone_until_it_is_too_dark(tmp_path):
    clip = tmp_path / "a.mp4"
    write_clip(clip, scene(drone(flights.line((40, 80), (60, 10)), size=22), size=(320, 240)), 3)
    clear = scored(clip)
    assert (clear["alerts"]["clips_alerted"], clear["alerts"]["false"]) == (1, 0)
    assert clear["centred"]["recall"] > 0.5
    dark = scored(clip, "--brightness", 0.002)
    assert (dark["alerts"]["clips_due"], dark["alerts"]["true"], dark["centred"]["right"]) == (1, 0, 0)


@pytest.fixture(scope="module")
def flight(tmp_path_factory):
    rows = [
        ",".join(map(str, (frame, label, *box)))
        for frame in range(60)
        for label, box in painted.flight(frame)
    ]
    data = write(tmp_path_factory.mktemp("data"), {"a.csv": "\n".join(["frame,label,x,y,w,h", *rows])})
    painted.write_flight(data / "a.mp4", 2)
    return data


@pytest.mark.parametrize("kind", ["patch", "ultralytics"])
def test_other_kinds_of_model_are_scored_on_video(kind, flight, tmp_path):
    model = (
        painted.write_bundle(tmp_path, kind) if kind == "patch" else painted.write_export(tmp_path / "a.onnx")
    )
    result = scored(flight, "--model", model, "--every", 5)
    assert result["overall"]["precision"] == 1 and result["overall"]["recall"] > 0.8
    assert (result["alerts"]["true"], result["alerts"]["false"]) == (1, 0)


def test_a_patch_model_is_said_to_see_little_in_stills(tmp_path):
    result = scored(
        pictures_of(tmp_path, "drone"), "--model", painted.write_bundle(tmp_path / "model", "patch")
    )
    assert any("score it on video" in note for note in result["notes"])


def test_a_patrols_alerts_are_judged(flight, tmp_path):
    result = scored(flight, "--model", painted.write_bundle(tmp_path), "--profile", "patrol", "--every", 30)
    assert result["overall"]["f1"] == 1
    assert result["alerts"]["alert_on"] == ["bird", "drone"]
    assert result["alerts"]["clips_alerted"] == 1 and not result["alerts"]["false"]
