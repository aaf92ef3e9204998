import socket
import threading
from fractions import Fraction
from itertools import pairwise

import av
import cv2
import numpy as np
import pytest

from tests.decoder.reading import decoder_of, dot_centre, read, read_to_error
from tests.media import cut_short, dot_box, ffmpeg, write_dot_video, write_video

FORMS = {
    "plain.mp4": {},
    "b-frames.mp4": {"b_frames": 3},
    "b-frames.mkv": {"b_frames": 3},
    "b-frames.ts": {"b_frames": 3},
    "b-frames.avi": {"b_frames": 3},
    "no-timestamps.h264": {"b_frames": 3},
    "fragments.mp4": {"container_options": {"movflags": "frag_keyframe+empty_moov"}},
    "hevc.mp4": {"codec": "libx265", "b_frames": 3},
    "ten-bit.mkv": {"pixel_format": "yuv420p10le"},
    "grey.mkv": {"codec": "ffv1", "pixel_format": "gray"},
    "grey16.mkv": {"codec": "ffv1", "pixel_format": "gray16le"},
    "mjpeg.avi": {"codec": "mjpeg", "pixel_format": "yuvj422p"},
    "packed.avi": {"codec": "rawvideo", "pixel_format": "yuyv422"},
    "rgb.mov": {"codec": "png", "pixel_format": "rgb24"},
    "odd.mp4": {"size": (321, 243), "pixel_format": "yuv444p"},
    "12:30 100%d.mp4": {},
}


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("name", FORMS)
def test_every_frame_comes_at_its_time_and_stays_valid(tmp_path, monkeypatch, name, threads):
    monkeypatch.chdir(tmp_path)
    width, height = size = FORMS[name].get("size", (320, 240))

    frames = read(write_dot_video(name, 40, **FORMS[name]), threads=threads)

    assert [frame.index for frame in frames] == list(range(40))
    assert [frame.time for frame in frames] == pytest.approx([n / 30 for n in range(40)], abs=0.001)
    for frame in frames:
        x, y, _, _ = dot_box(frame.index, size)
        assert (frame.luma.shape, frame.luma.dtype) == ((height, width), np.uint8)
        assert dot_centre(frame.luma) == pytest.approx((x + 4, y + 4), abs=0.6)


def test_4k_luma_is_a_read_only_view(tmp_path):
    with decoder_of(write_dot_video(tmp_path / "4k.mp4", 2, (3840, 2160))) as decoder:
        luma = next(iter(decoder)).luma

    assert decoder.frame_count == 2
    assert luma.shape == (2160, 3840)
    assert not luma.flags.owndata
    assert not luma.flags.writeable


