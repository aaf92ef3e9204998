import shutil
import subprocess
import sys
import threading
from contextlib import contextmanager, suppress
from datetime import datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import islice, pairwise
from time import time

import pytest
from pytest import approx

from lowsky.core.camera_settings import CameraSettings, OnvifSettings
from lowsky.core.errors import SourceError
from lowsky.decoder.decoder import Decoder
from lowsky.video.networks import Networks
from lowsky.video.sources import client_file, client_stream, find_sources
from tests.decoder.reading import read
from tests.media import ffmpeg, write_dot_video
from tests.telemetry.onvif_camera import OnvifCamera
from tests.telemetry.writing import UTC, airdata, bracketed, klv, position, subtitles, write_ts

FLIGHT = subtitles([bracketed(47 + second / 1e4) for second in range(3)])
START = datetime.fromisoformat("2023-11-14T23:13:30+01:00")  # UTC + 10


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return write_dot_video(tmp_path_factory.mktemp("video") / "clip.mp4", 20, (96, 64), rate=10)


@pytest.fixture
def video(original, tmp_path):
    return shutil.copy(original, tmp_path / "DJI_1.MP4")


def frames_of(video, **camera):
    return read(video, camera=CameraSettings(**camera))


def follows_the_flight(frames):
    return [frame.pose.lat for frame in frames] == approx([47 + f.time / 1e4 for f in frames], abs=1e-7)


@pytest.mark.parametrize("name", ["DJI_1.SRT", "DJI_1.srt", "dji_1.Srt"])
def test_subtitles_beside_a_video(video, name):
    (video.parent / name).write_text(FLIGHT)
    frames = read(video)
    assert follows_the_flight(frames)
    assert (frames[5].utc, frames[5].pose.above_take_off_m, frames[5].pose.course) == (None, 50, 0)


@pytest.mark.parametrize(("name", "codec"), [("in.mp4", "mov_text"), ("in.mkv", "srt")])
def test_subtitles_inside_a_video_serve_when_those_beside_it_are_ordinary(video, tmp_path, name, codec):
    (tmp_path / "log.srt").write_text(FLIGHT)
    (tmp_path / "in.srt").write_text(subtitles(["Hello."]))
    ffmpeg("-i", video, "-i", tmp_path / "log.srt", "-c:v", "copy", "-c:s", codec, tmp_path / name)
    assert follows_the_flight(read(tmp_path / name))


def test_klv_inside_a_video_even_where_two_recordings_were_joined(tmp_path):
    path = write_ts(tmp_path / "flight.ts", 26)
    frames = read(path)
    assert [frame.pose.lat for frame in frames] == approx([47 + n / 1e4 for n in range(26)], abs=1e-6)
    assert [frame.utc - UTC for frame in frames] == approx([n / 25 for n in range(26)], abs=1e-3)

    path.write_bytes(path.read_bytes() + write_ts(tmp_path / "earlier.ts", 26, first=100).read_bytes())
    assert [frame.pose.lat for frame in read(path)[-15:]] == approx(
        [47 + n / 1e4 for n in range(11, 26)], abs=1e-6
    )


def test_a_video_without_telemetry_loads_no_reader(video):
    script = (
        "import sys; from tests.decoder.reading import read; frame = read(sys.argv[1])[0];"
        "print(frame.utc, frame.pose, *(name for name in sys.modules if 'telemetry.' in name))"
    )
    output = subprocess.check_output([sys.executable, "-c", script, video], text=True)
    assert output == "None None lowsky.telemetry.finding\n"


def test_labels_beside_a_video_are_not_telemetry(video):
    video.with_suffix(".csv").write_text("frame,label,x,y,w,h\n")
    assert read(video)[0].pose is None


@pytest.mark.parametrize(("text", "cause"), [(subtitles(["Hello."]), "ordinary subtitles"), ("", "is empty")])
def test_bad_telemetry_costs_the_pose_if_found_and_is_an_error_if_named(video, text, cause):
    video.with_suffix(".srt").write_text(text)
    frames = read(video)
    assert (len(frames), frames[0].pose.lat) == (20, None)
    assert cause in frames[0].pose.notes[0]
    with pytest.raises(SourceError, match=rf"camera\.telemetry: .*DJI_1\.srt: .*{cause}"):
        frames_of(video, telemetry=str(video.with_suffix(".srt")))


def test_a_client_s_file_gets_only_the_telemetry_that_was_named(video):
    video.with_suffix(".srt").write_text(FLIGHT)
    source = client_file("clip.mp4", video, Networks())
    with Decoder(source) as decoder:
        assert next(iter(decoder)).pose is None
    with Decoder(source, camera=CameraSettings(telemetry=str(video.with_suffix(".srt")))) as decoder:
        assert follows_the_flight(list(decoder))
    with pytest.raises(SourceError, match=r"^clip.mp4: camera.telemetry: gone: no such file$"):
        Decoder(source, camera=CameraSettings(telemetry=str(video.parent / "gone"))).__enter__()


