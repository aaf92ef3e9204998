from pathlib import Path

import cv2
import numpy as np

from lowsky.sketch import flights, shapes
from lowsky.sketch.backdrops import plain_sky
from lowsky.sketch.cutouts import CutoutFlyer, cut_out
from lowsky.sketch.flyer import Lens
from lowsky.training.data import Sample
from lowsky.training.parts import Part
from lowsky.training.region_setup import unfit_for_regions
from lowsky.training.scenery import cutouts

BOX = (20, 40, 88, 48)


def still():
    """A dark T on blue, with a cloud that reaches into its box."""
    picture = np.full((128, 128, 3), (220, 160, 90), np.uint8)
    picture[75:, :45] = 240
    picture[45:55, 24:104] = picture[45:85, 56:72] = 30
    return picture


def sample(path, frame=None, kind=0):
    return Sample(path, frame, (128, 128), np.array([BOX], np.float32), np.array([kind]), "")


def test_a_cutout_holds_the_drone_and_not_the_cloud(tmp_path):
    cv2.imwrite(tmp_path / "a.png", still())
    [cutout] = cutouts([sample(tmp_path / "a.png")])
    assert abs(cutout[..., 1].mean() - (10 * 80 + 30 * 16) / (88 * 48)) < 0.04
    assert cutout[-8:, :16, 1].max() == 0


def test_clutter_gives_no_cutout():
    assert cut_out(np.random.default_rng(0).integers(0, 256, (128, 128, 3), np.uint8), BOX) is None


def test_a_cutout_flies_upright_at_the_size_and_tone_of_a_drawn_drone():
    shape, picture = shapes.multirotor(np.random.default_rng(0)), plain_sky((100, 100), 200, 200)
    flyer = CutoutFlyer(shape, 30, 40, flights.line((50, 50)), cutout=cut_out(still(), BOX))
    assert np.allclose(flyer.draw(picture, 0, Lens()), (32, 41, 36, 18))
    assert picture[44, 36:64].max() < 90
    assert picture[55, 50] < 90 < picture[55, 38]


def test_the_region_network_takes_stills_of_drones_only_and_only_beside_clips():
    clip, drone, bird = (
        Part([s], [], ()) for s in (sample(Path(), 0), sample(Path()), sample(Path(), kind=1))
    )
    assert unfit_for_regions([clip, drone], ("drone", "bird")) is None
    assert "these show bird" in unfit_for_regions([clip, bird], ("drone", "bird"))
    assert "needs video" in unfit_for_regions([drone], ("drone",))
