import numpy as np
import pytest

from lowsky.gate.grain import Calmer, grain_of
from lowsky.sketch import distractors, flights
from tests.gate.test_gate import share_followed, watch
from tests.scenes import SIZE, countryside, drone, scene


def grainy(deviation, size=SIZE, time=0):
    picture = countryside(size)
    distractors.noise(np.random.default_rng(0), size, deviation)(picture, time)
    return picture


@pytest.mark.parametrize("deviation", [2, 6, 20])
def test_noise_is_measured_whatever_the_trees(deviation):
    assert grain_of(grainy(deviation)) == pytest.approx(deviation, rel=0.15)


def test_a_clean_picture_is_left_as_it_is():
    calmer, clean = Calmer(), grainy(2)
    assert calmer.process(grainy(12), 0).shape == clean.shape
    assert calmer.process(clean, 1) is clean


def test_noise_falls_and_a_change_of_size_is_no_trouble():
    calmer = Calmer()
    calmer.process(grainy(12, (320, 240)), 0)
    calm = [calmer.process(grainy(12, time=n / 30), n / 30) for n in range(1, 10)]
    assert (calm[-1].astype(int) - countryside())[:200].std() < 3


def test_a_speck_is_followed_through_heavy_noise():
    speck = drone(flights.line((40, 120), (25, 0)), size=5, tone=70)
    noise = distractors.noise(np.random.default_rng(0), SIZE, 13)
    assert share_followed(watch(scene(speck, overlays=[noise]), 4)) > 0.7
