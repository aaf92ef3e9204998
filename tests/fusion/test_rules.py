import json
import math
from datetime import datetime

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lowsky.core.bundle import Manifest, Thresholds
from lowsky.core.errors import LowskyError
from lowsky.core.messages import Detection, Scan, Sighting
from lowsky.core.place import Fix, Place, Sightline, View
from lowsky.core.pose import Pose
from lowsky.core.site import load_site
from lowsky.fusion.atlas import Atlas
from lowsky.fusion.beam import Beam
from lowsky.fusion.fusion import Fusion
from lowsky.fusion.rules import Rules
from lowsky.geo.camera import axes
from lowsky.geo.earth import LocalFrame

MODEL = Manifest(("drone", "bird"), {}, None, Thresholds(), (), {})
HERE = LocalFrame(47, 8)
CAMERA = "camera: {lat: 47, lon: 8, above_ground_m: 5, yaw: 0, pitch: 10, horizontal_fov: 90}\n"
MAP = "map: {zones: zones.geojson, route: route.geojson}\n"


def lat_lon(east, north):
    return tuple(float(value) for value in HERE.to_geodetic([east, north, 0])[:2])


def feature(name, kind, points):
    line = [lat_lon(*point)[::-1] for point in points]
    geometry = {"type": kind, "coordinates": [line] if kind == "Polygon" else line}
    return {"type": "Feature", "properties": {"name": name}, "geometry": geometry}


@pytest.fixture
def load(tmp_path):
    apron = feature("apron", "Polygon", [(-50, 200), (50, 200), (50, 300), (-50, 300), (-50, 200)])
    (tmp_path / "zones.geojson").write_text(json.dumps(apron))
    (tmp_path / "route.geojson").write_text(json.dumps(feature("L1", "LineString", [(0, 0), (0, 1000)])))

    def load(text):
        (tmp_path / "site.yaml").write_text(text)
        return load_site(tmp_path / "site.yaml", str).settings_for("cam")

    return load


def fly(settings, x=lambda t: 1000, y=500, seconds=4, fix=None, utc=1e9, pose=None):
    """The events of a drone seen in a 2000x1000 picture. `fix` takes a time to east, north and up."""

    def see(view):
        if not (view.sightlines and (where := fix(view.time))):
            return {}
        return {view.sightlines[0].track: Fix(*lat_lon(*where[:2]), where[2], 2.0, 5.0, 90.0, False)}

    fusion, updates = Fusion("cam", settings, MODEL, fix and see), []
    for frame in range(seconds * 10):
        time = frame / 10
        scan = Scan(frame, time, (2000, 1000), None, {1: (x(time), y)}, None, utc and utc + time, pose)
        box = (x(time) - 5, y - 5, 10, 10)
        updates.append(fusion.process(scan, [Detection(1, 0.99, np.array([0.98, 0.02]), box)]))
    (event,) = fusion.finish().closed
    return event, updates


def test_one_camera_gives_a_bearing_and_says_why_it_gives_no_position(load):
    event, updates = fly(load(CAMERA.replace("yaw: 0, pitch: 10", "yaw: 350, pitch: 0")), x=lambda t: 1500)
    assert (event.bearing, event.elevation) == pytest.approx((math.degrees(math.atan(0.5)) - 10, 0), abs=0.01)
    assert (event.lat, updates[-1].sightings[0].place.bearing) == (None, event.bearing)
    assert "one camera" in event.position_note


def test_without_a_pose_nothing_is_guessed(load):
    event, updates = fly(load("camera: {pitch: 3}"))
    assert event.position_note == "the camera's heading and lens are not known"
    assert "bearing" not in event.record() and updates[-1].sightings[0].place is None


def test_a_measured_direction_wins_over_the_stated_one(load):
    event, _ = fly(load(CAMERA), pose=Pose(yaw=212, pitch=20))
    assert (event.bearing, event.elevation) == (212, 20)


