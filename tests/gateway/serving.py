"""A gateway in this process. Import the `gateway` fixture, or use `serving` to choose its settings."""

import json
import threading
from contextlib import contextmanager
from dataclasses import dataclass

import grpc
import pytest

from lowsky.bus.connection import Bus
from lowsky.bus.feeds import FeedRegistry
from lowsky.core.deployment import Deployment
from lowsky.embedded.finder import find_in_picture
from lowsky.gateway.service import Gateway
from lowsky.rpc.channels import bearer, open_channel
from lowsky.store.bucket import Bucket
from lowsky.store.uploads import StoredUpload
from lowsky.v1.events_pb2_grpc import EventServiceStub
from lowsky.v1.feeds_pb2_grpc import FeedServiceStub
from lowsky.v1.pictures_pb2_grpc import PictureServiceStub
from tests.runs import PATIENCE_S
from tests.servers import free_port

OPERATOR, VIEWER = "operator-token", "viewer-token"


@dataclass
class Served:
    address: str
    deployment: Deployment
    channel: grpc.Channel
    console: str  # its address, for a browser

    def call(self, method, request, token=OPERATOR, timeout=PATIENCE_S):
        return self.method(method)(request, timeout, bearer(token) if token else ())

    def method(self, name):
        stubs = [stub(self.channel) for stub in (FeedServiceStub, EventServiceStub, PictureServiceStub)]
        return next(getattr(stub, name) for stub in stubs if hasattr(stub, name))


def write_tokens(path, **tokens_by_role):
    tokens = [{"name": f"the {role}", "role": role, "token": token} for role, token in tokens_by_role.items()]
    path.write_text(json.dumps({"format": 1, "tokens": tokens}))
    return path


@contextmanager
def serving(deployment, folder, **changes):
    """`changes` are fields of the deployment. Without `detector_address`, the detector is away."""
    usual = {
        "gateway_listen": "127.0.0.1:0",
        "console_listen": "127.0.0.1:0",
        "detector_address": f"127.0.0.1:{free_port()}",
        "tokens_file": write_tokens(folder / "tokens.json", operator=OPERATOR, viewer=VIEWER),
    }
    deployment = deployment.model_copy(update=usual | changes)
    server, stop = Gateway(deployment, find_in_picture), threading.Event()
    thread = threading.Thread(target=server.run, args=(stop,))
    thread.start()
    address = f"127.0.0.1:{server.port}"
    try:
        with open_channel(address, deployment.tls_ca, deployment.plaintext) as channel:
            grpc.channel_ready_future(channel).result(PATIENCE_S)
            scheme = "http" if deployment.plaintext else "https"
            yield Served(address, deployment, channel, f"{scheme}://127.0.0.1:{server.console.port}")
    finally:
        stop.set()
        thread.join()


def stored_upload(deployment, feed_id):
    return StoredUpload(Bucket(deployment), FeedRegistry(Bus(deployment)).get(feed_id))


def stored_files(deployment, feed_id):
    """By name. A video has none."""
    stored = stored_upload(deployment, feed_id)
    files = stored.contents.video, stored.contents.telemetry, *stored.contents.photos
    return {file.name: b"".join(stored.chunks(file)) for file in files if file.name or file.pieces}


@contextmanager
def refused(code, words=""):
    with pytest.raises(grpc.RpcError) as raised:
        yield raised
    assert raised.value.code().name == code, raised.value.details()
    assert words in raised.value.details()


@pytest.fixture
def gateway(deployment, tmp_path):
    with serving(deployment, tmp_path) as served:
        yield served
