"""The fusion service on scripted parcels, against a real Redis."""

import json
import random
from dataclasses import replace
from datetime import UTC, datetime

import pytest

from lowsky.bus.feeds import FeedRegistry
from lowsky.bus.log import Log
from lowsky.bus.parcels import Pace
from lowsky.core.camera_settings import CameraSettings
from lowsky.core.pose import Lens, Pose
from lowsky.core.rule_settings import Rule
from lowsky.core.settings import MapSettings, Settings
from lowsky.fusion.bulletin import ALERT_MOVE_S, OTHER_MOVE_S
from lowsky.geo.camera import Camera
from lowsky.v1.bus_pb2 import LogEntry
from lowsky.v1.feeds_pb2 import FEED_KIND_UPLOADED
from tests.fusion.stage import (
    FIELD,
    MIDNIGHT,
    RATE,
    SIZE,
    SPOTS,
    ScriptedFeed,
    Stage,
    aimed,
    drone_pixel,
    flight,
    metres_off,
)


@pytest.fixture
def stage(deployment, bus):
    return Stage(deployment, bus)


def joined(stage):
    """Three cameras, of which the west one alerts before the others see the drone."""
    stage.add(*SPOTS).play(2, seen_by=["west"])
    stage.play(7)
    return stage


def assert_one_event(stage, views):
    (event,) = stage.events()
    others = [other for other in stage.events(with_merged=True) if other.id != event.id]
    assert [other.merged_into for other in others] == [event.id] * (views - 1)
    assert event.merged == sorted(other.id for other in others)
    assert stage.alerts() == {event.id}
    return event


def test_three_cameras_give_one_alert_that_lasts_until_all_have_lost_it(stage):
    joined(stage).play(20, seen_by=["east", "north"])
    event = assert_one_event(stage, views=3)
    assert (event.feed, event.closed) == ("west", False) and metres_off(event, flight(20)) < 12
    entries = Log(stage.bus).read({stage.feeds["west"].run.uid: b"0"}).popitem()[1]
    (last,) = LogEntry.FromString(entries[-1][1]).trails
    assert last.event.closed and last.event.end < 7.5  # so the archive can finish its own camera's evidence

    stage.play(27, seen_by=[])
    event = assert_one_event(stage, views=3)
    assert event.closed and metres_off(event, flight(19.9)) < 1
    assert (event.end, event.ended_at.ToMilliseconds() / 1000 - MIDNIGHT) == pytest.approx((20, 20), abs=0.2)
    assert all(other.closed for other in stage.events(with_merged=True))


@pytest.mark.parametrize("seed", range(3))
def test_a_failover_loses_no_event_or_position_and_raises_no_second_alert(stage, seed):
    rng = random.Random(seed)
    seen_by = rng.choice([SPOTS, ["east", "north"]])
    joined(stage)
    for until in (rng.uniform(8, 13), rng.uniform(17, 21)):
        stage.play(until, seen_by)
        stage.play(until + rng.uniform(0, 4), seen_by, work=False)
        stage.replace_worker()
        stage.work()
    stage.play(30, seen_by)
    stage.play(58, seen_by=[], every=10)
    event = assert_one_event(stage, views=3)
    assert event.closed and event.start == 0 and metres_off(event, flight(29.9)) < 1
    told = [each for each in stage.revisions() if each.id == event.id]
    assert [each.closed for each in told].index(True) == len(told) - 1
    placed = [each.HasField("lat") for each in told]
    assert placed == sorted(placed)


def test_two_drones_stay_two_events_through_a_failover(stage):
    stage.drones = 2
    joined(stage).play(10, work=False)
    before = {event.id: event.merged for event in stage.events()}
    stage.replace_worker()
    stage.play(18)
    assert {event.id: event.merged for event in stage.events()} == before and stage.alerts() == before.keys()
    for drone, event in enumerate(sorted(stage.events(), key=lambda event: event.above_sea_m)):
        assert len(event.merged) == 2 and metres_off(event, flight(event.end, drone)) < 1


def test_a_camera_that_was_away_or_changed_its_settings_stays_in_the_event(stage):
    joined(stage).play(12, down=["west"])
    stage.play(16)
    stage.feeds["east"].update(rules=(Rule("fence", severity="high"),))
    stage.play(22)
    event = assert_one_event(stage, views=3)
    assert (event.rule, event.severity) == ("fence", "high") and metres_off(event, flight(22)) < 12
    assert stage.events(severity="medium") == [event] and not stage.events(severity="critical")


def test_a_removed_cameras_event_goes_on_while_others_see_the_drone(stage):
    FeedRegistry(joined(stage).bus).remove("west")
    stage.play(12, down=["west"])
    assert not assert_one_event(stage, views=3).closed
    for name in ("east", "north"):
        FeedRegistry(stage.bus).remove(name)
    stage.work()
    assert assert_one_event(stage, views=3).closed
    assert not Log(stage.bus).still_written([feed.run.uid for feed in stage.feeds.values()])


def test_what_a_site_still_sees_is_not_hidden_behind_a_camera_that_left_it(stage):
    joined(stage).feeds["west"].update(site="elsewhere")
    stage.play(12)
    assert len(stage.events()) == 2 and not stage.events(feed="west")[0].merged
    (rest,) = [event for event in stage.events() if event.feed != "west"]
    assert len(rest.merged) == 1 and metres_off(rest, flight(12)) < 12


def test_a_run_keeps_the_settings_that_it_began_with(stage):
    stage.add("west", rules=(Rule("old"),)).play(3, work=False)
    stage.feeds["west"].update(rules=(Rule("new"),))
    stage.work()
    assert [event.rule for event in stage.events()] == ["old"]


