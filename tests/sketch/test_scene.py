import csv

import av
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lowsky.sketch import distractors, flights, shapes, traffic
from lowsky.sketch.backdrops import plain_sky
from lowsky.sketch.clip import write_clip
from lowsky.sketch.flyer import Flyer
from lowsky.sketch.scene import Scene

SKY = plain_sky((320, 256), 160, 160)
seeded = settings(derandomize=True, deadline=None, max_examples=100)
seeds = st.integers(0, 2**32)


def drone(path):
    return Flyer(shapes.multirotor(np.random.default_rng(0)), size=16, tone=30, path=path)


def centre(box):
    return np.add(box[:2], np.divide(box[2:], 2))


@seeded
@given(
    seed=seeds,
    build=st.sampled_from([shapes.multirotor, shapes.bird, shapes.airplane, shapes.helicopter]),
    size=st.floats(4, 100),
    elevation=st.floats(-1.5, 1.5),
    time=st.floats(0, 2),
)
def test_a_label_holds_the_drawn_pixels(seed, build, size, elevation, time):
    rng = np.random.default_rng(seed)
    path = flights.added(flights.line((160, 128)), flights.wavering(rng, 15, 0.5))
    picture, [label] = Scene(SKY, [Flyer(build(rng), size, 10, path, elevation=elevation)]).draw(time)
    ys, xs = np.nonzero(np.abs(picture.astype(int) - SKY) > 3)
    x, y, width, height = label.box
    assert x <= xs.min() <= xs.max() + 1 <= x + width
    assert y <= ys.min() <= ys.max() + 1 <= y + height
    assert max(width, height) < 24 + 1.7 * size


def test_a_flyer_is_labelled_once_it_enters():
    scene = Scene(SKY, [drone(flights.line((-50, 100), (50, 0)))])
    picture, labels = scene.draw(0)
    assert labels == []
    assert np.array_equal(picture, SKY)
    assert [label.name for label in scene.draw(2)[1]] == ["drone"]


def test_a_pan_moves_backdrop_and_flyers_alike():
    backdrop = np.random.default_rng(0).integers(0, 255, SKY.shape, np.uint8)
    flyers = [drone(flights.line((160, 128)))]
    still, [before] = Scene(backdrop, flyers).draw(1)
    panned, [after] = Scene(backdrop, flyers, camera=flights.line((0, 0), (20, 10))).draw(1)
    assert centre(before.box) - centre(after.box) == pytest.approx([20, 10])
    assert np.abs(still[10:, 20:].astype(int) - panned[:-10, :-20]).max() <= 2


@pytest.mark.parametrize("build", [traffic.vehicle, traffic.person])
def test_road_users_are_drawn_but_not_labelled(build):
    user = Flyer(build(np.random.default_rng(0)), 40, 20, flights.line((160, 128)))
    picture, labels = Scene(SKY, [user]).draw(0)
    assert picture.min() < 60
    assert labels == []


@pytest.mark.parametrize(
    "build",
    [
        lambda rng, size: distractors.noise(rng, size, 2),
        lambda rng, size: distractors.drifting_clouds(rng, size, SKY > 0),
        lambda rng, size: distractors.branches(rng, size, 30),
        lambda rng, size: distractors.flag(rng, size, 30),
        lambda rng, size: distractors.exposure_step(1, 1.2),
        distractors.precipitation,
        lambda rng, size: distractors.downpour(rng, size, "rain", lit=True),
        lambda rng, size: distractors.beacons(rng, size, 0.6),
        distractors.blemishes,
        distractors.clock,
    ],
)
def test_a_distractor_changes_with_time_and_only_with_time(build):
    scene = Scene(SKY, overlays=[build(np.random.default_rng(1), (320, 256))])
    pictures = [scene.draw(time)[0] for time in np.arange(0, 6, 0.1)]
    assert len({picture.tobytes() for picture in pictures}) > 1
    assert np.array_equal(scene.draw(0)[0], pictures[0])


@seeded
@given(seed=seeds, speed=st.floats(1, 300))
def test_a_piloted_flight_starts_at_the_origin_and_keeps_to_its_speed(seed, speed):
    path = flights.piloted(np.random.default_rng(seed), speed, lag=0.5, hold=1.5, hovering=0.3)
    places = np.array([path(time) for time in np.arange(0, 10, 0.1)])
    assert places[0] == pytest.approx([0, 0], abs=1e-6)
    assert np.hypot(*np.diff(places, axis=0).T).max() / 0.1 <= 1.31 * speed


def test_stops_rests_at_each_waypoint():
    path = flights.stops([(1, (0, 0)), (2, (10, 20)), (4, (10, 20)), (5, (30, 0))])
    assert [path(time) for time in (0, 1.5, 3, 9)] == [(0, 0), (5, 10), (10, 20), (30, 0)]


def test_the_csv_follows_the_decoded_video(tmp_path):
    write_clip(tmp_path / "a.mp4", Scene(SKY, [drone(flights.line((20, 100), (200, 40)))]), 1, fps=25)
    with av.open(tmp_path / "a.mp4") as video:
        frames = list(video.decode(video=0))
    rows = list(csv.DictReader((tmp_path / "a.csv").read_text().splitlines()))
    assert [frame.time for frame in frames] == pytest.approx(np.arange(25) / 25)
    assert [(int(row["frame"]), row["label"]) for row in rows] == [(index, "drone") for index in range(25)]
    for frame, row in zip(frames, rows, strict=True):
        ys, xs = np.nonzero(frame.to_ndarray(format="gray") < 130)
        assert centre([float(row[key]) for key in "xywh"]) == pytest.approx([xs.mean(), ys.mean()], abs=2.5)
