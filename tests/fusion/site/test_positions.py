import math

import numpy as np
import pytest

from tests.fusion.site.sky import Camera, Run, changed, circling, straight, triangle

CIRCLE = circling((0, 20, 40))
PAIR = triangle()[:2]


def is_honest(run, start=0):
    errors, radii = run.errors(start)
    return (errors <= radii).mean() >= 0.9 and (errors <= 3 * radii).all()


def test_position_speed_and_heading_from_frames_at_different_rates():
    cameras = changed(triangle(angle_error=0.05), a={"rate": 30}, b={"rate": 7}, c={"rate": 12.5})
    run = Run(cameras, [straight((-30, 0, 40), (6, 8, 1))], 6)
    assert run.coverage(1) == 1
    assert run.errors()[0].max() < 0.3
    for *_, fix in run.fixes(1.5):
        assert fix.speed_m_s == pytest.approx(10, abs=0.5)
        assert fix.heading == pytest.approx(36.87, abs=3)


def test_a_hovering_drone_has_no_heading():
    run = Run(PAIR, [straight((0, 20, 40))], 6)
    assert run.coverage(1) == 1
    assert all(fix.speed_m_s < 0.5 and fix.heading is None for *_, fix in run.fixes(2))


@pytest.mark.parametrize("angle_error", [0.05, 0.5, 3])
@pytest.mark.parametrize("count", [2, 3])
def test_the_error_is_an_honest_radius(angle_error, count):
    cameras = triangle(angle_error=angle_error, position_error_m=0.02, rate=5)[:count]
    runs = [Run(cameras, [circling((0, 20, 40), 20, 3, seed)], 3, seed) for seed in range(30)]
    assert np.mean([run.coverage(1.5) for run in runs]) > 0.9
    errors, radii = np.hstack([run.errors() for run in runs if run.fixes()])
    assert (errors <= radii).mean() >= 0.92
    assert np.median(radii) < 3 * np.percentile(errors, 95)


@pytest.mark.parametrize(
    "changes",
    [
        pytest.param({"a": {"delay": lambda time: 2.0}}, id="one camera late"),
        pytest.param({"a": {"delay": lambda time: 2.0}, "b": {"delay": lambda time: 0.7}}, id="two late"),
        pytest.param({"a": {"delay": lambda time: 2 - time % 2}}, id="in bursts"),
        pytest.param({"a": {"clock_error": 0.04}, "b": {"clock_error": -0.03}}, id="clock errors"),
        pytest.param({"a": {"rate": 1}, "b": {"rate": 2}}, id="slow frames"),
        pytest.param({"a": {"place": straight((-60, -40, 30), (10, -2, 0))}}, id="a camera that flies"),
        pytest.param({"a": {"angle_error": 1.0, "shake": 0.7}}, id="a pose that shakes"),
        pytest.param({"a": {"is_up": lambda time: not 8 < time < 9.5}}, id="a drop-out"),
    ],
)
@pytest.mark.parametrize("count", [2, 3])
def test_what_live_cameras_do(changes, count):
    run = Run(changed(triangle()[:count], **changes), [CIRCLE], 25)
    assert run.coverage(5) > 0.85
    assert is_honest(run)
    assert run.things() == [[0]]


@pytest.mark.parametrize(
    ("cameras", "flight"),
    [
        pytest.param([Camera("a", (0, 0, 5)), Camera("b", (0.3, 0, 6))], CIRCLE, id="one mast"),
        pytest.param(PAIR, straight((0, 6000, 300), (9, 0, 0)), id="near parallel"),
        pytest.param([Camera("a", (-50, 0, 9)), Camera("b", (50, 0, 9))], straight((0, 0, 9)), id="facing"),
        pytest.param(changed(PAIR, a={"height_kind": "above_ground_m"}), CIRCLE, id="kinds of height"),
        pytest.param(changed(PAIR, a={"clock_error": 3600}), straight((0, 20, 40)), id="another hour"),
        pytest.param([Camera("a", (-9000, 0, 0)), Camera("b", (0, 9000, 0))], CIRCLE, id="far apart"),
    ],
)
def test_what_gives_no_fix(cameras, flight):
    assert not Run(cameras, [flight], 5).fixes()


def only(seen):
    return lambda drone, time: drone if drone == seen else None


def test_rays_that_cross_behind_the_cameras_give_no_fix():
    cameras = [Camera("a", (-20, 0, 0), track=only(0)), Camera("b", (20, 0, 0), track=only(1))]
    assert not Run(cameras, [straight((-60, 80, 40)), straight((60, 80, 40))], 5).fixes()