@pytest.mark.parametrize(
    ("rule", "x", "y", "alerts"),
    [
        ("zones: [apron]", 1000, 500, True),
        ("zones: [apron]", 1600, 500, False),
        ("zones: [apron], above_ground_m: [0, 60]", 1000, 500, True),  # 40 m up at the near edge
        ("zones: [apron], above_ground_m: [0, 60]", 1000, 100, False),
        ("zones: [apron], above_ground_m: [100, 200]", 1000, 500, False),
        ("classes: [bird]", 1000, 500, False),
    ],
)
def test_one_camera_alerts_where_its_line_of_sight_meets_the_rule(load, rule, x, y, alerts):
    event, _ = fly(load(f"{CAMERA}{MAP}rules: [{{name: r, {rule}}}]"), x=lambda t: x, y=y)
    assert (event.alert_time is not None, event.rule, event.zone) == (alerts, "r" if alerts else None, None)


@pytest.mark.parametrize(
    ("where", "alerts", "zone"),
    [
        ((0, 250, 50), True, "apron"),
        ((0, 199, 50), True, None),  # outside, but by less than its error
        ((0, 150, 50), False, None),
        ((0, 250, 130), False, "apron"),
    ],
)
def test_a_position_decides_where_there_is_one(load, where, alerts, zone):
    text = f"{CAMERA}{MAP}rules: [{{zones: [apron], above_ground_m: [0, 120]}}]"
    event, _ = fly(load(text), fix=lambda t: where)
    assert (event.alert_time is not None, event.zone, event.above_ground_m) == (alerts, zone, where[2])
    assert (event.line, event.chainage_m) == ("L1", pytest.approx(where[1], abs=0.05))


def test_a_lapse_in_the_position_raises_no_alert_until_it_lasts(load):
    text = f"{CAMERA}{MAP}rules: [{{zones: [apron]}}]"
    assert fly(load(text), fix=lambda t: not 2 < t < 3 and (0, 150, 50))[0].alert_time is None
    event, _ = fly(load(text), seconds=6, fix=lambda t: t < 2 and (0, 150, 50))
    assert 3.8 < event.alert_time < 4.3
    assert event.position_note == "its position is from 4 s earlier"


@pytest.mark.parametrize(("east", "severity"), [(11, "high"), (13, "medium"), (51, "medium"), (53, None)])
def test_severity_goes_by_the_distance_less_the_error(load, east, severity):
    text = f"{CAMERA}{MAP}rules: [{{severity_within_m: {{medium: 50, high: 10}}}}]"
    event, _ = fly(load(text), fix=lambda t: (east, 500, 50))
    assert (event.severity, event.alert_time is not None) == (severity, bool(severity))
    assert event.distance_m == pytest.approx(east, abs=0.05)


def test_severity_rises_with_one_alert_and_never_falls(load):
    text = f"{CAMERA}{MAP}rules: [{{severity_within_m: {{medium: 50, high: 10}}}}]"
    event, updates = fly(load(text), seconds=8, fix=lambda t: (45 - 12 * t, 500, 50))
    assert [alert.severity for update in updates for alert in update.alerted] == ["medium"]
    assert event.severity == "high"
    assert 2 <= sum(len(update.moved) for update in updates) <= 5


def test_dwell_counts_from_entering_a_picture_zone(load):
    text = "picture_zones: {gate: [[1100, 0], [1400, 0], [1400, 900], [1100, 900]]}\n"
    text += "rules: [{zones: [gate], dwell_s: %s}]"
    event, _ = fly(load(text % 3), x=lambda t: 1000 + 50 * t, seconds=10)
    assert (event.alert_time, event.zone) == (pytest.approx(5, abs=0.31), "gate")
    assert fly(load(text % 7), x=lambda t: 1000 + 50 * t, seconds=10)[0].alert_time is None


@pytest.mark.parametrize(
    ("moment", "alerts"),
    [
        ("2027-01-08T17:59:00+01:00", False),  # a Friday
        ("2027-01-08T18:00:00+01:00", True),
        ("2027-01-09T05:59:00+01:00", True),
        ("2027-01-09T18:30:00+01:00", False),
        ("2027-01-08T05:00:00+01:00", False),
        ("2027-07-09T16:30:00+00:00", True),  # in summer time
        (None, True),
    ],
)
def test_a_schedule_is_in_local_time_and_may_pass_midnight(load, moment, alerts):
    text = "time_zone: Europe/Berlin\nrules: [{schedule: [{days: [fri], start: 18:00, end: 6:00}]}]"
    event, _ = fly(load(text), utc=moment and datetime.fromisoformat(moment).timestamp())
    assert (event.alert_time is not None) == alerts


