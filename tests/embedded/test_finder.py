"""Tiles and seams, with a stand-in for the network that boxes each patch of paint exactly."""

import tracemalloc

import cv2
import numpy as np
import pytest

from lowsky.core import bundle
from lowsky.core.bundle import Ace
from lowsky.core.errors import LowskyError
from lowsky.detector.detector import Detector
from lowsky.embedded.finder import Finder, find_in_picture
from lowsky.gate.tiles import plan_tiles
from tests.painted import picture, write_bundle

FORMS = {
    "native": {},
    "fit": {"size": 256, "fit": 1},
    "fixed": {"size": 320, "fit": 1, "width": 320, "height": 192},
}


def finding_paint(folder, sides=(0, 10**4), **taken):
    """It sees only things whose longer side, in a tile, is within `sides`. Its scores vary with place."""

    def run(tiles, _):
        output = np.zeros((len(tiles), 200, 7), np.float32)
        for rows, tile in zip(output, tiles, strict=True):
            if not tile.max():
                continue
            _, _, stats, _ = cv2.connectedComponentsWithStats(cv2.inRange(tile, (0, 0, 150), (110, 110, 255)))
            for row, (x, y, width, height, _) in zip(rows, stats[1:], strict=False):
                if sides[0] <= max(width, height) <= sides[1]:
                    row[:] = x + width / 2, y + height / 2, width, height, 0.6 + (x + y) % 31 / 100, 1, 0
        return output

    detector = Detector(write_bundle(folder, **taken), lambda _: run)
    return lambda bgr: [found.box for found in find_in_picture(bgr, detector.manifest, detector.answer)]


def assert_found(found, boxes, within):
    assert len(found) == len(boxes), (sorted(found), sorted(boxes))
    for box in boxes:
        assert np.abs(np.subtract(found, box)).max(axis=1).min() <= within, (box, sorted(found))


def scattered(rng, size_wh, sides, count, gap):
    boxes = []
    for _ in range(count):
        size = np.exp(rng.uniform(*np.log(sides), 2)).astype(int)
        corner = rng.integers(0, size_wh - size)
        if all(((corner > np.add(b[:2], b[2:]) + gap) | (corner + size + gap < b[:2])).any() for b in boxes):
            boxes.append((*corner.tolist(), *size.tolist()))
    return boxes


def painted(size_wh, boxes):
    return picture(size_wh, *(("drone", box) for box in boxes))


@pytest.mark.parametrize("form", FORMS)
def test_things_of_any_size_anywhere_are_one_box_each(tmp_path, form):
    find = finding_paint(tmp_path, **FORMS[form])
    for seed in range(8):
        rng = np.random.default_rng(seed)
        size_wh = rng.integers(520, 2200 if form == "native" else 1100, 2).tolist()
        boxes = scattered(rng, size_wh, (10, 500), 40, gap=10)
        coarsest = plan_tiles(size_wh, bundle.Manifest.load(tmp_path))[1][-1].step
        assert_found(find(painted(size_wh, boxes)), boxes, within=2 * coarsest)


@pytest.mark.parametrize("form", FORMS)
def test_close_neighbours_stay_two_on_a_seam_and_where_a_coarser_scale_sees_one(tmp_path, form):
    find, size_wh = finding_paint(tmp_path, **FORMS[form]), (1200, 200)
    (width, _), _ = plan_tiles(size_wh, bundle.Manifest.load(tmp_path))
    for left in range(width - 190, width + 10, 11):
        boxes = [(left, 80, 24, 20), (left + 25, 80, 30, 20)]
        assert_found(find(painted(size_wh, boxes)), boxes, within=5)


def test_a_model_that_learned_shrunk_pictures_finds_the_large_the_middling_and_the_small(tmp_path):
    boxes = [(100, 200, 1200, 700), (1500, 300, 200, 150), (2000, 1300, 14, 12)]
    found = finding_paint(tmp_path, sides=(12, 140), **FORMS["fit"])(painted((2400, 1600), boxes))
    assert_found(found, boxes, within=10)


@pytest.mark.parametrize("form", FORMS)
def test_tiles_cover_every_pixel_of_any_picture(tmp_path, form):
    model = bundle.Manifest.load(write_bundle(tmp_path, **FORMS[form]))
    sizes = np.exp(np.random.default_rng(0).uniform(0, 8.3, (150, 2))).astype(int).tolist()
    for width, height in [*sizes, (1, 1), (30000, 1), (1024, 1024), (1025, 128), (512, 129)]:
        (across, down), tiles = plan_tiles((width, height), model)
        assert across % 32 == down % 32 == 0
        seen = np.zeros((height, width), bool)
        for left, top, step in (tile for tile in tiles if tile.step == tiles[0].step):
            seen[top : top + round(down * step), left : left + round(across * step)] = True
        assert seen.all()
        assert round(across * tiles[-1].step) >= width and round(down * tiles[-1].step) >= height


def test_a_huge_photo_is_never_copied(tmp_path):
    boxes = [(9000, 7000, 20, 20)]
    find, photo = finding_paint(tmp_path), np.zeros((8_700, 11_600, 3), np.uint8)
    photo[7000:7020, 9000:9020] = (0, 0, 200)
    tracemalloc.start()
    found = find(photo)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert_found(found, boxes, within=0)
    assert peak < photo.nbytes / 8


@pytest.mark.parametrize("settings", [{}, {"ace": Ace()}, {"kind": "patch"}], ids=str)
def test_a_bundle_finds_and_names_things(tmp_path, settings):
    finder = Finder(write_bundle(tmp_path, **settings))
    blocks = [("drone", (100, 80, 16, 12)), ("bird", (400, 200, 12, 12))]
    found = sorted(finder.find(picture((500, 300), *blocks)), key=lambda finding: finding.box)
    assert [(f.label, f.box) for f in found] == [(label, pytest.approx(box, abs=2)) for label, box in blocks]
    assert finder.find(picture((1, 1))) == finder.find(picture((3000, 2))) == []


def test_the_least_score_can_be_moved_either_way(tmp_path):
    manifest = bundle.Manifest.load(write_bundle(tmp_path))
    bundle.Manifest(**vars(manifest) | {"thresholds": bundle.Thresholds(box=0.9)}).save(tmp_path)
    finder, bgr = Finder(tmp_path), painted((64, 64), [(9, 9, 9, 9)])
    assert [len(finder.find(bgr, least)) for least in (None, 0, 0.5, 0.7)] == [0, 1, 1, 0]
    with pytest.raises(LowskyError, match="should be uint8"):
        finder.find(bgr[..., 0])


def test_the_default_is_the_model_for_stills():
    assert Finder().manifest.kind == "boxes" and "still" in bundle.named_bundles(None)
