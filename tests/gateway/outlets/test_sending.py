"""Order, retries and several gateways."""

import threading
from contextlib import ExitStack

import pytest
from prometheus_client import REGISTRY, generate_latest

from lowsky.bus.outbox import FILTERS, Outbox
from lowsky.bus.worker import DEAD_LETTERS
from lowsky.core.errors import LowskyError
from lowsky.v1.events_pb2 import Event
from tests.gateway.serving import serving
from tests.receivers import SECRET, Hook, alert, ids_in, site_with
from tests.runs import PATIENCE_S, wait_until


def metric(name, outlet):
    return REGISTRY.get_sample_value(f"lowsky_outlet_{name}", {"outlet": outlet})


def set_aside(bus):
    return [Event.FromString(letter[b"message"]).id for _, letter in bus.durable.xrange(DEAD_LETTERS)]


def drained(bus, name="hook"):
    wait_until(lambda: Outbox(bus, name).count() == 0)


def test_a_receiver_that_hangs_delays_no_other(sending, store, hook):
    released = threading.Event()
    with (
        Hook(lambda _: released.wait(PATIENCE_S) and 204) as slow,
        sending(slow.outlet("slow"), hook.outlet()),
    ):
        store(*map(alert, range(3)))
        wait_until(lambda: len(ids_in(hook.taken)) == 3 and metric("backlog_alerts", "slow") == 3)
        assert not slow.taken
        released.set()
        wait_until(lambda: metric("backlog_alerts", "slow") == 0)
    assert ids_in(slow.taken) == ids_in(hook.taken) == ["e0", "e1", "e2"]


def test_a_retry_has_the_same_key_and_is_counted(sending, store, hook, bus):
    hook.answer = lambda _: 503 if len(hook.requests) <= 3 else 204
    with sending(hook.outlet("counted")):
        assert metric("sent_total", "counted") == metric("failures_total", "counted") == 0
        store(alert(0), alert(1))
        drained(bus, "counted")
    keys = [headers["webhook-id"] for _, headers, _ in hook.requests]
    assert keys[:4] == [keys[0]] * 4 and keys[4:] == [keys[4]] != [keys[0]]
    assert (metric("sent_total", "counted"), metric("failures_total", "counted")) == (2, 3)


def test_of_two_gateways_one_sends_and_the_other_takes_over(sending, store, hook, bus, monkeypatch):
    monkeypatch.setattr("lowsky.bus.outbox.LEASE_S", 10 * PATIENCE_S)  # so only a release hands it on
    with ExitStack() as second:
        with sending(hook.outlet()):
            second.enter_context(sending(hook.outlet()))
            store(*map(alert, range(20)))
            drained(bus)
        store(*map(alert, range(20, 25)))
        drained(bus)
    assert [message["data"]["id"] for message in hook.taken] == [f"e{number}" for number in range(25)]


@pytest.mark.parametrize("status", [400, 500, None])
def test_alerts_that_are_refused_for_good_let_the_others_by(sending, store, hook, bus, status):
    hook.answer = lambda message: status if message["data"]["feed"] == "odd" else 204
    with sending(hook.outlet()):
        store(alert(0), alert(1, feed="odd"), alert(2, feed="odd"), alert(3), alert(4), alert(5))
        drained(bus)
    assert ids_in(hook.taken) == ["e0", "e3", "e4", "e5"]
    assert set_aside(bus) == ["e1", "e2"]


def test_a_receiver_that_refuses_everything_for_a_while_loses_nothing(sending, store, hook, bus):
    def answer(message):
        others = sum(each["data"]["id"] != "e0" for _, _, each in hook.requests)
        return 204 if hook.taken or (others >= 5 and message["data"]["id"] == "e0") else 400

    hook.answer = answer
    with sending(hook.outlet()):
        store(*map(alert, range(4)))
        drained(bus)
    assert (ids_in(hook.taken), set_aside(bus)) == (["e0", "e1", "e2", "e3"], [])


def test_an_alert_is_not_blamed_when_the_receiver_has_just_recovered(sending, store, hook, bus):
    hook.answer = lambda message: 204 if hook.taken or message["data"]["id"] == "e1" else 500
    with sending(hook.outlet()):
        store(alert(0), alert(1))
        drained(bus)
    assert (ids_in(hook.taken), set_aside(bus)) == (["e1", "e0"], [])


def test_a_lone_refused_alert_is_set_aside_in_the_end(sending, store, hook, bus, monkeypatch):
    monkeypatch.setattr("lowsky.gateway.outlets.sender.GIVE_UP_S", 0.1)
    hook.answer = lambda _: 422
    with sending(hook.outlet()):
        store(alert(0))
        drained(bus)
    assert set_aside(bus) == ["e0"]


def test_an_alert_that_has_no_words_lets_the_others_by(sending, store, hook, bus):
    with sending(hook.outlet()):
        store(alert(0, alerted_at={"seconds": 2**60}), alert(1))
        drained(bus)
    assert (ids_in(hook.taken), set_aside(bus)) == (["e1"], ["e0"])


def test_an_emptied_redis_learns_of_the_outlets_again(sending, store, hook, bus):
    with sending(hook.outlet()):
        bus.durable.delete(FILTERS, "lowsky:outbox-lease:hook")
        wait_until(lambda: bus.durable.exists(FILTERS))
        store(alert(0))
        drained(bus)
    assert ids_in(hook.taken) == ["e0"]


def test_a_gateway_follows_edits_and_shows_no_secret(deployment, store, hook, bus, tmp_path, capsys):
    site_with(tmp_path, Hook().outlet("edited"))
    with serving(deployment, tmp_path, config=tmp_path / "site.yaml"):
        store(alert(0), alert(1))
        wait_until(lambda: metric("failures_total", "edited"))
        shown = generate_latest().decode() + repr([bus.durable.dump(key) for key in bus.durable.scan_iter()])

        site_with(tmp_path, hook.outlet("edited"), console_url="https://lowsky.example.com")
        drained(bus, "edited")
        assert ids_in(hook.taken) == ["e0", "e1"]
        assert hook.taken[0]["data"]["link"] == "https://lowsky.example.com/#/events/e0"

        site_with(tmp_path)
        wait_until(lambda: metric("backlog_alerts", "edited") is None)
    shown += capsys.readouterr().err
    assert "Connection refused" in shown
    assert "url-token" not in shown and SECRET.removeprefix("whsec_") not in shown


def test_a_gateway_will_not_start_without_a_secret_s_file(deployment, hook, tmp_path):
    site_with(tmp_path, {"name": "hook", "webhook": {"url": hook.url, "secret_file": "absent"}})
    with (
        pytest.raises(LowskyError, match=r"outlet hook: webhook\.secret_file"),
        serving(deployment, tmp_path, config=tmp_path / "site.yaml"),
    ):
        pass
