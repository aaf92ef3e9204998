"""Video through the stages, with models that were made for pictures."""

from collections import Counter

import cv2
import numpy as np
import pytest

import lowsky
from lowsky.core.bundle import Manifest
from lowsky.core.errors import LowskyError
from lowsky.core.messages import Frame, Regions
from lowsky.core.settings import Settings
from lowsky.detector.detector import Detector
from lowsky.embedded.analysis import Analysis
from lowsky.gate.profiles import gate_for
from lowsky.rpc import regions as rpc
from tests.painted import flight, picture, write_bundle, write_export, write_flight

MODELS = {
    "boxes": write_bundle,
    "patch": lambda folder: write_bundle(folder, "patch"),
    "fixed": lambda folder: write_export(folder / "best.onnx", (256, 384)),
    "dynamic": lambda folder: write_export(folder / "best.onnx", dynamic=True, finished=True),
}
PATROL = Settings(profile="patrol")


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    return write_flight(tmp_path_factory.mktemp("flight") / "flight.mp4", seconds=3)


def frames(pictures, fps=30):
    for index, bgr in enumerate(pictures):
        yield Frame(index, index / fps, cv2.cvtColor(bgr, cv2.COLOR_BGR2GRAY), bgr=lambda bgr=bgr: bgr)


def analyse(model, pictures, settings=None, live=False):
    analysis = Analysis("feed", settings or Settings(), Detector(model), live)
    return [update for frame in frames(pictures) for update in analysis.process(frame)] + analysis.finish()


@pytest.mark.parametrize("kind", MODELS)
def test_the_drone_alerts_and_the_bird_does_not(tmp_path, video, kind):
    seen = []
    events = {
        e.label: e for e in lowsky.detect(video, model=MODELS[kind](tmp_path), on_detection=seen.append)
    }
    assert events.keys() == {"drone", "bird"} and len({sighting.track for sighting in seen}) == 2
    assert events["drone"].alert_time < 2.2 and events["bird"].alert_time is None
    for sighting in seen:
        assert sighting.box == pytest.approx(dict(flight(sighting.frame))[sighting.label], abs=8)


def test_a_large_hovering_thing_alerts_and_what_the_model_ignores_is_no_event(tmp_path):
    bgr = picture((640, 360), ("drone", (300, 150, 36, 30)))
    bgr[60:72, 100:112] = 30
    (event,) = [e for update in analyse(write_bundle(tmp_path), [bgr] * 120) for e in update.closed]
    assert event.label == "drone" and event.alert_time


def test_a_thing_too_large_for_its_crop_is_shrunk_and_one_at_the_edge_is_whole(tmp_path):
    gate = gate_for(Settings(), Manifest.load(write_bundle(tmp_path)))
    bgr = picture((1280, 720), ("drone", (600, 300, 150, 120)), ("bird", (14, 14, 12, 12)))
    regions = Regions.joined(
        [scan.regions for f in frames([bgr] * 14, 15) if (scan := gate.process(f)).regions]
    )
    areas = {
        (step, int((crop[..., 0] < 115).sum()))
        for crop, step in zip(regions.crops, regions.steps, strict=True)
    }
    assert {step for step, _ in areas} == {1, 2}
    assert all(
        area * step**2 == pytest.approx(144 if step == 1 else 18_000, rel=0.05) for step, area in areas
    )


def test_a_crowd_costs_a_model_of_640_px_five_passes_a_second_and_all_are_named(tmp_path):
    gate = gate_for(Settings(), Manifest.load(write_export(tmp_path / "best.onnx", (640, 640))))
    crowd = (
        picture(
            (960, 540),
            *(
                ("drone", (160 + n % 5 * 150 + (-1) ** n * index // 3, 50 + n // 5 * 120, 10, 10))
                for n in range(12)
            ),
        )
        for index in range(150)
    )
    sheets = [scan.regions for frame in frames(crowd) if (scan := gate.process(frame)).regions]
    looks = Counter(candidate for sheet in sheets for candidate in sheet.candidates)
    assert len(sheets) <= 25 and len(looks) == 12 and min(looks.values()) >= 7


def test_a_sheets_answers_depend_on_no_other_frame_however_it_travels(tmp_path, monkeypatch):
    detector = Detector(MODELS["fixed"](tmp_path))
    gate, pictures = (
        gate_for(Settings(), detector.manifest),
        (picture((640, 360), *flight(n)) for n in range(40)),
    )
    sheets = [scan.regions for frame in frames(pictures) if (scan := gate.process(frame)).regions]
    monkeypatch.setattr(rpc, "PART_REGIONS", 5)
    parts = [rpc.unpack_regions(rpc.pack_regions(part)) for part in rpc.in_parts(Regions.joined(sheets))]
    assert 1 < len(parts) < len(sheets)
    alone, together = (np.concatenate([detector.answer(each) for each in way]) for way in (sheets, parts))
    assert np.array_equal(alone, together) and alone[:, 0].min() > 0.9


def test_a_patrol_reports_a_parked_thing_on_a_seam_as_one_event(tmp_path):
    box = (305, 100, 30, 20)
    updates = analyse(write_export(tmp_path / "best.onnx"), [picture((900, 400), ("bird", box))] * 70, PATROL)
    sightings = [sighting for update in updates for sighting in update.sightings]
    assert [(s.frame, s.box) for s in sightings] == [(n, pytest.approx(box, abs=3)) for n in (0, 30, 60)]
    assert [event.label for update in updates for event in update.closed] == ["bird"]


def test_a_patrol_needs_a_model_of_boxes(tmp_path):
    for model, kind in [(None, "region"), (MODELS["patch"](tmp_path), "patch")]:
        with pytest.raises(LowskyError, match=f"finds boxes in pictures, not a {kind} model"):
            Analysis("feed", PATROL, Detector(model), live=False)
