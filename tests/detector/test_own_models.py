"""Bundles of boxes and patches, and ONNX files in the forms that Ultralytics exports."""

import json
from dataclasses import asdict, replace

import numpy as np
import pytest
import torch
from safetensors.torch import save_file

from lowsky.core.bundle import MANIFEST, ONNX, SHIPPED, WEIGHTS, Manifest, named_bundles
from lowsky.core.errors import LowskyError
from lowsky.core.messages import Regions
from lowsky.detector.detector import Detector
from lowsky.detector.torch_runtime import TorchRuntime
from lowsky.embedded.finder import Finder
from lowsky.gate.tiles import cut_tiles
from lowsky.models import networks
from lowsky.models.designs import DESIGNS
from tests.painted import SCORE, picture, write_bundle, write_export

BLOCKS = [("drone", (40, 30, 24, 16)), ("bird", (200, 120, 12, 30))]


@pytest.mark.parametrize(
    "form",
    [
        {},
        {"finished": True},
        {"dynamic": True},
        {"dynamic": True, "finished": True},
        {"size_hw": (192, 320), "batch": 3, "finished": True},
        {"half": True},
    ],
    ids=str,
)
@pytest.mark.parametrize("zoom", [0.5, 1, 1.5])
def test_each_form_of_export_gives_boxes_in_the_pictures_pixels(tmp_path, form, zoom):
    blocks = [(label, [round(zoom * value) for value in box]) for label, box in BLOCKS]
    finder = Finder(write_export(tmp_path / "best.onnx", **form))
    found = sorted(finder.find(picture((round(320 * zoom), round(180 * zoom)), *blocks)), key=lambda f: f.box)
    assert [(f.label, f.score, f.box) for f in found] == [
        (label, pytest.approx(SCORE, abs=0.001), pytest.approx(box, abs=1.6)) for label, box in blocks
    ]


def test_class_names_are_kept_and_repeats_told_apart(tmp_path):
    assert Finder(write_export(tmp_path / "a.onnx", names={1: "鸟's", 0: 7})).manifest.classes == (
        "7",
        "鸟's",
    )
    assert Finder(write_export(tmp_path / "b.onnx", names=["a", "a"])).manifest.classes == ("a 0", "a 1")


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"task": "segment"}, "is for the task 'segment'"),
        ({"task": "obb"}, "is for the task 'obb'"),
        ({"head": "RTDETRDecoder"}, "is RT-DETR"),
        ({"names": None}, "has no metadata from Ultralytics"),
        ({"names": "[str(n) for n in range(2)]"}, "can't be read"),
        ({"names": {0: "a", 5: "b"}}, "can't be read"),
        ({"names": {}}, "names no class"),
        ({"names": {0: "a"}}, "tells 2 classes, and the manifest has 1 class name"),
        ({"dynamic": True, "imgsz": [10**6, 10**6]}, "size should be from 8 to 4096"),
    ],
)
def test_an_export_that_cannot_be_run_is_refused_with_the_cause(tmp_path, changes, message):
    with pytest.raises(LowskyError, match=f"best.onnx: .*{message}"):
        Detector(write_export(tmp_path / "best.onnx", **changes))


@pytest.mark.parametrize(("name", "message"), [("best.pt", "yolo export"), ("best.onnx", "can't be loaded")])
def test_other_files_are_refused(tmp_path, name, message):
    (tmp_path / name).write_text("PK")
    with pytest.raises(LowskyError, match=message):
        Detector(tmp_path / name)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"kind": "masks"}, "kind should be"),
        ({"kind": "patch"}, "isn't a patch model's"),
        ({"input": {"size": 256}}, "stride should be"),
        ({"thresholds": {"box": 25}}, "from 0 to 1"),
    ],
)
def test_a_manifest_that_does_not_suit_its_network_is_named(tmp_path, changes, message):
    manifest = write_bundle(tmp_path) / MANIFEST
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | changes))
    with pytest.raises(LowskyError, match=message):
        Detector(tmp_path)


def test_the_network_of_another_kind_is_named(tmp_path):
    (write_bundle(tmp_path) / ONNX).write_bytes((SHIPPED / ONNX).read_bytes())
    with pytest.raises(LowskyError, match="doesn't run as a boxes model"):
        Detector(tmp_path)


def test_a_folder_of_models_holds_files_and_bundles_and_a_replaced_file_is_read_again(tmp_path):
    write_bundle(tmp_path / "mine")
    write_export(tmp_path / ".copying.onnx")
    path = write_export(tmp_path / "yard.v2.onnx")
    own = {name: place for name, place in named_bundles(tmp_path).items() if place.parent == tmp_path}
    assert own == {"mine": tmp_path / "mine", "yard.v2": path}
    assert Manifest.load(path).classes == ("drone", "bird")
    assert Manifest.load(write_export(path, names=["uav", "gull"])).classes == ("uav", "gull")


def test_crops_that_were_cut_for_another_model_are_refused(tmp_path):
    paths = SHIPPED, write_bundle(tmp_path / "any size"), write_export(tmp_path / "fixed.onnx")
    region, any_size, fixed = map(Detector, paths)
    (tiles,) = cut_tiles(picture((90, 60)), any_size.manifest)
    any_size.check(tiles)
    for detector, regions in [(region, tiles), (fixed, tiles), (any_size, replace(tiles, tiled=False))]:
        with pytest.raises(LowskyError, match="weren't cut for this"):
            detector.check(regions)


@pytest.mark.parametrize("kind", ["boxes", "patch"])
def test_pytorch_runs_a_picture_network(tmp_path, kind):
    design = asdict(replace(DESIGNS["yolov3-small"], width=0.125, anchors=3))
    network = {"width": 0.125, "design": design, "anchors_wh": [[8, 8], [16, 16], [32, 32]]}
    manifest = replace(Manifest.load(write_bundle(tmp_path, kind)), network=network)
    manifest.save(tmp_path)
    torch.manual_seed(0)
    built = networks.build(manifest).eval()
    save_file(built.state_dict(), tmp_path / WEIGHTS)
    side = 65 if kind == "patch" else 64
    crops = np.random.default_rng(0).integers(0, 256, (2, side, side, 3), np.uint8)
    regions = replace(Regions.of_tiles(crops, [(32, 32)] * 2, [1, 1]), tiled=kind == "boxes")
    answers = Detector(tmp_path, TorchRuntime).answer(regions, least_score=0)
    output = built(torch.from_numpy(crops)).detach().numpy()
    if kind == "patch":
        assert answers[:, 0] == pytest.approx(1 - output[:, 0], abs=1e-5)
    else:
        best = (output[..., 4] * output[..., 5:].max(axis=2)).max(axis=1)
        assert answers[:, 0] * answers[:, 1:3].max(axis=1) == pytest.approx(best, rel=1e-4)
