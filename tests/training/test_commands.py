"""`lowsky train` and `lowsky export` on pictures."""

import json
import shutil
from dataclasses import replace

import numpy as np
import onnx
import pytest
import timm
import torch
from safetensors.torch import load_file, save_file

from lowsky.core.bundle import MANIFEST, ONNX, SHIPPED_STILL, WEIGHTS, Manifest
from lowsky.core.errors import LowskyError
from lowsky.detector.onnx_runtime import OnnxRuntime
from lowsky.models import networks
from lowsky.training.export import write_bundle
from lowsky.training.options import Recipe
from lowsky.training.recipe import train
from tests.training.pictures import QUICK, lowsky, sky, write_yolo


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return write_yolo(tmp_path_factory.mktemp("data"))


@pytest.fixture(scope="module")
def bundle(data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    train([data], folder, QUICK)
    return folder


def test_a_bundle_holds_its_curves_and_no_pickle(bundle):
    assert {path.name for path in bundle.iterdir()} == {MANIFEST, ONNX, WEIGHTS, "curves.csv", "curves.svg"}
    assert len((bundle / "curves.csv").read_text().splitlines()) == 1 + 8


def test_an_interrupted_training_can_be_exported_and_resumed(data, bundle, tmp_path):
    def stop(doing, done):
        if doing.startswith("Training") and done >= 0.5:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train([data], tmp_path / "run", QUICK, report=stop)
    assert lowsky("export", tmp_path / "run", "--out", tmp_path / "early").exit_code == 0
    assert Manifest.load(tmp_path / "early").classes == ("drone", "bird")
    with pytest.raises(LowskyError, match="add --resume"):
        train([data], tmp_path / "run", QUICK)
    with pytest.raises(LowskyError, match="seed must be 0"):
        train([data], tmp_path / "run", replace(QUICK, seed=1), resume=True)
    train([data], tmp_path / "run", QUICK, resume=True)
    assert (tmp_path / "run" / WEIGHTS).read_bytes() == (bundle / WEIGHTS).read_bytes()


def test_pictures_fine_tune_the_shipped_model_and_keep_what_it_knew_of_their_classes(tmp_path):
    data = write_yolo(tmp_path / "data", ("kite", "drone"))
    options = ["--steps", 1, "--size", 64, "--freeze", 1, "--rate", 1e-9, "--credit", "Our site"]
    assert lowsky("train", data, "--out", tmp_path / "model", *options).exit_code == 0
    old, new = Manifest.load(SHIPPED_STILL), Manifest.load(tmp_path / "model")
    assert (new.classes, new.credits) == (("kite", "drone"), (*old.credits, "Our site"))
    before, after = (networks.load(folder) for folder in (SHIPPED_STILL, tmp_path / "model"))
    torch.testing.assert_close(after.backbone.state_dict(), before.backbone.state_dict())
    for ours, theirs in zip(after.outputs, before.outputs, strict=True):
        known = theirs.weight.unflatten(0, (3, -1))[:, [0, 1, 2, 3, 4, 5 + old.classes.index("drone")]]
        torch.testing.assert_close(ours.weight.unflatten(0, (3, -1))[:, [0, 1, 2, 3, 4, 6]], known)


def test_a_fine_tuning_goes_by_its_pictures_and_not_by_their_many_windows(bundle, tmp_path):
    def stop(doing, done):
        if doing.startswith("Training"):
            assert done == 1 / 600
            raise KeyboardInterrupt

    data = write_yolo(tmp_path / "data", count=34, side=810)  # 160 windows
    with pytest.raises(KeyboardInterrupt):
        train([data], tmp_path / "model", Recipe(start=bundle, size=64), report=stop)


def test_a_patrol_model_keeps_its_ground_resolution_until_told_another(data, bundle, tmp_path):
    start, found = bundle, []
    for n, options in enumerate([["--ground-cm", 7.5], [], ["--fit"]]):
        out = tmp_path / str(n)
        assert (
            lowsky(
                "train", data, "--out", out, "--from", start, "--steps", 1, "--size", 64, *options
            ).exit_code
            == 0
        )
        start = out
        found.append(Manifest.load(out).input.get("ground_mm"))
    assert found == [75, 75, None]


def test_each_fault_in_the_data_gets_a_line(tmp_path):
    data = write_yolo(tmp_path / "data")
    (data / "labels/train/0.txt").write_text("0 40 40 16 16")
    (data / "images/train/1.png").write_bytes(b"cut")
    result = lowsky("train", data, "--out", tmp_path / "model")
    first, second = sorted(result.stderr.splitlines())
    assert first.startswith("error: ") and "1.png" in first
    assert second.startswith("error: ") and "0.txt, line 1" in second
    assert result.exit_code == 1 and not (tmp_path / "model").exists()


def test_a_timm_backbone_starts_from_a_file(data, tmp_path):
    source = timm.create_model("test_resnet")
    save_file(source.state_dict(), tmp_path / "weights.safetensors")
    options = ["--backbone", "timm/test_resnet", "--backbone-weights", tmp_path / "weights.safetensors"]
    options += ["--width", 0.03, "--size", 64, "--steps", 2, "--freeze", 1]
    assert lowsky("train", data, "--out", tmp_path / "model", *options).exit_code == 0
    assert torch.equal(
        networks.load(tmp_path / "model").backbone.network.conv1[0].weight, source.conv1[0].weight
    )


def test_another_networks_weights_are_refused(data, bundle, tmp_path):
    options = [
        "--backbone",
        "timm/mobilenetv3_small_050",
        "--backbone-weights",
        bundle / WEIGHTS,
        "--steps",
        1,
    ]
    result = lowsky("train", data, "--out", tmp_path, *options)
    assert result.exit_code == 1 and "doesn't hold the weights" in result.stderr


def test_half_export_is_smaller_and_answers_alike(bundle, tmp_path):
    assert (
        "differ by at most"
        in lowsky("export", bundle, "--out", tmp_path, "--half", "--threshold", 0.2).stderr
    )
    assert Manifest.load(tmp_path).thresholds.box == 0.2
    assert load_file(tmp_path / WEIGHTS)["outputs.0.weight"].dtype == torch.half
    kernels = sum(value.numel() for value in load_file(bundle / WEIGHTS).values() if value.dim() > 1)
    stored = map(onnx.numpy_helper.to_array, onnx.load(tmp_path / ONNX).graph.initializer)
    assert sum(values.size for values in stored if values.dtype == np.float16) >= kernels
    picture = sky((160, 96), [(0, 50, 40, 8)])[None]
    np.testing.assert_allclose(OnnxRuntime(tmp_path)(picture), OnnxRuntime(bundle)(picture), 0.01, 0.001)


def test_a_dropped_class_leaves_the_other_answers_as_they_were(bundle, tmp_path):
    first, *rest = Manifest.load(bundle).classes
    assert lowsky("export", bundle, "--out", tmp_path, "--drop", first).exit_code == 0
    assert Manifest.load(tmp_path).classes == tuple(rest)
    picture = sky((160, 96), [(0, 50, 40, 8)])[None]
    expected = np.delete(OnnxRuntime(bundle)(picture), 5, axis=2)
    np.testing.assert_allclose(OnnxRuntime(tmp_path)(picture), expected, 1e-4, 1e-5)


def test_a_network_whose_onnx_form_differs_is_not_written(bundle, tmp_path):
    class Fickle(torch.nn.Module):
        def forward(self, pictures):
            return pictures.float().mean(1) * len(pictures)  # tracing takes the length for a constant

    with pytest.raises(LowskyError, match="ONNX and PyTorch differ"):
        write_bundle(Fickle(), Manifest.load(bundle), tmp_path / "model")
    assert not (tmp_path / "model").exists()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--arch", "region"], "it needs video"),
        (["--arch", "patch-net", "--size", 64], "--size doesn't apply"),
        (["--classes", "cat"], "no class 'cat'"),
        (["--from", "sky", "--arch", "yolov2"], "another backbone"),
        (["--arch", "patch-net", "--ground-cm", 5], "--ground-cm doesn't apply"),
        (["--arch", "yolov2", "--ground-cm", 5, "--fit"], "can't go with --ground-cm"),
        (["--from", __file__], "only from a bundle"),
        (["--backbone", "timm/nonesuch"], "no network named"),
        (["--augment", "flip,wobble"], "'wobble'"),
        (["--size", 100], "multiple of 32"),
        (["--minutes", "nan"], "not a number"),
    ],
)
def test_options_that_cannot_work_are_named(options, message, data, tmp_path):
    result = lowsky("train", data, "--out", tmp_path, *options)
    assert result.exit_code and message in result.stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["sky", "--threshold", 0.3], "a region model"),
        ([__file__], "only a bundle"),
        (["still", "--drop", "cat"], "not all, of "),
    ],
)
def test_exports_that_cannot_work_are_named(words, message, tmp_path):
    result = lowsky("export", *words, "--out", tmp_path)
    assert result.exit_code == 1 and message in result.stderr


@pytest.mark.parametrize("fault", ["can't be read", "doesn't fit", "can't be built"])
def test_export_names_a_damaged_bundle(fault, bundle, tmp_path):
    copy = shutil.copytree(bundle, tmp_path / "copy")
    manifest = json.loads((copy / MANIFEST).read_text())
    changes = {"doesn't fit": {"classes": ["one"]}, "can't be built": {"network": {}}}
    (copy / MANIFEST).write_text(json.dumps(manifest | changes.get(fault, {})))
    if fault not in changes:
        (copy / WEIGHTS).write_bytes(b"cut")
    result = lowsky("export", copy, "--out", tmp_path / "out")
    assert result.exit_code == 1 and fault in result.stderr
