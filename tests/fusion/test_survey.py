import json
from dataclasses import replace

import numpy as np
import pytest

from lowsky.core.bundle import Manifest, Thresholds
from lowsky.core.messages import Detection, Scan
from lowsky.core.pose import Lens, Pose
from lowsky.core.settings import FusionSettings, MapSettings, Settings
from lowsky.fusion import survey
from lowsky.fusion.survey import Survey
from lowsky.geo.camera import Camera
from lowsky.geo.earth import LocalFrame

MODEL = Manifest(("excavator", "truck"), {}, None, Thresholds(), (), {}, "boxes")
PATROL = Settings(profile="patrol")
HOME, SIZE, LENS = LocalFrame(48, 11), (4000, 3000), Lens.from_fov(72)
EXCAVATOR, TRUCK = np.array([0.9, 0.1]), np.array([0.2, 0.8])


def fly(objects, random, start=0.0, yaw=0, missed=0.0):
    """A pass north or south at 60 m. Its pictures share a bias, and each has noise of its own."""
    bias = random.normal(0, (1.2, 1.2, 1, 2.5))
    for number, north in enumerate(np.arange(-60, 180, 12)[:: -1 if yaw else 1]):
        wrong = bias + random.normal(0, (0.3, 0.3, 0.2, 0.7))
        lat, lon, _ = HOME.to_geodetic([wrong[0], north + wrong[1], 0])
        pose = Pose(lat, lon, above_take_off_m=60 + wrong[2], yaw=yaw + wrong[3], pitch=-90, lens=LENS)
        pixels = Camera(LENS, SIZE, yaw, -90, 0).project([(x, y - north, -60) for x, y in objects])
        detections = [
            Detection(index, 0.9, EXCAVATOR, (*random.normal(pixel, 8) - 70, 140, 140))
            for index, pixel in enumerate(pixels)
            if (pixel > 70).all() and (pixel < np.subtract(SIZE, 70)).all() and random.random() >= missed
        ]
        yield Scan(number, start + 2 * number, SIZE, None, {}, None, pose=pose), detections


def run(pictures, settings=PATROL):
    fusion = Survey("flight", settings, MODEL)
    updates = [fusion.process(*picture) for picture in pictures] + [fusion.finish()]
    return updates, [event for update in updates for event in update.closed]


def miss(event, objects):
    return np.linalg.norm(HOME.to_local(event.lat, event.lon)[:2] - objects, axis=1).min()


@pytest.mark.parametrize(
    "objects",
    [
        [(10, 50)],
        [(10, 50), (15, 50)],
        [(-20, 30 + 5 * number) for number in range(8)],
        [(5 * x, 40 + 5 * y) for x in range(-2, 3) for y in range(4)],
        [(-35, 20), (35, 22), (0, 100)],
    ],
    ids=["one", "neighbours", "row", "yard", "scattered"],
)
def test_each_object_is_one_event_over_two_passes(objects):
    covered = []
    for seed in range(6):
        random = np.random.default_rng(seed)
        updates, events = run([*fly(objects, random), *fly(objects, random, 400, 180, missed=0.1)])
        assert len(events) == len(objects)
        assert sum(len(update.alerted) for update in updates) == len(objects)
        for update in updates:
            assert len({sighting.track for sighting in update.sightings}) == len(update.sightings)
        assert all(event.end - event.start < 20 and event.error_m >= 3 for event in events)
        covered += [miss(event, objects) < event.error_m for event in events]
    assert np.mean(covered) >= 0.9


def test_the_position_is_refined_and_the_class_is_voted():
    objects, first, last = [(30, 50)], [], []
    for seed in range(15):
        pictures = list(fly(objects, np.random.default_rng(seed)))
        glimpse = next(detections for _, detections in pictures if detections)
        glimpse[0] = replace(glimpse[0], classes=TRUCK)
        assert [event.label for event in run(pictures)[1]] == ["truck"]  # an alert keeps its label
        updates, (event,) = run(pictures, replace(PATROL, fusion=FusionSettings(alert_on=())))
        (opened,) = (event for update in updates for event in update.opened)
        assert (opened.label, event.label) == ("truck", "excavator")
        assert event.error_m < opened.error_m
        first.append(miss(opened, objects))
        last.append(miss(event, objects))
    assert np.mean(last) < np.mean(first)


def test_severity_comes_from_the_distance_to_the_route(tmp_path):
    route = tmp_path / "line.geojson"
    route.write_text(json.dumps({"type": "LineString", "coordinates": [[11, 48], [11, 48.01]]}))
    pictures = fly([(8, 50), (35, 100)], np.random.default_rng(0))
    _, events = run(pictures, replace(PATROL, map=MapSettings(route=str(route))))
    assert [event.severity for event in events] == ["high", "medium"]
    assert [event.chainage_m for event in events] == pytest.approx([50, 100], abs=5)


def test_a_doubtful_object_alerts_on_its_second_sighting():
    pictures = [
        (scan, [replace(each, flying=0.6) for each in found])
        for scan, found in fly([(0, 50)], np.random.default_rng(0))
    ]
    _, (event,) = run(pictures)
    assert event.alert_time == event.start + 2


@pytest.mark.parametrize("pose", [None, Pose(48, 11)])
@pytest.mark.parametrize(("is_video", "count"), [(True, 2), (False, 10)])
def test_objects_without_a_position_are_still_reported(pose, is_video, count):
    pictures = []
    for second in range(5):
        found = [Detection(0, 0.9, TRUCK, (x, 400 * second, 100, 100)) for x in (1000, 1200)]
        pictures.append((Scan(second, second, SIZE, None, {}, None, pose=pose), found))
        pictures += [(Scan(second, second + 0.5, SIZE, None, {}, None, looked=False), [])] * is_video
    _, events = run(pictures)
    assert len(events) == count
    assert all(event.position_note and event.alert_time is not None for event in events)


def test_old_and_surplus_objects_are_closed(monkeypatch):
    monkeypatch.setattr(survey, "MOST_THINGS", 3)
    random, objects = np.random.default_rng(0), [(0, 30 * number) for number in range(5)]
    updates, events = run([*fly(objects, random), *fly([(0, 120)], random, start=4000)])
    assert len(events) == 6
    assert len(updates[-1].closed) == 1
