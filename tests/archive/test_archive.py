import errno
import hashlib
import json
import resource
import threading
from itertools import pairwise

import cv2
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from structlog.testing import capture_logs

from lowsky.archive.archive import Archive
from lowsky.core.errors import SourceError
from lowsky.decoder.decoder import Decoder
from lowsky.video.sources import find_sources
from tests.archive.scenes import Script, manifest_of, record
from tests.media import cut_short, dot_box, write_dot_video

SIZE = (160, 120)


def box(index):
    return dot_box(index, SIZE)


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    """100 s at 10 frames a second, with a key frame every 2 s."""
    path = tmp_path_factory.mktemp("video") / "sky.mp4"
    return write_dot_video(path, 1000, SIZE, rate=10, gop=20, b_frames=2)


def test_an_event_gets_clip_boxes_snapshot_and_sums(video, tmp_path):
    event = record(video, tmp_path, Script([[(11, 14)]], box=box))["e0"]
    manifest = manifest_of(tmp_path, event)

    (clip,) = manifest["clips"]
    assert (clip["start"], clip["width"], clip["height"]) == (6, *SIZE)
    assert 19 <= clip["end"] < 19.5
    assert json.loads((tmp_path / clip["boxes"]).read_text()) == [[n / 10, *box(n)] for n in range(110, 141)]
    assert cv2.imread(str(tmp_path / manifest["snapshot"])).shape == (120, 160, 3)
    assert manifest["format"] == 1
    assert manifest["event"]["evidence"] == list(event.evidence)
    assert event.evidence == (clip["path"], manifest["snapshot"], "evidence/e0/manifest.json")
    written = [path for path in tmp_path.rglob("*") if path.is_file() and path.name != "manifest.json"]
    assert manifest["files"] == {
        path.relative_to(tmp_path).as_posix(): hashlib.sha256(path.read_bytes()).hexdigest()
        for path in written
    }


def test_a_long_event_with_a_gap_comes_in_parts_that_join(video, tmp_path):
    event = record(video, tmp_path, Script([[(7, 40), (69, 90)]], closing_delay=30, box=box))["e0"]
    clips = manifest_of(tmp_path, event)["clips"]

    assert len(clips) >= 4
    assert clips[0]["start"] <= 2
    assert clips[-1]["end"] >= 95
    assert all(0 <= before["end"] - after["start"] + 1e-6 < 2.5 for before, after in pairwise(clips))
    times = {row[0] for clip in clips for row in json.loads((tmp_path / clip["boxes"]).read_text())}
    assert times == {n / 10 for n in [*range(70, 401), *range(690, 901)]}


@st.composite
def spans(draw):
    """When one object is seen, with gaps short enough to keep its event open."""
    time, seen = draw(st.integers(0, 80)), []
    for length, gap in draw(
        st.lists(st.tuples(st.integers(0, 30), st.integers(1, 29)), min_size=1, max_size=3)
    ):
        seen.append((time, time + length))
        time += length + gap
    return seen


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.lists(spans(), min_size=1, max_size=4), st.sampled_from([0.3, 10]), st.sampled_from([1, 30]))
def test_any_events_are_covered_from_the_last_minute(video, tmp_path_factory, seen, opening, closing):
    out, script = tmp_path_factory.mktemp("out"), Script(seen, opening, closing, box)
    events, old = [], set()
    with Decoder(find_sources([video])[0]) as decoder:
        archive, stretches = Archive(out, decoder.footage), decoder.footage.stretches

        def watched(start, end):
            old.add(frame.time - start)
            return stretches(start, end)

        decoder.footage.stretches = watched
        for frame in decoder:
            events += archive.process(script.update(frame.index, frame.time))
        events += archive.process(script.update(frame.index, frame.time, last=True)) + archive.finish()

    assert max(old) < 50
    assert sorted(event.track for event in events) == list(range(len(seen)))
    for event in events:
        manifest = manifest_of(out, event)
        clips = manifest["clips"]
        assert clips[0]["start"] <= max(event.start - 5, 0)
        assert clips[-1]["end"] >= min(event.end + 5, 100) - 1e-6
        assert all(after["start"] <= before["end"] + 1e-6 for before, after in pairwise(clips))
        boxed = {row[0] for clip in clips for row in json.loads((out / clip["boxes"]).read_text())}
        assert boxed == {n / 10 for a, b in seen[event.track] for n in range(10 * a, min(10 * b + 1, 1000))}
        assert manifest["snapshot"]


