"""The four middle stages together, with the shipped model."""

import json
import subprocess
import sys

import numpy as np
import pytest

import lowsky
from lowsky.core.messages import Frame
from lowsky.core.settings import Settings
from lowsky.detector.detector import Detector
from lowsky.embedded.analysis import Analysis
from lowsky.sketch import distractors, flights
from lowsky.sketch.clip import Encoding, write_clip
from tests.gate.test_gate import night_mode
from tests.scenes import SIZE, drone, frames, scene


def analyse(frames, live=False):
    analysis = Analysis("scene", Settings(), Detector(), live)
    return [update for frame in frames for update in analysis.process(frame)] + analysis.finish()


def pictures(scene, seconds):
    return (frame for frame, _ in frames(scene, seconds))


def events(updates):
    return [event for update in updates for event in update.closed]


def sightings(updates):
    return [sighting for update in updates for sighting in update.sightings]


ARRIVAL = flights.stops([(0, (-80, 200)), (2, (-80, 200)), (4, (300, 120))])


def test_a_drone_that_enters_and_hovers_for_a_minute_is_one_track():
    updates = analyse(pictures(scene(drone(ARRIVAL)), 64))
    (event,) = events(updates)
    assert event.label == "drone"
    assert 2.4 < event.start < 3 and event.alert_time < 6 and event.end > 63.9
    assert sum(s.track == event.track for s in sightings(updates)) > 0.99 * 61 * 30


def test_a_pan_keeps_one_track():
    hover = flights.added(flights.line((450, 150)), flights.wobble(np.random.default_rng(0), 4, 0.4))
    pan = flights.stops([(1, (0, 0)), (2.5, (350, 20)), (4, (0, 0))])
    (event,) = events(analyse(pictures(scene(drone(hover), camera=pan), 5)))
    assert event.start < 0.5 and event.end > 4.9


def test_a_change_of_resolution_keeps_one_track():
    def resized(frame):
        return frame if frame.time < 5 else Frame(frame.index, frame.time, frame.luma[::2, ::2].copy())

    (event,) = events(analyse(map(resized, pictures(scene(drone(ARRIVAL, size=24)), 7))))
    assert event.end > 6.9


def test_neither_cutting_a_clip_short_nor_batching_changes_earlier_lines():
    clip = list(pictures(scene(drone(ARRIVAL), drone(flights.line((600, 60), (-70, 20)), size=8)), 5))
    whole = sightings(analyse(clip))
    assert len(whole) > 150
    for length in (47, 100, 131):
        assert sightings(analyse(clip[:length], live=length == 100)) == [s for s in whole if s.frame < length]


@pytest.mark.parametrize(
    "upset",
    [
        distractors.exposure_step(2, 1.4, 0.01),
        night_mode,
        distractors.clock(np.random.default_rng(0), SIZE),
        distractors.precipitation(np.random.default_rng(1), SIZE),
    ],
    ids=["exposure step", "day to night", "clock", "rain"],
)
def test_upsets_and_key_frame_pulses_raise_no_alert(tmp_path, upset):
    write_clip(tmp_path / "clip.mp4", scene(overlays=[upset]), 5, encoding=Encoding(crf=32, key_interval=15))
    assert [event for event in lowsky.detect(tmp_path / "clip.mp4") if event.alert_time is not None] == []


def test_traffic_raises_no_alert(shared):
    assert [
        event for event in lowsky.detect(shared / "data/no-aircraft") if event.alert_time is not None
    ] == []


def test_accuracy_on_unseen_scenes(shared, tmp_path):
    clips = shared / "data/sky-video/val"
    list(lowsky.detect(clips, out=tmp_path, evidence=False))
    scores = json.loads(subprocess.check_output([sys.executable, shared / "score_sky.py", clips, tmp_path]))[
        "all"
    ]
    assert scores["found_f1"] >= 0.88
    assert scores["class_f1"] >= 0.74
    assert scores["alerted"][0] >= 19
    assert scores["false"][0] <= 1
