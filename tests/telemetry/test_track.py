import math
import random
from array import array
from dataclasses import asdict

import numpy as np
import pytest
from pytest import approx

from lowsky.core.pose import Lens
from lowsky.geo.camera import axes
from lowsky.telemetry.capture import CaptureClock
from lowsky.telemetry.log import METRES_PER_DEGREE, Log, Reading, turn
from lowsky.telemetry.motion import refine
from lowsky.telemetry.track import KEPT_LIVE, Track


def track(*readings, step=1e-6, lens=None):
    log = Log(position_step=step)
    for reading in readings:
        log.add(Reading(**{"lat": 47, "lon": 8} | reading))
    refine(log.finish())
    return Track(log, lens)


def test_angles_and_longitudes_go_the_short_way_round():
    flight = track({"time": 0, "lon": 179.9999, "yaw": 350}, {"time": 1, "lon": -179.9997, "yaw": 30})
    poses = [flight.at(time)[1] for time in (0.125, 0.5, 1)]
    assert [pose.yaw for pose in poses] == approx([355, 10, 30])
    assert [pose.lon for pose in poses] == approx([179.99995, -179.9999, -179.9997], abs=1e-9)
    assert poses[1].course == approx(90)


def test_a_camera_that_swings_through_straight_down_keeps_its_picture_s_top():
    flight = track(
        {"time": 0, "yaw": 0, "pitch": -88, "roll": 0}, {"time": 1, "yaw": 180, "pitch": -88, "roll": 180}
    )
    _, pose = flight.at(0.25)
    assert axes(pose.yaw, pose.pitch, pose.roll) == approx(axes(0, -89, 0), abs=1e-3)


def test_no_pose_in_a_long_gap_or_far_past_the_ends():
    flight = track(*({"time": time, "utc": 1000 + time, "lat": 47 + time / 1e4} for time in (0, 1, 20, 21)))
    for time in (-2, 3, 10, 18, 23):
        utc, pose = flight.at(time)
        assert (utc, pose.lat, pose.notes) == (
            1000 + time,
            None,
            ("the telemetry has no position for this moment",),
        )
    for time in (-1, 2, 19, 22):
        _, pose = flight.at(time)
        assert 11 < abs(pose.lat - 47 - time / 1e4) * METRES_PER_DEGREE < pose.position_error_m < 20


def test_positions_that_repeat_between_fixes_move_evenly():
    flight = track(*({"time": frame / 30, "lat": 47 + frame // 6 * 6e-6} for frame in range(61)))
    assert [flight.at(frame / 30)[1].lat for frame in range(61)] == approx(
        47 + np.arange(61) * 1e-6, abs=1e-9
    )


def test_a_hover_stays_put_until_just_before_it_ends():
    flight = track(*({"time": time, "lat": 47 + max(time - 30, 0) * 1e-4} for time in range(40)))
    assert (flight.at(28)[1].lat, flight.at(20)[1].course, flight.at(35)[1].course) == (47, None, 0)


@pytest.mark.parametrize("seed", range(8))
def test_rounded_positions_give_a_true_course_and_a_nearer_position(seed):
    chance = random.Random(seed)
    course, speed, lat, lon = chance.uniform(0, 360), chance.uniform(3, 15), chance.random(), chance.random()
    north, east = (speed / METRES_PER_DEGREE * part(math.radians(course)) for part in (math.cos, math.sin))
    flight = track(
        *({"time": t, "lat": round(lat + north * t, 4), "lon": round(lon + east * t, 4)} for t in range(90)),
        step=1e-4,
    )
    poses = {time: flight.at(time)[1] for time in np.arange(10, 80, 0.3)}
    misses = [math.hypot(pose.lat - lat - north * t, pose.lon - lon - east * t) for t, pose in poses.items()]
    assert np.mean(misses) < 0.38e-4  # which is what rounding alone gives
    assert np.percentile([abs(turn(course, pose.course)) for pose in poses.values()], 95) < 15


def test_gps_wander_is_no_course():
    chance = random.Random(0)
    flight = track(*({"time": tick / 10, "lat": 47 + chance.gauss(0, 2e-6)} for tick in range(300)))
    assert {flight.at(time)[1].course for time in range(30)} == {None}


def test_digital_zoom_narrows_the_stated_lens():
    flight = track({"time": 0, "digital_zoom": 2, "focal": 9}, lens=Lens(1, 1, cx=0.01))
    assert flight.at(0)[1].lens == Lens(2, 2, cx=0.02)


def test_a_live_track_keeps_only_its_newest_readings():
    live = Track(log := Log())
    for time in range(5 * KEPT_LIVE):
        live.add(Reading(time, lat=time / 1000, lon=8))
    assert len(log.table) <= 2 * KEPT_LIVE
    assert live.at(5 * KEPT_LIVE - 1.5)[1].lat == approx((5 * KEPT_LIVE - 1.5) / 1000)


@pytest.mark.parametrize("drift", [-2e-4, 0, 2e-4])
def test_capture_times_lose_the_network_s_jitter_and_follow_a_drifting_clock(drift):
    chance, clock, errors, arrival = random.Random(0), CaptureClock(), [], 0
    for frame in range(25 * 600):
        taken = frame / 25
        stall = 3.0 * (frame % 2000 == 1000)
        arrival = max(arrival, 500 + taken + chance.expovariate(1 / 0.03) + stall)
        clock.hear(taken * (1 + drift), arrival)
        errors.append(taken * (1 + drift) + clock.offset - 500 - taken)
    assert np.abs(errors[50:]).max() < 0.006


def test_every_value_reaches_the_pose_s_field_of_its_name():
    values = {name: float(number) for number, name in enumerate(Reading._fields)}
    _, pose = Track(Log(array("d", values.values()))).at(0)
    known = {name: value for name, value in asdict(pose).items() if name not in ("lens", "notes")}
    assert known.items() <= values.items()
