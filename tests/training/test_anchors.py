import json

import numpy as np
import pytest
from click.testing import CliRunner

from lowsky.cli.main import app
from lowsky.training.anchors import fit_anchors, knee, mean_iou
from tests.training.data.sets import YOLO_BOX, write

SHAPES = np.array([[6, 4], [12, 40], [90, 30], [200, 220]])


@pytest.mark.parametrize("seed", range(3))
def test_the_anchors_and_the_knee_recover_the_shapes(seed):
    sizes = np.repeat(SHAPES, 50, axis=0) * np.random.default_rng(seed).lognormal(0, 0.06, (200, 2))
    assert knee(sizes, seed) == 4
    assert fit_anchors(sizes, 4, seed) == pytest.approx(SHAPES, rel=0.05)


def test_mean_iou_takes_each_boxs_best_anchor():
    assert mean_iou(np.array([[2.0, 2], [4, 8]]), np.array([[2.0, 2], [4, 4]])) == 0.75


def test_boxes_of_one_size_still_give_k_anchors():
    sizes = np.full((3, 2), 7.0)
    assert (fit_anchors(sizes, 9).tolist(), knee(sizes)) == ([[7, 7]] * 9, 1)


def test_the_command_scales_and_plots(tmp_path):
    data = write(tmp_path / "data", {"a.jpg": None, "a.txt": f"0 {YOLO_BOX}"})
    plot = tmp_path / "anchors.svg"
    result = CliRunner().invoke(app, ["anchors", str(data), "--fit", "200", "--json", "--plot", str(plot)])
    assert json.loads(result.stdout)["anchors_wh"] == [[60, 20]]
    assert "knee at 1" in plot.read_text()
    assert "1 anchor, in pixels: 30x10" in CliRunner().invoke(app, ["anchors", str(data)]).stdout


def test_the_command_gives_each_fault_a_line(tmp_path):
    result = CliRunner().invoke(app, ["anchors", str(write(tmp_path, {"a.jpg": None, "a.txt": "x\ny"}))])
    assert result.exit_code == 1
    assert [line.split(": ")[1][-6:] for line in result.stderr.splitlines()] == ["line 1", "line 2"]