def test_a_patrol_alerts_on_every_class_near_its_route(load):
    patrol = load(f"profile: patrol\n{MAP}")
    rules = Rules(patrol, ["truck"], Atlas(patrol))
    places = (Place(distance_m=distance, error_m=3) for distance in (17, 100, 500))
    verdicts = [rules.watch().judge(Sighting(0, 0, "truck", 1, (0, 0, 9, 9), 1, p), None) for p in places]
    assert [verdict and verdict.severity for verdict in verdicts] == ["high", "low", None]


@settings(derandomize=True, deadline=None)
@given(st.floats(-60, 89), st.floats(1, 15_000), st.floats(0, 300), st.floats(-0.99, 0.99))
def test_a_beam_never_rules_out_where_the_thing_really_is(elevation, range_m, camera_m, slip):
    height = camera_m + range_m * math.sin(math.radians(elevation))
    view = View("cam", 0, 0, 47, 8, camera_m, "above_ground_m", 1, 1, ())
    beam = Beam(view, Sightline(1, tuple(axes(0, elevation + slip, 0)[2]), 0), camera_m)
    near, far = beam.span((height - 1, height + 1))
    assert near <= range_m <= far


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("rules: [{dwel_s: 3}]", r"rules\[0\].dwel_s: unknown key; did you mean dwell_s"),
        ("rules: [{dwell_s: -1}]", r"rules\[0\].dwell_s: should be from 0"),
        ("rules: [{above_ground_m: [120, 0]}]", r"rules\[0\].above_ground_m: should be \[lowest"),
        ("rules: [{classes: [drones]}]", r"rules\[0\].classes: the model has no class 'drones'"),
        (MAP + "rules: [{zones: [Apron]}]", r"rules\[0\].zones: .* named 'Apron'; there is apron"),
        ("rules: [{severity: dire}]", r"rules\[0\].severity: should be 'low'"),
        ("rules: [{severity_within_m: {dire: 4}}]", r"rules\[0\].severity_within_m.dire: should be"),
        ("rules: [{severity_within_m: {high: 9, low: 4}}]", r"within_m.low: should be farther than high"),
        ("rules: [{severity_within_m: {high: 9}}]", r"rules\[0\].severity_within_m: needs a route"),
        ("rules: [{schedule: [{start: '18:00'}]}]", r"yaml: rules\[0\].schedule: needs time_zone"),
        ("time_zone: UTC\nrules: [{schedule: [{end: 25:00}]}]", r"schedule\[0\].end: should be a time"),
        ("time_zone: Berlin", "time_zone: should be a name"),
        ("picture_zones: {a: [[0, 0], [9, 9]]}", "picture_zones.a: a polygon needs"),
        ("camera: {lat: 91, lon: 8}", "camera.lat: should be from -90 to 90"),
        ("camera: {lat: 47}", "camera.lon: is missing"),
        ("camera: {horizontal_fov: 60, focal_35mm: 24}", "camera.focal_35mm: .* give one"),
        ("camera: {start: 2027-01-01 10:00}", "camera.start: needs its offset"),
        ("map: {route: 'https://example.invalid/a.kml'}", "map.route: should be a file"),
        ("map: {route: gone.kml}", "gone.kml"),
    ],
)
def test_impossible_settings_name_their_key(load, text, message):
    with pytest.raises(LowskyError, match=message):
        Fusion("cam", load(text), MODEL)


def test_settings_survive_the_bus(load):
    rules = "rules: [{severity_within_m: {high: 9}, schedule: [{days: [mon]}]}]\n"
    stated = load(f"time_zone: UTC\n{MAP}{rules}camera: {{start: 2027-01-01T10:00+01:00}}")
    assert type(stated).from_json(stated.to_json()) == stated