def test_a_camera_with_a_wrong_date_leaves_the_others_alone():
    run = Run(changed(triangle(), c={"clock_error": 86_400}), [CIRCLE], 8)
    assert {camera for _, camera, *_ in run.fixes()} == {"a", "b"}
    assert run.coverage(1) == pytest.approx(2 / 3, abs=0.01)


ON_A_LINE = [Camera("a", (-50, 0, 0)), Camera("b", (50, 0, 0))]


def in_one_plane(east, speed, parts_at=math.inf):
    """With both cameras, until it climbs out of the plane."""
    return lambda t: np.array([east + speed * t, 100, 50 + 3 * t + 4 * max(t - parts_at, 0)])


def test_two_drones_in_one_epipolar_plane_get_no_fix_until_they_part():
    run = Run(ON_A_LINE, [in_one_plane(-20, -2), in_one_plane(15, 1, parts_at=6)], 12)
    assert not run.fixes(end=6)
    assert run.coverage(8.5) == 1
    assert run.errors()[0].max() < 2
    assert run.things() == [[0], [1]]


def test_drones_that_were_seen_side_by_side_give_no_fix_together_when_they_pass_through_one_plane():
    def second(time):
        return np.array([-30, 200, 100 + 3 * (np.clip(time, 5, 9) - time)])

    cameras = changed(ON_A_LINE, a={"track": lambda drone, time: None if drone and time > 3 else drone})
    run = Run(changed(cameras, b={"track": only(1)}), [straight((20, 100, 50)), second], 11)
    assert run.fixes(end=3)
    assert not run.fixes(4)


@pytest.mark.parametrize("third", [(0, 160, 0), (130, 0, 0)])
def test_a_third_camera_tells_them_apart_even_from_the_same_line(third):
    run = Run([*ON_A_LINE, Camera("c", third)], [in_one_plane(-20, -2), in_one_plane(15, 1)], 6)
    assert run.coverage(1.5) == 1
    assert run.errors()[0].max() < 2
    assert run.things() == [[0], [1]]


@pytest.mark.parametrize("count", [2, 3])
@pytest.mark.parametrize("climb", [0, 1.5], ids=["in one plane", "not"])
def test_tracks_that_swap_where_two_drones_cross_in_one_picture(count, climb):
    def swapping(drone, time):
        return drone if time < 6 else 1 - drone

    near = straight((-25 - 6 * 4, 50, 25 - 6 * climb), (4, 0, climb))
    far = straight((6 * 5, 100, 50), (-5, 0, 0))
    cameras = changed([*ON_A_LINE, Camera("c", (-30, 170, 0))][:count], a={"track": swapping})
    run = Run(cameras, [near, far], 16)
    if count == 2 and not climb:
        assert not run.fixes()
    else:
        assert run.coverage(10, 13) == run.coverage(15) == 1  # in between, they cross in b's picture too
        assert run.errors()[0].max() < 2
        assert run.things() == [[0], [1]]
    assert {drone for _, drone in run.alerts} == {0, 1}


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(("count", "birds", "angle_error"), [(2, 4, 0.3), (3, 6, 1.0), (6, 10, 0.5)])
def test_a_flock_that_each_camera_sees_a_part_of(count, birds, angle_error, seed):
    run = Run(*flock(count, birds, angle_error, seed), 8, seed)
    errors, radii = run.errors()
    assert (errors > 3 * radii).mean() < 0.01
    assert run.coverage(3) > 0.5
    assert all(len(drones) == 1 for drones in run.things())
    assert {drone for _, drone in run.alerts} == {drone for _, _, drone, _ in run.sightings}


def flock(count, birds, angle_error, seed):
    rng = np.random.default_rng(seed)
    flights = [
        circling(rng.uniform((-80, -80, 25), (80, 80, 90)), *rng.uniform((15, 4, 0), (50, 9, 7)))
        for _ in range(birds)
    ]
    cameras = []
    for number in range(count):
        angle, seen = 2 * math.pi * number / max(count, 3), rng.random(birds) < 0.85
        place = 150 * math.cos(angle), 150 * math.sin(angle), 3
        track = lambda drone, time, seen=seen: drone if seen[drone] else None  # noqa: E731
        cameras.append(Camera(f"c{number}", place, track=track, angle_error=angle_error))
    return cameras, flights
