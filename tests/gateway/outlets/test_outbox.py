"""Which revisions reach an outlet's queue."""

import random

import pytest

from lowsky.bus.events import EventIndex
from lowsky.bus.outbox import MOST_WAITING, Outbox, declare_outlets
from lowsky.core.rule_settings import SEVERITIES
from lowsky.core.site import Site
from lowsky.gateway.outlets.message import alert_message
from tests.receivers import Hook, alert, site_with


@pytest.fixture
def declare(bus, tmp_path):
    def declare(**filters_by_name):
        outlets = [Hook().outlet(name, **keys) for name, keys in filters_by_name.items()]
        return declare_outlets(bus, site_with(tmp_path, *outlets).alerting.outlets)

    return declare


def queued(bus, name):
    outbox, found = Outbox(bus, name), []
    while waiting := outbox.first(found[-1].place if found else b"0"):
        found.append(waiting)
    return found


def test_an_event_is_queued_when_it_alerts_and_when_it_gets_worse(bus, store, declare):
    store(alert(0))
    declare(every={}, grave={"severity": "high"}, apron={"zones": "apron"})
    store(alert(1, alert_time=None), alert(1, severity="low"), alert(1, severity="low", zone="apron"))
    store(alert(1, severity="critical"), alert(1, severity="critical", closed=True))
    store(alert(2, merged_into="e1"))
    EventIndex(bus).hold("e0", True)

    def told(name):
        return [(each.event.id, each.event.severity, each.is_escalation) for each in queued(bus, name)]

    assert told("every") == [("e1", "low", False), ("e1", "critical", True)]
    assert told("grave") == [("e1", "critical", False)]
    assert told("apron") == [("e1", "low", False)]
    first, second = (alert_message(w.event, w.is_escalation, Site({}, {}, {})) for w in queued(bus, "every"))
    assert (second.type, second.summary) == ("alert.escalated", "Drone on north (now critical)")
    assert first.key != second.key


def test_filters_agree_with_a_plain_reading(bus, store, declare):
    chance = random.Random(8)
    names = {
        "feeds": ["north", 'a "b" ü', "all"],
        "labels": ["drone", "kite"],
        "zones": ["apron", "a\nb", "%"],
    }
    filters = {
        f"outlet{number}": {
            key: chance.sample(each, 2) for key, each in names.items() if chance.random() < 0.5
        }
        | ({"severity": chance.choice(SEVERITIES)} if chance.random() < 0.5 else {})
        for number in range(20)
    }
    events = [
        alert(
            number,
            feed=chance.choice(names["feeds"]),
            label=chance.choice([*names["labels"], "bird"]),
            zone=chance.choice([*names["zones"], None]),
            severity=chance.choice([*SEVERITIES, None]),
        )
        for number in range(60)
    ]
    declare(**filters)
    store(*events, *events)

    def is_wanted(event, wish):
        grave_enough = SEVERITIES[SEVERITIES.index(wish["severity"]) :] if "severity" in wish else None
        asked = [(event.feed, wish.get("feeds")), (event.label, wish.get("labels"))]
        asked += [(event.zone, wish.get("zones")), (event.severity, grave_enough)]
        return all(allowed is None or value in allowed for value, allowed in asked)

    for name, wish in filters.items():
        assert [each.event.id for each in queued(bus, name)] == [
            e.id for e in events if is_wanted(e, wish)
        ], wish


def test_a_removed_outlet_keeps_its_queue_for_a_while(bus, store, declare, monkeypatch):
    declare(hook={})
    store(alert(0))
    assert declare() == declare() == []
    store(alert(1))

    monkeypatch.setattr("lowsky.bus.outbox.UNDECLARED_KEPT_S", -1)
    assert declare(hook={}) == declare() == []  # another gateway still has it, so the time starts again
    assert Outbox(bus, "hook").count() == 2
    assert declare() == ["hook"]
    store(alert(2))
    assert not bus.durable.keys("lowsky:out*")


def test_a_full_queue_drops_its_oldest(bus, store, declare):
    declare(hook={})
    store(alert(0))
    fill = "for _ = 2, ARGV[1] do redis.call('XADD', 'lowsky:outbox:hook', '*', 'seen', '', 'again', 0) end"
    bus.durable.eval(fill, 0, MOST_WAITING - 1)
    outbox = Outbox(bus, "hook")
    store(alert(1))
    assert (outbox.count(), outbox.first().event.id) == (MOST_WAITING, "e0")
    store(alert(2))
    assert (outbox.count(), outbox.first().event.id) == (MOST_WAITING, "")
