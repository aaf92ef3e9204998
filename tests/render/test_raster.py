import numpy as np
import pytest

from lowsky.render.cast import cast
from lowsky.render.light import Outlook
from lowsky.render.mesh import Material, Mesh
from lowsky.render.raster import rasterise

SIZE = (40, 30)


def one_by_one(triangles):
    pixels = np.indices(SIZE).T.reshape(-1, 2) + 0.5
    depths = []
    for corners in triangles:
        weights = np.linalg.solve(np.c_[corners[:, :2], np.ones(3)].T, np.c_[pixels, np.ones(len(pixels))].T)
        depths.append(np.where((weights >= 0).all(0), corners[:, 2] @ weights, np.inf))
    depth = np.min(depths, 0).reshape(SIZE[::-1])
    return np.where(np.isinf(depth), -1, np.argmin(depths, 0).reshape(SIZE[::-1])), depth


@pytest.mark.parametrize("seed", range(10))
def test_the_nearest_triangle_takes_each_pixel(seed):
    triangles = np.random.default_rng(seed).uniform(-15, 50, (12, 3, 3)).astype(np.float32)
    (faces, depth), (expected, expected_depth) = rasterise(triangles, SIZE), one_by_one(triangles)
    assert (faces != expected).sum() <= 2  # where two meet
    both = (faces == expected) & (faces >= 0)
    assert depth[both] == pytest.approx(expected_depth[both], abs=0.01)


def slab(height):
    a, b, c, d = ((x, y, height) for x, y in ((-2, -1), (2, -1), (2, 1), (-2, 1)))
    return Mesh.of([(a, b, c), (a, c, d)], Material.PAINT)


def middle(weights, origin_xy):
    return np.average(np.indices(weights.shape[::-1]).T.reshape(-1, 2) + 0.5, 0, weights.ravel()) - origin_xy


def test_a_thing_leans_with_the_view_and_its_shadow_falls_with_the_sun():
    seen = cast(slab(3), 0, Outlook(0.1, tilt=60, azimuth=0, sun_tilt=45, sun_azimuth=90))
    assert seen.cover.sum() == pytest.approx(40 * 20 * 0.5, rel=0.05)
    assert middle(seen.cover, seen.origin_xy) == pytest.approx((0, -30 * np.sin(np.radians(60))), abs=0.5)
    assert middle(1 - seen.ground_sunlit, seen.origin_xy) == pytest.approx((30, 0), abs=1)
    assert seen.sunlit.all()


def test_what_is_dug_in_is_hidden():
    seen = cast(Mesh.joined([slab(1), slab(-1).moved(y=5)]), 0, Outlook(0.1, 0, 0, 20, 0))
    assert seen.cover.sum() == pytest.approx(40 * 20, rel=0.05)
