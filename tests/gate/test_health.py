import numpy as np
import pytest

from lowsky.gate.health import ACCEPT_S, BLINDED, COVERED, KNOCKED, CameraHealth
from lowsky.sketch import backdrops
from tests import scenes
from tests.gate.mishaps import MISHAPS, SETTLED_S, SIZE, faded, settled, shifted, toned, under_clouds, watch

WOOD, SKY = scenes.countryside(SIZE), backdrops.plain_sky(SIZE)
NIGHT = backdrops.at_night(np.random.default_rng(1), WOOD, WOOD > 110)
VIEWS = {"wood": lambda _: WOOD, "sky": lambda _: SKY}


@pytest.fixture(scope="module")
def saved():
    return {name: settled(view).save() for name, view in VIEWS.items()}


def after(saved, mishap, view="wood", moves=False):
    health = CameraHealth(saved[view])
    change, seconds, _ = MISHAPS[mishap]
    return health, watch(health, VIEWS[view], SETTLED_S, seconds, change, moves)


@pytest.mark.parametrize("mishap", MISHAPS)
def test_a_fault_is_named_after_ten_seconds_and_nothing_else_is_one(saved, mishap):
    _, faults = after(saved, mishap)
    assert not any(faults[:10]) and set(faults[10:]) == {MISHAPS[mishap][2]}


@pytest.mark.parametrize("mishap", ["exposure steps up", "exposure steps down", "dusk", "clouds", "a cap"])
def test_bare_sky_is_at_fault_only_if_it_goes_black(saved, mishap):
    assert set(after(saved, mishap, "sky")[1][10:]) == {MISHAPS[mishap][2]}


@pytest.mark.parametrize("px_per_s", [0.15, 0.5, 4])
def test_clouds_alone_are_no_view_to_lose(px_per_s):
    assert not any(watch(CameraHealth(), lambda time: under_clouds(SKY, time, px_per_s), 0, 600))


def test_night_is_no_fault_and_glare_in_it_is():
    health = settled(lambda _: NIGHT)
    assert watch(health, lambda _: NIGHT, SETTLED_S, 12, MISHAPS["a spotlight"][0])[-1] == BLINDED


@pytest.mark.parametrize(
    ("mishap", "fault"), [("turned", ""), ("a bag", ""), ("a cap", COVERED), ("white-out", BLINDED)]
)
def test_a_camera_that_moves_is_at_fault_only_if_it_goes_all_black_or_white(saved, mishap, fault):
    assert set(after(saved, mishap, moves=True)[1][10:]) == {fault}


def test_a_camera_on_a_tour_is_never_knocked():
    assert not any(watch(CameraHealth(), lambda time: shifted(WOOD, 0.1 * (time // 30 % 3), 0), 0, 390))


@pytest.mark.parametrize("mishap", ["a bag", "a spotlight", "turned"])
def test_a_fault_outlasts_its_gate_and_ends_with_its_cause(saved, mishap):
    change, _, fault = MISHAPS[mishap]
    health = CameraHealth(after(saved, mishap)[0].save())
    assert set(watch(health, VIEWS["wood"], 600, 12, change)) == {fault}
    assert watch(health, VIEWS["wood"], 612, 12) == [fault] * 10 + [""] * 2


@pytest.mark.parametrize(("mishap", "fault"), [("turned", ""), ("a bag", COVERED), ("white-out", BLINDED)])
def test_after_an_hour_a_new_view_is_accepted_and_no_view_is_not(saved, mishap, fault):
    health, _ = after(saved, mishap)
    assert watch(health, VIEWS["wood"], SETTLED_S + int(ACCEPT_S), 12, MISHAPS[mishap][0])[-1] == fault


def test_a_camera_that_comes_back_at_night_is_not_covered(saved):
    assert not any(watch(CameraHealth(saved["wood"]), lambda _: toned(WOOD, 0, 18), 5000, 30))


def test_a_camera_that_is_uncovered_much_later_is_not_knocked(saved):
    faults = watch(after(saved, "a cap")[0], lambda _: shifted(WOOD, 0.1, 0), 5000, 30)
    assert KNOCKED not in faults and not faults[-1]


def test_a_fault_that_keeps_changing_is_still_one(saved):
    def flashing(picture, seconds):
        return faded(picture, 235 if seconds % 4 < 2 else 16, 1)

    assert watch(CameraHealth(saved["wood"]), VIEWS["wood"], SETTLED_S, 25, flashing)[-1]


@pytest.mark.parametrize("shape", [(1, 1), (97, 31), (2160, 3840)])
def test_any_size_of_frame_will_do(shape):
    health = CameraHealth()
    for time in range(0, 120, 5):
        health.look(np.full(shape, 140 if time < 90 else 16, np.uint8), time)
    assert health.fault == COVERED