@pytest.mark.parametrize(
    ("camera", "row", "utc"),
    [({}, 90, 9.3), ({"telemetry_offset_s": 101.3}, 10, 1.3), ({"start": START}, 97, 10)],
)
def test_a_video_finds_its_place_in_a_flight_log(video, camera, row, utc):
    video.with_suffix(".csv").write_text(airdata(filming=[(1, 7), (9, 11)]))
    frame = frames_of(video, **camera)[0]
    assert (frame.pose.lat, frame.utc - UTC) == approx((47 + row * 1e-5, utc), abs=1e-6)


@pytest.mark.parametrize(
    ("filming", "camera", "cause"),
    [
        ([(1, 3), (9, 11)], {}, r"2 of its recordings .* 2.0 s from 101.3, 2.0 s from 109.3. Give camera"),
        ([], {}, "it marks none"),
        ([], {"telemetry_offset_s": 0}, "covers 100.3 s to 120.2 s, but the video starts at 0.0 s"),
    ],
)
def test_its_place_is_never_guessed(video, tmp_path, filming, camera, cause):
    (tmp_path / "log.csv").write_text(airdata(filming=filming))
    with pytest.raises(SourceError, match=cause):
        frames_of(video, telemetry=str(tmp_path / "log.csv"), **camera)


def test_raw_klv_is_matched_by_the_stated_start(video):
    video.with_suffix(".klv").write_bytes(b"".join(klv(n, position(47 + n / 1e4)) for n in range(20)))
    assert frames_of(video, start=START)[0].pose.lat == approx(47.001, abs=1e-7)


def test_the_stated_start_gives_utc_without_telemetry(video):
    frame = frames_of(video, start=START)[5]
    assert (frame.utc, frame.pose) == (UTC + 10.5, None)


def test_an_altitude_of_unknown_kind_is_used_only_once_the_user_names_it(video):
    video.with_suffix(".srt").write_text(subtitles([bracketed(47, more="[altitude: 80.0]")]))
    pose = read(video)[0].pose
    assert (pose.above_take_off_m, pose.above_sea_m) == (None, None)
    assert "camera.telemetry_altitude" in pose.notes[0]
    assert frames_of(video, telemetry_altitude="above_take_off")[0].pose.above_take_off_m == 80


def test_a_stated_lens_beats_a_logged_one_which_holds_only_for_a_wide_picture(video, tmp_path):
    video.with_suffix(".srt").write_text(subtitles([bracketed(47, more="[focal_len: 24.00]")]))
    assert read(video)[0].pose.lens.horizontal_fov == approx(71.6, abs=0.1)
    assert frames_of(video, horizontal_fov=60)[0].pose.lens.horizontal_fov == approx(60)
    upright = write_dot_video(tmp_path / "DJI_1.mov", 2, (96, 64), rotation=90)
    assert read(upright)[0].pose.lens is None


@contextmanager
def feed(content):
    """An endless source: each connection gets the content, and is then dropped."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            with suppress(OSError):
                self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n" + content)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://admin:secret@127.0.0.1:{server.server_port}/feed"
        server.shutdown()


@pytest.fixture
def patient(monkeypatch):
    """On a busy machine, frames must not be shed."""
    monkeypatch.setattr("lowsky.decoder.decoder.SKIP_AFTER", 60)
    monkeypatch.setattr("lowsky.decoder.decoder.SHED_AFTER", 60)


@pytest.mark.parametrize("is_client_s", [False, True])
def test_a_live_stream_has_poses_and_rising_times_across_a_reconnection(tmp_path, patient, is_client_s):
    began = time()
    with feed(write_ts(tmp_path / "flight.ts", every=1).read_bytes()) as url:
        source = client_stream(url, Networks()) if is_client_s else find_sources([url])[0]
        with Decoder(source, camera=CameraSettings(delay_s=30)) as decoder:
            frames = list(islice(decoder, 50))
    for frame in frames:
        column = (frame.luma[16:24].mean(0) < 90).argmax()
        assert round((frame.pose.lat - 47) * 1e4) % 24 == round((column - 20) / 2)
    assert all(earlier.utc < later.utc for earlier, later in pairwise(frames))
    assert began - 32 < frames[0].utc < frames[-1].utc < time() - 28


def test_a_live_stream_takes_its_direction_from_onvif(tmp_path, patient):
    content = write_dot_video(tmp_path / "sky.ts", 10, (96, 64)).read_bytes()
    with feed(content) as url, OnvifCamera() as camera:
        onvif = OnvifSettings(camera.port, pan_range=(-180, 180), tilt_range=(-90, 90))
        with Decoder(find_sources([url])[0], camera=CameraSettings(yaw=10, onvif=onvif)) as decoder:
            pose = next(frame.pose for frame in islice(decoder, 300) if frame.pose.yaw is not None)
    assert (pose.yaw, pose.pitch) == approx((100, 22.5))
