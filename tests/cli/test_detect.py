import json
import os
import pty
import shutil
import subprocess
import sys
from contextlib import suppress

import pytest

from lowsky import __version__
from tests.closed import trying_no_other_address
from tests.media import cut_short, ffmpeg, write_dot_video
from tests.runs import alerts_among, lowsky, outcomes, records, started, whole_events

EVENT_FIELDS = {"id", "source", "track", "label", "score", "start", "end", "alert_time", "evidence"}


@pytest.fixture(scope="module")
def first_run(clip, tmp_path_factory):
    out = tmp_path_factory.mktemp("first") / "nested" / "out"
    return lowsky("detect", clip, "--out", out, "--profile", "sky"), out


def test_a_drone_is_announced_and_recorded(first_run, clip):
    result, out = first_run
    assert (result.returncode, result.stderr) == (0, "")
    [alert] = alerts_among(whole_events(out))
    assert set(alert) == {*EVENT_FIELDS, "position_note"}
    assert (alert["label"], alert["source"]) == ("drone", str(clip))
    assert alert["start"] <= alert["alert_time"] <= alert["end"]
    assert {os.path.splitext(path)[1] for path in alert["evidence"]} == {".mp4", ".jpg", ".json"}  # noqa: PTH122
    assert result.stdout.startswith("ALERT drone at 0:0")
    assert f"Report: {out / 'report.html'}" in result.stdout
    assert "1 drone alert" in (out / "report.html").read_text()


def test_detections_are_in_frame_order(first_run):
    detections = records(first_run[1] / "detections.jsonl")
    assert list(detections[0]) == ["source", "frame", "time", "label", "score", "box", "track"]
    frames = [detection["frame"] for detection in detections]
    assert frames == sorted(frames)


def test_the_run_is_on_record(first_run):
    run = json.loads((first_run[1] / "run.json").read_text())
    assert (run["format"], run["versions"]["lowsky"], run["error"]) == (1, __version__, None)
    expected = {"status": "finished", "frames": 300, "seconds": 10.0, "alerts": 1, "live": False}
    assert expected.items() <= run["sources"][0].items()


def test_an_earlier_run_is_left_alone(first_run, clip):
    out = first_run[1]
    before = {path: path.read_bytes() for path in out.rglob("*") if path.is_file()}
    result = lowsky("detect", clip, "--out", out)
    assert result.returncode == 1
    assert "earlier run" in result.stderr
    assert {path: path.read_bytes() for path in out.rglob("*") if path.is_file()} == before


def test_bad_files_cost_one_line_each_and_the_rest_run(first_run, clip, tmp_path):
    (tmp_path / "empty.mp4").touch()
    (tmp_path / "notes.mp4").write_text("not a video\n" * 100)
    ffmpeg("-i", clip, "-c", "copy", "-movflags", "faststart", tmp_path / "cut.mp4")
    cut_short(tmp_path / "cut.mp4", 0.7)
    bad = ["cut.mp4", "empty.mp4", "missing.mp4", "notes.mp4"]

    result = lowsky("detect", *bad, clip, "--out", "out", "--no-evidence", cwd=tmp_path)

    assert result.returncode == 1
    assert sorted(line.split(": ")[1] for line in result.stderr.splitlines()) == bad
    out = tmp_path / "out"
    statuses = {name: outcome["status"] for name, outcome in outcomes(out).items()}
    assert statuses == dict.fromkeys(bad, "failed") | {"drone.mp4": "finished"}
    assert {event["source"] for event in whole_events(out)} == {"cut.mp4", str(clip)}
    assert sorted(path.name for path in out.iterdir()) == ["detections.jsonl", "events.jsonl", "run.json"]
    in_a_worker = [line for line in records(out / "detections.jsonl") if line["source"] == str(clip)]
    assert in_a_worker == records(first_run[1] / "detections.jsonl")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["missing.mp4"], "missing.mp4: no such file"),
        (["dot.mp4", "--model", "absent"], "absent"),
        (["dot.mp4", "other.mp4", "--model", "absent"], "absent"),
        (["dot.mp4", "--config", "typo.yaml"], "typo.yaml: gaet: unknown key"),
        (["dot.mp4", "--config", "plural.yaml"], "alert_on: the model has no class 'drones'"),
    ],
)
def test_a_run_that_read_nothing_does_not_block_the_retry(tmp_path, arguments, cause):
    shutil.copy(write_dot_video(tmp_path / "dot.mp4", 5), tmp_path / "other.mp4")
    (tmp_path / "typo.yaml").write_text("gaet: {}")
    (tmp_path / "plural.yaml").write_text("fusion: {alert_on: [drones]}")

    failed = lowsky("detect", *arguments, "--out", "out", cwd=tmp_path)
    assert (failed.returncode, failed.stdout, failed.stderr.count("\n")) == (1, "", 1)
    assert cause in failed.stderr

    assert lowsky("detect", "dot.mp4", "--out", "out", cwd=tmp_path).returncode == 0
    assert outcomes(tmp_path / "out")["dot.mp4"]["frames"] == 5


