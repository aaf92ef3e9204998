import hashlib
import json
import threading
import time

import pytest
from prometheus_client import REGISTRY

from lowsky.bus.events import CHANGES, EventIndex, revise, revise_evidence
from lowsky.bus.feeds import FeedRegistry
from lowsky.bus.leases import Leases
from lowsky.store.bucket import CHUNK_BYTES, Bucket
from lowsky.store.records import Records, manifest_key
from lowsky.v1 import events_pb2 as pb
from lowsky.v1.bus_pb2 import FeedRecord
from tests.gateway.serving import VIEWER, refused
from tests.runs import wait_until

CLIP = b"video" * (CHUNK_BYTES // 4)


@pytest.fixture
def commit(bus):
    FeedRegistry(bus).add(FeedRecord(uid="uid", feed={"id": "north"}), 10)
    leases = Leases(bus, "fusion")
    leases.renew()
    return lambda *commands: leases.commit(leases.held["uid"], commands)


@pytest.fixture
def bucket(deployment):
    return Bucket(deployment)


@pytest.fixture
def archived(commit, bucket, bus):
    """Makes an event with its files and its manifest."""

    def file(name, content):
        bucket.put(f"files/{name}", content)
        return {"name": name, "key": f"files/{name}", "sha256": hashlib.sha256(content).hexdigest()}

    def archive(number):
        clip = {"video": file("clip-1.mp4", CLIP), "boxes": file("boxes-1.json", b"[]")}
        evidence = pb.Evidence(complete=True, snapshot=file("snapshot.jpg", b"picture"), clips=[clip])
        commit(revise(seen := event(number, alert_time=0, score=1 / 3)), *revise_evidence(seen, evidence))
        Records(bucket).save(saved := EventIndex(bus).get(seen.id))
        EventIndex(bus).mark_saved(saved)
        return saved

    return archive


def event(number, **fields):
    usual = {"id": f"e{number}", "feed": "north", "label": "drone", "started_at": {"seconds": 1000 + number}}
    return pb.Event(**usual | fields)


def listing(gateway, **fields):
    return gateway.call("ListEvents", pb.ListEventsRequest(**fields), VIEWER)


def watch(gateway, **fields):
    return gateway.call("WatchEvents", pb.WatchEventsRequest(**fields), VIEWER)


def download(gateway, name):
    return gateway.call("DownloadEvidence", pb.DownloadEvidenceRequest(id="e1", name=name), VIEWER)


def hold(gateway, event_id, release=False):
    return gateway.call("HoldEvent", pb.HoldEventRequest(id=event_id, release=release)).event


def problems(gateway):
    return list(gateway.call("VerifyEvent", pb.VerifyEventRequest(id="e1"), VIEWER).problems)


def test_lists_filter_and_page(gateway, commit):
    commit(*(revise(event(n, label="bird" if n % 3 else "drone")) for n in range(1200)))
    commit(revise(event(4, feed="south", alert_time=0)))
    assert [len(listing(gateway, page_size=size).events) for size in (0, 5000)] == [100, 1000]
    ids, token = [], ""
    for _ in range(3):
        page = listing(gateway, filter={"label": "drone", "feed": "north"}, page_size=150, page_token=token)
        ids, token = ids + [e.id for e in page.events], page.next_page_token
    assert (ids, token) == ([f"e{n}" for n in range(1197, -1, -3)], "")
    span = {"since": {"seconds": 1002}, "until": {"seconds": 1004}}
    assert [e.id for e in listing(gateway, filter=span).events] == ["e3", "e2"]
    (alert,) = listing(gateway, filter={"only_alerts": True}).events
    assert alert == gateway.call("GetEvent", pb.GetEventRequest(id="e4")).event
    assert (alert.feed, alert.revision) == ("south", 2)
    for fields in [
        {"page_token": "nonsense"},
        {"filter": span | {"until": {"seconds": 1}}},
        {"filter": {"since": {"seconds": 2**60}}},
    ]:
        with refused("INVALID_ARGUMENT"):
            listing(gateway, **fields)
    with refused("NOT_FOUND", "no event 'x'"):
        gateway.call("GetEvent", pb.GetEventRequest(id="x"))


def test_a_watch_starts_now_filters_and_keeps_its_cursor_moving(gateway, commit):
    commit(revise(event(0)))
    replies = watch(gateway, filter={"label": "drone"})
    first = next(replies)
    commit(revise(event(1, label="bird")))
    moved = next(replies)
    assert not first.HasField("event") and not moved.HasField("event") and moved.cursor != first.cursor
    commit(revise(event(1)))
    assert next(replies).event == event(1, revision=2)


def test_a_watch_that_keeps_resuming_misses_and_repeats_nothing(gateway, commit, monkeypatch):
    monkeypatch.setattr("lowsky.gateway.tail.RECENT_KEPT", 20)
    cursor, total = listing(gateway).cursor, 1500
    commit(*[revise(event(1))] * 600)
    writer = threading.Thread(target=lambda: [commit(*[revise(event(1))] * 3) for _ in range(300)])
    writer.start()
    revisions = []
    while len(revisions) < total:
        replies = watch(gateway, cursor=cursor)
        assert next(replies).cursor == cursor
        for _ in range(min(650, total - len(revisions))):
            reply = next(replies)
            revisions.append(reply.event.revision)
            cursor = reply.cursor
        replies.cancel()
    writer.join()
    assert revisions == list(range(1, total + 1))


def test_a_gap_is_never_silent(gateway, commit, bus):
    old = listing(gateway).cursor
    commit(*[revise(event(1))] * 3)
    bus.durable.xtrim(CHANGES, maxlen=1, approximate=False)
    with refused("OUT_OF_RANGE"):
        next(watch(gateway, cursor=old))
    with refused("INVALID_ARGUMENT"):
        next(watch(gateway, cursor="nonsense"))
    next(replies := watch(gateway))
    bus.durable.delete(CHANGES)
    with refused("OUT_OF_RANGE"):
        next(replies)


def test_a_watch_ends_at_its_deadline(gateway):
    with refused("DEADLINE_EXCEEDED"):
        list(gateway.call("WatchEvents", pb.WatchEventsRequest(), timeout=0.2))
    wait_until(lambda: REGISTRY.get_sample_value("lowsky_gateway_watches") == 0)


def test_each_alert_is_timed_once_without_a_watch(gateway, commit):
    def timed():
        return REGISTRY.get_sample_value("lowsky_alert_latency_seconds_count")

    before, now = timed(), {"alert_time": 1, "alerted_at": {"seconds": int(time.time()) + 1}}
    old = event(2, alert_time=1, alerted_at={"seconds": 1000})
    commit(*map(revise, [event(1), event(1, **now), event(1, closed=True, **now), old, event(3, **now)]))
    wait_until(lambda: timed() >= before + 2)
    assert timed() == before + 2


def test_downloads_are_checked(gateway, archived, bucket):
    archived(1)
    assert b"".join(reply.chunk for reply in download(gateway, "clip-1.mp4")) == CLIP
    assert json.loads(next(download(gateway, "manifest.json")).chunk)["event"]["id"] == "e1"
    for name in ("files/clip-1.mp4", "../e2/manifest.json", ""):
        with refused("NOT_FOUND", "it has manifest.json, snapshot.jpg"):
            next(download(gateway, name))
    bucket.put("files/clip-1.mp4", CLIP.upper())
    got = b""
    with refused("DATA_LOSS", "sum"):
        for reply in download(gateway, "clip-1.mp4"):
            got += reply.chunk
    assert len(got) < len(CLIP)
    bucket.delete("files/snapshot.jpg")
    with refused("DATA_LOSS", "missing"):
        next(download(gateway, "snapshot.jpg"))


def test_verify_names_what_was_altered(gateway, archived, bucket, commit):
    saved = archived(1)
    assert gateway.call("VerifyEvent", pb.VerifyEventRequest(id="e1")) == pb.VerifyEventResponse(
        files_checked=3
    )
    saved.label = "bird"
    Records(bucket).save(saved)
    bucket.put("files/snapshot.jpg", b"other")
    bucket.delete("files/clip-1.mp4")
    files = ["snapshot.jpg doesn't match its sum", "clip-1.mp4 is missing"]
    assert problems(gateway) == ["manifest.json doesn't agree with the index", *files]
    bucket.delete(manifest_key("e1"))
    assert problems(gateway) == ["manifest.json is missing", *files]
    commit(revise(event(1)))  # so the archive has yet to write it
    assert problems(gateway) == files


def test_a_rebuild_brings_back_events_and_holds(gateway, archived, commit, bucket, bus):
    for number in (1, 2):
        archived(number)
        assert hold(gateway, f"e{number}").held
    assert not hold(gateway, "e2", release=True).held
    commit(revise(event(3)))
    hold(gateway, "e3")  # before the archive has saved it
    assert json.loads(b"".join(bucket.chunks("events/e3/hold.json")))["by"] == "the operator"
    before = listing(gateway).events
    bad = [
        b"{",
        b"[]",
        b'{"format": 1, "event": 3}',
        b'{"format": 2}',
        b'{"format": 1, "event": {"id": "e1"}}',
    ]
    for number, content in enumerate(bad):
        bucket.put(manifest_key(f"bad{number}"), content)
    bus.durable.flushall()
    for _ in range(2):
        *_, totals = gateway.call("RebuildIndex", pb.RebuildIndexRequest())
        assert (totals.events, totals.held) == (3, 2)
        assert [line.split("/")[1] for line in totals.problems] == [f"bad{n}" for n in range(len(bad))]
        after = listing(gateway).events
        for each in [*before, *after]:
            each.ClearField("revision")  # no archive runs here to save those that the holds made
        assert after == before
    assert [e.id for e in listing(gateway, filter={"only_held": True}).events] == ["e3", "e1"]
    assert bus.durable.smembers("lowsky:event-clip:files/clip-1.mp4") == {b"e1", b"e2"}


def test_a_hold_is_undone_if_retention_takes_the_event_meanwhile(gateway, commit, bucket, bus, monkeypatch):
    commit(revise(event(1)))
    index, write_hold = EventIndex(bus), Records.hold
    monkeypatch.setattr(Records, "hold", lambda *given: (index.doom(index.get("e1")), write_hold(*given)))
    with refused("NOT_FOUND"):
        hold(gateway, "e1")
    assert not list(bucket.keys(""))


def test_merged_events_come_on_request_and_a_watch_hears_only_of_the_merge(gateway, commit):
    start = listing(gateway).cursor
    commit(revise(event(1, alert_time=0)), revise(event(2)), revise(event(3, merged_into="e1")))
    commit(revise(event(2, merged_into="e1")), revise(event(2, merged_into="e1", closed=True)))
    commit(revise(event(1, alert_time=0, closed=True)))

    def heard(**wanted):
        told = []
        for reply in watch(gateway, cursor=start, filter=wanted):
            told += [f"{reply.event.id}.{reply.event.revision}"] * reply.HasField("event")
            if told[-1:] == ["e1.2"]:
                return told[:-1]
        return told

    assert heard() == ["e1.1", "e2.1", "e2.2"]
    assert heard(only_alerts=True) == ["e1.1"]
    assert heard(with_merged=True) == ["e1.1", "e2.1", "e3.1", "e2.2", "e2.3"]
    assert [each.id for each in listing(gateway).events] == ["e1"]
    assert [each.id for each in listing(gateway, filter={"with_merged": True}).events] == ["e3", "e2", "e1"]


def test_filters_by_zone_and_severity(gateway, commit):
    commit(revise(event(1, zone="north\nalert", severity="low")), revise(event(2, zone="yard")))
    commit(revise(event(2, zone="roof", severity="critical")), revise(event(3)))
    for wanted, ids in [
        ({"zone": "north\nalert"}, ["e1"]),
        ({"zone": "yard"}, []),
        ({"only_alerts": True}, []),
        ({"severity": "low"}, ["e2", "e1"]),
        ({"severity": "high", "zone": "roof"}, ["e2"]),
    ]:
        assert [each.id for each in listing(gateway, filter=wanted).events] == ids
    with refused("INVALID_ARGUMENT", "low, medium, high, critical"):
        listing(gateway, filter={"severity": "urgent"})