def test_overlapping_events_share_their_footage(video, tmp_path):
    events = record(video, tmp_path, Script([[(6 + n, 9 + n)] for n in range(5)], box=box))

    assert len(events) == 5
    assert len(list(tmp_path.rglob("*.mp4"))) == 1
    assert len(list(tmp_path.rglob("*.jpg"))) == 5


def test_a_live_feed_is_watched_while_a_part_is_written(video, tmp_path):
    script, watched_on = Script([[(1, 2)]], box=box), threading.Event()
    with Decoder(find_sources([video])[0]) as decoder:
        footage, stretches = decoder.footage, decoder.footage.stretches
        footage.live = True
        footage.stretches = lambda start, end: stretches(start, end) if watched_on.wait(10) else []
        archive = Archive(tmp_path, footage)
        early = [
            event for frame in decoder for event in archive.process(script.update(frame.index, frame.time))
        ]
        watched_on.set()
        (event,) = archive.finish()

    assert early == []
    assert len(manifest_of(tmp_path, event)["clips"]) == 1


def test_an_interrupted_run_keeps_its_evidence(video, tmp_path):
    event = record(video, tmp_path, Script([[(6, 50)]], box=box), until=8)["e0"]

    assert manifest_of(tmp_path, event)["clips"][0]["end"] > 8


def test_a_cut_off_file_keeps_its_evidence(tmp_path):
    path = write_dot_video(tmp_path / "cut.mp4", 150, container_options={"movflags": "faststart"})
    script = Script([[(0.5, 9)]])
    with Decoder(find_sources([cut_short(path, 0.7)])[0]) as decoder, pytest.raises(SourceError):
        archive = Archive(tmp_path, decoder.footage)
        for frame in decoder:
            archive.process(script.update(frame.index, frame.time))
    (event,) = archive.process(script.update(frame.index, frame.time, last=True)) + archive.finish()

    assert manifest_of(tmp_path, event)["clips"][0]["end"] >= frame.time
    assert len(event.evidence) == 3


def test_an_event_outlives_the_loss_of_its_footage(tmp_path):
    path = write_dot_video(tmp_path / "gone.mp4", 60)
    script = Script([[(0.5, 1)]])
    with Decoder(find_sources([path])[0]) as decoder, capture_logs() as logs:
        path.unlink()
        archive = Archive(tmp_path, decoder.footage)
        for frame in decoder:
            archive.process(script.update(frame.index, frame.time))
        (event,) = archive.finish()

    assert event.evidence == ("evidence/e0/manifest.json",)
    assert {entry["missing"] for entry in logs} == {"clip", "snapshot"}


@pytest.mark.parametrize("codec", ["libx264", "mpeg4"])
def test_a_full_disk_raises_and_leaves_whole_files_and_the_event(tmp_path, codec):
    path = write_dot_video(tmp_path / "sky.mp4", 90, codec=codec)
    out, script = tmp_path / "out", Script([[(0.5, 1)]])
    with Decoder(find_sources([path])[0]) as decoder:
        archive = Archive(out, decoder.footage)
        for frame in decoder:
            archive.process(script.update(frame.index, frame.time))
        limits = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
        try:
            with pytest.raises(OSError) as raised:
                archive.finish()
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        events = archive.finish()

    assert raised.value.errno == errno.EFBIG
    assert [path for path in out.rglob("*") if path.is_file()] == []
    assert [(event.id, event.evidence) for event in events] == [("e0", ())]