def test_overrides_reach_their_own_source_and_strays_are_reported(clip, tmp_path):
    shutil.copy(clip, tmp_path / "masked.mp4")
    (tmp_path / "site.yaml").write_text(
        """
        sources:
          masked.mp4: {gate: {ignore: [[[0, 0], [1280, 0], [1280, 720], [0, 720]]]}}
          "rtsp://admin:hunter2@camera.invalid/live": {gate: {max_candidates: 3}}
        """
    )
    options = ["--config", "site.yaml", "--out", "out", "--no-evidence"]
    result = lowsky("detect", clip, "masked.mp4", *options, cwd=tmp_path)
    assert result.returncode == 0
    assert {event["source"] for event in whole_events(tmp_path / "out")} == {str(clip)}
    assert "matches no source" in result.stderr
    assert "rtsp://camera.invalid/live" in result.stderr
    assert "hunter2" not in result.stderr


def test_a_terminal_gets_a_progress_bar_and_no_escapes_from_names(tmp_path):
    video = write_dot_video(tmp_path / "a\x1b[2Jb.mp4", 10)
    screen, terminal = pty.openpty()
    with started("detect", video, "--out", tmp_path / "out", stdout=terminal, stderr=terminal) as process:
        os.close(terminal)
        shown = b""
        with open(screen, "rb", buffering=0) as stream, suppress(OSError):  # noqa: PTH123
            while chunk := stream.read(4096):
                shown += chunk
        assert process.wait() == 0
    assert b"%  0 alerts" in shown
    assert rb"a\x1b[2Jb.mp4" in shown


def test_the_demo_can_run_twice(tmp_path):
    for folder in ("demo", "demo-2"):
        with trying_no_other_address():
            result = lowsky("demo", cwd=tmp_path)
        assert result.returncode == 0
        assert f"Report: {tmp_path / 'out' / folder / 'report.html'}" in result.stdout
        assert len(alerts_among(whole_events(tmp_path / "out" / folder))) == 1
    assert "already holds a demo" in lowsky("demo", "--out", "out/demo", cwd=tmp_path).stderr


def test_version_and_usage_errors():
    assert lowsky("--version").stdout == f"lowsky {__version__}\n"
    assert lowsky("detect", "a.mp4").returncode == 2
    assert lowsky("detect", "a.mp4", "--out", "out", "--profile", "sea").returncode == 2


def test_help_loads_no_heavy_library():
    script = "import sys, lowsky.cli.main as m; m.app(['--help'], standalone_mode=False); print(*sys.modules)"
    printed = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "detect" in printed
    assert not {"numpy", "av", "cv2", "onnxruntime", "torch", "pydantic", "structlog", "jinja2"} & set(
        printed
    )
