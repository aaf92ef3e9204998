import numpy as np
import pytest

from lowsky.core.pose import Lens
from lowsky.geo.camera import Camera, angles, axes

HALF = 0.5**0.5


@pytest.mark.parametrize(
    ("attitude", "pixel", "direction"),
    [
        ((90, 0, 0), (500, 500), (1, 0, 0)),
        ((0, 0, 0), (1000, 500), (HALF, HALF, 0)),
        ((0, -90, 0), (500, 0), (0, HALF, -HALF)),
        ((0, 0, 90), (1000, 500), (0, HALF, -HALF)),
    ],
)
def test_directions(attitude, pixel, direction):
    assert Camera(Lens.from_fov(90), (1000, 1000), *attitude).rays(pixel)[0] == pytest.approx(
        direction, abs=1e-9
    )


def test_pixels_and_angles_come_back():
    random = np.random.default_rng(0)
    lens = Lens(0.67, 0.68, 0.002, -0.005, (-0.27, 0.11, 0.002, -0.001, -0.03))
    for attitude in random.uniform((0, -89, -179), (360, 89, 179), (20, 3)):
        camera, pixels = Camera(lens, (5472, 3648), *attitude), random.uniform(100, (5372, 3548), (20, 2))
        assert camera.project(camera.rays(pixels)) == pytest.approx(pixels, abs=0.01)
        assert angles(axes(*attitude)) == pytest.approx(attitude)
