import json
import shutil
from fractions import Fraction
from itertools import islice

import av
import cv2
import pytest
from playwright.sync_api import sync_playwright

from lowsky.archive.archive import Archive
from tests.archive.scenes import Script, manifest_of, record
from tests.camera import Camera
from tests.decoder.reading import decoder_of, dot_centre, read
from tests.media import ffmpeg, write_dot_video

# name: how it is written, and whether its packets can be copied
FORMS = {
    "plain.mp4": ({}, True),
    "b-frames.mkv": ({"b_frames": 3}, True),
    "b-frames.ts": ({"b_frames": 3}, True),
    "open-gop.mp4": ({"b_frames": 3, "options": {"x264-params": "open-gop=1"}}, False),
    "bare.h264": ({}, True),
    "variable.mp4": ({"times": [n / 10 + n % 3 / 40 for n in range(140)], "b_frames": 2}, True),
    "turned.mp4": ({"rotation": 90}, True),
    "wide.mkv": ({"pixel_aspect": Fraction(3, 2)}, True),
    "turned-tall.mp4": ({"rotation": 270, "pixel_aspect": Fraction(3, 4)}, True),
    "vp9.webm": ({"codec": "libvpx-vp9", "options": {"deadline": "realtime"}}, True),
    "mirrored.mp4": ({"rotation": 90, "mirror": True}, False),
    "b-frames.h264": ({"b_frames": 3}, False),
    "hevc.mp4": ({"codec": "libx265", "b_frames": 3, "rotation": 90}, False),
    "ten-bit.mkv": ({"pixel_format": "yuv420p10le"}, False),
    "mjpeg.avi": ({"codec": "mjpeg", "pixel_format": "yuvj420p"}, False),
    "odd.mkv": ({"size": (161, 121), "pixel_format": "yuv444p"}, False),
}

SIZES = [(320, 240), (480, 270)]

SHOW = """async time => {
    const video = document.querySelector("video");
    video.controls = false;
    video.pause();
    const next = name => new Promise((done, fail) => {
        video[name] = done;
        setTimeout(() => fail(video.error?.message), 15000);
    });
    if (video.readyState < 2) await next("onloadeddata");
    video.currentTime = time;
    await next("onseeked");
    return [video.videoWidth, video.videoHeight];
}"""


@pytest.fixture(scope="module")
def page():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        yield browser.new_page()
        browser.close()


def assert_same_footage(out, clip, originals):
    """Each frame of the clip is the source's frame at the clip's start plus its own time."""
    frames = read(out / clip["path"])
    for frame in frames:
        original = min(originals, key=lambda original: abs(original.time - clip["start"] - frame.time))
        assert original.time == pytest.approx(clip["start"] + frame.time, abs=0.002)
        assert original.luma.shape == (clip["height"], clip["width"])
        assert dot_centre(frame.luma) == pytest.approx(dot_centre(original.luma), abs=1.2)
    assert len(frames) == sum(clip["start"] <= original.time < clip["end"] - 0.05 for original in originals)


@pytest.mark.parametrize("name", FORMS)
def test_a_clip_shows_the_source_as_displayed_in_a_browser(tmp_path, page, name):
    settings, copied = FORMS[name]
    path = write_dot_video(tmp_path / name, 140, **{"size": (160, 120), "rate": 10, "gop": 10} | settings)
    originals = read(path)

    event = record(path, tmp_path, Script([[(6.5, 7.5)]]))["e0"]

    (clip,) = manifest_of(tmp_path, event)["clips"]
    assert clip["start"] == pytest.approx(1 if copied else 1.5, abs=0.1)
    assert clip["end"] >= 12.4
    assert_same_footage(tmp_path, clip, originals)
    content = (tmp_path / clip["path"]).read_bytes()
    assert content.index(b"moov") < content.index(b"mdat")
    with av.open(tmp_path / clip["path"]) as container:
        stream = container.streams.video[0]
        assert (stream.name, stream.cctx.pix_fmt) == ("vp9" if "vp9" in name else "h264", "yuv420p")

    shown = originals[71]
    (tmp_path / "page.html").write_text(f'<video src="{clip["path"]}"></video>')
    page.goto((tmp_path / "page.html").as_uri())
    size = page.evaluate(SHOW, shown.time - clip["start"] + 0.01)
    page.locator("video").screenshot(path=tmp_path / "shown.png")
    assert size == pytest.approx([clip["width"], clip["height"]], abs=1)
    on_screen = cv2.imread(str(tmp_path / "shown.png"), cv2.IMREAD_GRAYSCALE)
    assert dot_centre(on_screen) == pytest.approx(dot_centre(shown.luma), abs=1.5)


def test_a_file_trimmed_without_encoding_keeps_its_hidden_start_hidden(tmp_path):
    path = tmp_path / "trimmed.mp4"
    ffmpeg(
        "-ss", 0.5, "-i", write_dot_video(tmp_path / "whole.mp4", 30, rate=10, b_frames=2), "-c", "copy", path
    )

    (clip,) = manifest_of(tmp_path, record(path, tmp_path, Script([[(1, 2)]]))["e0"])["clips"]

    assert clip["start"] == 0
    assert_same_footage(tmp_path, clip, read(path))


def test_a_new_size_starts_a_new_clip(tmp_path):
    path = tmp_path / "joined.ts"
    halves = [write_dot_video(tmp_path / "half.ts", 30, size, rate=10).read_bytes() for size in SIZES]
    path.write_bytes(b"".join(halves))

    clips = manifest_of(tmp_path, record(path, tmp_path, Script([[(2, 4)]]))["e0"])["clips"]

    assert [(clip["start"], (clip["width"], clip["height"])) for clip in clips] == [
        (0, SIZES[0]),
        (3, SIZES[1]),
    ]
    for clip in clips:
        assert_same_footage(tmp_path, clip, read(path))


@pytest.mark.parametrize(("codec", "b_frames"), [("libx264", 0), ("libx264", 2), ("libx265", 0)])
def test_a_live_feed_is_cut_from_its_ring(tmp_path, codec, b_frames):
    video = write_dot_video(tmp_path / "sky.mp4", 300, gop=15, codec=codec, b_frames=b_frames)
    with Camera(tmp_path, video) as camera:
        event = record(camera.url(), tmp_path, Script([[(0.6, 1.2)]]), until=2.1)["e0"]

    manifest = manifest_of(tmp_path, event)
    (clip,) = manifest["clips"]
    assert clip["start"] < event.start < event.end < clip["end"]
    places = [dot_centre(frame.luma)[0] for frame in read(tmp_path / clip["path"])]
    assert places[:35] == pytest.approx([places[0] + 2 * n for n in range(35)], abs=0.6)
    assert len(json.loads((tmp_path / clip["boxes"]).read_text())) > 10
    assert (tmp_path / manifest["snapshot"]).is_file()


def test_a_live_event_is_complete_while_the_feed_goes_on(tmp_path):
    script = Script([[(0.2, 0.8)]])
    video = write_dot_video(tmp_path / "sky.mp4", 300, gop=15, codec="libx265")
    with Camera(tmp_path, video) as camera, decoder_of(camera.url()) as decoder:
        archive = Archive(tmp_path, decoder.footage)
        updates = (script.update(frame.index, frame.time) for frame in islice(decoder, 900))
        event = next(event for update in updates for event in archive.process(update))

    assert manifest_of(tmp_path, event)["clips"][0]["end"] > event.end + 4.99
