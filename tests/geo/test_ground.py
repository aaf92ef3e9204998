import math
from dataclasses import replace

import numpy as np
import pyproj
import pytest
import rasterio
from rasterio.transform import Affine

from lowsky.core.errors import LowskyError
from lowsky.core.pose import Lens, Pose
from lowsky.core.settings import MapSettings
from lowsky.geo.camera import Camera
from lowsky.geo.earth import LocalFrame
from lowsky.geo.ground import Ground

LAT, LON = 37.8, -122.3
HERE = LocalFrame(LAT, LON)
SIZE, CENTRE = (4000, 3000), (2000, 1500)
EAST_45 = Pose(LAT, LON, yaw=90, pitch=-45, lens=Lens.from_fov(70))


def dem(path, heights_at, crs="EPSG:32610", cell=5.0, side=300, unit_m=1.0, nodata=None):
    """A model centred here, from a function of metres east and north."""
    project = pyproj.Transformer.from_crs(4326, pyproj.CRS(crs).to_2d(), always_xy=True)
    x, y = project.transform(LON, LAT)
    transform = Affine(cell, 0, x - cell * side / 2, 0, -cell, y + cell * side / 2)
    along = cell * (np.arange(side) + 0.5 - side / 2)
    lons, lats = project.transform(*np.meshgrid(x + along, y - along), direction="INVERSE")
    east, north, _ = np.moveaxis(HERE.to_local(lats, lons), -1, 0)
    layout = {"width": side, "height": side, "count": 1, "dtype": "float32", "nodata": nodata}
    with rasterio.open(path, "w", "GTiff", crs=crs, transform=transform, **layout) as file:
        file.write(np.broadcast_to(heights_at(east, north), east.shape) / unit_m, 1)
    return str(path)


def seen(pose, pixel=CENTRE, **settings):
    return Ground(MapSettings(**settings)).locate(pose, SIZE, [pixel])[0]


def east_of(place):
    return HERE.to_local(place.lat, place.lon)[0]


@pytest.mark.parametrize(
    ("heights", "settings", "note"),
    [
        ({"above_ground_m": 100}, {}, None),
        ({"above_take_off_m": 100, "above_sea_m": 900}, {}, "take-off"),
        ({"above_take_off_m": 70}, {"take_off_above_sea_m": 530, "ground_above_sea_m": 500}, None),
        ({"above_sea_m": 600, "ground_above_sea_m": 500}, {}, None),
        ({"above_ellipsoid_m": 568}, {"ground_above_sea_m": 500, "geoid_m": -32}, None),
        (
            {"above_take_off_m": 100, "above_sea_m": 700, "altitude_error_m": 125},
            {"ground_above_sea_m": 500},
            "take-off",
        ),
    ],
)
def test_flat_ground_from_each_kind_of_height(heights, settings, note):
    place = seen(replace(EAST_45, **heights), **settings)
    assert east_of(place) == pytest.approx(100, abs=0.01)
    assert (note in place.position_note) if note else (place.position_note is None)


@pytest.mark.parametrize(
    ("pose", "settings", "reason"),
    [
        ({"above_sea_m": 600}, {}, "ground's height"),
        ({"above_ellipsoid_m": 600}, {"ground_above_sea_m": 500}, "geoid_m"),
        ({"above_take_off_m": -8}, {}, "8 m under"),
        ({"above_ground_m": 100, "pitch": -0.2}, {}, "no ground"),
        ({"above_ground_m": 100, "pitch": -1.5}, {}, "too near the horizon"),
        ({"above_ground_m": 100, "lat": None}, {}, "position"),
    ],
)
def test_what_cannot_be_placed_says_why(pose, settings, reason):
    place = seen(replace(EAST_45, **pose), **settings)
    assert place.lat is place.error_m is None
    assert reason in place.position_note


def test_far_ground_curves_away(tmp_path):
    pose = replace(EAST_45, above_ground_m=1000, pitch=-3, tilt_error=0.1)
    path = dem(tmp_path / "a.tif", lambda *_: 0, cell=500, side=100)
    for place in (seen(pose), seen(pose, dem=path)):
        east, _, up = LocalFrame(LAT, LON, 1000).to_local(place.lat, place.lon)
        assert math.degrees(math.atan2(up, east)) == pytest.approx(-3, abs=1e-3)


@pytest.mark.parametrize(
    ("crs", "cell", "unit_m"),
    [
        ("EPSG:32610", 1, 1),
        ("EPSG:4326", 1e-4, 1),
        ("EPSG:3857", 9, 1),
        ("EPSG:2227", 9, 0.3048),
        ("EPSG:26910+6360", 3, 0.3048),
    ],
)
def test_a_slope_in_any_coordinate_system_and_unit(tmp_path, crs, cell, unit_m):
    path = dem(tmp_path / "a.tif", lambda east, _: 500 + east / 4, crs, cell, 400, unit_m)
    place = seen(replace(EAST_45, above_sea_m=650), dem=path)
    assert (east_of(place), place.above_sea_m) == pytest.approx((120, 530), abs=0.05)


