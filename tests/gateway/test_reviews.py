import json
import random
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from lowsky.archive.keeper import Keeper
from lowsky.bus.events import EventIndex, revise
from lowsky.bus.facets import matches
from lowsky.store.records import Records
from lowsky.v1 import events_pb2 as pb
from tests.gateway.serving import OPERATOR, VIEWER, refused
from tests.gateway.test_events import bucket, commit, event, hold, listing, problems, watch

__all__ = ["bucket", "commit"]
STILL = {"stationary": True, "box": {"x": 10, "y": 20, "width": 8, "height": 8}}


def review(gateway, action, id="e1", label="", token=OPERATOR):
    request = pb.ReviewEventRequest(id=id, action=f"REVIEW_ACTION_{action}", label=label)
    return gateway.call("ReviewEvent", request, token).event


def ids(gateway, **wanted):
    return [each.id for each in listing(gateway, filter=wanted).events]


def test_a_review_has_a_name_and_a_time_and_outlasts_fusions_revisions(gateway, commit):
    commit(revise(event(1, alert_time=1)))
    began = time.time()
    (given,) = review(gateway, "RELABEL", label="bird").reviews
    assert given.by == "the operator" and began - 1 < given.at.ToSeconds() <= time.time()
    commit(revise(event(1, alert_time=1, label="kite", closed=True)))
    (after,) = listing(gateway, filter={"label": "bird", "verdict": pb.VERDICT_RELABELLED}).events
    assert (after.model_label, after.acknowledged, after.closed, after.reviews) == (
        "kite",
        True,
        True,
        [given],
    )
    assert not ids(gateway, label="kite")


def test_a_verdict_can_be_changed_and_a_repeat_adds_nothing(gateway, commit):
    commit(revise(event(1)))
    for count, (action, label, now) in enumerate(
        [
            ("ACKNOWLEDGE", "", (pb.VERDICT_UNSPECIFIED, "drone")),
            ("DISMISS", "", (pb.VERDICT_DISMISSED, "drone")),
            ("RELABEL", "bird", (pb.VERDICT_RELABELLED, "bird")),
            ("CONFIRM", "", (pb.VERDICT_CONFIRMED, "bird")),
            ("RETRACT", "", (pb.VERDICT_UNSPECIFIED, "drone")),
        ],
        1,
    ):
        for _ in range(2):
            reviewed = review(gateway, action, label=label)
            assert (reviewed.verdict, reviewed.label, len(reviewed.reviews)) == (*now, count)


def test_an_alert_that_comes_after_a_review_waits_for_another(gateway, commit):
    waiting = {"only_alerts": True, "only_unacknowledged": True}
    replies = watch(gateway, filter=waiting)
    next(replies)
    commit(revise(event(1)))
    assert review(gateway, "DISMISS").acknowledged
    commit(revise(event(1, alert_time=2)))
    assert ids(gateway, **waiting) == ["e1"]
    assert review(gateway, "ACKNOWLEDGE").verdict == pb.VERDICT_DISMISSED and not ids(gateway, **waiting)
    heard = (reply.event for reply in replies if reply.HasField("event"))
    assert [next(heard).acknowledged for _ in range(2)] == [False, True]


def test_wrong_reviews_are_refused_and_leave_nothing(gateway, commit, bucket):
    commit(revise(event(1)))
    with refused("PERMISSION_DENIED"):
        review(gateway, "DISMISS", token=VIEWER)
    with refused("NOT_FOUND"):
        review(gateway, "DISMISS", "e2")
    wrong_labels = ["", " bird", "bird\nalert", "=1+1", "<b>", "b" * 65]
    for action, label in [("UNSPECIFIED", ""), ("CONFIRM", "bird"), *(("RELABEL", w) for w in wrong_labels)]:
        with refused("INVALID_ARGUMENT", "label" if action != "UNSPECIFIED" else "action"):
            review(gateway, action, label=label)
    with refused("INVALID_ARGUMENT", "verdict"):
        ids(gateway, verdict=9)
    assert not list(bucket.keys(""))


def test_limits_never_keep_a_spot_from_being_freed(gateway, commit, monkeypatch):
    monkeypatch.setattr("lowsky.gateway.reviews.MOST_REVIEWS", 1)
    monkeypatch.setattr("lowsky.gateway.reviews.MOST_SPOTS", 1)
    commit(revise(event(1, **STILL)), revise(event(2, **STILL)))
    assert [review(gateway, "DISMISS", id).silencing for id in ("e1", "e2")] == [True, False]
    with refused("RESOURCE_EXHAUSTED", "1 reviews"):
        review(gateway, "RETRACT", "e2")
    assert not review(gateway, "RETRACT").silencing


def test_operators_who_review_at_once_are_all_recorded(gateway, commit):
    commit(revise(event(1)))
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda label: review(gateway, "RELABEL", label=label), "abcdef"))
    (reviewed,) = listing(gateway).events
    assert sorted(each.label for each in reviewed.reviews) == list("abcdef") and not problems(gateway)


