from collections import Counter

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lowsky.core.crops import BEAT_S, CLOSE_PLANES, CROP_PLANES, CROP_SIZE, PATH_SHAPE
from lowsky.core.messages import Frame
from lowsky.core.settings import GateSettings
from lowsky.gate.gate import Gate
from lowsky.gate.roster import REGIONS_PER_BEAT
from lowsky.sketch import distractors, flights, shapes
from lowsky.sketch.flyer import Flyer
from tests.scenes import SIZE, countryside, drone, frames, holds, scene


def watch(scene, seconds, fps=30, **settings):
    gate = Gate(GateSettings(**settings))
    return [(gate.process(frame), boxes) for frame, boxes in frames(scene, seconds, fps)]


def share_followed(watched, flyer=0):
    """The share of the flyer's frames in which its steadiest candidate is on it."""
    present = [(scan, boxes[flyer]) for scan, boxes in watched if len(boxes) > flyer]
    hits = Counter(id for scan, box in present for id, place in scan.candidates.items() if holds(box, place))
    return max(hits.values(), default=0) / len(present)


def regions_per_frame(watched):
    return sum(len(scan.regions.candidates) for scan, _ in watched if scan.regions) / len(watched)


FLIGHTS = {
    "crossing": drone(flights.line((40, 120), (90, 10))),
    "entering": drone(flights.line((-100, 120), (120, 0))),
    "3 px": drone(flights.line((40, 120), (40, 0)), size=3, tone=10),
    "white": drone(flights.line((40, 120), (60, 0)), tone=230),
    "never moving": drone(flights.line((300, 150))),
    "stopping": drone(flights.stops([(0, (50, 200)), (1, (200, 100))])),
    "faster than its own length": drone(flights.line((20, 120), (500, 0)), size=6),
    "in front of the ground": drone(flights.line((40, 440), (90, 0)), tone=200),
    "stopping in front of the ground": drone(flights.stops([(0, (100, 200)), (1.5, (200, 440))]), tone=200),
    "a third of the frame": Flyer(
        shapes.helicopter(np.random.default_rng(0)), SIZE[0] / 3, 40, flights.line((200, 150), (30, 0))
    ),
}


@pytest.mark.parametrize("flight", FLIGHTS)
def test_one_candidate_follows_a_flight(flight):
    assert share_followed(watch(scene(FLIGHTS[flight]), 3)) > 0.85


@pytest.mark.parametrize("fps", [10, 25, 60])
def test_any_frame_rate(fps):
    assert share_followed(watch(scene(FLIGHTS["crossing"]), 2, fps)) > 0.9


def test_the_published_gate_finds_a_drone_that_enters():
    assert share_followed(watch(scene(FLIGHTS["entering"]), 2, method="haar")) > 0.85


def test_two_close_neighbours_are_two_candidates():
    pair = [drone(flights.line((40 + dx, 120), (60, 0)), size=8) for dx in (0, 16)]
    scan, _ = watch(scene(*pair), 2)[-1]
    assert sorted(round(x / 4) * 4 for x, y in scan.candidates.values() if y < 200) == pytest.approx(
        [158, 174], abs=3
    )


@pytest.mark.parametrize("speed", [3, 60, 300])
def test_a_pan_is_measured_and_taken_out_of_the_path(speed):
    watched = watch(scene(drone(flights.line((580, 150))), camera=flights.line((0, 0), (speed, 0))), 1.5)
    slid = sum((scan.camera @ (320, 400, 1))[0] - 320 for scan, _ in watched if scan.camera is not None)
    assert slid == pytest.approx(-speed * watched[-1][0].time, rel=0.03, abs=0.6)
    assert share_followed(watched) > 0.9
    paths = [
        path
        for scan, boxes in watched
        if scan.regions
        for centre, path in zip(scan.regions.centres_xy, scan.regions.paths, strict=True)
        if holds(boxes[0], centre)
    ]
    assert np.nanmax(np.abs(paths[-1][:, :2])) < 3 + 0.03 * speed


def test_a_still_camera_reports_no_motion_though_something_big_crosses():
    assert all(scan.camera is None for scan, _ in watch(scene(FLIGHTS["a third of the frame"]), 2))


def night_mode(picture, time):
    if time > 1.5:
        picture[:] = 255 - picture // 2


@pytest.mark.parametrize(
    "upset",
    [
        distractors.exposure_step(1.5, 1.4, 0.01),
        night_mode,
        distractors.clock(np.random.default_rng(0), SIZE),
    ],
    ids=["exposure step", "day to night", "clock"],
)
def test_upsets_bring_no_flood_of_regions(upset):
    calm = regions_per_frame(watch(scene(), 3))
    assert regions_per_frame(watch(scene(overlays=[upset]), 3)) < calm + 0.5


