"""Resumable uploads, against a real gateway, Redis and bucket."""

import random
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from grpc import StatusCode

from lowsky import Client
from lowsky.bus.feeds import SITES, UPLOADING, FeedRegistry
from lowsky.client import CallError
from lowsky.client.local import LocalFiles
from lowsky.core.errors import LowskyError
from lowsky.gateway.offers import Offers
from lowsky.store.bucket import Bucket
from lowsky.v1.feeds_pb2 import FEED_STATE_UPLOADING, FEED_STATE_WAITING
from tests import painted
from tests.gateway.serving import OPERATOR, serving, stored_files
from tests.runs import PATIENCE_S, wait_until
from tests.servers import free_port

PATROL = {"model": "blocks", "settings": {"profile": "patrol"}}
PIECE = 1000


@pytest.fixture
def deployment(deployment, tmp_path, monkeypatch):
    monkeypatch.setattr("lowsky.client.local.PIECE_BYTES", PIECE)
    monkeypatch.setattr("lowsky.client.uploading.PAUSE_S", 0.05)
    monkeypatch.setattr("lowsky.gateway.service.TICK_S", 0.02)
    monkeypatch.setattr("lowsky.gateway.service.GRACE_S", 0.05)
    painted.write_bundle(tmp_path / "models/blocks")
    return deployment.model_copy(update={"models_dir": tmp_path / "models"})


@pytest.fixture
def flight(tmp_path):
    """Eight photos of three pieces each. No service decodes them here."""
    rng = random.Random(1)
    for number in range(8):
        path = tmp_path / "flight" / f"{100 + number // 4}MEDIA" / f"DJI_{number % 4}.JPG"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(rng.randbytes(2500))
    return tmp_path / "flight"


@pytest.fixture
def arrived(monkeypatch):
    """The pieces that gateways have stored."""
    pieces, take = [], Offers.take_piece
    monkeypatch.setattr(Offers, "take_piece", lambda *given: (take(*given), pieces.append(given[-1])))
    return pieces


