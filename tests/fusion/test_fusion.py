import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lowsky.core.bundle import Manifest, Thresholds
from lowsky.core.errors import LowskyError
from lowsky.core.messages import Detection, Scan
from lowsky.core.settings import FusionSettings, Settings
from lowsky.fusion.fusion import Fusion

MODEL = Manifest(("drone", "bird", "airplane"), {}, None, Thresholds(), (), {})
DRONE, BIRD, UNSURE = (0.96, 0.02, 0.02), (0.02, 0.96, 0.02), (0.34, 0.33, 0.33)


def thing(x, y, classes=DRONE, size=20, flying=0.99):
    return x, y, classes, size, flying


def run(script, seconds, pan=0, source="cam", **settings):
    """`script` takes a time to {candidate: thing}. Each candidate is named five times a second."""
    fusion, updates = Fusion(source, Settings(fusion=FusionSettings(**settings)), MODEL), []
    camera = np.array([[1.0, 0, pan], [0, 1, 0]]) if pan else None
    for frame in range(round(seconds * 30)):
        things = script(frame / 30)
        scan = Scan(frame, frame / 30, (4000, 1000), camera, {id: t[:2] for id, t in things.items()}, None)
        named = [
            Detection(id, flying, np.array(classes), (x - size / 2, y - size / 2, size, size))
            for id, (x, y, classes, size, flying) in things.items()
            if frame % 6 == 0
        ]
        updates.append(fusion.process(scan, named))
    return [*updates, fusion.finish()]


def events(updates):
    return [event for update in updates for event in update.closed]


def test_a_drone_is_one_event_with_one_alert():
    updates = run(lambda t: {1: thing(100 + 50 * t, 100)}, 5)
    (event,) = events(updates)
    assert (event.label, event.start, event.end) == ("drone", 0, 149 / 30)
    assert [alert.alert_time for update in updates for alert in update.alerted] == [event.alert_time]
    assert 1 <= event.alert_time < 2
    assert updates[60].sightings[0].box == (190, 90, 20, 20)


@pytest.mark.parametrize(
    ("classes", "alert_on", "label", "alerts"),
    [
        (BIRD, ("drone",), "bird", False),
        (BIRD, ("bird",), "bird", True),
        (UNSURE, ("drone",), "unknown", False),
        (UNSURE, ("unknown",), "unknown", True),
    ],
)
def test_what_alerts(classes, alert_on, label, alerts):
    (event,) = events(run(lambda t: {1: thing(100, 100, classes)}, 3, alert_on=alert_on))
    assert (event.label, event.alert_time is not None) == (label, alerts)


@pytest.mark.parametrize(
    ("share", "sensitivity", "alerts"),
    [(0.8, 0, False), (0.8, 0.5, True), (0.96, 0, True), (0.55, 0.5, False), (0.55, 1, True)],
)
def test_sensitivity_sets_how_sure_an_alert_must_be(share, sensitivity, alerts):
    likely = share, (1 - share) / 2, (1 - share) / 2
    (event,) = events(run(lambda t: {1: thing(100 + 50 * t, 100, likely)}, 3, sensitivity=sensitivity))
    assert (event.label, event.alert_time is not None) == ("drone", alerts)


def test_a_class_that_the_model_lacks_is_refused():
    with pytest.raises(LowskyError, match="no class 'drones'"):
        Fusion("cam", Settings(fusion=FusionSettings(alert_on=("drones",))), MODEL)


def test_one_wrong_look_raises_no_alert():
    (event,) = events(run(lambda t: {1: thing(100, 100, DRONE if t < 0.1 or 2 < t < 2.5 else BIRD)}, 4))
    assert (event.label, event.alert_time) == ("bird", None)


def test_a_stone_that_seems_to_fly_now_and_then_raises_no_alert():
    updates = run(lambda t: {1: thing(100, 100, flying=0.99 if t % 5 < 0.9 or t % 5 > 4 else 0.2)}, 20)
    assert [event.alert_time for event in events(updates)] == [None]


