import json
import select
import socket
import threading
import time
from contextlib import suppress
from socketserver import BaseRequestHandler, StreamRequestHandler, ThreadingTCPServer

import pytest

from lowsky.video.opening import open_video
from lowsky.video.sources import client_stream
from tests.camera import Camera
from tests.video.reading import ONLY_FIRST, OUTSIDE, count_frames, failure, running

PASSWORD = "Zq@x#7%/Kv"
SDP = "v=0\r\nm=video 0 RTP/AVP 96\r\na=rtpmap:96 H264/90000\r\na=control:0\r\n"


@pytest.fixture(scope="module")
def camera(video, tmp_path_factory):
    with Camera(tmp_path_factory.mktemp("camera"), video, PASSWORD) as camera:
        yield camera


def scripted(odd_method, odd_reply):
    """A camera that answers one method in its own way."""

    class Handler(StreamRequestHandler):
        def handle(self):
            with suppress(OSError):
                while request := self.rfile.readline().decode():
                    headers = dict(line.decode().split(": ", 1) for line in iter(self.header, b""))
                    body = SDP if request.startswith("DESCRIBE") else ""
                    reply = f"RTSP/1.0 200 OK\r\nCSeq: #\r\nContent-Length: {len(body)}\r\n\r\n{body}"
                    reply = odd_reply if request.startswith(odd_method) else reply
                    self.wfile.write(reply.replace("CSeq: #", f"CSeq: {headers['CSeq']}").encode())

        def header(self):
            return self.rfile.readline().strip()

    return running(ThreadingTCPServer(("127.0.0.1", 0), Handler))


def moved(url):
    return f"RTSP/1.0 302 Moved\r\nCSeq: #\r\nLocation: {url}\r\n\r\n"


def test_a_camera_plays_and_leaves_no_relay_behind(camera):
    container, stream = open_video(client_stream(camera.url(PASSWORD), ONLY_FIRST))
    with container:
        assert next(container.decode(stream)).width == 320
    assert "password was refused" in failure(camera.url("Zq-wrong"))

    deadline = time.monotonic() + 30
    while any(thread.name == "relay" for thread in threading.enumerate()):
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_a_camera_that_demands_a_digest_plays(video, tmp_path):
    camera = Camera(tmp_path, video)
    settings = json.loads((tmp_path / "mediamtx.yml").read_text()) | {"rtspAuthMethods": ["digest"]}
    settings["authInternalUsers"][1]["pass"] = "secret"  # a digest can't be checked against a hash
    (tmp_path / "mediamtx.yml").write_text(json.dumps(settings))
    with camera:
        assert count_frames(camera.url(), 5) == 5


def test_a_camera_behind_tls_plays(camera, tls):
    class Tunnel(BaseRequestHandler):
        def handle(self):
            with suppress(OSError), socket.create_connection(("127.0.0.1", camera.port)) as inner:
                other = {inner: self.request, self.request: inner}
                while data := (ready := select.select(list(other), [], [])[0][0]).recv(2**16):
                    other[ready].sendall(data)

    with running(ThreadingTCPServer(("127.0.0.1", 0), Tunnel), tls) as place:
        assert count_frames(f"rtsps://admin:{PASSWORD}@{place}/sky", 45) == 45


def test_a_redirect_within_the_allowed_networks_is_followed(camera):
    with scripted("DESCRIBE", moved(camera.url("Zq%40x%237%25%2FKv"))) as place:
        assert count_frames(f"rtsp://{place}/", 5) == 5


@pytest.mark.parametrize("method", ["OPTIONS", "DESCRIBE", "SETUP"])
def test_a_redirect_to_elsewhere_is_refused(bystander, method):
    with scripted(method, moved(f"rtsp://{bystander.place}/")) as place:
        assert OUTSIDE in failure(f"rtsp://me:Zq@{place}/")
    assert not bystander.was_contacted()


@pytest.mark.parametrize(
    "disguise",
    [
        lambda reply: "$\0\0\2ab" + reply,
        lambda reply: reply.replace("Location", "Loca\rtion"),
        lambda reply: reply.replace(" 302", " +302") + "RTSP/1.0 404 -\r\nCSeq: #\r\n\r\n",
        lambda reply: (
            f"RTSP/1.0 200 -\r\nCSeq: #\r\nContent-Length: 0\r\nContent-Length: 4\r\n\r\n\r\n\r\n{reply}"
        ),
    ],
)
def test_a_disguised_redirect_is_not_followed(bystander, disguise):
    with scripted("OPTIONS", disguise(moved(f"rtsp://{bystander.place}/"))) as place:
        assert "can't be opened" in failure(f"rtsp://{place}/")
    assert not bystander.was_contacted()