@pytest.mark.parametrize(("rules", "pause"), [((), ALERT_MOVE_S), ((Rule(classes=("bird",)),), OTHER_MOVE_S)])
def test_moves_are_spaced_out_and_need_no_manifest(stage, rules, pause):
    stage.add(*SPOTS, rules=rules).play(6)
    for event in stage.index.unsaved(100):
        stage.index.mark_saved(event)
    before = len(stage.revisions())
    stage.play(26)
    assert 20 / pause / 2 <= len(stage.revisions()) - before <= 20 / pause + 1
    assert not stage.index.count_unsaved()


def test_a_frame_without_a_pose_does_not_get_the_last_one(stage):
    feed = stage.add("west", camera=CameraSettings()).feeds["west"]
    for frame in range(100):
        pose = Pose(yaw=90, pitch=10, lens=Lens.from_fov(40)) if frame < 20 else None
        feed.send(frame, [(600 + 2 * frame, 360)] * (frame < 30), pose)
    stage.frame = 100
    stage.work()
    _, alert, *_, last = stage.revisions()
    assert alert.bearing == pytest.approx(89.3, abs=0.1) and alert.camera_pose.yaw == 90
    assert last.closed and not last.HasField("camera_pose") and "not known" in last.position_note


def test_a_file_among_live_cameras_says_that_it_is_not_triangulated(stage):
    start = datetime.fromtimestamp(MIDNIGHT, UTC)
    for name in ("west", "east"):
        stage.add(name, finite=True, camera=replace(aimed(SPOTS[name]), start=start))
    stage.play(6)
    assert len(stage.events()) == 2
    for event in stage.events():
        assert event.HasField("bearing") and not event.HasField("lat")
        assert "triangulated only with" in event.position_note


def send_recording(stage, name, seconds, until_s=None):
    """From its start."""
    for frame in range((until_s or seconds) * RATE):
        stage.feeds[name].send(frame, [drone_pixel(name, frame, 0)], last=frame == seconds * RATE - 1)
    stage.frame = 3 * seconds * RATE
    stage.work()


@pytest.mark.parametrize("fault", [None, "fusion", "decoder", "removal"])
def test_a_sites_uploads_wait_for_each_other_and_give_one_event(stage, fault):
    stage.add(*SPOTS, finite=True, kind=FEED_KIND_UPLOADED)
    send_recording(stage, "west", 4)
    send_recording(stage, "east", 9, until_s=6)
    assert not stage.events() and Pace(stage.bus, stage.feeds["west"].run).is_held()
    send_recording(stage, "north", 9)
    assert not assert_one_event(stage, views=3).closed

    if fault == "fusion":
        stage.replace_worker()
    if fault == "removal":
        FeedRegistry(stage.bus).remove("east")
        stage.work()
    elif fault:
        for name in ["east", "north"] if fault == "fusion" else ["east"]:
            stage.feeds[name].begin_run()
            send_recording(stage, name, 9)
    else:
        for frame in range(6 * RATE, 9 * RATE):
            stage.feeds["east"].send(frame, [drone_pixel("east", frame, 0)], last=frame == 9 * RATE - 1)
        stage.work()
    stage.work()
    event = assert_one_event(stage, views=3)
    assert all(view.closed for view in stage.events(with_merged=True))
    assert event.ended_at.ToMilliseconds() / 1000 - MIDNIGHT == pytest.approx(8.9, abs=0.2)
    assert metres_off(event, flight(6 if fault == "removal" else 8.9)) < 2
    assert not Log(stage.bus).still_written([feed.run.uid for feed in stage.feeds.values()])


def test_a_new_owner_has_a_recording_replayed_that_was_waiting_for_its_turn(stage):
    stage.add("west", "east", finite=True, kind=FEED_KIND_UPLOADED)
    send_recording(stage, "west", 1)
    stage.replace_worker()
    stage.work()
    assert Pace(stage.bus, stage.feeds["west"].run).frames() is None


def test_a_spoilt_map_does_not_silence_a_camera(stage, tmp_path):
    (tmp_path / "zones.geojson").write_text(json.dumps({"type": "Nonsense"}))
    zones = MapSettings(zones=str(tmp_path / "zones.geojson"))
    stage.add("west", map=zones, rules=(Rule(zones=("yard",)),)).play(3)
    assert len(stage.alerts()) == 1
    stage.worker.report()
    assert "without the map" in FeedRegistry(stage.bus).state(stage.feeds["west"].run.uid).error


def test_a_patrols_new_owner_knows_a_parked_thing_by_its_place_and_not_by_its_pixels(stage):
    feed = ScriptedFeed(stage.bus, "uav", Settings(profile="patrol"))

    def look(second, north, things):
        lat, lon, _ = map(float, FIELD.to_geodetic((0, north, 0)))
        pose = Pose(lat, lon, above_ground_m=100, yaw=0, pitch=-90, lens=Lens.from_fov(90))
        pixels = Camera.of(pose, SIZE).project([(0, thing - north, -100) for thing in things]).tolist()
        feed.send(10 * second, pixels, pose)
        stage.work()

    look(1, north=0, things=[0])
    look(2, north=1, things=[0])
    stage.replace_worker()
    look(7, north=45, things=[45])
    look(8, north=40, things=[0, 45])
    norths = sorted(round(FIELD.to_local(event.lat, event.lon, 400)[1]) for event in stage.events())
    assert norths == [0, 45] and len(stage.alerts()) == 2
