import csv
import json
import math

import numpy as np
import pytest
from click.testing import CliRunner

import lowsky
from lowsky.cli.main import app
from lowsky.core.settings import MapSettings
from lowsky.core.site import load_site
from lowsky.geo.earth import to_ecef
from lowsky.geo.ground import Ground
from lowsky.telemetry.flight import Flight
from tests.telemetry.photos import HOME, dji, ground_points, save, xmp


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def test_each_pixel_gets_a_line(tmp_path):
    photo = save(tmp_path / "a.jpg", xmp(dji(yaw=90, pitch=-20)))
    route = tmp_path / "line.geojson"
    route.write_text(json.dumps({"type": "LineString", "coordinates": [[11, 47.9], [11, 48.1]]}))
    result = run("locate", photo, "--pixel", "240,180", "--pixel", "240, 0", "--route", route)
    ground, sky = map(json.loads, result.stdout.splitlines())
    assert list(ground)[:3] == ["lat", "lon", "error_m"]
    assert ground["distance_m"] == pytest.approx(40 / math.tan(math.radians(20)), abs=0.1)
    assert (list(sky), result.exit_code) == (["position_note"], 0)


@pytest.mark.parametrize(
    ("pixel", "cause"),
    [("5,5", "no GPS fix"), ("500,5", "outside"), ("nan,5", "outside"), ("5", "two numbers")],
)
def test_a_photo_that_places_nothing_fails_with_the_cause(tmp_path, pixel, cause):
    result = run("locate", save(tmp_path / "a.jpg"), "--pixel", pixel)
    assert result.exit_code
    assert cause in result.stderr


def test_a_calibrated_camera_places_its_own_picture(tmp_path):
    pixels = [(30, 300), (450, 330), (240, 100), (60, 90), (420, 120), (250, 250)]
    lats, lons, _ = HOME.to_geodetic(np.pad(ground_points(pixels, 0, 0, 305, -25), ((0, 0), (0, 1))))
    rows = [f"post {x};{x};{y};{lat};{lon}" for (x, y), lat, lon in zip(pixels, lats, lons, strict=True)]
    table, site = tmp_path / "marks.csv", tmp_path / "site.yaml"
    table.write_text("\n".join(["Name;X;Y;Latitude;Longitude", *rows]).replace(".", ","))
    site.write_text(run("calibrate", table, "--size", "480x360").stdout, "utf-8")
    camera = load_site(site, str).settings_for("").camera
    assert (camera.yaw, camera.pitch, camera.above_ground_m) == pytest.approx((305, -25, 40), abs=0.02)
    still = save(tmp_path / "still.jpg", FocalLengthIn35mmFilm=None)
    (place,) = lowsky.locate(still, pixels[:1], config=site)
    assert (place.lat, place.lon) == pytest.approx((lats[0], lons[0]), abs=1e-6)

    table.write_text("x,y,lat,lon,height\n1,2,48,11,5\n")
    assert "doesn't say what it is counted from" in run("calibrate", table, "--size", "480x360").stderr


def test_a_real_flight_with_turned_photos(shared):
    folder = shared / "data/flight-photos"
    rows = list(csv.DictReader((folder / "brighton-truth.csv").read_text().splitlines()))
    flight, errors, radii = Flight((folder / "brighton").iterdir()), [], []
    for name in sorted({row["image"] for row in rows}):
        truth = [row for row in rows if row["image"] == name]
        photo = flight.photo(folder / "brighton" / name)
        pixels = [(float(row["col"]), float(row["row"])) for row in truth]
        places = Ground(MapSettings()).locate(photo.pose, photo.size_wh, pixels)
        for place, row in zip(places, truth, strict=True):
            errors.append(
                math.dist(to_ecef(place.lat, place.lon), to_ecef(float(row["lat"]), float(row["lon"])))
            )
            radii.append(place.error_m)
    assert lowsky.locate(folder / "brighton" / name, pixels) == places
    median, p95 = np.percentile(errors, [50, 95])
    assert median <= 2
    assert p95 <= 5
    assert np.mean(np.less_equal(errors, radii)) >= 0.9
    assert max(radii) <= 3 * p95