def test_a_drone_is_still_followed_in_rain_and_wind():
    rng = np.random.default_rng(3)
    storm = scene(
        drone(flights.line((-100, 120), (120, 0)), tone=230),  # a dark one would vanish among the branches
        scenery=[distractors.branches(rng, SIZE, 40) for _ in range(2)],
        overlays=[distractors.precipitation(rng, SIZE)],
    )
    watched = watch(storm, 4)
    on_it = [any(holds(boxes[0], p) for p in scan.candidates.values()) for scan, boxes in watched if boxes]
    assert np.mean(on_it) > 0.8


def test_a_mask_hides_only_what_is_under_it():
    flyers = drone(flights.line((40, 100), (60, 0))), drone(flights.line((40, 220), (60, 0)))
    watched = watch(scene(*flyers), 2, ignore=(((0, 0), (640, 0), (640, 160), (0, 160)),))
    assert all(y > 160 for scan, _ in watched for _, y in scan.candidates.values())
    assert share_followed(watched, flyer=1) > 0.9


def test_a_region_shows_its_candidate_in_the_middle_of_every_close_plane():
    regions = next(
        scan.regions
        for scan, boxes in reversed(watch(scene(drone(flights.line((40, 120), (150, 0)), size=6)), 2))
        if scan.regions and holds(boxes[0], scan.regions.centres_xy[0])
    )
    for plane in regions.crops[0, :CLOSE_PLANES]:
        assert cv2.minMaxLoc(cv2.blur(plane, (3, 3)))[2] == pytest.approx((15.5, 15.5), abs=2)
    assert regions.paths[0, 10, :2] == pytest.approx((-150, 0), abs=2)  # one second ago
    assert np.isnan(regions.paths[0, -1]).all()  # before it appeared


def test_a_change_of_resolution_is_reported_as_motion():
    gate = Gate(GateSettings())
    gate.process(Frame(0, 0.0, countryside((640, 480))))
    scan = gate.process(Frame(1, 0.04, countryside((320, 240))))
    assert (scan.camera @ (100, 50, 1)).tolist() == [50, 25]


@settings(max_examples=40, derandomize=True, deadline=None)
@given(
    width=st.integers(1, 300),
    height=st.integers(1, 300),
    grain=st.sampled_from([1, 3, 20]),
    slide=st.integers(0, 40),
    elapsed=st.sampled_from([0.001, 1 / 30, 0.5, 5]),
    method=st.sampled_from(["contrast", "haar"]),
)
def test_output_is_bounded_and_well_formed_for_any_picture(width, height, grain, slide, elapsed, method):
    rng = np.random.default_rng(width * height)
    specks = (rng.random((300 // grain, 900 // grain)) < 0.02).astype(np.uint8) * 255
    specks = cv2.resize(specks, (900, 300))
    gate, last_beat = Gate(GateSettings(method=method, max_candidates=6)), -1
    for index in range(14):
        scan = gate.process(Frame(index, index * elapsed, specks[:height, index * slide :][:, :width]))
        assert len(scan.candidates) <= 6
        assert all(0 <= x < width and 0 <= y < height for x, y in scan.candidates.values())
        if regions := scan.regions:
            count = len(regions.candidates)
            assert count <= REGIONS_PER_BEAT and scan.time - last_beat >= BEAT_S
            assert set(regions.candidates) <= set(scan.candidates)
            assert regions.crops.shape == (count, CROP_PLANES, CROP_SIZE, CROP_SIZE)
            assert regions.paths.shape == (count, *PATH_SHAPE)
            last_beat = scan.time


@pytest.mark.parametrize("fps", [10, 30, 60])
def test_a_path_shows_speed_and_wingbeat_at_any_frame_rate(fps):
    route = flights.line((40, 120), (60, 0))

    def last_path(flyer):
        return [
            path
            for scan, boxes in watch(scene(flyer), 2.5, fps)
            if scan.regions
            for path, centre in zip(scan.regions.paths, scan.regions.centres_xy, strict=True)
            if holds(boxes[0], centre)
        ][-1]

    bird = Flyer(shapes.bird(np.random.default_rng(0), 4, 0, 1), 7, 40, route, receding=200)
    flapping, rigid = last_path(bird), last_path(drone(route, size=7))
    assert rigid[10, :2] == pytest.approx((-60, 0), abs=1)
    assert np.isnan(rigid[-1]).all()
    flapping, rigid = (np.abs(np.diff(np.log(path[:15, 2]))).mean() for path in (flapping, rigid))
    assert flapping > 2 * rigid
