from dataclasses import replace

import cv2
import numpy as np
import pytest
import torch

from lowsky.models.box_loss import CUT_OFF
from lowsky.training.cutter import Cutter, things_in
from lowsky.training.data import Sample
from lowsky.training.options import AUGMENTATIONS
from lowsky.training.parts import read_parts
from lowsky.training.picture_setup import picture_task
from lowsky.training.views import views_of
from tests.training.pictures import QUICK, sky, write_yolo


def quiet(doing, done):
    pass


def sample(path, size_wh, spots):
    cv2.imwrite(path, sky(size_wh, [(0, *spot) for spot in spots]))
    boxes = np.array([(x - r, y - r, 2 * r, 2 * r) for x, y, r in spots], np.float32)
    return Sample(path, None, size_wh, boxes, np.zeros(len(spots), np.int64), "")


def dark_centre(pixels):
    rows, columns = np.nonzero(pixels[..., 0] < (int(pixels[..., 0].min()) + np.median(pixels[..., 0])) / 2)
    return columns.mean() + 0.5, rows.mean() + 0.5


@pytest.mark.parametrize("name", [name for name in AUGMENTATIONS if name != "mosaic"])
def test_each_augmentation_changes_the_crop_and_keeps_the_box_on_its_thing(name, tmp_path):
    (view,) = views_of([sample(tmp_path / "a.png", (200, 150), [(110, 70, 5)])], 640, False, tmp_path, quiet)
    view = replace(
        view, pixels=view.pixels + np.random.default_rng(0).integers(0, 9, view.pixels.shape, np.uint8)
    )
    (spot,) = things_in([view])
    spot = spot._replace(centre_xy=spot.centre_xy + (7, -4))  # noqa: RUF005 (an array)
    crops = [Cutter((name,), None).cut(spot, 64, np.random.default_rng(seed)) for seed in range(30)]
    assert len({crop.pixels.tobytes() for crop in crops}) > 1
    for pixels, ((x, y, width, height),), (label,) in crops:
        if min(x, y, 64 - x - width, 64 - y - height) > 2:
            assert label == 0
            assert dark_centre(pixels) == pytest.approx((x + width / 2, y + height / 2), abs=0.6)


def test_windows_on_a_large_picture_hold_every_box_whole(tmp_path):
    rng = np.random.default_rng(0)
    spots = [(*rng.integers(30, (1470, 970)).tolist(), radius) for radius in range(3, 25)]
    views = views_of([sample(tmp_path / "a.png", (1500, 1000), spots)], 200, False, tmp_path, quiet)
    assert {view.pixels.shape for view in views} == {(200, 200, 3)}
    whole = {int(w) for view in views for _, _, w, h in view.boxes_xywh[view.classes != CUT_OFF] if w == h}
    assert whole >= {2 * radius for *_, radius in spots}
    for view in views:
        for x, y, width, height in view.boxes_xywh.astype(int):
            assert (view.pixels[y : y + height, x : x + width] == 30).all()


def test_pictures_are_decoded_once_until_their_labels_change(tmp_path):
    first, reports = sample(tmp_path / "a.png", (400, 200), [(100, 60, 20)]), []
    for given in (first, first, replace(first, boxes_xywh=first.boxes_xywh + 4)):
        (view,) = views_of([given], 100, True, tmp_path, lambda doing, done: reports.append(done))
        assert view.pixels.shape == (50, 100, 3)
        assert view.boxes_xywh.tolist() == (given.boxes_xywh / 4).tolist()
    assert len(reports) == 2


def test_a_mosaics_boxes_are_on_its_things_whichever_process_cuts_it(tmp_path):
    recipe = replace(QUICK, size=128, augment=("mosaic", "shift", "flip"), classes=("drone",), batch=16)
    task, _ = picture_task(*read_parts([write_yolo(tmp_path / "data")], recipe), recipe, tmp_path, quiet)
    batch = next(task.batches(5))
    torch.testing.assert_close(next(task.batches(5, workers=1)), batch)
    canvases, places, classes, boxes = batch
    assert set(classes.tolist()) <= {0, CUT_OFF} and len(places) > 2 * len(canvases)
    covered = torch.zeros(canvases.shape[:3], dtype=torch.bool)
    for place, (x, y, width, height) in zip(places, boxes.tolist(), strict=True):
        covered[
            place, round(y - height / 2) : round(y + height / 2), round(x - width / 2) : round(x + width / 2)
        ] = True
    dark = canvases[..., 0] == 30
    assert (covered & dark).sum() > 0.97 * (covered | dark).sum()
    assert (canvases == 255).any()  # the birds are shown, as background
