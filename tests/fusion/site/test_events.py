import gc
from dataclasses import replace

import numpy as np
import pytest

from lowsky.core.messages import Event
from lowsky.fusion.site.flying_thing import FlyingThing, Part
from lowsky.fusion.site.site import Revision, Site
from lowsky.fusion.site.trail import Trail
from tests.fusion.site.sky import Camera, Run, changed, circling, straight, triangle

CIRCLE = circling((0, 20, 40))


def during(*spans, track=lambda time: 1):
    return lambda drone, time: track(time) if any(start <= time < end for start, end in spans) else None


def test_one_drone_seen_by_three_cameras_is_one_event_with_one_alert():
    run = Run(triangle(), [CIRCLE], 6)
    assert run.things() == [[0]]
    assert len(run.events) == 3
    assert len(run.alerts) == 1


def test_it_stays_one_event_while_one_camera_sees_it():
    spans = {"a": during((0, 5)), "b": during((2, 40)), "c": during((35, 45))}
    run = Run(changed(triangle(), **{name: {"track": track} for name, track in spans.items()}), [CIRCLE], 45)
    assert run.things() == [[0]]
    (main,) = [each.event for each in run.events.values() if not each.event.merged_into]
    assert (main.source, round(main.start), round(main.end)) == ("a", 0, 45)


@pytest.mark.parametrize(("gap", "events"), [(0.3, 1), (3, 1), (20, 2)])
def test_a_gap_in_every_camera_with_new_track_numbers(gap, events):
    track = during((0, 5), (5 + gap, 99), track=lambda time: 1 + (time > 5))
    assert Run(triangle(track=track), [CIRCLE], 12 + gap).things() == [[0]] * events


def test_a_hand_over_that_is_too_brief_to_settle_is_one_event():
    spans = {"a": during((0, 6)), "b": during((4.5, 12)), "c": during((0, 3))}
    cameras = changed(triangle(), **{name: {"track": track} for name, track in spans.items()})
    assert Run(cameras, [straight((0, 20, 40), (1, 0, 0))], 12).things() == [[0]]


def in_line_from_c(far, aside=lambda time: 0):
    return lambda time: np.add((10 + aside(time), 90, 3), np.multiply(far, (5, -40, 10 + 2 * time)))


def test_a_glimpse_in_line_with_two_known_drones_is_no_third_thing():
    cameras = changed(triangle(), c={"track": lambda drone, time: 1 if drone and 5 < time < 6.5 else None})
    assert len(Run(cameras, [in_line_from_c(1), in_line_from_c(2)], 8).things()) == 2


def test_a_long_track_that_ends_beside_another_drone_stays_its_own_event():
    def sees(seen, end):
        return {"track": lambda drone, time: drone if drone == seen and time < end else None}

    cameras = changed(triangle(), a=sees(0, 99), b=sees(0, 99), c=sees(1, 9))
    flights = [in_line_from_c(2), in_line_from_c(1, aside=lambda time: max(8 - time, 0.9))]
    assert Run(cameras, flights, 11).things() == [[0], [1]]


def test_a_drone_that_appears_far_from_a_lost_one_is_another_event():
    def track(drone, time):
        return drone if (time < 5, time > 6)[drone] else None

    run = Run(triangle(track=track), [straight((-40, 0, 40), (3, 0, 0)), straight((50, 40, 60))], 12)
    assert run.things() == [[0], [1]]
    assert [drone for _, drone in run.alerts] == [0, 1]


def test_a_drone_that_appears_near_a_lost_one_still_alerts():
    def track(drone, time):
        return drone if (time < 5, time > 7)[drone] else None

    run = Run(triangle(track=track), [straight((0, 0, 40)), straight((5, 0, 40))], 12)
    assert [drone for _, drone in run.alerts] == [0, 1]


def test_a_camera_that_gives_an_old_track_number_to_another_drone():
    def track(drone, time):
        return 1 if (time < 4, time > 11)[drone] else None

    run = Run(changed(triangle(), a={"track": track}), [CIRCLE, straight((40, -10, 70), (-2, 2, 0))], 18)
    assert run.things() == [[0], [1]]
    assert run.errors()[0].max() < 2


