"""Which frames of a patrol's video are searched."""

import cv2
import numpy as np
import pytest

from lowsky.core.camera_settings import CameraSettings
from lowsky.core.messages import Frame
from lowsky.core.pose import Lens, Pose
from lowsky.decoder.looks import Looks
from tests.telemetry import photos

WATER = np.full(photos.SIZE[::-1], 90, np.uint8)
SHOWN_M = 43.3  # of ground, from the top of the picture to its bottom


def looked_from(norths, textured=True, tagged_height=None):
    """A frame is taken at each place, ten a second. None has colour, as the choice needs none."""
    looks, taken, lens = Looks(CameraSettings()), [], Lens.from_focal_35mm(24)
    for index, north in enumerate(norths):
        shift = np.array([[1.0, 0, -500], [0, 1, north * photos.SIZE[1] / SHOWN_M - 1100]])
        luma = cv2.warpAffine(photos._ground(), shift, photos.SIZE) if textured else WATER
        lat, lon, _ = photos.HOME.to_geodetic([0, north, 0])
        pose = tagged_height and Pose(lat, lon, above_take_off_m=tagged_height, yaw=0, pitch=-90, lens=lens)
        if looks.take(Frame(index, index / 10, luma, pose=pose, closing=index >= len(norths) - 2)):
            taken.append(index)
    return taken


@pytest.mark.parametrize("speed", [4, 15])
@pytest.mark.parametrize(("textured", "height"), [(True, None), (False, 40), (True, 40), (True, 120)])
def test_each_spot_is_seen_at_least_twice_and_few_frames_are_looked_at(speed, textured, height):
    norths = np.arange(0, 60, speed / 10)
    taken = looked_from(norths, textured, height)
    gaps = np.diff(norths[taken]) / SHOWN_M
    assert taken[0] == 0 and gaps.max() < 0.4 and gaps[:-1].min() > 0.2
    assert norths[-1] - norths[taken[-1]] < 0.05 * SHOWN_M


@pytest.mark.parametrize("height", [None, 40])
def test_a_swaying_hover_is_looked_at_now_and_then(height):
    assert looked_from(0.5 * np.sin(np.arange(100) / 3), tagged_height=height) == [0, 40, 80]


def test_with_nothing_to_go_by_it_looks_once_a_second():
    assert looked_from(np.zeros(32), textured=False) == [0, 10, 20, 30]
