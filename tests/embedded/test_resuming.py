"""A patrol that is interrupted, and run again."""

import shutil
import signal
from dataclasses import replace
from threading import Event as Flag

import cv2
import pytest

import lowsky
from lowsky.core.errors import LowskyError, SourceError
from lowsky.core.settings import GateSettings
from lowsky.detector.detector import Detector
from lowsky.embedded.run import Run
from tests import painted, runs
from tests.embedded.test_photos import take_photo
from tests.media import cut_short, write_video

PATROL = lowsky.Settings(profile="patrol")
GOOD = 6


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return painted.write_bundle(tmp_path_factory.mktemp("model"), ground_mm=125)


@pytest.fixture(scope="module")
def flight(tmp_path_factory):
    folder = tmp_path_factory.mktemp("flight")
    for number in range(GOOD + 1):
        take_photo(folder / f"DJI_{number}.JPG", 4 * number)
    cut_short(folder / "DJI_1.JPG")
    cv2.imwrite(folder / "DJI_7.JPG", painted.picture((480, 360), ("bird", (200, 100, 24, 24))))
    (folder / "DJI_8.JPG").write_bytes(b"")
    return folder


@pytest.fixture
def searches(monkeypatch):
    """Counts the network's calls, and sets `stop` at the call numbered `stop_at`."""
    answer, calls = Detector.answer, type("Calls", (), {"count": 0, "stop_at": None, "stop": Flag()})

    def counted(*arguments, **options):
        calls.count += 1
        if calls.count == calls.stop_at:
            calls.stop.set()
            runs.wait_until(calls.run._stop.is_set)
        return answer(*arguments, **options)

    def entered(run, enter=Run.__enter__):
        calls.run = run
        return enter(run)

    monkeypatch.setattr(Detector, "answer", counted)
    monkeypatch.setattr(Run, "__enter__", entered)
    return calls


def patrol(source, out, model, config=PATROL, **options):
    try:
        list(lowsky.detect(source, out=out, model=model, config=config, **options))
    except SourceError as error:
        return str(error)


def interrupt(searches, after, *arguments):
    searches.count, searches.stop_at, searches.stop = 0, after, Flag()
    patrol(*arguments, stop=searches.stop)
    made, searches.count, searches.stop_at = searches.count, 0, None
    return made


def results(out):
    runs.whole_events(out)
    files = [*out.glob("*.jsonl"), *out.glob("events.*"), *out.glob("evidence/*/*.jpg")]
    return {path.relative_to(out): path.read_bytes() for path in files}, sorted(
        path.name for path in out.iterdir()
    )


@pytest.fixture(scope="module")
def whole(tmp_path_factory, flight, model):
    out = tmp_path_factory.mktemp("whole")
    errors = patrol(flight, out, model).splitlines()
    assert len(errors) == 2 and "DJI_1.JPG" in errors[0] and "DJI_8.JPG" in errors[1]
    return out


def test_a_bad_photo_costs_only_its_own_result_or_position(whole):
    flaws = [(look["flaw"], bool(look["searched"])) for look in runs.records(whole / "looks.jsonl")]
    good, unreadable = (None, True), ("unreadable", False)
    assert flaws == [good, unreadable, *[good] * 5, ("no position", False), unreadable]
    events = sorted((event["label"], "lat" in event) for event in runs.whole_events(whole))
    assert events == [("bird", False), ("bird", True), ("drone", True)]


def test_photos_that_were_searched_arent_searched_again(tmp_path, flight, model, whole, searches):
    interrupt(searches, 2, flight, tmp_path, model)
    with (tmp_path / ".progress/0.jsonl").open("a") as notebook:
        notebook.write('{"frame": 3, "ti')
    interrupt(searches, 2, flight, tmp_path, model)
    patrol(flight, tmp_path, model)
    assert searches.count == GOOD + 1 - 4 and results(tmp_path) == results(whole)
    with pytest.raises(LowskyError, match="holds an earlier run's results"):
        patrol(flight, tmp_path, model)
    assert results(tmp_path) == results(whole)


def test_a_killed_run_resumes_and_a_live_one_is_left_alone(tmp_path, flight, model, whole):
    notebook = tmp_path / ".progress/0.jsonl"
    with runs.started(
        "detect", flight, "--profile", "patrol", "--model", model, "--out", tmp_path
    ) as process:
        while not (notebook.exists() and notebook.stat().st_size):
            assert process.poll() is None
        process.send_signal(signal.SIGSTOP)
        with pytest.raises(LowskyError, match="another run is writing here"):
            patrol(flight, tmp_path, model)
    assert (tmp_path / "running.json").exists()
    patrol(flight, tmp_path, model)
    assert results(tmp_path) == results(whole)


def test_another_command_or_changed_files_are_refused(tmp_path, flight, model, searches):
    flight, out = shutil.copytree(flight, tmp_path / "flight"), tmp_path / "out"
    interrupt(searches, 1, flight, out, model)
    before, same = results(out), {"source": flight, "out": out, "model": model}
    for cause, change in {
        "the list of sources differs": {"source": flight / "DJI_0.JPG"},
        "the model differs": {"model": painted.write_bundle(tmp_path / "other")},
        "a setting differs": {"config": replace(PATROL, gate=GateSettings(max_candidates=5))},
        "--no-evidence differs": {"evidence": False},
    }.items():
        with pytest.raises(LowskyError, match=f"can't resume, as {cause}"):
            patrol(**same | change)
    take_photo(flight / "DJI_5.JPG", 3)
    with pytest.raises(LowskyError, match=r"DJI_5\.JPG has changed"):
        patrol(**same)
    assert results(out) == before


def test_a_video_resumes_and_records_its_looks(tmp_path, model, searches):
    frames = (painted.picture((160, 96), ("bird", (60, 30, 24, 24))) for _ in range(110))
    video = write_video(tmp_path / "flight.mp4", frames)
    patrol(video, tmp_path / "whole", model)
    looks, calls = runs.records(tmp_path / "whole/looks.jsonl"), searches.count
    assert [(look["frame"], look["flaw"]) for look in looks[:2]] == [(0, "no position"), (30, "no position")]
    made = interrupt(searches, 1, video, tmp_path / "out", model)
    patrol(video, tmp_path / "out", model)
    assert 0 < searches.count == calls - made and results(tmp_path / "out") == results(tmp_path / "whole")
    assert len(runs.whole_events(tmp_path / "out")) == 1