@pytest.mark.parametrize("mirror", [False, True])
@pytest.mark.parametrize("rotation", [0, 90, 180, 270])
def test_rotation_and_mirror_are_applied(tmp_path, rotation, mirror):
    upright = np.rot90(read(write_dot_video(tmp_path / "plain.mp4", 1))[0].luma, rotation // 90)

    (frame,) = read(write_dot_video(tmp_path / "turned.mp4", 1, rotation=rotation, mirror=mirror))

    assert np.array_equal(frame.luma, np.fliplr(upright) if mirror else upright)


@pytest.mark.parametrize(
    ("aspect", "shape", "centre"),
    [(Fraction(2), (240, 640), (48, 64)), (Fraction(1, 2), (480, 320), (24, 128))],
)
def test_pixels_are_stretched_square(tmp_path, aspect, shape, centre):
    (frame,) = read(write_dot_video(tmp_path / "wide.mp4", 1, pixel_aspect=aspect))

    assert frame.luma.shape == shape
    assert dot_centre(frame.luma) == pytest.approx(centre, abs=0.6)


@pytest.mark.parametrize("name", ["variable.mp4", "variable.mkv"])
def test_a_variable_rate_and_a_recorded_pause_are_kept(tmp_path, name):
    times = [0, 0.03, 0.2, 0.21, 0.9, 1.0, 61.0, 61.04, 61.1, 62.0]

    frames = read(write_dot_video(tmp_path / name, len(times), times=times, b_frames=2))

    assert [frame.time for frame in frames] == pytest.approx(times)


def test_time_rises_through_backwards_jitter(tmp_path):
    path = tmp_path / "jitter.ts"
    with av.open(write_dot_video(tmp_path / "even.ts", 40)) as even, av.open(path, "w") as jittery:
        stream = jittery.add_stream_from_template(even.streams.video[0])
        for index, packet in enumerate(packet for packet in even.demux() if packet.size):
            packet.pts += 7000 * (index % 7 == 3)
            packet.stream = stream
            jittery.mux(packet)

    times = [frame.time for frame in read(path)]

    assert all(before < after for before, after in pairwise(times))
    assert times == pytest.approx([n / 30 for n in range(40)], abs=0.08)


@pytest.mark.parametrize("offsets", [(0, 3600), (3600, 3000), (0, 0)])
def test_a_clock_jump_and_a_new_size_in_mid_stream(tmp_path, offsets):
    path = tmp_path / "joined.ts"
    for offset, size in zip(offsets, [(320, 240), (480, 270)], strict=True):
        half = write_dot_video(tmp_path / "half.mp4", 30, size)
        with path.open("ab") as file:
            file.write(ffmpeg("-i", half, "-c", "copy", "-output_ts_offset", offset, "-f", "mpegts", "-"))

    frames = read(path)

    assert [frame.time for frame in frames] == pytest.approx([n / 30 for n in range(60)], abs=0.001)
    assert [frame.luma.shape for frame in frames] == [(240, 320)] * 30 + [(270, 480)] * 30


@pytest.mark.parametrize("name", ["sound.mp4", "sound.mkv", "sound.avi"])
def test_sound_that_outlasts_the_video_is_no_fault(tmp_path, name):
    silent = write_dot_video(tmp_path / "silent.mp4", 30)
    ffmpeg("-i", silent, "-f", "lavfi", "-i", "sine=d=5", "-c:v", "mpeg4", tmp_path / name)

    assert len(read(tmp_path / name)) in (30, 31)


def test_stop_ends_a_file_quietly(tmp_path):
    stop = threading.Event()
    with decoder_of(write_dot_video(tmp_path / "sky.mp4", 30), stop=stop) as decoder:
        frames = [stop.set() for _ in decoder]

    assert len(frames) == 1


BAD_FILES = {
    "missing.mp4": (lambda path: None, "no such file"),
    "x" * 300: (lambda path: None, "too long"),
    "empty.mp4": (lambda path: path.touch(), "empty"),
    "folder": (lambda path: path.mkdir(), "holds no video"),
    "words.mp4": (lambda path: path.write_text("words\n" * 999), "not a video"),
    "words.txt": (lambda path: path.write_text("words\n" * 999), "not a video"),
    "noise.h264": (lambda path: path.write_bytes(np.random.default_rng(0).bytes(9999)), "not a video"),
    "photo.png": (lambda path: cv2.imwrite(str(path), np.zeros((9, 9), np.uint8)), "still picture"),
    "photo.jpg": (lambda path: cv2.imwrite(str(path), np.zeros((9, 9), np.uint8)), "still picture"),
    "sound.m4a": (lambda path: ffmpeg("-f", "lavfi", "-i", "sine=d=1", path), "sound but no video"),
    "headless.mp4": (lambda path: cut_short(write_dot_video(path)), "cut off"),
    "huge.y4m": (lambda path: path.write_text("YUV4MPEG2 W12000 H9000 F30:1\nFRAME\n"), "too large"),
}


@pytest.mark.parametrize("name", BAD_FILES, ids=lambda name: name[:20])
def test_a_bad_file_gets_one_clear_line(tmp_path, name):
    make, problem = BAD_FILES[name]
    make(tmp_path / name)

    frames, error = read_to_error(tmp_path / name)

    assert frames == []
    assert str(error).startswith(f"{tmp_path / name}: ")
    assert problem in str(error).split(": ", 1)[1]
    assert "\n" not in str(error)


@pytest.mark.parametrize("name", ["cut.mp4", "cut.mkv", "cut.avi", "cut.ts"])
def test_a_cut_off_file_gives_its_frames_and_then_says_so(tmp_path, name):
    options = {"movflags": "faststart"} if name == "cut.mp4" else None
    path = cut_short(write_dot_video(tmp_path / name, 300, container_options=options), 0.701)

    frames, error = read_to_error(path)

    assert 100 < len(frames) < 300
    assert str(error) == f"{path}: cut off after {len(frames)} frames"


@pytest.mark.parametrize("name", ["damaged.mp4", "damaged.mkv", "damaged.ts"])
def test_a_damaged_file_is_read_past_the_damage(tmp_path, name):
    noise = np.random.default_rng(0)
    path = write_video(tmp_path / name, noise.integers(0, 255, (90, 64, 64), np.uint8), gop=10)
    content = bytearray(path.read_bytes())
    middle = len(content) // 2
    content[middle : middle + 9000] = bytes(9000)
    path.write_bytes(content)

    frames, error = read_to_error(path)

    assert frames[-1].time == pytest.approx(89 / 30, abs=0.001)
    assert "damaged" in str(error).split(": ", 1)[1]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("list.m3u8", "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\nhttp://{0}:{1}/a.ts\n#EXT-X-ENDLIST\n"),
        ("concat.mp4", "ffconcat version 1.0\nfile http://{0}:{1}/a.ts\n"),
        ("feed.sdp", "v=0\nc=IN IP4 {0}\nm=video {1} RTP/AVP 96\na=rtpmap:96 H264/90000\n"),
    ],
)
def test_a_local_file_contacts_nobody(tmp_path, name, text):
    with socket.create_server(("127.0.0.1", 0)) as server:
        (tmp_path / name).write_text(text.format(*server.getsockname()))

        frames, _ = read_to_error(tmp_path / name)

        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
    assert frames == []


def test_a_missing_local_camera_gets_a_clear_line():
    assert str(read_to_error("camera:987")[1]).startswith("camera:987: can't be opened (")
