import json
import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from itertools import islice
from queue import SimpleQueue

import pytest
from grpc import StatusCode

from lowsky import Client
from lowsky.client import CallError
from lowsky.client.evidence import save_evidence
from lowsky.v1.events_pb2 import Event, Evidence
from tests.client.backstage import redis_refusing
from tests.client.evidence import FILES, described
from tests.gateway.serving import OPERATOR, serving, write_tokens
from tests.runs import PATIENCE_S, started, wait_until
from tests.servers import free_port


def ids(events):
    return [event.id for event in events]


def test_events_come_from_every_page_and_are_filtered(client, writer, monkeypatch):
    monkeypatch.setattr("lowsky.client.client.PAGE_SIZE", 2)
    for hours, fields in enumerate([{}, {"label": "bird"}, {"feed": "south"}, {"alert_time": 0}, {}]):
        writer.event(f"e{hours}", timedelta(hours=hours), **fields)
    assert client.hold("e4").held and client.event("e4").held
    assert ids(client.events()) == ["e0", "e1", "e2", "e3", "e4"]
    filters = [{"label": "bird"}, {"feed": "south"}, {"only_alerts": True}, {"only_held": True}]
    assert [ids(client.events(**wanted)) for wanted in filters] == [["e1"], ["e2"], ["e3"], ["e4"]]
    since, until = datetime.now(UTC) - timedelta(hours=2.5), datetime.now(UTC) - timedelta(hours=0.5)
    assert ids(client.events(since=since, until=until)) == ["e1", "e2"]
    assert not client.release("e4").held


def test_a_watch_is_subscribed_at_once_and_resumes_from_its_cursor(client, writer):
    writer.event("before")
    with client.watch(label="drone") as watch:
        for id, label in ("a", "drone"), ("b", "bird"), ("c", "drone"), ("a", "drone"):
            writer.event(id, label=label)
        assert next(watch).id == "a"
    assert list(watch) == []
    with client.watch(label="drone", cursor=watch.cursor) as again:
        assert [(event.id, event.revision) for event in islice(again, 2)] == [("c", 1), ("a", 2)]


def test_a_watch_loses_nothing_when_the_gateway_or_redis_is_away(deployment, tmp_path, writer, bus):
    address, news = f"127.0.0.1:{free_port()}", SimpleQueue()

    def heard(number):
        return [news.get(timeout=PATIENCE_S) for _ in range(number)]

    with ThreadPoolExecutor() as pool, Client(address, OPERATOR, plaintext=True) as client:
        with serving(deployment, tmp_path, gateway_listen=address):
            watch = client.watch(on_outage=lambda error: news.put("away" if error else "back"))
            reading = pool.submit(lambda: [news.put(event.id) for event in watch])
            writer.event("a")
            assert heard(1) == ["a"]
        assert heard(1) == ["away"]
        writer.event("b")
        with serving(deployment, tmp_path, gateway_listen=address):
            assert heard(2) == ["back", "b"]
            with redis_refusing(bus):
                assert heard(1) == ["away"]
                writer.event("c")
            assert heard(2) == ["back", "c"]
        assert heard(1) == ["away"]
        watch.close()
        reading.result(PATIENCE_S)
    assert news.empty()


def test_a_watch_outlives_a_killed_gateway(deployment, tmp_path, writer):
    address, tokens = f"127.0.0.1:{free_port()}", write_tokens(tmp_path / "tokens.json", operator=OPERATOR)
    fields = deployment.model_dump(exclude_defaults=True) | {"gateway_listen": address, "tokens_file": tokens}
    fields |= {"detector_address": f"127.0.0.1:{free_port()}", "console_listen": "127.0.0.1:0"}
    environment = os.environ | {f"LOWSKY_{name.upper()}": str(value) for name, value in fields.items()}

    def answers():
        with suppress(CallError):
            return client.feeds()
        return False

    with Client(address, OPERATOR, plaintext=True) as client:
        with started("serve", "gateway", env=environment):
            wait_until(answers)
            watch = client.watch()
        writer.event("a")
        with serving(deployment, tmp_path, gateway_listen=address):
            assert next(watch).id == "a"


@pytest.mark.parametrize("closing", ["watch", "client"])
def test_another_thread_can_end_a_watch(client, writer, closing):
    watch, news = client.watch(), SimpleQueue()
    with ThreadPoolExecutor() as pool:
        reading = pool.submit(lambda: [news.put(event) for event in watch])
        writer.event("a")
        news.get(timeout=PATIENCE_S)
        (watch if closing == "watch" else client).close()
        assert len(reading.result(PATIENCE_S)) == 1


def test_a_watch_never_hides_a_gap(client, writer, bus):
    writer.event("a")
    with client.watch() as watch, pytest.raises(CallError) as raised:
        bus.durable.flushdb()
        next(watch)
    assert raised.value.code == StatusCode.OUT_OF_RANGE
    with pytest.raises(CallError, match="no longer kept"):
        client.watch(cursor=watch.cursor)


def test_download_saves_the_files_and_their_manifest(client, writer, tmp_path):
    writer.archived("a")
    *files, manifest = client.download("a", tmp_path / "out")
    assert {path.name: path.read_bytes() for path in files} == FILES
    assert json.loads(manifest.read_text())["event"]["evidence"]["snapshot"]["name"] == "snapshot.jpg"
    assert set((tmp_path / "out").iterdir()) == {*files, manifest}


def test_an_altered_file_is_reported_and_leaves_no_part_behind(client, writer, tmp_path):
    writer.bucket.put(writer.archived("a").evidence.clips[0].video.key, FILES["clip-1.mp4"][::-1])
    with pytest.raises(CallError, match=r"clip-1\.mp4 doesn't match"):
        client.download("a", tmp_path / "out")
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["snapshot.jpg"]
    assert client.verify("a").problems == ["clip-1.mp4 doesn't match its sum"]


@pytest.mark.parametrize("chunks", [[b"wrong"], [b"rig"], [], iter(lambda: b"right", None)])
def test_the_client_checks_sums_itself(tmp_path, chunks):
    event = Event(evidence=Evidence(snapshot=described("snapshot.jpg", b"right")))
    with pytest.raises(CallError, match="doesn't match"):
        save_evidence(event, tmp_path, lambda _: chunks)
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["../up.jpg", "{}/up.jpg", "..", "a\\b", "c:d", ".hidden", "manifest.json"])
def test_names_stay_in_the_folder(tmp_path, name):
    event = Event(evidence=Evidence(snapshot=described(name.format(tmp_path), b"right")))
    with pytest.raises(CallError, match="name"):
        save_evidence(event, tmp_path / "out", lambda _: [b"right"])
    assert not any(tmp_path.iterdir())