def test_a_thing_that_flew_in_is_kept_while_it_hovers_like_a_lamp():
    updates = run(lambda t: {1: thing(100 + 50 * min(t, 2), 100, flying=0.99 if t < 3 else 0.4)}, 10)
    assert all(update.sightings for update in updates[:-1])


def test_an_alert_keeps_its_label():
    (event,) = events(run(lambda t: {1: thing(100, 100, DRONE if t < 2 else BIRD)}, 10))
    assert event.label == "drone"


def test_background_and_flickers_make_no_event():
    updates = run(lambda t: {1: thing(100, 100, flying=0.1)} | ({2: thing(300, 100)} if t < 0.3 else {}), 3)
    assert events(updates) == []
    assert all(sighting.box[0] == 290 for update in updates for sighting in update.sightings)


@pytest.mark.parametrize(
    ("speed", "gap", "pan"),
    [(0, 15, 0), (300, 1, 0), (0, 2, 10), (200, 1, 15)],
    ids=["stays put", "fast", "camera pans", "fast while the camera pans"],
)
def test_a_thing_that_is_lost_and_found_is_one_event(speed, gap, pan):
    def script(t):
        return {} if 2 < t < 2 + gap else {1 if t <= 2 else 2: thing(100 + (speed + 30 * pan) * t, 100)}

    assert len(events(run(script, 4 + gap, pan))) == 1


def test_a_doubtful_speck_is_reported_only_once_it_moves():
    (event,) = events(run(lambda t: {1: thing(100 + 10 * max(t - 5, 0), 100, flying=0.8)}, 7))
    assert 5 < event.start < 5.5


def test_a_thing_that_appears_elsewhere_is_another_event():
    assert len(events(run(lambda t: {1: thing(100, 100)} if t < 2 else {2: thing(900, 100)}, 4))) == 2


def test_neighbours_are_two_boxes_and_parts_are_one():
    neighbours = run(lambda t: {1: thing(100, 100), 2: thing(112, 100)}, 2)
    assert len(neighbours[-2].sightings) == 2
    parts = run(
        lambda t: (
            {1: thing(140, 100)} | ({2: thing(100, 100, size=150), 3: thing(70, 90)} if t > 0.5 else {})
        ),
        3,
    )
    assert [round(sighting.box[2]) for sighting in parts[-2].sightings] == [150]
    assert len(events(parts)) == 1


def test_ids_differ_between_sources_and_are_safe_in_file_names():
    sources = ["a/cam.mp4", "b/cam.mp4", "rtsp://host/../<x>?", "камера.mp4"]
    ids = [events(run(lambda t: {1: thing(100, 100)}, 2, source=source))[0].id for source in sources]
    assert len(set(ids)) == 4
    assert all(id.replace("-", "").isalnum() and id.isascii() for id in ids)


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.integers(0, 10**6))
def test_records_are_consistent_for_any_traffic(seed):
    rng = np.random.default_rng(seed)
    flights = [
        (
            rng.uniform(0, 8),
            rng.uniform(0, 4),
            rng.uniform(0, 200, 2),
            rng.normal(0, 30, 2),
            rng.dirichlet([0.3] * 3),
            rng.random(),
        )
        for _ in range(12)
    ]

    def script(t):
        return {
            id: thing(*(place + velocity * (t - start)), classes, flying=flying**0.3)
            for id, (start, length, place, velocity, classes, flying) in enumerate(flights)
            if start <= t < start + length
        }

    updates = run(script, 12)
    opened = sorted(event.id for update in updates for event in update.opened)
    assert opened == sorted({event.id for event in events(updates)}) == sorted(e.id for e in events(updates))
    for event in events(updates):
        times = [s.time for update in updates for s in update.sightings if s.track == event.track]
        assert len(set(times)) == len(times)
        assert event.start <= times[0] <= (event.alert_time or event.end) <= times[-1] == event.end
    assert all(min(s.box) >= 0 and 0 <= s.score <= 1 for update in updates for s in update.sightings)