def test_the_first_hit_counts_and_a_grazed_ridge_widens_the_error(tmp_path):
    path = dem(tmp_path / "a.tif", lambda east, _: np.where(abs(east - 110) < 10, 50, 0))
    pose = replace(EAST_45, above_sea_m=100, altitude_error_m=1, yaw_error=1)
    face, top = (seen(replace(pose, pitch=pitch), dem=path) for pitch in (-35, -23.5))
    assert east_of(face) == pytest.approx(100, abs=3)
    assert east_of(top) == pytest.approx(115, abs=1)
    assert face.error_m < 15 < 110 < top.error_m


@pytest.mark.parametrize(
    ("pose", "nodata", "reason"),
    [
        ({"above_sea_m": 600}, -9999, "no ground within"),
        ({"above_sea_m": 600}, None, "no ground within"),
        ({"above_sea_m": 600, "pitch": -4}, None, "no ground within"),
        ({"above_sea_m": 480}, None, "20 m under"),
        ({"above_ellipsoid_m": 600}, None, "geoid_m"),
        ({"above_take_off_m": 50, "lat": 40}, None, "doesn't cover"),
    ],
)
def test_voids_edges_and_wrong_heights_give_no_position(tmp_path, pose, nodata, reason):
    path = dem(tmp_path / "a.tif", lambda east, _: np.where(abs(east - 100) < 20, -9999, 500), nodata=nodata)
    place = seen(replace(EAST_45, **pose), dem=path)
    assert place.lat is None
    assert reason in place.position_note


@pytest.mark.parametrize(
    ("altitude", "settings", "height", "note"),
    [
        (620, {}, 120, "recorded altitude is used"),
        (725, {}, 100, "level with the terrain under"),
        (725, {"take_off_above_sea_m": 515}, 115, "above sea level"),
    ],
)
def test_a_barometric_altitude_counts_only_if_it_fits_the_terrain(tmp_path, altitude, settings, height, note):
    path = dem(tmp_path / "a.tif", lambda _, north: 500 + north / 20)
    pose = replace(EAST_45, above_take_off_m=100, above_sea_m=altitude, altitude_error_m=125)
    place = seen(pose, dem=path, **settings)
    assert east_of(place) == pytest.approx(height, abs=0.1)
    assert note in place.position_note
    assert (place.error_m < 15) == bool(settings)


@pytest.mark.parametrize(("pitch", "slope"), [(-90, 0), (-45, 0), (-25, 0), (-45, 0.2)])
def test_the_radius_holds_about_95_percent_of_wrong_poses(tmp_path, pitch, slope):
    random, pixel = np.random.default_rng(1), (3600, 1200)
    settings = {"dem": dem(tmp_path / "a.tif", lambda _, north: slope * north)} if slope else {}
    pose = replace(EAST_45, above_ground_m=80, pitch=pitch)
    place = seen(pose, pixel, **settings)
    misses = []
    for yaw, tilt, roll, zoom, lift in random.normal(size=(1000, 5)) * (5, 1.5, 1.5, 0.04, 2) / 1.96:
        lens = Lens(*[pose.lens.fx * (1 + zoom)] * 2)
        (ray,) = Camera(lens, SIZE, 90 + yaw, pitch + tilt, roll).rays(pixel)
        start = random.normal(size=2) * 3 / 2.448
        point = start + ray[:2] * (80 + lift - slope * start[1]) / (slope * ray[1] - ray[2])
        misses.append(math.dist(point, HERE.to_local(place.lat, place.lon)[:2]))
    assert 1 < place.error_m / np.percentile(misses, 95) < 1.6


def test_without_a_direction_the_radius_reaches_all_that_could_be_in_view():
    pose, corner = replace(EAST_45, above_ground_m=100, pitch=-70), (0, 0)
    truth = seen(pose, corner)
    reach = np.linalg.norm(HERE.to_local(truth.lat, truth.lon))
    no_heading, no_gimbal = (seen(replace(pose, **{gone: None}), corner) for gone in ("yaw", "pitch"))
    assert (no_heading.lat, no_heading.lon) == (no_gimbal.lat, no_gimbal.lon) == (LAT, LON)
    assert reach < no_heading.error_m < 1.2 * reach < no_gimbal.error_m
    assert "heading" in no_heading.position_note
    assert "gimbal angle" in no_gimbal.position_note


def test_heights_are_converted_only_through_what_is_given():
    plain, full = Ground(MapSettings()), Ground(MapSettings(geoid_m=-32, ground_above_sea_m=500))
    assert plain.heights(EAST_45, LAT, LON, 600, "above_sea_m") == {"above_sea_m": 600}
    every = {"above_ground_m": 100, "above_sea_m": 600, "above_ellipsoid_m": 568}
    assert all(full.heights(EAST_45, LAT, LON, metres, kind) == every for kind, metres in every.items())
    mast = replace(EAST_45, above_ground_m=10)
    assert (plain.camera_height(mast), full.camera_height(mast)) == (
        (10, "above_ground_m"),
        (510, "above_sea_m"),
    )
    assert plain.camera_height(replace(EAST_45, above_take_off_m=10)) is None


def test_files_that_are_no_terrain_model_are_refused(tmp_path):
    (tmp_path / "a.vrt").write_text('<VRTDataset rasterXSize="1" rasterYSize="1"/>')
    for name, cause in (
        (str(tmp_path / "a.vrt"), "not a GeoTIFF"),
        (str(tmp_path / "b.tif"), "no such file"),
    ):
        with pytest.raises(LowskyError, match=cause):
            Ground(MapSettings(dem=name))
