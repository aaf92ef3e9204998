"""Signals, crashes, full disks and rival runs."""

import json
import os
import resource
import shutil
import signal
import subprocess

import pytest

from tests.camera import Camera
from tests.runs import (
    PATIENCE_S,
    alerts_among,
    children_of,
    is_running,
    lowsky,
    outcomes,
    records,
    started,
    wait_until,
    whole_events,
)


def on_one_core():
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("with_workers", [False, True])
def test_a_signal_closes_open_events(long_clip, tmp_path, number, with_workers):
    sources = [long_clip, shutil.copy(long_clip, tmp_path)] if with_workers else [long_clip]
    out = tmp_path / "out"
    with started("detect", *sources, "--out", out) as process:
        assert process.stdout.readline().startswith("ALERT")
        workers = children_of(process.pid)
        os.killpg(process.pid, number)
        later_alerts = process.stdout.read().count("ALERT")
        assert (process.wait(), process.stderr.read()) == (128 + number, "")

    assert bool(workers) == with_workers
    assert not any(map(is_running, workers))
    alerts = alerts_among(whole_events(out))
    assert len(alerts) == 1 + later_alerts
    assert all(alert["evidence"] for alert in alerts)
    assert "stopped before the end" in (out / "report.html").read_text()


def test_a_crashed_worker_costs_only_its_source(clip, long_clip, tmp_path):
    with started("detect", long_clip, clip, "--out", tmp_path, preexec_fn=on_one_core) as process:
        assert "long.mp4" in process.stdout.readline()
        [worker] = children_of(process.pid)
        os.kill(worker, signal.SIGKILL)
        _, errors = process.communicate(timeout=PATIENCE_S)

    assert (process.returncode, errors) == (1, f"error: {long_clip}: its worker process died (Killed)\n")
    assert [outcome["status"] for outcome in outcomes(tmp_path).values()] == ["failed", "finished"]
    assert {alert["source"] for alert in alerts_among(whole_events(tmp_path))} == {str(long_clip), str(clip)}


def test_a_killed_run_leaves_no_orphans_and_keeps_its_folder(clip, long_clip, tmp_path):
    with started("detect", long_clip, clip, "--out", tmp_path) as process:
        assert process.stdout.readline().startswith("ALERT")
        workers = children_of(process.pid)
        process.kill()
        wait_until(lambda: not any(map(is_running, workers)))
        assert process.stderr.read() == ""
    assert workers
    assert records(tmp_path / "detections.jsonl")
    assert "was killed" in lowsky("detect", clip, "--out", tmp_path).stderr


def test_a_folder_in_use_is_refused(clip, long_clip, tmp_path):
    with started("detect", long_clip, "--out", tmp_path) as first:
        assert first.stdout.readline().startswith("ALERT")
        second = lowsky("detect", clip, "--out", tmp_path)
        first.terminate()
        first.communicate(timeout=PATIENCE_S)
    assert second.returncode == 1
    assert "another output folder" in second.stderr
    assert {event["source"] for event in whole_events(tmp_path)} == {str(long_clip)}


@pytest.mark.parametrize("limit", [5_000, 300_000], ids=["no room for detections", "no room for a clip"])
def test_a_file_size_limit_leaves_whole_records(clip, tmp_path, limit):
    def limited():
        resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))

    result = lowsky("detect", clip, "--out", tmp_path, preexec_fn=limited)

    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert "can't write: File too large" in result.stderr
    assert len(alerts_among(whole_events(tmp_path))) == result.stdout.count("ALERT")
    assert records(tmp_path / "detections.jsonl")
    assert "File too large" in json.loads((tmp_path / "run.json").read_text())["error"]


@pytest.mark.parametrize("size", ["32k", "400k"])
def test_a_full_disk_leaves_whole_records(clip, long_clip, tmp_path, size):
    (tmp_path / "disk").mkdir()
    mount = f"mount -t tmpfs -o size={size} tmpfs disk"
    if subprocess.run(f"unshare -rm {mount}", shell=True, cwd=tmp_path, capture_output=True).returncode:
        pytest.skip("can't mount a small file system")
    small_disk = [
        "unshare",
        "-rm",
        "sh",
        "-c",
        f'{mount}; "$@"; status=$?; cp -r disk kept; exit $status',
        "sh",
    ]

    result = lowsky("detect", long_clip, clip, "--out", "disk", prefix=small_disk, cwd=tmp_path)

    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert "No space left on device" in result.stderr
    assert len(alerts_among(whole_events(tmp_path / "kept"))) == result.stdout.count("ALERT")
    assert outcomes(tmp_path / "kept")["long.mp4"]["status"] == "stopped"


@pytest.mark.skipif(not shutil.which("mediamtx"), reason="needs mediamtx")
def test_live_feeds_all_run_on_one_core_and_their_gaps_are_reported(clip, tmp_path):
    out = tmp_path / "out"
    with Camera(tmp_path, clip, "Zq@x#7") as camera:
        feeds = [camera.url("Zq@x#7") + f"?view={view}" for view in (1, 2)]
        with started("detect", *feeds, "--out", out, preexec_fn=on_one_core) as process:
            alerts = ""
            while "view=1" not in alerts or "view=2" not in alerts:
                line = process.stdout.readline()
                assert line.startswith("ALERT")
                alerts += line
            camera.publishers[0].send_signal(signal.SIGSTOP)
            log = process.stderr.readline()
            assert "source down" in log
            process.send_signal(signal.SIGINT)
            summary, later_log = process.communicate(timeout=PATIENCE_S)

    assert process.returncode == 130
    assert len({alert["source"] for alert in alerts_among(whole_events(out))}) == 2
    assert all(outcome["live"] and outcome["missed_seconds"] for outcome in outcomes(out).values())
    assert "was out of sight for" in (out / "report.html").read_text()
    written = "".join(
        path.read_text() for path in out.rglob("*") if path.suffix in (".json", ".jsonl", ".html")
    )
    assert "Zq@" not in alerts + summary + log + later_log + written
