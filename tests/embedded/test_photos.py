"""Still pictures through `lowsky detect`, with a model that finds painted blocks."""

import json
import math

import cv2
import numpy as np
import pytest

import lowsky
from lowsky.core.camera_settings import CameraSettings
from lowsky.core.pose import Lens
from lowsky.geo.camera import Camera
from tests import painted, runs
from tests.media import cut_short
from tests.telemetry import photos

THINGS = {"drone": (4, 12), "bird": (-9, 16)}  # east and north; the model's classes stand in for machines


@pytest.fixture
def model(tmp_path):
    return painted.write_bundle(tmp_path / "model")


def take_photo(path, north, yaw=30, turned=False):
    rgb = cv2.cvtColor(photos.view(0, north, yaw, -90), cv2.COLOR_GRAY2RGB)
    camera = Camera(Lens.from_focal_35mm(24), photos.SIZE, yaw, -90, 0)
    for label, (thing_east, thing_north) in THINGS.items():
        x, y = camera.project([thing_east, thing_north - north, -40])[0].round().astype(int).tolist()
        cv2.rectangle(rgb, (x - 8, y - 8, 16, 16), painted.PAINT[label][::-1], cv2.FILLED)
    photos.save(path, photos.xmp(photos.dji(0, north, yaw)), pixels=np.rot90(rgb, 2 * turned))


def test_a_flight_gives_one_event_for_each_thing_beside_its_route(tmp_path, model):
    (flight := tmp_path / "flight").mkdir()
    for number in range(5):
        take_photo(flight / f"DJI_{number}.JPG", 7 * number, turned=number == 1)
    cut_short(flight / "DJI_4.JPG")
    lats, lons, _ = photos.HOME.to_geodetic([[-10, -1000, 0], [-10, 1000, 0]])
    (tmp_path / "line.csv").write_text(f"lat,lon\n{lats[0]},{lons[0]}\n{lats[1]},{lons[1]}\n")
    options = "--profile", "patrol", "--model", model, "--route", "line.csv", "--out", "out"
    result = runs.lowsky("detect", "flight", *options, cwd=tmp_path)

    assert result.returncode == 1 and result.stderr.count("\n") == 1 and "DJI_4.JPG" in result.stderr
    events = runs.whole_events(tmp_path / "out")
    assert sorted(event["label"] for event in events) == sorted(THINGS)
    for event in events:
        east, north = THINGS[event["label"]]
        assert math.dist(photos.HOME.to_local(event["lat"], event["lon"])[:2], (east, north)) < 0.5
        assert (event["distance_m"], event["chainage_m"]) == pytest.approx((east + 10, north + 1000), abs=0.5)
        assert event["severity"] == "high" and event["evidence"][0].endswith("snapshot.jpg")
    detections = runs.records(tmp_path / "out/detections.jsonl")
    assert {line["source"] for line in detections} == {f"flight/DJI_{number}.JPG" for number in range(4)}
    assert len(json.loads((tmp_path / "out/events.geojson").read_text())["features"]) == 2
    assert result.stdout.count("ALERT") == 2 and "m from the line at km 1.01" in result.stdout


def test_each_thing_in_a_picture_of_the_sky_is_an_event(tmp_path, model):
    blocks = ("drone", (312, 170, 16, 20)), ("bird", (100, 60, 12, 12))
    cv2.imwrite(tmp_path / "sky.png", painted.picture((640, 360), *blocks))
    manifest = json.loads((model / "manifest.json").read_text())
    manifest["thresholds"]["alert"] = 0.5
    (model / "manifest.json").write_text(json.dumps(manifest))
    settings = lowsky.Settings(camera=CameraSettings(yaw=212, pitch=9, horizontal_fov=60))
    found = lowsky.detect(tmp_path / "sky.png", out=tmp_path / "out", model=model, config=settings)
    events = {event.label: event for event in found}
    assert (events["drone"].alert_time, events["bird"].alert_time) == (0, None)
    assert (events["drone"].bearing, events["drone"].elevation) == (212, 9)
    assert len(runs.whole_events(tmp_path / "out")) == 2
    assert "1 drone alert" in (tmp_path / "out/report.html").read_text()
