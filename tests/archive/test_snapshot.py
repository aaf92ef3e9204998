import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lowsky.archive.snapshot import COLOUR, draw_snapshot, draw_whole_and_close, merit
from lowsky.core.messages import Sighting
from tests.archive.scenes import Script, manifest_of, record
from tests.decoder.reading import dot_centre
from tests.media import dot_box, write_dot_video


def sighting(time, score=0.9, side=10):
    return Sighting(0, time, "drone", score, (0, 0, side, side), 0)


def test_merit_prefers_sure_large_and_cheap_sightings():
    ranked = [sighting(2, side=20), sighting(2), sighting(2, score=0.5), sighting(1.9, side=20)]

    assert sorted(ranked, key=lambda each: -merit(each, [0, 2])) == ranked


@pytest.mark.parametrize(("span", "index"), [((0.5, 1.5), 30), ((1.2, 1.6), 36)])
def test_the_snapshot_shows_the_object_in_colour_and_magnified(tmp_path, span, index):
    video = write_dot_video(tmp_path / "sky.mp4", 60, b_frames=2)

    event = record(video, tmp_path, Script([[span]]))["e0"]

    snapshot = cv2.imread(str(tmp_path / manifest_of(tmp_path, event)["snapshot"]))
    grey = cv2.cvtColor(snapshot, cv2.COLOR_BGR2GRAY)
    x, y, _, _ = dot_box(index)
    assert snapshot[10, 10] == pytest.approx((230, 180, 140), abs=8)
    assert dot_centre(grey[:120]) == pytest.approx((x + 4, y + 4), abs=1)
    assert grey[y - 3, x + 4] < grey[10, 10] - 40  # the box
    assert (grey[-96:, -96:] < 60).sum() == pytest.approx(32 * 32, rel=0.2)


@settings(derandomize=True, deadline=None)
@given(
    st.tuples(st.integers(1, 200), st.integers(1, 200)),
    st.tuples(st.floats(-50, 250), st.floats(-50, 250), st.floats(0, 300), st.floats(0, 300)),
)
def test_any_box_can_be_drawn_on_any_picture(shape, box):
    jpeg = draw_snapshot(np.zeros((*shape, 3), np.uint8), box)

    assert cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR).shape == (*shape, 3)


@pytest.mark.parametrize("corner", [(0, 0), (1500, 700), (2880, 1420)])
def test_a_patrols_pictures_both_box_the_object(corner):
    picture = cv2.rectangle(np.zeros((1500, 3000, 3), np.uint8), (*corner, 120, 80), (0, 255, 0), cv2.FILLED)
    before = picture.copy()
    jpegs = draw_whole_and_close(picture, (*corner, 120, 80))
    whole, close = (cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR) for jpeg in jpegs)
    assert (whole.shape[:2], close.shape[:2]) == ((640, 1280), (480, 480)) and (picture == before).all()
    for drawn, width in (whole, 51), (close, 192):
        thing, box = (
            cv2.boundingRect((abs(drawn - np.array(colour)).max(2) < 90).astype(np.uint8))
            for colour in ((0, 255, 0), COLOUR)
        )
        assert thing[2] == pytest.approx(width, abs=3) and box == pytest.approx(thing, abs=18)
