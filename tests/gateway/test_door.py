import json
import os
import signal
import subprocess

import grpc
import pytest
from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse
from grpc_health.v1.health_pb2_grpc import HealthStub
from prometheus_client import REGISTRY

from lowsky.core.errors import LowskyError
from lowsky.gateway.door import LIMITS, THREADS, USUAL_LIMIT
from lowsky.rpc.channels import bearer, open_channel
from lowsky.rpc.tokens import Tokens
from lowsky.up.certificates import kept_certificates
from lowsky.v1 import events_pb2, feeds_pb2, pictures_pb2
from lowsky.v1.events_pb2 import WatchEventsRequest
from lowsky.v1.feeds_pb2 import ListFeedsRequest
from lowsky.v1.feeds_pb2_grpc import FeedServiceStub
from tests.gateway.serving import OPERATOR, VIEWER, refused, serving, write_tokens
from tests.runs import PATIENCE_S, started, wait_until
from tests.servers import free_port, program

METHODS = [
    f"/{service.full_name}/{method.name}"
    for module in (feeds_pb2, events_pb2, pictures_pb2)
    for service in module.DESCRIPTOR.services_by_name.values()
    for method in service.methods
]
FOR_OPERATORS = {
    "AddFeed",
    "UpdateFeed",
    "RemoveFeed",
    "UploadFile",
    "OfferUpload",
    "UploadPiece",
    "StartUploads",
    "PushFrames",
    "HoldEvent",
    "ReviewEvent",
    "RebuildIndex",
}


def code_of(gateway, method, token):
    call = gateway.channel.unary_stream(method)(b"", PATIENCE_S, bearer(token) if token else ())
    try:
        next(call)
    except grpc.RpcError as error:
        return error.code().name
    call.cancel()
    return "OK"


def is_serving(channel):
    reply = HealthStub(channel).Check(HealthCheckRequest(), PATIENCE_S, wait_for_ready=True)
    return reply.status == HealthCheckResponse.SERVING


def test_every_method_needs_a_token_and_the_right_role(gateway):
    for method in METHODS:
        assert {code_of(gateway, method, token) for token in ("", "wrong", OPERATOR[:-1])} == {
            "UNAUTHENTICATED"
        }
        denied = code_of(gateway, method, VIEWER) == "PERMISSION_DENIED"
        assert denied == (method.rpartition("/")[2] in FOR_OPERATORS)
        assert code_of(gateway, method, OPERATOR) in ("OK", "INVALID_ARGUMENT", "NOT_FOUND")
    assert code_of(gateway, "/lowsky.v1.DetectorService/NameRegions", OPERATOR) == "UNIMPLEMENTED"
    assert is_serving(gateway.channel)


def test_tokens_change_while_it_runs(gateway):
    write_tokens(gateway.deployment.tokens_file, operator="new")
    wait_until(lambda: code_of(gateway, "/lowsky.v1.FeedService/ListFeeds", "new") == "OK")
    with refused("UNAUTHENTICATED"):
        gateway.call("ListFeeds", ListFeedsRequest())


def test_a_damaged_tokens_file_changes_nothing_and_an_empty_list_shuts_everyone_out(tmp_path):
    tokens = Tokens(path := write_tokens(tmp_path / "tokens.json", viewer="a"))
    path.write_text("{")
    tokens.refresh()
    assert tokens.caller("bearer a").role == "viewer"
    assert tokens.caller("Basic a") is tokens.caller("Bearer é") is None
    write_tokens(path)
    tokens.refresh()
    assert tokens.caller("Bearer a") is None


@pytest.mark.parametrize(
    ("tokens", "words"),
    [
        ({}, "holds no tokens"),
        ({"admin": "hunter2"}, "tokens.0.role: should be 'viewer' or 'operator'"),
        ({"viewer": ""}, "tokens.0.token"),
        ({"viewer": "hunter2 x"}, "tokens.0.token"),
        ({"viewer": "hunter2", "operator": "hunter2"}, "the same token"),
    ],
)
def test_a_bad_tokens_file_stops_the_start(tmp_path, tokens, words):
    with pytest.raises(LowskyError, match=words) as raised:
        Tokens(write_tokens(tmp_path / "tokens.json", **tokens))
    assert "hunter2" not in str(raised.value)


