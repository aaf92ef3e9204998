from collections import defaultdict

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from lowsky.sketch.backdrops import plain_sky
from lowsky.sketch.cast import Setting, random_flyers
from lowsky.sketch.script import SHARES, Script
from lowsky.sketch.variety import THERMAL, VISIBLE, random_scene, write_random_clip


def test_the_seed_decides_the_clip(tmp_path):
    for name, seed in [("a", 1), ("b", 1), ("c", 2)]:
        write_random_clip(tmp_path / f"{name}.mp4", seed, plain_sky(THERMAL))
    for suffix in ("mp4", "csv"):
        first, again, other = ((tmp_path / f"{name}.{suffix}").read_bytes() for name in "abc")
        assert first == again != other


@settings(derandomize=True, deadline=None, max_examples=60)
@given(seed=st.integers(0, 2**32), size=st.sampled_from([None, THERMAL, VISIBLE]), time=st.floats(0, 6))
def test_any_scene_has_its_labels_in_view_and_leaves_the_backdrop_alone(seed, size, time):
    backdrop = plain_sky(size) if size else None
    picture, labels = random_scene(np.random.default_rng(seed), backdrop).draw(time)
    assert picture.dtype == np.uint8
    assert picture.shape[::-1] in ([size] if size else [THERMAL, VISIBLE])
    assert size is None or np.array_equal(backdrop, plain_sky(size))
    for _, (x, y, width, height) in labels:
        assert 0 <= x + width / 2 <= picture.shape[1]
        assert 0 <= y + height / 2 <= picture.shape[0]


def test_every_class_comes_both_dark_and_light():
    rng, backdrop, dark = np.random.default_rng(0), plain_sky(VISIBLE, 130, 130), defaultdict(list)
    for _ in range(100):
        for flyer in random_flyers(rng, Script(), Setting(backdrop, backdrop > 0)):
            dark[flyer.shape.label].append(flyer.tone < 130)
    for name in SHARES:
        assert 0.55 < np.mean(dark[name]) < 0.85
