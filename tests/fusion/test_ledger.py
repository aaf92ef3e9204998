"""A real `Fusion` on scripted objects, with its owner dying at any frame."""

import random

import numpy as np
import pytest

from lowsky.core.bundle import SHIPPED, Manifest
from lowsky.core.messages import Detection, Scan
from lowsky.core.settings import Settings
from lowsky.fusion.fusion import Fusion
from lowsky.fusion.ledger import Ledger
from lowsky.v1.bus_pb2 import Checkpoint, Run, Stamp

RATE = 15
DRONE, BIRD = np.eye(4)[:2]


class Store:
    def __init__(self):
        self.checkpoint, self.revisions, self.sightings = Checkpoint(), [], []

    def own(self, objects, frames, finite, finish=False):
        """One owner's life. An object is (classes, first second, last second, x at 0 s, speed, y)."""
        fusion = Fusion("north", Settings(), Manifest.load(SHIPPED))
        ledger = Ledger("north", "north", Run(epoch=1, finite=finite), self.checkpoint, Settings())
        for frame in frames:
            time = frame / RATE
            if not finite and ledger.has_recorded(time):
                continue
            seen = {
                n: (c, (x + speed * time, y))
                for n, (c, a, b, x, speed, y) in enumerate(objects)
                if a <= time <= b
            }
            named = [Detection(n, 0.99, c, (x - 6, y - 6, 12, 12)) for n, (c, (x, y)) in seen.items()]
            scan = Scan(frame, time, (1280, 720), None, {n: place for n, (_, place) in seen.items()}, None)
            ledger.note(fusion.process(scan, named), Stamp(time=time, utc=time, width=1280))
            self._commit(ledger)
        if finish:
            ledger.close_all(fusion.finish())
            self._commit(ledger)
        return self

    def _commit(self, ledger):
        self.revisions += [event for event, _ in ledger.take_news()]
        if ledger.is_due:
            entry, self.checkpoint = ledger.take()
            self.sightings += [(t.event.id, s.time) for t in entry.trails for s in t.sightings]

    def story(self):
        return [(e.id, e.label, e.start, e.end, e.alert_time, e.closed) for e in self.revisions]

    def closed(self):
        assert {e.id for e in self.revisions} == {e.id for e in self.revisions if e.closed}
        return [event for event in self.revisions if event.closed]


def traffic(rng):
    starts = [rng.uniform(0, 25) for _ in range(5)]
    return [
        (rng.choice([DRONE, BIRD]), a, a + rng.uniform(3, 12), 100, 20, 60 + 140 * n)
        for n, a in enumerate(starts)
    ]


@pytest.mark.parametrize("seed", range(25))
def test_a_file_that_is_replayed_stores_just_what_it_would_have(seed):
    rng, store = random.Random(seed), Store()
    objects, end = traffic(rng), 40 * RATE
    for _ in range(3):
        store.own(objects, range(rng.randrange(end)), finite=True)
    store.own(objects, range(end), finite=True, finish=True)
    undisturbed = Store().own(objects, range(end), finite=True, finish=True)
    assert store.story() == undisturbed.story() and len(store.closed()) == 5
    assert sorted(store.sightings) == sorted(undisturbed.sightings)


@pytest.mark.parametrize("seed", range(25))
def test_a_live_feeds_new_owner_loses_no_event_and_doubles_none(seed):
    rng, store = random.Random(seed), Store()
    objects, end = traffic(rng), 50 * RATE
    for last in sorted(rng.sample(range(end), 2)):
        store.own(objects, range(last), finite=False)
    store.own(objects, range(end), finite=False, finish=True)
    assert len(store.closed()) == 5
    assert sum(e.HasField("alert_time") for e in store.closed()) == sum(c is DRONE for c, *_ in objects)


def test_a_drone_that_flew_on_through_an_outage_keeps_its_event_and_its_alert():
    drone = [(DRONE, 0, 30, 100, 30, 200)]
    store = Store().own(drone, range(5 * RATE), False).own(drone, range(13 * RATE, 20 * RATE), False, True)
    (event,) = store.closed()
    assert (event.start, event.alert_time) == (0, 1) and event.end > 19


def test_a_drone_elsewhere_after_an_outage_is_a_new_alert():
    objects = [(DRONE, 0, 5, 100, 5, 100), (DRONE, 7, 30, 1000, 5, 600)]
    store = Store().own(objects, range(5 * RATE), False).own(objects, range(7 * RATE, 20 * RATE), False, True)
    assert [event.alert_time for event in store.closed()] == [1, 8]


def test_removing_a_file_during_its_replay_shortens_no_event():
    drone = [(DRONE, 0, 30, 100, 10, 200)]
    store = Store().own(drone, range(10 * RATE), True).own(drone, range(2 * RATE), True, True)
    (event,) = store.closed()
    assert event.end >= 9 and event.label == "drone"
