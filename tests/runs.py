"""Runs the installed command as a user would, and reads what it leaves behind."""

import hashlib
import json
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

from lowsky.sketch.demo import write_demo
from tests.media import ffmpeg

LOWSKY = Path(sys.executable).with_name("lowsky")
PATIENCE_S = 120


@pytest.fixture(scope="session")
def clip(tmp_path_factory):
    """Ten seconds of a drone among birds."""
    path = tmp_path_factory.mktemp("clip") / "drone.mp4"
    write_demo(path)
    return path


@pytest.fixture(scope="session")
def long_clip(clip):
    """Too long to finish before a test interrupts it."""
    path = clip.with_name("long.mp4")
    ffmpeg("-stream_loop", 30, "-i", clip, "-c", "copy", path)
    return path


def lowsky(*arguments, prefix=(), **options):
    command = [*prefix, LOWSKY, *arguments]
    return subprocess.run(
        list(map(str, command)), capture_output=True, text=True, timeout=PATIENCE_S, **options
    )


@contextmanager
def started(*arguments, **options):
    """In a process group of its own, as in a terminal."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | options
    with subprocess.Popen([LOWSKY, *arguments], start_new_session=True, **pipes) as process:
        watchdog = threading.Timer(PATIENCE_S, process.kill)  # or waiting for a line could hang
        watchdog.start()
        try:
            yield process
        finally:
            watchdog.cancel()
            process.kill()


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE_S
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def children_of(pid):
    lists = Path(f"/proc/{pid}/task").glob("*/children")
    return [int(child) for path in lists for child in path.read_text().split()]


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except FileNotFoundError, ProcessLookupError:
        return False


def records(path):
    text = path.read_text()
    assert not text or text.endswith("\n")
    return [json.loads(line) for line in text.splitlines()]


def outcomes(out):
    """Each source's entry in run.json, by the last part of its name."""
    sources = json.loads((out / "run.json").read_text())["sources"]
    return {Path(source["source"]).name: source for source in sources}


def whole_events(out):
    """The events of an ended run, after checking that every record and file is whole."""
    records(out / "detections.jsonl")
    events = records(out / "events.jsonl")
    assert all((out / path).is_file() for event in events for path in event["evidence"])
    for manifest in out.glob("evidence/*/manifest.json"):
        for path, digest in json.loads(manifest.read_text())["files"].items():
            assert hashlib.sha256((out / path).read_bytes()).hexdigest() == digest
    assert not [*out.rglob("*.part"), *out.glob("running.json")]
    return events


def alerts_among(events):
    return [event for event in events if event["alert_time"] is not None]
