import json

import cv2
import numpy as np
import pytest
from click.testing import CliRunner

from lowsky.cli.main import app
from lowsky.render.shapes import KINDS
from lowsky.render.shoot import LABELS
from lowsky.training.data import read_dataset
from lowsky.training.grounds import read_sites
from lowsky.training.rendering import orders


def render(*arguments):
    return CliRunner().invoke(app, ["render", *map(str, arguments)])


@pytest.fixture
def ground(tmp_path):
    for site in ("farm", "wood"):
        (tmp_path / "ground" / site).mkdir(parents=True)
        pixels = np.random.default_rng(0).integers(60, 120, (400, 500, 3), np.uint8)
        cv2.imwrite(tmp_path / "ground" / site / "a.JPG", pixels)
    return tmp_path / "ground"


def test_renders_are_a_data_set_that_the_seed_decides(ground, tmp_path):
    for name in ("first", "again"):
        result = render("--out", tmp_path / name, "--pictures", 4, "--val", 1, "--ground", ground)
        assert result.exit_code == 0, result.output
    dataset = read_dataset(tmp_path / "first")
    assert (len(dataset.samples), len(dataset.held_out), dataset.classes) == (4, 1, LABELS)
    assert sum(len(sample.classes) for sample in dataset.samples) > 8
    for path in (tmp_path / "first").rglob("*.*"):
        assert path.read_bytes() == (tmp_path / "again" / path.relative_to(tmp_path / "first")).read_bytes()


def test_what_is_held_out_is_in_validation_alone(ground, tmp_path):
    sites = read_sites([ground], [], None)
    training, validation = orders(tmp_path, (10, 10), KINDS, sites, {"wood", "tipper"}, 0, None)
    assert [len(order.sites) for order in (training, validation)] == [1, 1]
    assert training.sites[0] is sites["farm"] and validation.sites[0] is sites["wood"]
    assert KINDS["tipper"] not in training.kinds
    assert [kind for kind in validation.kinds if kind.label == "truck"] == [KINDS["tipper"]]


def test_notes_cut_off_the_sky_and_mark_buildings(ground, tmp_path):
    note = {"metres_per_pixel": 0.05, "top": 100, "structure": [[10, 150, 40, 30]]}
    (tmp_path / "notes.json").write_text(json.dumps({"photos": {"farm/a.JPG": note}}), "utf-8-sig")
    sites = read_sites([ground], [], tmp_path / "notes.json")
    (farm,), (wood,) = sites["farm"], sites["wood"]
    assert (farm.pixels.shape[0], farm.metres_per_pixel) == (300, 0.05)
    assert (farm.marks, wood.marks) == ([("structure", (10, 50, 40, 30))], [])


@pytest.mark.parametrize(
    ("files", "options", "message"),
    [
        ({}, ["--hold-out", "nonesuch"], "no site, mesh or shape is named 'nonesuch'"),
        ({"out/old.txt": ""}, [], "not an empty folder"),
        ({"ground/farm/b.jpg": ""}, [], "b.jpg: the picture can't be read"),
        ({"n.json": '{"photos": {"a": {"shed": []}}}'}, ["--notes", "n.json"], "photos: a: shed"),
        ({"n.json": '{"photos": {"farm/a.JPG": {"top": 390}}}'}, ["--notes", "n.json"], "too little"),
        ({}, ["--ground", "nowhere"], "nowhere: is not a folder that holds photos"),
    ],
)
def test_faults_are_named(files, options, message, ground, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    result = render("--out", "out", "--ground", ground, *options)
    assert result.exit_code == 1
    assert message in result.output