def test_two_drones_that_only_seem_to_be_one_both_alert_and_part_again():
    """Each camera sees one of them, and they hover in one plane with both cameras."""

    def second(time):
        return np.array([-30, 200, 100 + 5 * max(time - 8, 0)])

    cameras = [
        Camera("a", (-50, 0, 0), track=lambda drone, time: None if drone else 1),
        Camera("b", (50, 0, 0), track=lambda drone, time: 1 if drone and time > 2 else None),
    ]
    run = Run(cameras, [straight((20, 100, 50)), second], 18)
    assert not any(fix.alerted for *_, fix in run.fixes())
    assert [drone for _, drone in run.alerts] == [0, 1]
    assert run.things() == [[0], [1]]


@pytest.mark.parametrize("camera", "ab")
def test_a_track_that_jumps_to_a_drone_that_no_other_camera_sees(camera):
    def jumping(drone, time):
        return 1 if (time < 5, time >= 5)[drone] else None

    cameras = changed(
        triangle(track=lambda drone, time: None if drone else 1), **{camera: {"track": jumping}}
    )
    run = Run(cameras, [straight((0, 0, 40), (0, 2, 0)), straight((60, 60, 53), (0, 0, 5))], 15)
    assert not [name for _, name, *_ in run.fixes(5.3) if name == camera]
    assert len(run.alerts) == len(run.things()) == 2
    assert all(each.event.merged_into or each.event.alert_time for each in run.events.values())


def met_site():
    """Track 0 of each camera is on one drone. Camera b's own time runs 100.37 s ahead."""
    site, rng = Site(), np.random.default_rng(0)
    views = [view for camera in triangle() for view, _ in camera.views([CIRCLE], 2, rng)]
    for view in sorted(views, key=lambda view: view.utc):
        site.see(replace(view, time=view.time + 100.37 * (view.camera == "b")))
    return site


def event(camera, start, end, **fields):
    return Event(f"{camera}-0", camera, 0, "drone", 0.9, start, end, **fields)


def test_the_first_to_alert_stands_for_them_all():
    site = met_site()
    a = event("a", 0.1, 1.0, lat=1.0, lon=1.0, severity="critical", rule="near", evidence=("a.mp4",))
    b = event("b", 100.5, 101.5, lat=2.0, lon=2.0, bearing=7.0, severity="low", evidence=("b.mp4",))
    c = event("c", 0.3, 2.0, lat=3.0, lon=3.0, bearing=9.0)
    assert site.revise("a", a, False) == [Revision("a", a, False)]
    assert site.revise("b", b, False)[-1].event.merged_into == "a-0"
    site.revise("c", c, False)

    b = replace(b, alert_time=101.5)
    main, *others = site.revise("b", b, False)
    assert [(each.camera, each.event.merged_into) for each in others] == [("a", "b-0"), ("c", "b-0")]
    assert (main.event.start, main.event.end) == (100.47, 102.37)
    joined = {"lat": 3.0, "lon": 3.0, "severity": "critical", "rule": "near", "evidence": ("b.mp4", "a.mp4")}
    assert main.event == replace(b, start=main.event.start, end=main.event.end, **joined)

    assert [each.closed for each in site.revise("b", b, True)] == [False]
    assert [(each.camera, each.closed) for each in site.revise("a", a, True)] == [("a", True)]
    assert [(each.camera, each.closed) for each in site.finish()] == [("b", True), ("c", True)]
    assert not site.finish()


@pytest.mark.parametrize("site", [Site, met_site])
def test_an_event_that_no_other_camera_shares_comes_out_unchanged(site):
    site = site()
    steps = [
        (event("a", 0, 1, bearing=3.0), False),
        (event("a", 0, 2, alert_time=2.0, lat=1.0, lon=2.0, zone="yard"), False),
        (event("a", 0, 9, alert_time=2.0, lat=1.0, lon=2.0, position_note="it is old"), True),
    ]
    for told, closed in steps:
        assert site.revise("a", told, closed) == [Revision("a", told, closed)]


def test_state_is_bounded_while_cameras_keep_losing_a_drone_that_stays(monkeypatch):
    monkeypatch.setattr("lowsky.fusion.site.flying_thing.MOST_PARTS", 10)

    def counts(seconds):
        renumbering = {"track": lambda drone, time: int(time // 4)}
        run = Run(changed(triangle(rate=3), a=renumbering, b=renumbering), [CIRCLE], seconds)
        assert all(drones == [0] for drones in run.things())
        gc.collect()
        kept = [each for each in gc.get_objects() if type(each) in (Trail, FlyingThing, Part)]
        return len(kept), max(len(each.rays) for each in kept if type(each) is Trail)

    objects, rays = counts(400)
    assert objects < 30
    assert rays <= 40
