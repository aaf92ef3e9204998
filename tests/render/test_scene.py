import numpy as np
import pytest

from lowsky.render import ground
from lowsky.render.cast import cast
from lowsky.render.light import Daylight, Outlook
from lowsky.render.paint import Setting, grain_of
from lowsky.render.scene import Prop, arrange, compose
from lowsky.render.shapes import KINDS


@pytest.mark.parametrize("seed", range(8))
def test_a_box_fits_what_was_painted(seed):
    rng = np.random.default_rng(seed)
    outlook, black = Outlook.drawn(rng, 0.1, 0.2), ground.Ground(np.zeros((256, 256, 3), np.float32), [])
    prop = Prop("excavator", cast(KINDS["crawler-excavator"].make(rng), rng.uniform(0, 360), outlook))
    setting = Setting(outlook, Daylight.drawn(rng, outlook), np.full(3, 0.5), grain_of(black.pixels))
    pixels, (mark,) = compose([(prop, np.array([128, 150]))], black, setting, rng)
    rows, columns = np.nonzero(pixels.any(2))
    x, y, width, height = mark.box
    painted = columns.min(), rows.min(), columns.max() + 1, rows.max() + 1
    assert (x, y, x + width, y + height) == pytest.approx(painted, abs=2)
    assert not mark.doubtful
    assert compose([(prop, np.array([0, 150]))], black, setting, rng)[1][0].box[0] == 0


def test_nothing_stands_on_a_real_building():
    rng, outlook = np.random.default_rng(0), Outlook(0.2, 0, 0, 30, 0)
    land = ground.Ground(np.zeros((200, 200, 3), np.float32), [("structure", (0, 0, 100, 200))])
    prop = Prop("truck", cast(KINDS["tipper"].make(rng), 90, outlook))
    places = [place for _, place in arrange([prop] * 20, land, rng)]
    assert len(places) > 5
    assert min(x for x, _ in places) > 100


@pytest.mark.parametrize("seed", range(12))
def test_real_things_keep_their_boxes_as_the_ground_is_turned_and_scaled(seed, monkeypatch):
    monkeypatch.setattr(ground, "DRAWN_SHARE", 0)
    pixels = np.full((300, 400, 3), 60, np.uint8)
    pixels[130:160, 150:230] = 250
    rng, site = np.random.default_rng(seed), [ground.Photo(pixels, 0.1, [("structure", (150, 130, 80, 30))])]
    laid = ground._window([site], 320, Outlook.drawn(rng, 0.1, 0.2), rng)
    grey = laid.pixels.mean(2)
    rows, columns = np.nonzero(grey > (grey.min() + grey.max()) / 2)
    ((_, (x, y, width, height)),) = laid.marks
    bright = columns.min(), rows.min(), columns.max() + 1, rows.max() + 1
    assert np.clip((x, y, x + width, y + height), 0, 320) == pytest.approx(bright, abs=2)


def test_a_mask_is_covered_with_plain_ground_and_a_mark_survives_it():
    pixels = np.full((200, 300, 3), 60, np.uint8)
    pixels[20:60, 30:90], pixels[50:80, 80:120] = 255, 200
    covered = ground.without(pixels, [(28, 18, 70, 45)], [(80, 50, 40, 30)])
    assert set(np.unique(covered)) == {60, 200}
    assert (covered[50:80, 80:120] == 200).all()
