"""Findings against an earlier run's, placed in metres around a point."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from lowsky.core.messages import Event
from lowsky.core.patrol import Absence
from lowsky.embedded.comparison import Comparison
from lowsky.embedded.earlier import Earlier
from lowsky.embedded.records import News, Outcome
from tests.geo.test_coverage import look, on_globe

OUTCOME = Outcome("flight.mp4", live=False)
MAY = "2030-05-01T09:00:00+00:00"


def found(*things, flight="now", error_m=4.0):
    """Each is a label, east and north."""
    places = on_globe([thing[1:] for thing in things])
    return [
        Event(f"{flight}-{n}", "flight.mp4", n, thing[0], 0.9, 0, 1, 0.0, lat=lat, lon=lon, error_m=error_m)
        for n, (thing, (lat, lon)) in enumerate(zip(things, places, strict=True))
    ]


def since(events, carried=()):
    def as_earlier(some):
        return [Absence(**each.record(), first_seen=MAY, last_seen=MAY) for each in some]

    return Comparison(Earlier(Path(), MAY, as_earlier(events), as_earlier(carried)))


def fly(comparison, events):
    """The alerts that go out at once, those that go out at the end, and each event's change."""
    sieve = comparison.sieve(live=False)
    at_once = sieve.sift(News(OUTCOME, alerts=events)).alerts
    assert not sieve.sift(News(OUTCOME, events=events)).events
    late, closed = sieve.close()
    assert {each.id for each in closed if each.alert_time is not None} == {each.id for each in at_once + late}
    return [each.track for each in at_once], [each.track for each in late], [each.change for each in closed]


def fates(comparison, *looks):
    return {each.id: each.change for each in comparison.absent(looks)}


def test_a_known_structure_is_silent_and_a_machine_is_not():
    comparison = since(found(("structure", 0, 0), ("excavator", 50, 0), flight="then"))
    now = found(("structure", 1, 1), ("excavator", 52, 0), ("structure", 200, 0), ("structure", 4, -2))
    assert fly(comparison, now) == ([1, 2], [3], ["still there", "still there", "new", "new"])
    assert not fates(comparison)


@pytest.mark.parametrize(
    ("before", "now", "change"),
    [
        ("structure", "excavator", "new"),
        ("truck", "excavator", "new"),
        ("machine", "structure", "new"),
        ("machine", "excavator", "still there"),
        ("unknown", "structure", "still there"),
    ],
)
def test_another_kind_of_thing_in_the_same_place_alerts(before, now, change):
    at_once, late, changes = fly(since(found((before, 0, 0))), found((now, 0, 0)))
    assert (at_once + late, changes) == ([0], [change])


def test_gone_needs_the_whole_error_circle_searched():
    earlier = found(("truck", 0, 0), ("truck", 50, 23), ("truck", 150, 0), ("truck", 500, 0), flight="then")
    unplaced = replace(earlier[0], id="then-4", lat=None, lon=None, error_m=None)
    changes = fates(since([*earlier, unplaced]), look(-50, 100), look(100, 200, flaw="blurred"))
    assert list(changes.values()) == ["gone", *["not seen again"] * 4]


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize(("error_m", "bias_m"), [(5, 0), (5, 6), (1, 10)])
def test_a_shifted_flight_pairs_each_house_of_a_terrace_with_itself(seed, error_m, bias_m):
    random = np.random.default_rng(seed)
    houses = np.array([(7 * number, 0) for number in range(8)] + [*random.uniform(100, 400, (6, 2))])
    turn = random.uniform(0, 2 * np.pi) * (seed > 1) + np.pi * seed  # the first two are along the terrace
    moved = houses + bias_m * np.array([np.cos(turn), np.sin(turn)]) + random.normal(0, 0.3, houses.shape)
    earlier = found(*(("structure", *place) for place in houses), flight="then", error_m=error_m)
    now = found(*(("structure", *place) for place in [*moved, moved[10] + (0, 4)]), error_m=error_m)
    comparison = since(earlier)
    del now[3]
    assert fly(comparison, now) == ([], [14], ["still there"] * 13 + ["new"])
    assert fates(comparison, look(-500, 500)) == {"then-3": "gone"}


def test_one_thing_that_moved_beyond_its_errors_is_no_bias():
    comparison = since(found(("structure", 0, 0), flight="then"))
    assert fly(comparison, found(("structure", 12, 0))) == ([], [0], ["new"])


def test_overlapping_flights_of_either_run_share_a_house():
    comparison = since(found(("structure", 0, 0), flight="a") + found(("structure", 3, 0), flight="b"))
    for flight in "cd":
        assert fly(comparison, found(("structure", 1, 2), flight=flight)) == ([], [], ["still there"])
    assert not fates(comparison, look(-50, 50))


def test_what_was_carried_forward_is_no_twin_of_what_was_seen():
    comparison = since(found(("structure", 0, 0), flight="a"), found(("structure", 4, 0), flight="b"))
    fly(comparison, found(("structure", 0, 0)))
    assert fates(comparison) == {"b-0": "not seen again"}


def test_a_live_feed_settles_each_event_as_it_closes():
    sieve = since(found(("structure", 0, 0), flight="then")).sieve(live=True)
    house, shed = found(("structure", 0, 0), ("structure", 3, 0))
    assert not sieve.sift(News(OUTCOME, alerts=[house, shed])).alerts
    first, second = (sieve.sift(News(OUTCOME, events=[event])) for event in (house, shed))
    assert (first.alerts, first.events[0].first_seen) == ([], MAY)
    assert second.alerts == second.events == [replace(shed, change="new")]


def test_an_alert_that_was_kept_back_survives_a_crash():
    sieve = since(found(("structure", 0, 0), flight="then")).sieve(live=False)
    sieve.sift(News(OUTCOME, alerts=found(("structure", 12, 0))))
    alerts, events = sieve.close()
    assert len(alerts) == len(events) == 1
