import secrets

import numpy as np
import pytest

from lowsky.bus.ring import FOLDER, SLOTS, RingReader, RingWriter, remove_leftovers


@pytest.fixture
def ends():
    writer = RingWriter(secrets.token_hex(4), "run", 100 * 100)
    return writer, RingReader(writer.name)


def test_a_frame_stays_whole_for_as_long_as_any_view_of_it_lives(ends):
    writer, reader = ends
    rng, views = np.random.default_rng(0), []
    for index in range(500):
        if len(views) == SLOTS:
            assert writer.write(index, np.zeros((4, 4), np.uint8)) is None
        while len(views) == SLOTS or (views and rng.random() < 0.45):
            views.pop(rng.integers(len(views)))
        height, width = rng.integers(8, 100, 2).tolist()
        frame = rng.integers(0, 256, (height, 128), np.uint8)[:, :width]
        views.append((reader.take(writer.write(index, frame), index, width, height)[0][2:], frame[2:]))
        assert all(np.array_equal(view, wanted) for view, wanted in views)
    writer.close()


def test_colour_travels_with_a_frame_and_holds_its_slot(ends):
    writer, reader = ends
    bgr = np.random.default_rng(0).integers(0, 256, (100, 100, 3), np.uint8)
    taken = reader.take(writer.write(0, bgr[..., 1], bgr), 0, 100, 100)[1]
    assert writer.write(1, bgr[..., 0], ~bgr) == 1 and np.array_equal(taken, bgr)
    del taken
    assert reader.take(writer.write(2, bgr[..., 0]), 2, 100, 100)[1] is None
    writer.close()


def test_a_note_for_another_frame_is_refused(ends):
    writer, reader = ends
    with pytest.raises(LookupError):
        reader.take(writer.write(7, np.zeros((4, 4), np.uint8)), 8, 4, 4)
    writer.close()


def test_an_opened_ring_leaves_no_file_and_its_reader_sees_it_close(ends):
    writer, reader = ends
    assert not (FOLDER / writer.name).exists() and not reader.abandoned
    writer.close()
    assert reader.abandoned


def test_only_this_pairs_leftovers_are_removed():
    pair = secrets.token_hex(4)
    ours, theirs = RingWriter(pair, "run", 16), RingWriter(pair + "-2", "run", 16)
    remove_leftovers(pair)
    assert [(FOLDER / ring.name).exists() for ring in (ours, theirs)] == [False, True]
    ours.close()
    theirs.close()
