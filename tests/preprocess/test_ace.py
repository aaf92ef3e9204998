import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lowsky.core.bundle import Ace
from lowsky.preprocess.ace import enhance


@settings(derandomize=True, deadline=None)
@given(row=st.integers(0, 31), column=st.integers(0, 23), radius=st.integers(1, 9), spread=st.integers(2, 60))
def test_follows_the_published_formula(row, column, radius, spread):
    pictures = np.random.default_rng(spread).integers(120 - spread, 120 + spread, (3, 32, 24), np.uint8)
    window = pictures[
        1, max(row - radius, 0) : row + radius + 1, max(column - radius, 0) : column + radius + 1
    ]
    gain = min(0.3 * window.mean() / window.std(), 4)
    expected = np.clip(window.mean() + gain * (pictures[1, row, column] - window.mean()), 0, 255)
    assert enhance(pictures, Ace(radius, 0.3, 4))[1, row, column] == pytest.approx(expected, abs=0.6)


@pytest.mark.parametrize("level", [0, 1, 128, 255])
def test_a_flat_picture_stays_as_it_is(level):
    assert (enhance(np.full((32, 32), level, np.uint8), Ace()) == level).all()


def test_colour_pictures_get_the_same_brightness_and_keep_their_hue():
    grey = np.random.default_rng(0).integers(110, 130, (2, 40, 56), np.uint8)
    tint = np.array([10, 0, -4])  # as bright as no tint
    enhanced = enhance((grey[..., None] + tint).astype(np.uint8), Ace())
    expected = enhance(grey, Ace())[..., None] + tint
    assert np.abs(enhanced - expected)[:, 7:-7, 7:-7].max() <= 1