def test_a_review_reaches_the_merged_views_and_silences_only_what_all_saw_still(gateway, commit):
    commit(revise(event(1, merged=["e2"], **STILL)), revise(event(2, merged_into="e1", feed="south")))
    review(gateway, "DISMISS")
    assert ids(gateway, verdict=pb.VERDICT_DISMISSED, with_merged=True) == ["e2", "e1"]
    assert not ids(gateway, only_silencing=True, with_merged=True)


@pytest.mark.parametrize("replayed", [False, True])
def test_a_rebuild_brings_reviews_back(gateway, commit, bucket, bus, replayed):
    commit(revise(event(1, alert_time=1)), revise(event(2, **STILL)), revise(event(3)))
    review(gateway, "DISMISS")
    review(gateway, "RELABEL", label="bird")
    review(gateway, "DISMISS", "e2")
    before = listing(gateway).events[1:]
    bus.durable.delete(*bus.durable.keys("lowsky:event*"))
    if replayed:  # which writes a manifest that knows of no review
        commit(revise(event(1, alert_time=1)))
        Keeper(EventIndex(bus), Records(bucket), 30).save()
    *_, totals = gateway.call("RebuildIndex", pb.RebuildIndexRequest())
    after = listing(gateway).events
    for each in [*before, *after]:
        each.ClearField("revision")
    assert (totals.reviewed, list(after)) == (2, list(before))
    assert (ids(gateway, label="bird"), ids(gateway, only_silencing=True)) == (["e1"], ["e2"])
    assert review(gateway, "RETRACT").label == "drone"


def test_a_review_that_is_altered_in_the_bucket_is_reported(gateway, commit, bucket):
    commit(revise(event(1)))
    review(gateway, "DISMISS")
    (key,) = bucket.keys("events/e1/reviews/")
    stored = json.loads(b"".join(bucket.chunks(key)))
    assert (stored["format"], stored["review"]["by"]) == (1, "the operator")
    bucket.put(key, json.dumps(stored).replace("the operator", "another").encode())
    assert problems(gateway) == ["a review is missing or altered"]
    bucket.put(key, b"{")
    *_, totals = gateway.call("RebuildIndex", pb.RebuildIndexRequest())
    assert totals.events == 1 and key in totals.problems[0]


def test_retention_spares_a_silencing_event_and_takes_the_others_reviews(gateway, commit, bucket, bus):
    commit(revise(event(1, closed=True, **STILL)), revise(event(2, closed=True)))
    for id in ("e1", "e2"):
        review(gateway, "DISMISS", id)
    Keeper(EventIndex(bus), Records(bucket), 30).expire(time.time())
    assert ids(gateway) == ["e1"] and {key.split("/")[1] for key in bucket.keys("")} == {"e1"}


def test_every_listing_agrees_with_the_events_themselves(gateway, commit, bus, monkeypatch):
    monkeypatch.setattr("lowsky.bus.lists.STRIDE", 3)
    rng, index = random.Random(0), EventIndex(bus)

    def some(**fields):
        return {name: rng.choice(values) for name, values in fields.items() if rng.random() < 0.35}

    def seen(number):
        start = {"seconds": 1000 + number // 4 * 4}
        return revise(
            event(
                number,
                started_at=start,
                **some(label=["bird"], alert_time=[1], stationary=[True], feed=["south"]),
            )
        )

    commit(*map(seen, range(30)))
    for number in rng.sample(range(30), 15) + list(range(20, 30)):  # so that slots are used again
        if gone := index.get(f"e{number}"):
            index.doom(gone)
    commit(*map(seen, range(20)))
    for _ in range(40):
        commit(seen(rng.randrange(20)))
        action = rng.choice(["ACKNOWLEDGE", "CONFIRM", "DISMISS", "RELABEL", "RETRACT"])
        review(gateway, action, f"e{rng.randrange(20)}", rng.choice(["bird", "kite"]) * (action == "RELABEL"))
    hold(gateway, "e7")
    events = [index.get(f"e{number}") for number in range(20)]
    events.sort(key=lambda each: (each.started_at.seconds, each.id), reverse=True)
    flags = ("only_alerts", "only_unacknowledged", "only_without_verdict", "only_silencing", "only_held")
    matched = 0
    for _ in range(300):
        named = some(label=["drone", "bird", "kite"], feed=["north"], verdict=[1, 2, 3])
        span = some(since=[{"seconds": 1003}], until=[{"seconds": 1016}])
        wanted = pb.EventFilter(**named, **span, **dict.fromkeys(rng.sample(flags, rng.randrange(3)), True))
        found, token = index.page(wanted, 2)
        while token:
            page, token = index.page(wanted, 2, token)
            found += page
        assert found == [each for each in events if matches(each, wanted)]
        matched += bool(found)
    assert matched > 100