def files_in(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*.JPG")}


def fail_after(monkeypatch, pieces, fault):
    read, calls = LocalFiles.read, iter(range(10**6))
    monkeypatch.setattr(
        LocalFiles, "read", lambda *given: read(*given) if next(calls) < pieces else fault(read, *given)
    )


def test_a_client_that_was_stopped_sends_only_what_is_missing(
    client, flight, deployment, arrived, monkeypatch
):
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        fail_after(patch, 10, lambda *_: 1 / 0)
        client.upload(flight, **PATROL)
    wait_until(lambda: len(arrived) == 10)
    assert client.feed("flight").status.state == FEED_STATE_UPLOADING
    with pytest.raises(CallError, match="lacks 14 pieces"):
        client.start(["flight"])

    told = []
    feed = client.upload(flight, **PATROL, on_progress=lambda *sizes: told.append(sizes))
    assert (feed.status.state, feed.photos) == (FEED_STATE_WAITING, 8)
    assert len(arrived) == len(set(arrived)) == 24
    assert (told[0], told[-1]) == ((sum(map(len, arrived[:10])), 20_000), (20_000, 20_000))
    assert stored_files(deployment, "flight") == files_in(flight)

    assert client.upload(flight, **PATROL).version == feed.version and len(arrived) == 24
    (flight / "100MEDIA/DJI_0.JPG").unlink()
    with pytest.raises(CallError) as raised:
        client.upload(flight, **PATROL)
    assert raised.value.code == StatusCode.ALREADY_EXISTS


def test_an_upload_outlasts_the_gateway(deployment, tmp_path, arrived, monkeypatch):
    (video := tmp_path / "yard.mp4").write_bytes(random.Random(2).randbytes(20 * PIECE))
    address, is_down, outages = f"127.0.0.1:{free_port()}", threading.Event(), []

    def held_back(read, *given):
        assert is_down.wait(PATIENCE_S)
        return read(*given)

    fail_after(monkeypatch, 7, held_back)
    with ThreadPoolExecutor() as pool, Client(address, OPERATOR, plaintext=True) as client:
        with serving(deployment, tmp_path, gateway_listen=address):
            sending = pool.submit(client.upload, video, patience=PATIENCE_S, on_outage=outages.append)
            wait_until(lambda: len(arrived) == 7)
        is_down.set()
        wait_until(lambda: outages)
        with serving(deployment, tmp_path, gateway_listen=address):
            assert sending.result(PATIENCE_S).status.state == FEED_STATE_WAITING
    assert outages[0].passing and outages[-1] is None
    assert len(set(arrived)) == 20 and all(arrived.count(piece) == 1 for piece in arrived[:7])
    assert stored_files(deployment, "yard.mp4") == {"": video.read_bytes()}


def test_a_changed_flight_keeps_what_is_the_same_and_drops_the_rest(client, flight, deployment, arrived):
    client.upload(flight, **PATROL, start=False)
    (flight / "100MEDIA/DJI_0.JPG").write_bytes(b"taken again")
    (flight / "101MEDIA/DJI_1.JPG").rename(flight / "renamed.JPG")
    (flight / "empty.JPG").touch()
    client.upload(flight, **PATROL)
    assert arrived[24:] == [b"taken again"] and stored_files(deployment, "flight") == files_in(flight)
    assert len(list(Bucket(deployment).keys(""))) == 7 * 3 + 2


def test_a_file_that_changes_meanwhile_is_not_started(client, flight):
    with pytest.raises(LowskyError, match=r"DJI_3\.JPG changed while"):
        client.upload(
            flight, **PATROL, on_progress=lambda *_: (flight / "101MEDIA/DJI_3.JPG").write_text("x")
        )
    assert client.feed("flight").status.state == FEED_STATE_UPLOADING


def test_a_bad_offer_is_refused_before_a_file_is_read(client, flight, tmp_path, monkeypatch):
    monkeypatch.setattr(LocalFiles, "contents", None)
    with (tmp_path / "huge.mp4").open("wb") as file:
        file.truncate(60_000 * PIECE)
    (tmp_path / "line.kml").write_text("<kml/>")
    near = {"profile": "patrol", "rules": [{"severity_within_m": {"high": 10}}]}
    for words, path, options in [
        ("needs the patrol profile", flight, {}),
        ("no model named", flight, PATROL | {"model": "absent"}),
        ("needs a route", flight, PATROL | {"settings": near}),
        (r"line\.kml", flight, PATROL | {"route": tmp_path / "line.kml"}),
        ("limit of 50,000 pieces", tmp_path / "huge.mp4", {}),
        ("holds no video or pictures", tmp_path / "models", PATROL),
        ("regular file", "/dev/null", {}),
    ]:
        with pytest.raises(LowskyError, match=words):
            client.upload(path, **options)
    assert not client.feeds()


def test_an_abandoned_upload_is_removed(client, flight, bus):
    for name in ("old", "new"):
        client.upload(flight, name, **PATROL, start=False)
    bus.durable.zincrby(UPLOADING, -8 * 86_400, FeedRegistry(bus).get("old").uid)
    wait_until(lambda: [feed.id for feed in client.feeds()] == ["new"])


def test_videos_of_a_site_that_start_together_go_to_one_worker(client, tmp_path, bus):
    (video := tmp_path / "camera.mp4").write_bytes(b"video")
    timed = {"camera": {"start": "2027-01-01T00:00:00Z"}}
    for name, settings in {"a": timed, "b": {}, "later": timed, "other": timed | {"site": "pier"}}.items():
        client.upload(video, name, settings={"site": "yard"} | settings, start=False)
    with pytest.raises(CallError, match=r"b: camera\.start is needed"):
        client.start(["a", "b"])
    client.upload(video, "b", settings={"site": "yard"} | timed, start=False)
    client.start(["a", "b", "other"])
    client.start(["a", "later"])
    a, b, later, other = (bus.durable.hget(SITES, record.uid) for record in FeedRegistry(bus).all())
    assert a == b and a not in (None, b"yard") and later is other is None
