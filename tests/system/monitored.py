"""What a system must have been through for every panel to show something."""

import json
import threading
from contextlib import contextmanager
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, HTTPServer

import grpc
import pytest

from lowsky.client import Frame
from lowsky.v1.detector_pb2 import NameRegionsRequest
from lowsky.v1.detector_pb2_grpc import DetectorServiceStub
from tests import scenes
from tests.gate.mishaps import SETTLED_S, in_a_bag


class _Receiver(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(204)
        self.end_headers()


@contextmanager
def site_with_an_outlet(folder):
    with HTTPServer(("127.0.0.1", 0), _Receiver) as receiver:
        threading.Thread(target=receiver.serve_forever, daemon=True).start()
        (folder / "secret").write_text("whsec_" + "A" * 32)
        webhook = {"url": f"http://127.0.0.1:{receiver.server_port}/", "secret_file": "secret"}
        (folder / "site.yaml").write_text(json.dumps({"outlets": [{"name": "guards", "webhook": webhook}]}))
        yield folder / "site.yaml"
        receiver.shutdown()


def have_a_call_refused(system):
    trust = grpc.ssl_channel_credentials((system.data / "tls/ca.pem").read_bytes())
    channel = grpc.secure_channel(system.settings["LOWSKY_DETECTOR_ADDRESS"], trust)
    with channel, pytest.raises(grpc.RpcError, match="token is missing"):
        DetectorServiceStub(channel).NameRegions(NameRegionsRequest(), timeout=60)


@contextmanager
def covered_camera(client, feed):
    """Its clock runs fast. It shows a wood until the gate has had time to learn that, and then a bag."""
    wood, done = scenes.countryside((192, 128)), threading.Event()
    step_s, bag = 4, in_a_bag(wood, 0)[::2, ::2].copy()

    def frames():
        picture, seconds = wood, 0
        while not done.wait(0.1):
            if picture is wood and client.feed(feed).status.frames_processed * step_s > SETTLED_S:
                picture = bag
            yield Frame(picture, datetime.fromtimestamp(seconds := seconds + step_s, UTC))

    client.add_feed(feed)
    pushing = threading.Thread(target=client.push, args=(feed, frames()))
    pushing.start()
    try:
        yield
    finally:
        done.set()
        pushing.join()
        client.remove_feed(feed)
