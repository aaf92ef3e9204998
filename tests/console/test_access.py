import socket
import time

import pytest

from lowsky.core.errors import LowskyError
from lowsky.gateway.console import sign_ins
from lowsky.gateway.console.calls import Calls
from lowsky.gateway.console.routes import PAGE, application
from lowsky.gateway.door import Door
from lowsky.store.bucket import Bucket
from lowsky.up.certificates import kept_certificates
from lowsky.v1 import events_pb2, feeds_pb2
from tests.client.evidence import FILES
from tests.console.visiting import Visitor
from tests.gateway.serving import OPERATOR, VIEWER, serving, write_tokens
from tests.runs import wait_until

CALLS = [
    method.name
    for module in (feeds_pb2, events_pb2)
    for service in module.DESCRIPTOR.services_by_name.values()
    for method in service.methods
]
CLIP = "/evidence?event=e1&name=clip-1.mp4"
SOCKET = {
    "Connection": "Upgrade",
    "Upgrade": "websocket",
    "Sec-WebSocket-Version": "13",
    "Sec-WebSocket-Key": "bG93c2t5IGNvbnNvbGUhIQ==",
}


def test_without_a_token_only_health_and_sign_in_answer(gateway, writer):
    writer.archived("e1")
    routes = application(None, Calls(Door(None), {}), None, None).router.resources()
    paths = {route.canonical for route in routes} | {f"/page/{file.name}" for file in PAGE.iterdir()}
    paths |= {CLIP, "/page/../routes.py", *(f"/api/{name}" for name in CALLS)}
    assert {"/watch", "/renew", "/page/main.js", "/api/ListEvents"} < paths
    for visitor in Visitor(gateway.console), Visitor(gateway.console, OPERATOR[:-1]):
        assert not visitor.cookie
        replies = {(way, path): visitor.ask(way, path) for way in ("GET", "POST") for path in paths}
        assert {path for (_, path), reply in replies.items() if reply.status not in (401, 405)} == {
            *("/", "/healthz", "/sign-in", "/page/base.css", "/page/icon.svg")
        }
        assert replies["GET", "/"].headers["Location"] == "sign-in"
        assert all("default-src 'none'" in r.headers["Content-Security-Policy"] for r in replies.values())
        assert visitor.ask("GET", "/watch", SOCKET).status == 401


def test_a_viewer_can_change_nothing(gateway, writer):
    writer.archived("e1")
    operator, viewer = Visitor(gateway.console, OPERATOR), Visitor(gateway.console, VIEWER)
    assert operator.call("AddFeed", feed={"id": "north"}).status == 200

    def everything():
        return viewer.call("ListFeeds").json(), viewer.call("ListEvents").json()

    before = everything()
    changes = {
        "AddFeed": {"feed": {"id": "south"}},
        "UpdateFeed": {"feed": {"id": "north", "settings": {"gate": {"method": "haar"}}}},
        "ReviewEvent": {"id": "e1", "action": "REVIEW_ACTION_DISMISS"},
        "HoldEvent": {"id": "e1"},
        "RemoveFeed": {"id": "north"},
    }
    assert {viewer.call(name, **request).status for name, request in changes.items()} == {403}
    allowed = {name for name in CALLS if viewer.call(name).json().get("code") != "PERMISSION_DENIED"}
    streams = {name for name in allowed if viewer.call(name).json().get("message") == "there is no such call"}
    assert all(name.startswith(("Get", "List", "Describe", "Verify")) for name in allowed - streams)
    assert everything() == before
    assert {operator.call(name, **request).status for name, request in changes.items()} == {200}


def test_another_sites_page_can_neither_act_nor_watch(gateway):
    operator = Visitor(gateway.console, OPERATOR)
    for origin in "http://127.0.0.1:1", "null", "", "http://[":
        assert (
            operator.ask("POST", "/api/AddFeed", {"Origin": origin}, json={"feed": {"id": "x"}}).status == 403
        )
        assert operator.ask("GET", "/watch", SOCKET | {"Origin": origin}).status == 403
    assert operator.call("ListFeeds").json() == {"feeds": []}


