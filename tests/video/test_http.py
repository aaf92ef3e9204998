import base64
import socket
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote

import av
import pytest

from lowsky.video import opening
from lowsky.video.opening import NO_ANSWER, cause, is_endless, open_video
from lowsky.video.sources import client_stream
from tests.media import cut_short, ffmpeg
from tests.video.reading import ONLY_FIRST, OUTSIDE, count_frames, failure, running

HEAD = "#EXTM3U\n#EXT-X-TARGETDURATION:1\n"
VARIANT = "#EXTM3U\n#EXT-X-STREAM-INF:BANDWIDTH=1\n{}\n"
SEGMENT = HEAD + "#EXTINF:1,\n{}\n#EXT-X-ENDLIST\n"
LATE_SEGMENT = HEAD + "#EXTINF:2,\nsky.ts\n#EXTINF:1,\n{}\n#EXT-X-ENDLIST\n"
KEY = HEAD + '#EXT-X-KEY:METHOD=AES-128,URI="{}"\n#EXTINF:2,\nsky.ts\n#EXT-X-ENDLIST\n'
MAP = HEAD + '#EXT-X-MAP:URI="{}"\n#EXTINF:2,\nsky.ts\n#EXT-X-ENDLIST\n'


class Handler(BaseHTTPRequestHandler):
    """Serves a folder. The query says how: `to=URL`, `locked`, `whole`, `feed` or `idle`."""

    def do_GET(self):
        name, _, how = self.path.partition("?")
        file = self.server.folder / name[1:]
        if how.startswith("to="):
            return self.answer(302, {"Location": unquote(how[3:])})
        if (
            how == "locked"
            and self.headers["Authorization"] != f"Basic {base64.b64encode(b'me:Zq@:#').decode()}"
        ):
            return self.answer(401, {"WWW-Authenticate": 'Basic realm="camera"'})
        if not file.is_file():
            return self.answer(404, {})
        content = file.read_bytes()
        if how == "feed":
            return self.answer(200, {"Content-Type": "multipart/x-mixed-replace; boundary=ffmpeg"}, content)
        if how == "idle":
            self.answer(200, {}, content)
            with suppress(OSError):
                while True:
                    self.wfile.write(b"\x47\x1f\xff\x10" + bytes(184))  # MPEG-TS padding
                    time.sleep(0.01)
            return None
        if how == "whole":
            return self.answer(200, {"Content-Length": len(content)}, content)
        first, last = self.headers["Range"].removeprefix("bytes=").split("-")
        part = content[int(first) : int(last or len(content)) + 1]
        return self.answer(206, {"Content-Length": len(part)}, part)

    def answer(self, status, headers, content=b""):
        with suppress(OSError):
            self.send_response(status)
            for header in headers.items():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(content)

    def log_message(self, *_):
        pass


@contextmanager
def served(folder, tls=None):
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.folder = folder
    with running(server, tls) as place:
        yield f"{'https' if tls else 'http'}://{place}"


