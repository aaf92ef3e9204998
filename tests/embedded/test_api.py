import os
import subprocess
import sys
import threading

import cv2
import pytest

import lowsky
from lowsky.core.settings import FusionSettings
from tests.runs import PATIENCE_S, alerts_among, children_of, outcomes, records, whole_events


def run_script(tmp_path, text, *arguments):
    (tmp_path / "script.py").write_text(text)
    command = [sys.executable, "script.py", *arguments]
    return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=PATIENCE_S)


def test_the_shortest_use_writes_and_prints_nothing(clip, tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    threads = cv2.getNumThreads()
    events = list(lowsky.detect(str(clip)))
    assert [event.label for event in events if event.alert_time is not None] == ["drone"]
    assert all(isinstance(event, lowsky.Event) and event.evidence == () for event in events)
    assert (list(tmp_path.iterdir()), capfd.readouterr().out, cv2.getNumThreads()) == ([], "", threads)


def test_callbacks_hear_what_the_files_hold(clip, tmp_path):
    heard, detections = [], []

    def on_alert(alert):
        heard.append(("alert", alert.id, threading.current_thread()))

    for event in lowsky.detect(clip, out=tmp_path, on_alert=on_alert, on_detection=detections.append):
        heard.append(("event", event.id, threading.current_thread()))

    events = whole_events(tmp_path)
    [alert] = alerts_among(events)
    main = threading.main_thread()
    assert heard.index(("alert", alert["id"], main)) < heard.index(("event", alert["id"], main))
    assert [name for kind, name, _ in heard if kind == "event"] == [event["id"] for event in events]
    lines = [detection.record() | {"box": list(detection.box)} for detection in detections]
    assert lines == records(tmp_path / "detections.jsonl")


def test_settings_can_be_given_directly(clip):
    quiet = lowsky.Settings(fusion=FusionSettings(alert_on=()))
    events = list(lowsky.detect(clip, config=quiet))
    assert events
    assert all(event.alert_time is None for event in events)


def test_failures_are_raised_after_the_other_sources(clip, tmp_path):
    events = []
    with pytest.raises(lowsky.SourceError, match=r"a\.mp4: no such file\n.*b\.mp4: no such file"):
        events.extend(lowsky.detect([tmp_path / "a.mp4", tmp_path / "b.mp4", clip]))
    assert "drone" in [event.label for event in events]


def test_no_sources_is_an_error():
    with pytest.raises(lowsky.LowskyError, match="no source"):
        list(lowsky.detect([]))


def test_leaving_the_loop_cleans_up(clip, long_clip, tmp_path):
    children = children_of(os.getpid())
    for _ in lowsky.detect([long_clip, clip], out=tmp_path):
        break
    assert children_of(os.getpid()) == children
    assert outcomes(tmp_path)["long.mp4"]["status"] == "stopped"
    assert len(whole_events(tmp_path)) == sum(outcome["events"] for outcome in outcomes(tmp_path).values())
    assert (tmp_path / "report.html").is_file()


def test_an_interrupt_in_the_caller_still_records_the_open_event(long_clip, tmp_path):
    def interrupt(_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        list(lowsky.detect(long_clip, out=tmp_path, on_alert=interrupt))
    assert alerts_among(whole_events(tmp_path))[0]["evidence"]


def test_the_stop_flag_ends_the_loop_with_the_open_events(long_clip):
    stop = threading.Event()
    events = list(lowsky.detect(long_clip, stop=stop, on_alert=lambda _: stop.set()))
    assert "drone" in [event.label for event in events]
    assert max(event.end for event in events) < 200


def test_a_bug_in_a_stage_is_a_failure_of_its_source(clip, tmp_path, monkeypatch):
    monkeypatch.setattr("lowsky.embedded.analysis.Analysis.finish", lambda _: 1 / 0)
    with pytest.raises(lowsky.SourceError, match=r"drone\.mp4: internal error \(ZeroDivisionError\)"):
        list(lowsky.detect(clip, out=tmp_path, evidence=False))
    assert len(alerts_among(whole_events(tmp_path))) == 1


def test_a_script_needs_no_main_guard_and_may_abandon_its_run(clip, long_clip, tmp_path):
    (tmp_path / "site.yaml").write_text("sources: {stray.mp4: {}}")
    script = """
import sys, lowsky
print("light" if "numpy" not in sys.modules else "heavy")
events = lowsky.detect(sys.argv[1:], out="out", config="site.yaml")
print(type(next(events)).__name__)
"""
    result = run_script(tmp_path, script, long_clip, clip)
    assert (result.returncode, result.stdout) == (0, "light\nEvent\n")
    assert result.stderr.count("\n") == 1
    assert "stray.mp4" in result.stderr
    assert whole_events(tmp_path / "out")
    assert (tmp_path / "out" / "report.html").is_file()
