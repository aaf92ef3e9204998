import resource
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from threading import Barrier

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lowsky.core.errors import LowskyError
from lowsky.embedded.output import RESULTS, Output
from lowsky.embedded.records import DetectionRecord, News, Outcome
from tests.runs import records

OUTCOME = Outcome("a.mp4", live=False)


@contextmanager
def file_size_limit(size):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@settings(derandomize=True, deadline=None)
@given(room=st.integers(0, 2000), batches=st.lists(st.integers(0, 6), max_size=6), source=st.text(max_size=8))
def test_whatever_the_room_the_lines_are_whole_and_in_order(tmp_path_factory, room, batches, source):
    folder = tmp_path_factory.mktemp("out")
    output, sent, full = Output(folder, [OUTCOME], None), 0, True
    with file_size_limit(room), suppress(LowskyError):
        for size in batches:
            batch = [
                DetectionRecord(source, sent + n, 0.0, "bird", 0.5, (1, 2, 3, 4), 1) for n in range(size)
            ]
            sent += size
            output.append(News(OUTCOME, batch))
        full = False

    kept = [(line["source"], line["frame"]) for line in records(folder / "detections.jsonl")]
    assert kept == [(source, frame) for frame in range(len(kept))]
    assert (len(kept) < sent) == full


def test_of_many_runs_that_race_for_a_folder_one_wins(tmp_path):
    start = Barrier(8)

    def claim(_):
        start.wait()
        with suppress(LowskyError):
            return Output(tmp_path / "out", [OUTCOME], None)

    with ThreadPoolExecutor(8) as pool:
        assert sum(output is not None for output in pool.map(claim, range(8))) == 1


@pytest.mark.parametrize("name", RESULTS)
def test_a_stranger_with_one_of_our_names_is_not_overwritten(tmp_path, name):
    (tmp_path / name).write_text("[]")
    with pytest.raises(LowskyError, match="earlier run"):
        Output(tmp_path, [OUTCOME], None)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [(name, "[]")]


def test_other_files_do_not_matter_and_both_lists_exist_from_the_start(tmp_path):
    (tmp_path / "notes.txt").touch()
    Output(tmp_path, [OUTCOME], None)
    assert records(tmp_path / "detections.jsonl") == records(tmp_path / "events.jsonl") == []


@pytest.mark.parametrize(("out", "message"), [("file", "is a file"), ("file/out", "Not a directory")])
def test_a_folder_that_cannot_be_made(tmp_path, out, message):
    (tmp_path / "file").touch()
    with pytest.raises(LowskyError, match=message):
        Output(tmp_path / out, [OUTCOME], None)