def test_a_full_house_of_watches_leaves_room_for_other_calls(gateway):
    def counted(code):
        labels = {"method": "WatchEvents", "code": code}
        return REGISTRY.get_sample_value("lowsky_gateway_calls_total", labels) or 0

    wait_until(lambda: REGISTRY.get_sample_value("lowsky_gateway_watches") == 0)
    before, most = counted("CANCELLED"), LIMITS["WatchEvents"]
    watches = []
    for _ in range(most):
        watches.append(gateway.call("WatchEvents", WatchEventsRequest()))
        next(watches[-1])
    assert REGISTRY.get_sample_value("lowsky_gateway_watches") == most
    with refused("RESOURCE_EXHAUSTED", f"limit of {most} open WatchEvents"):
        next(gateway.call("WatchEvents", WatchEventsRequest()))
    assert not gateway.call("ListFeeds", ListFeedsRequest()).feeds
    for watch in watches:
        watch.cancel()
    wait_until(lambda: counted("CANCELLED") >= before + most)
    assert next(gateway.call("WatchEvents", WatchEventsRequest())).cursor


def test_there_is_a_thread_for_every_place():
    names = [method.rpartition("/")[2] for method in METHODS] + ["Check", "Watch", "ServerReflectionInfo"]
    assert sum(LIMITS.get(name, USUAL_LIMIT) for name in names) < THREADS


def test_it_starts_before_redis_and_outlives_it(deployment, tmp_path):
    port = free_port()
    command = [program("valkey-server"), "--port", str(port), "--bind", "127.0.0.1", "--save", ""]
    with serving(deployment, tmp_path, redis_url=f"redis://127.0.0.1:{port}") as gateway:
        assert not is_serving(gateway.channel)
        with refused("UNAVAILABLE", "Redis"):
            gateway.call("ListFeeds", ListFeedsRequest())
        with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.DEVNULL) as server:
            try:
                wait_until(lambda: is_serving(gateway.channel))
                next(watch := gateway.call("WatchEvents", WatchEventsRequest()))
            finally:
                server.kill()
        with refused("UNAVAILABLE"):
            next(watch)
        wait_until(lambda: not is_serving(gateway.channel))


def test_the_command_serves_grpcurl_over_tls_and_stops_on_sigterm(deployment, tmp_path):
    tls, address = kept_certificates(tmp_path, {"127.0.0.1"}), f"127.0.0.1:{free_port()}"
    settings = deployment.model_dump(exclude_unset=True) | {
        "plaintext": "",
        "gateway_listen": address,
        "console_listen": "127.0.0.1:0",
        "detector_address": f"127.0.0.1:{free_port()}",
        "tls_cert": tls.certificate,
        "tls_key": tls.key,
        "tokens_file": write_tokens(tmp_path / "tokens.json", operator=OPERATOR, viewer=VIEWER),
    }
    environment = os.environ | {f"LOWSKY_{name.upper()}": str(value) for name, value in settings.items()}

    def grpcurl(token, *words, data=()):
        options = ["-cacert", tls.authority, "-expand-headers", "-H", "authorization: Bearer ${TOKEN}", *data]
        command = [program("grpcurl"), "-connect-timeout", str(PATIENCE_S), *options, address, *words]
        done = subprocess.run(command, env={"TOKEN": token}, capture_output=True, text=True)
        return done.stdout + done.stderr

    with started("serve", "gateway", env=environment) as process:
        with open_channel(address, tls.authority, False) as channel:
            wait_until(lambda: is_serving(channel))
        ours = [name for name in grpcurl(VIEWER, "list").split() if name.startswith("lowsky")]
        assert ours == ["lowsky.v1.EventService", "lowsky.v1.FeedService", "lowsky.v1.PictureService"]
        assert "not found" in grpcurl(VIEWER, "describe", "lowsky.v1.DetectorService")
        assert "Unauthenticated" in grpcurl("wrong", "list")
        feed = {
            "id": "north",
            "url": "rtsp://a:hunter2@127.0.0.1/1",
            "settings": {"gate": {"method": "haar"}},
        }
        added = grpcurl(OPERATOR, "lowsky.v1.FeedService/AddFeed", data=["-d", json.dumps({"feed": feed})])
        assert json.loads(added)["feed"]["url"] == "rtsp://127.0.0.1/1"
        with open_channel(address, None, True) as channel, refused("UNAVAILABLE"):
            FeedServiceStub(channel).ListFeeds(ListFeedsRequest(), PATIENCE_S, bearer(VIEWER))
        process.send_signal(signal.SIGTERM)
        log = process.communicate()[1]
        assert process.returncode == 0
        assert "hunter2" not in log and OPERATOR not in log
