import time

import pytest

from lowsky.archive.keeper import DAY_S, Keeper
from lowsky.bus.events import EventIndex, revise, revise_evidence
from lowsky.bus.leases import Leases
from lowsky.store.bucket import Bucket
from lowsky.store.records import Records
from lowsky.v1.events_pb2 import Clip, Event, EventFilter, Evidence, EvidenceFile
from tests.bus.feeds import add_feed


class Site:
    def __init__(self, deployment, bus):
        self.bucket, self.index = Bucket(deployment), EventIndex(bus)
        self.records = Records(self.bucket)
        self.keeper = Keeper(self.index, self.records, retention_days=30)
        self.leases, self.uid = Leases(bus, "fusion", 600), add_feed(bus, "north")
        self.leases.renew()

    def add(self, name, days_ago, clip=None, closed=True, recorded_days_ago=None):
        event = Event(id=name, feed="north", label="drone", closed=closed)
        event.started_at.FromSeconds(int(time.time() - days_ago * DAY_S))
        recorded = days_ago if recorded_days_ago is None else recorded_days_ago
        event.recorded_at.FromSeconds(int(time.time() - recorded * DAY_S))
        key = f"clips/{clip or name}.mp4"
        self.bucket.put(key, b"video")
        evidence = Evidence(clips=[Clip(video=EvidenceFile(key=key))])
        self.leases.commit(self.leases.held[self.uid], [revise(event), *revise_evidence(event, evidence)])
        self.keeper.save()

    def after_sweep(self):
        self.keeper.expire(time.time())
        listed = {event.id for event in self.index.matching(EventFilter())}
        assert listed == set(self.records.survey())
        return listed, {key.removeprefix("clips/").removesuffix(".mp4") for key in self.bucket.keys("clips/")}


@pytest.fixture
def site(deployment, bus):
    return Site(deployment, bus)


def test_only_old_closed_events_without_a_hold_expire(site):
    site.add("old", 31)
    site.add("young", 29)
    site.add("open", 31, closed=False)
    site.add("filmed-long-ago", 400, recorded_days_ago=1)
    site.add("held", 31)
    site.index.hold("held", True)
    site.add("held-in-the-bucket", 31)
    site.records.hold("held-in-the-bucket", "operator", "")
    kept = {"young", "open", "filmed-long-ago", "held", "held-in-the-bucket"}
    assert site.after_sweep() == (kept, kept)


def test_a_shared_clip_goes_with_its_last_event(site):
    site.add("first", 40, clip="both")
    site.add("second", 40, clip="both")
    site.index.hold("second", True)
    assert site.after_sweep() == ({"second"}, {"both"})
    site.index.hold("second", False)
    assert site.after_sweep() == (set(), set())


def test_a_manifest_that_a_slow_writer_put_back_is_written_again(site):
    site.add("event", 1)
    stale = site.index.get("event")
    site.index.hold("event", True)
    site.keeper.save()
    site.records.save(stale)
    site.index.mark_saved(stale)
    site.keeper.save()
    assert site.records.load("event").revision == stale.revision + 1