def test_a_sign_in_holds_at_every_gateway_until_it_ends_or_its_token_goes(deployment, tmp_path, monkeypatch):
    with serving(deployment, tmp_path) as first:
        operator, viewer = Visitor(first.console, OPERATOR), Visitor(first.console, VIEWER)
    assert OPERATOR not in operator.cookie and "HttpOnly" in operator.welcome.headers["Set-Cookie"]
    with serving(deployment, tmp_path) as second:
        operator.address = viewer.address = second.console
        assert operator.ask("POST", "/renew").json() == {"name": "the operator", "role": "operator"}

        monkeypatch.setattr(sign_ins, "LIFE_S", -1)
        ended = Visitor(second.console, OPERATOR)
        assert ended.call("ListFeeds").status == 401
        start, _, signature = ended.cookie.split(".")
        ended.cookie = f"{start}.{int(time.time()) + 1000}.{signature}"
        assert ended.call("ListFeeds").status == 401

        write_tokens(second.deployment.tokens_file, viewer=VIEWER)
        wait_until(lambda: operator.call("ListFeeds").status == 401)
        assert viewer.call("ListFeeds").status == 200


def test_it_shows_the_gateways_certificate(deployment, tmp_path):
    tls = kept_certificates(tmp_path, {"127.0.0.1"})
    files = {"tls_cert": tls.certificate, "tls_key": tls.key, "tls_ca": tls.authority}
    with serving(deployment, tmp_path, plaintext=False, **files) as gateway:
        visitor = Visitor(gateway.console, VIEWER, ca_certs=str(tls.authority))
        assert gateway.console.startswith("https:") and "Secure" in visitor.welcome.headers["Set-Cookie"]
        assert visitor.ask("GET", "/").status == 200


def test_a_taken_port_is_named(deployment, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        address = f"127.0.0.1:{taken.getsockname()[1]}"
        with (
            pytest.raises(LowskyError, match=f"LOWSKY_CONSOLE_LISTEN: can't listen on {address}"),
            serving(deployment, tmp_path, console_listen=address),
        ):
            pass


def test_a_bad_request_gets_its_cause(gateway):
    operator = Visitor(gateway.console, OPERATOR)
    for body in b"", b"[1]", b"7", b"\xff", b'{"feed": {"id": 7}}', b'{"fed": {}}', b"[" * 100_000:
        reply = operator.ask("POST", "/api/AddFeed", body=body)
        assert reply.status == 400 and "can't be read" in reply.json()["message"], body[:20]
    assert "no feed named 'x'" in operator.call("GetPreview", id="x").json()["message"]
    assert operator.call("close").status == operator.call("WatchEvents").status == 404
    assert operator.ask("POST", "/api/AddFeed", body=b" " * 2**21).status == 413


def test_a_clip_comes_whole_or_in_ranges_and_never_altered(gateway, writer):
    clip, viewer = FILES["clip-1.mp4"], Visitor(gateway.console, VIEWER)
    event = writer.archived("e1")
    whole = viewer.ask("GET", CLIP)
    assert (whole.status, whole.headers["Content-Type"], whole.data) == (200, "video/mp4", clip)
    size = len(clip)
    spans = {"0-1": (0, 2), "1000-2200000": (1000, 2200001), "2400000-": (2400000, size)}
    for asked, (first, end) in (spans | {"-7": (size - 7, size), "5-99999999": (5, size)}).items():
        part = viewer.ask("GET", CLIP, {"Range": f"bytes={asked}"})
        assert (part.status, part.headers["Content-Range"]) == (206, f"bytes {first}-{end - 1}/{size}")
        assert part.data == clip[first:end]
    for asked in f"bytes={size}-", "bytes=9-1", "lines=1-2":
        assert viewer.ask("GET", CLIP, {"Range": asked}).status == 416
    assert viewer.ask("GET", CLIP.replace("clip-1", "../x")).status == 404

    Bucket(gateway.deployment).put(event.evidence.clips[0].video.key, clip[:-1] + b"!")
    assert viewer.ask("GET", CLIP, {"Range": "bytes=0-1"}).json()["code"] == "DATA_LOSS"