@pytest.fixture(scope="module")
def folder(video, tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    (folder / "hls").mkdir()
    (folder / "hls/key").write_bytes(bytes(range(16)))
    (folder / "key.txt").write_text(f"key\n{folder}/hls/key\n")
    (folder / "master").write_text(VARIANT.format("moved?to=hls/plain.m3u8"))
    hls = ["-c", "copy", "-hls_time", "0.5", "-hls_list_size", "0"]
    ffmpeg(
        *("-i", video, "-c", "copy", folder / "sky.ts", "-f", "mpjpeg", folder / "sky.mjpg"),
        *("-qp", "0", "-vf", "noise=alls=9:allf=t", "-preset", "ultrafast", folder / "sky.mp4"),  # index last
        *("-c", "copy", "-movflags", "faststart", folder / "front.mp4"),
        *(*hls, folder / "hls/plain.m3u8"),
        *(*hls, "-hls_key_info_file", folder / "key.txt", folder / "hls/secret.m3u8"),
        *(*hls, "-hls_segment_type", "fmp4", "-hls_flags", "single_file", folder / "hls/ranges.m3u8"),
    )
    return folder


@pytest.fixture(scope="module")
def site(folder):
    with served(folder) as address:
        yield address


@pytest.mark.parametrize(
    "path",
    ["sky.mp4", "front.mp4?whole", "sky.ts", "a?to=sky.mp4", "master"]
    + [f"hls/{name}.m3u8" for name in ("plain", "secret", "ranges")],
)
def test_files_and_playlists_play(site, path):
    assert count_frames(f"{site}/{path}") == 60


def test_https_plays_and_is_guarded_too(folder, tls, bystander):
    with served(folder, tls) as site:
        assert count_frames(f"{site}/master") == 60
        assert OUTSIDE in failure(f"{site}/a?to=https://{bystander.place}/")
    assert not bystander.was_contacted()


def test_an_mjpeg_feed_plays_and_is_reconnected(site):
    assert count_frames(f"{site}/sky.mjpg?feed", 70) == 70


def test_a_live_playlist_is_followed(site, folder):
    (folder / "live.m3u8").write_text(live := HEAD + "#EXTINF:2,\nsky.ts\n")
    source = client_stream(f"{site}/live.m3u8", ONLY_FIRST)
    container, stream = open_video(source)
    with container:
        assert is_endless(source, container, stream)
        (folder / "next").write_text(live + "#EXTINF:2,\nsky.ts\n#EXT-X-ENDLIST\n")
        (folder / "next").replace(folder / "live.m3u8")
        assert sum(packet.size > 0 for packet in container.demux(stream)) == 120


def test_a_password_goes_only_to_the_server_it_is_for(site, folder):
    own = site.replace("//", "//me:Zq%40%3A%23@")
    assert count_frames(f"{own}/sky.mp4?locked") == 60
    with served(folder) as other:
        assert "password was refused" in failure(f"{own}/a?to={other}/sky.mp4?locked")


def test_failures_name_their_cause(site, folder):
    (folder / "cut.mp4").write_bytes((folder / "front.mp4").read_bytes())
    cut_short(folder / "cut.mp4", 0.65)

    assert "cut off after" in failure(f"{site}/cut.mp4")
    assert failure(f"{site}/gone") == f"{site}/gone: can't be opened (the server answered 404)"
    assert "more than 5 redirects" in failure(f"{site}/a" + "?to=a" * 7)


@pytest.mark.parametrize("scheme", ["http", "https", "httpproxy", "tcp", "tls", "rtp", "rtsp", "crypto+http"])
def test_no_redirect_or_playlist_leads_outside(site, folder, bystander, scheme, monkeypatch, capfd):
    monkeypatch.setenv("no_proxy", "*")
    monkeypatch.setenv("http_proxy", f"http://{bystander.place}")
    outside = f"{scheme}://{bystander.place}/a.ts"
    messages = [failure(f"{site}/a?to={outside}")]
    for template in (VARIANT, SEGMENT, LATE_SEGMENT, KEY, MAP):
        for entry in (outside, f"a?to={outside}"):
            (folder / "list.m3u8").write_text(template.format(entry))
            if template == LATE_SEGMENT and entry == outside and "http" not in scheme:
                assert count_frames(f"{site}/list.m3u8") == 60  # FFmpeg skips such a segment by itself
            else:
                messages.append(failure(f"{site}/list.m3u8"))

    assert not bystander.was_contacted()
    assert capfd.readouterr().err == ""
    if scheme == "http":
        assert [message for message in messages if OUTSIDE not in message] == []


def test_nothing_served_leads_to_a_local_file_or_another_protocol(site, folder, bystander):
    local = f"file://{folder}/sky.ts"
    sdp = "v=0\nc=IN IP4 {}\nm=video {} RTP/AVP 96\n".format(*bystander.place.split(":"))
    concat = f"ffconcat version 1.0\nfile http://{bystander.place}/a.ts\n"
    for text in (SEGMENT.format(local), VARIANT.format(f"file://{folder}/hls/plain.m3u8"), sdp, concat):
        (folder / "body").write_text(text)
        assert "can't be opened" in failure(f"{site}/body")
    assert "not a supported kind" in failure(f"{site}/a?to={local}")
    assert not bystander.was_contacted()


def test_a_name_is_checked_at_each_connection(site, bystander, monkeypatch):
    answers = ["127.0.0.1", "127.0.0.2"]
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_, **__: [(0, 0, 0, "", (answers.pop(0), 0))])

    assert count_frames(site.replace("127.0.0.1", "camera.invalid") + "/front.mp4?whole") == 60
    assert OUTSIDE in failure(f"http://{bystander.place}/".replace("127.0.0.2", "camera.invalid"))
    assert not bystander.was_contacted()


def test_a_feed_that_sends_bytes_but_no_pictures_times_out(site, monkeypatch):
    monkeypatch.setattr(opening, "SILENCE", 2.0)
    container, stream = open_video(client_stream(f"{site}/sky.ts?idle", ONLY_FIRST))
    with container, pytest.raises(av.FFmpegError) as caught:
        list(container.demux(stream))

    assert cause(caught.value) == NO_ANSWER


@pytest.mark.parametrize("scheme", ["http", "https", "rtsp"])
def test_opening_gives_up_on_a_silent_server(scheme, monkeypatch):
    monkeypatch.setattr(opening, "OPENING", 0.4)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        assert NO_ANSWER in failure(f"{scheme}://me:Zq@127.0.0.1:{silent.getsockname()[1]}/")


def test_opening_gives_up_on_a_slow_lookup(monkeypatch):
    monkeypatch.setattr(opening, "OPENING", 0.1)
    monkeypatch.setattr(
        socket, "getaddrinfo", lambda *_, **__: time.sleep(5) or [(0, 0, 0, "", ("127.0.0.2", 0))]
    )

    assert NO_ANSWER in failure("http://camera.invalid/")
