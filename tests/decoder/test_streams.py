import base64
import signal
import socket
import threading
import time
import traceback
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from itertools import islice, pairwise
from urllib.parse import quote

import cv2
import pytest
from structlog.testing import capture_logs

from lowsky.decoder.decoder import SHED_AFTER
from tests.camera import Camera
from tests.decoder.reading import decoder_of, read, read_to_error
from tests.media import cut_short, dot_frames, ffmpeg, write_dot_video

PASSWORD = "Zq@x#7%/Kv"  # mediamtx refuses any password with a colon; the HTTP server below takes one


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    return write_dot_video(tmp_path_factory.mktemp("video") / "sky.mp4", 120, gop=10)


def wait_until(condition, seconds):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.mark.parametrize(
    ("password", "typed"), [(PASSWORD, PASSWORD), (PASSWORD, quote(PASSWORD, safe="")), ("Zq%41", "Zq%41")]
)
def test_a_password_works_raw_or_encoded(video, tmp_path, password, typed):
    with Camera(tmp_path, video, password) as camera, decoder_of(camera.url(typed)) as decoder:
        frames = list(islice(decoder, 5))

    assert [frame.luma.shape for frame in frames] == [(240, 320)] * 5
    assert decoder.frame_count is None


def test_a_first_connection_that_fails_says_why_without_the_password(video, tmp_path, capfd):
    with Camera(tmp_path, video) as camera:
        _, refused = read_to_error(camera.url(PASSWORD))
    _, absent = read_to_error(camera.url(PASSWORD))
    with socket.create_server(("127.0.0.1", camera.port)):
        _, silent = read_to_error(camera.url(PASSWORD))

    start = f"rtsp://127.0.0.1:{camera.port}/sky: can't be opened"
    assert str(refused) == f"{start} (the user name or password was refused)"
    assert str(absent) == f"{start} (Connection refused)"
    assert str(silent) == f"{start} (no answer in time)"
    printed = [traceback.format_exception(error) for error in (refused, absent, silent)]
    assert "Zq" not in repr([printed, capfd.readouterr()])


def test_a_camera_that_freezes_and_restarts_is_followed(video, tmp_path, capfd):
    stop, frames = threading.Event(), []
    with (
        capture_logs() as logs,
        Camera(tmp_path, video, PASSWORD) as camera,
        decoder_of(camera.url(PASSWORD), stop=stop) as decoder,
        ThreadPoolExecutor() as pool,
    ):
        reading = pool.submit(lambda: [frames.append(frame) for frame in decoder])
        try:
            wait_until(lambda: len(frames) > 10, 20)
            camera.server.send_signal(signal.SIGSTOP)
            wait_until(lambda: any(entry["event"] == "source down" for entry in logs), 10)
            camera.stop()
            camera.video = write_dot_video(tmp_path / "wide.mp4", 120, (480, 270), gop=10, b_frames=2)
            camera.start()
            wait_until(lambda: frames[-10].luma.shape == (270, 480), 30)
            camera.stop()
            wait_until(lambda: sum(entry["event"] == "source down" for entry in logs) == 2, 10)
        finally:
            stop.set()
        reading.result()

    steps = [after.time - before.time for before, after in pairwise(frames)]
    assert min(steps) > 0
    assert max(steps) > 4  # the outage shows in the times
    assert "source up again" in [entry["event"] for entry in logs]
    assert "Zq" not in repr([logs, capfd.readouterr()])


def test_a_slow_consumer_sheds_frames_and_stays_near_the_present(video, tmp_path):
    with Camera(tmp_path, video) as camera, decoder_of(camera.url()) as decoder:
        for count, frame in enumerate(islice(decoder, 4)):
            assert frame.index == count + decoder.shed
            assert decoder.footage.key_times()[-1] - frame.time < SHED_AFTER + 1.5
            time.sleep(1.5)

    assert decoder.shed > 30


class Handler(SimpleHTTPRequestHandler):
    def do_GET(self):
        login = base64.b64encode(f"admin:{PASSWORD}:1".encode()).decode()
        if "locked" in self.path and self.headers["Authorization"] != f"Basic {login}":
            self.send_response(401)
            self.send_header("WWW-Authenticate", 'Basic realm="camera"')
            return self.end_headers()
        if self.path != "/feed":
            return super().do_GET()
        self.send_response(200)
        self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=next")
        self.end_headers()
        with suppress(ConnectionError):
            for frame in dot_frames(40):
                jpeg = cv2.imencode(".jpg", frame)[1].tobytes()
                head = f"--next\r\nContent-Type: image/jpeg\r\nContent-Length: {len(jpeg)}\r\n\r\n"
                self.wfile.write(head.encode() + jpeg + b"\r\n")
                time.sleep(0.1)
        return None


@contextmanager
def served(folder):
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


@pytest.mark.parametrize("name", ["sky.mp4", "sky.mkv", "sky.ts", "sky.m3u8"])
def test_a_file_behind_http_is_read_once(video, tmp_path, name):
    ffmpeg("-i", video, "-c", "copy", "-movflags", "faststart", tmp_path / name)
    with served(tmp_path) as address:
        assert len(read(f"{address}/{name}")) == 120


def test_a_password_with_a_colon_works(tmp_path):
    write_dot_video(tmp_path / "locked.mkv", 5)
    with served(tmp_path) as address:
        assert len(read(address.replace("//", f"//admin:{PASSWORD}:1@") + "/locked.mkv")) == 5
        assert "refused" in str(read_to_error(f"{address}/locked.mkv")[1])


def test_a_cut_off_or_missing_file_behind_http_says_so(video, tmp_path):
    ffmpeg("-i", video, "-c", "copy", "-movflags", "faststart", tmp_path / "cut.mp4")
    cut_short(tmp_path / "cut.mp4", 0.6)
    with served(tmp_path) as address:
        frames, error = read_to_error(f"{address}/cut.mp4")
        _, missing = read_to_error(f"{address}/missing.mp4")

    assert str(error).endswith(f"cut off after {len(frames)} frames")
    assert "404" in str(missing)


def test_an_mjpeg_feed_is_timed_by_arrival_and_reconnected(tmp_path):
    with served(tmp_path) as address, decoder_of(f"{address}/feed") as decoder:
        times = [frame.time for frame in islice(decoder, 45)]

    assert all(before < after for before, after in pairwise(times))
    assert (
        times[39] - times[29] > 0.7
    )  # the feed has no timestamps, and FFmpeg would assume 25 frames a second
