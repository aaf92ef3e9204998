import math
from dataclasses import replace

import numpy as np
import pytest

from lowsky.core.camera_settings import CameraSettings
from lowsky.core.errors import LowskyError
from lowsky.core.pose import Lens
from lowsky.core.settings import MapSettings
from lowsky.geo.camera import Camera
from lowsky.geo.earth import LocalFrame, to_ecef
from lowsky.geo.ground import Ground
from lowsky.geo.landmarks import Landmark, calibrate

SIZE = (1920, 1080)
MAST = LocalFrame(52, 13, 65)
TRUE = Camera(Lens.from_fov(62), SIZE, 212, -3, 1.5)
PLACED = CameraSettings(lat=52, lon=13, above_sea_m=65)
PIXELS = [(100, 600), (1800, 450), (900, 900), (500, 300), (1400, 1000), (1200, 520), (250, 950), (1700, 750)]
RANGES = [400, 900, 90, 600, 60, 1500, 110, 200]


def landmarks(pixels=PIXELS, ranges=RANGES, seed=None):
    points = TRUE.rays(pixels) * np.array(ranges)[:, None]
    if seed is not None:
        random = np.random.default_rng(seed)
        points, pixels = points + random.normal(0, 0.8, points.shape), random.normal(pixels, 1.2)
    places = zip(pixels, *MAST.to_geodetic(points), strict=True)
    return [
        Landmark("a", tuple(pixel), lat, lon, (height, "above_sea_m")) for pixel, lat, lon, height in places
    ]


def fit(marks, stated=PLACED):
    return calibrate(marks, SIZE, stated, Ground(MapSettings()), 2.0)


@pytest.mark.parametrize(
    ("stated", "count"),
    [
        (replace(PLACED, horizontal_fov=62), 2),
        (PLACED, 3),
        (replace(PLACED, above_sea_m=None), 3),
        (CameraSettings(), 5),
    ],
)
def test_the_fewest_landmarks_give_the_camera(stated, count):
    camera = fit(landmarks()[:count], stated).camera
    found = (camera.yaw, camera.pitch, camera.roll, camera.horizontal_fov, camera.above_sea_m)
    assert found == pytest.approx((212, -3, 1.5, 62, 65), abs=0.011)
    assert (camera.lat, camera.lon) == pytest.approx((52, 13), abs=1e-6)
    with pytest.raises(LowskyError, match=f"at least {count} "):
        fit(landmarks()[: count - 1] * 2, stated)


def test_the_stated_errors_hold():
    shares = []
    for seed in range(12):
        camera = fit(landmarks(seed=seed), CameraSettings()).camera
        rays = Camera.of(camera.complete(None), SIZE).rays(PIXELS)
        angle = math.degrees(np.linalg.norm(rays - TRUE.rays(PIXELS), axis=1).max())
        miss = math.dist(to_ecef(camera.lat, camera.lon, camera.above_sea_m), MAST.origin)
        shares.append((angle / camera.angle_error, miss / camera.position_error_m))
    assert (np.less(shares, 1).sum(0) >= 11).all()
    assert (np.max(shares, 0) > 0.3).all()


@pytest.mark.parametrize("stated", [PLACED, CameraSettings()])
def test_a_wrong_landmark_is_named_and_left_out(stated):
    marks = landmarks(seed=1)
    marks[3] = replace(marks[3], lon=marks[3].lon + 0.002)
    result = fit(marks, stated)
    assert result.dropped == 3
    assert result.misses_px[3] > 100
    assert result.camera.yaw == pytest.approx(212, abs=result.camera.angle_error)


def test_layouts_that_settle_nothing_are_refused():
    fence = np.linspace((-150, -100, -10), (-50, -300, -10), 6)
    for marks, stated, cause in [
        (landmarks([(900, 500), (905, 502), (903, 497)], [300, 320, 340]), PLACED, "bunched"),
        (landmarks(TRUE.project(fence), np.linalg.norm(fence, axis=1)), CameraSettings(), "one line"),
        (landmarks(PIXELS[:3], [6, 7, 8]), PLACED, "too near"),
        (
            [replace(mark, pixel=pixel) for mark, pixel in zip(landmarks(), PIXELS[::-1], strict=True)],
            PLACED,
            "no one camera",
        ),
        ([replace(mark, lat=mark.lon, lon=mark.lat) for mark in landmarks()], PLACED, "km away"),
        ([*landmarks(), replace(landmarks()[0], height=None)], PLACED, "needs its height"),
    ]:
        with pytest.raises(LowskyError, match=cause):
            fit(marks, stated)
