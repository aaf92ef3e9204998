import csv
import json
import re
import signal
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from types import SimpleNamespace

import pytest
from click.testing import CliRunner

from lowsky.bus.feeds import FeedRegistry
from lowsky.cli.main import app
from lowsky.v1.feeds_pb2 import FEED_STATE_WAITING
from tests.client.backstage import end_feed
from tests.client.evidence import FILES
from tests.gateway.serving import OPERATOR, stored_upload
from tests.runs import PATIENCE_S, started, wait_until


@pytest.fixture(autouse=True)
def pointed_at_the_gateway(own_environment, gateway, monkeypatch):
    monkeypatch.setenv("LOWSKY_ADDRESS", gateway.address)
    monkeypatch.setenv("LOWSKY_TOKEN", OPERATOR)
    monkeypatch.setenv("LOWSKY_PLAINTEXT", "1")
    for name, value in ("GRPC_VERBOSITY", "NONE"), ("OPENBLAS_NUM_THREADS", "1"):
        monkeypatch.setenv(name, value)  # or the commands would set them for all later tests


def run(*arguments, status=0, **options):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False, **options)
    assert result.exit_code == status, result.output
    # The gateway runs in this process, and its log, whose lines start with the date, shares the stream.
    return SimpleNamespace(stdout=result.stdout, stderr=re.sub(r"(?m)^\d{4}-.*\n", "", result.stderr))


def lines(*arguments, **options):
    return [json.loads(line) for line in run(*arguments, "--json", **options).stdout.splitlines()]


def test_feeds(tmp_path):
    settings = tmp_path / "feed.yaml"
    assert "No feeds" in run("feeds", "list").stdout
    settings.write_text("gate: {max_candidates: 5}")
    run("feeds", "add", "north", "-", "--settings", settings, input="rtsp://me:hunter2@127.0.0.1/a\n")
    assert "max_candidates" in run("feeds", "get", "north").stdout
    assert run("feeds", "list").stdout.splitlines()[1].split() == [
        *("north", "waiting", "0.0", "0.0", "0.0", "sky", "rtsp://127.0.0.1/a")
    ]
    run("feeds", "update", "north", "--url", "rtsp://127.0.0.1/b")
    [feed] = lines("feeds", "list")
    assert (feed["version"], feed["declared"], feed["url"]) == (2, False, "rtsp://127.0.0.1/b")
    assert feed["settings"] and feed["status"]["frames_shed"] == 0

    settings.write_text("gate: {max_candidate: 5}")
    assert "did you mean" in run("feeds", "update", "north", "--settings", settings, status=1).stderr
    assert "Give --url" in run("feeds", "update", "north", status=2).stderr
    run("feeds", "remove", "north")
    assert run("feeds", "get", "north", status=1).stderr.count("\n") == 1
    assert "UTF-8" in run("feeds", "get", "\udcff", status=1).stderr


def test_upload_goes_on_after_a_bad_file_and_reports_each_end(tmp_path, client, bus):
    paths = [tmp_path / name for name in ("absent.mp4", "good.mp4", "cut.mp4")]
    for path in paths[1:]:
        path.write_bytes(b"video")

    def end_both():
        wait_until(lambda: [feed.status.state for feed in client.feeds()] == [FEED_STATE_WAITING] * 2)
        end_feed(bus, "good.mp4")
        end_feed(bus, "cut.mp4", "the file is cut short")

    with ThreadPoolExecutor() as pool:
        pool.submit(end_both)
        result = run("feeds", "upload", *paths, "--wait", status=1)
    assert "Finished good.mp4" in result.stdout
    assert result.stderr.splitlines() == [
        f"error: {paths[0]}: No such file or directory",
        "error: cut.mp4: the file is cut short",
    ]


def test_listing_events(writer, monkeypatch):
    writer.event("old", timedelta(hours=3), alert_time=0)
    writer.event("new", label="bird\x1b[2J")
    new, old = lines("events", "list")
    assert (new["revision"], new["closed"], new["alert_time"], old["alert_time"]) == (1, False, None, 0)
    assert lines("events", "list", "--since", "2h") == lines("events", "list", "--limit", 1) == [new]
    assert lines("events", "list", "--until", new["started_at"]) == lines("events", "get", "old") == [old]
    assert lines("events", "list", "--alerts") == [old]
    for time in ("yesterday", "99999999999d"):
        assert "an age like" in run("events", "list", "--since", time, status=2).stderr
    monkeypatch.setattr("lowsky.cli.events.TABLE_ROWS", 1)
    table = run("events", "list", color=True)
    assert r"bird\x1b[2J" in table.stdout and "older events" in table.stderr


def test_places_are_shown_and_exported(writer, tmp_path):
    place = {"lat": 47.5, "lon": 8.25, "error_m": 2, "zone": "Süd", "severity": "high", "alert_time": 1}
    writer.event("a-7", merged=["b-1"], **place)
    writer.event("b-1", merged_into="a-7", **place)
    writer.event("c-1", timedelta(hours=1), bearing=212, elevation=4, position_note="one camera")
    _, placed, lone = run("events", "list").stdout.splitlines()
    assert "ALERT, high" in placed and "47.500000, 8.250000" in placed and "Süd" in placed
    assert "bearing 212" in lone and "one camera" in run("events", "get", "c-1").stdout
    assert len(lines("events", "list", "--with-merged", "--zone", "Süd", "--severity", "medium")) == 2

    (feature,) = json.loads(run("events", "export").stdout)["features"]
    assert feature["geometry"]["coordinates"] == [8.25, 47.5]
    assert feature["properties"].items() >= (place | {"id": "a-7", "source": "north", "track": 7}).items()
    assert "<Placemark>" not in run("events", "export", "--format", "kml", "--until", "30m").stdout
    run("events", "export", "--out", tmp_path / "all.CSV")
    with (tmp_path / "all.CSV").open(encoding="utf-8-sig", newline="") as file:
        assert [(row["id"], row["zone"]) for row in csv.DictReader(file)] == [("a-7", "Süd"), ("c-1", "")]
    assert "geojson, kml, csv" in run("events", "export", "--out", tmp_path / "a.txt", status=1).stderr
    assert not (tmp_path / "a.txt").exists()


def test_an_upload_takes_the_telemetry_beside_it_or_the_one_that_is_named(tmp_path, bus, deployment):
    for name in ("flight.mp4", "labelled.mp4"):
        (tmp_path / name).write_bytes(b"video")
    (tmp_path / "flight.SRT").write_text(
        "1\n00:00:00,000 --> 00:00:01,000\n[latitude: 47.5] [longitude: 8.25]\n"
    )
    (tmp_path / "labelled.csv").write_text("frame,x,y\n0,1,2\n")
    (tmp_path / "feed.yaml").write_text("camera: {telemetry: flight.SRT, pitch: -90}")
    run("feeds", "upload", tmp_path / "flight.mp4", tmp_path / "labelled.mp4")
    run("feeds", "upload", tmp_path / "labelled.mp4", "--id", "named", "--settings", tmp_path / "feed.yaml")
    uploads = [stored_upload(deployment, record.feed.id).contents for record in FeedRegistry(bus).all()]
    sent = [(upload.telemetry.name, upload.telemetry_optional) for upload in uploads]
    assert sent == [("flight.SRT", True), ("", False), ("flight.SRT", False)]
    absent = run(
        "feeds", "upload", tmp_path / "flight.mp4", "--id", "a", "--telemetry", "absent.srt", status=1
    )
    assert "absent.srt: No such file" in absent.stderr


def test_evidence_is_held_downloaded_verified_and_indexed_again(writer, bus, tmp_path):
    writer.archived("a")
    clip = writer.archived("b").evidence.clips[0].video
    run("events", "hold", "a", "b")
    run("events", "release", "b")
    assert "clip-1.mp4 (2,500,000 bytes)" in run("events", "get", "a").stdout
    run("events", "download", "a", "--out", tmp_path)
    assert {path.name for path in (tmp_path / "a").iterdir()} == {*FILES, "manifest.json"}

    bus.durable.flushdb()
    assert lines("events", "rebuild") == [{"events": 2, "held": 1, "problems": [], "reviewed": 0}]
    assert run("events", "verify").stdout == "Checked 6 files of 2 events: 0 problems.\n"
    writer.bucket.delete(clip.key)
    assert "b: clip-1.mp4 is missing" in run("events", "verify", status=1).stdout
    assert lines("events", "verify", "a") == [{"files_checked": 3, "problems": [], "id": "a"}]


def test_alerts_are_acknowledged_dismissed_and_freed_again(writer):
    writer.event("lamp", alert_time=1, stationary=True)
    assert len(lines("events", "list", "--alerts", "--unacknowledged")) == 1
    assert run("events", "acknowledge", "lamp").stdout == "Acknowledged lamp.\n"
    assert not lines("events", "list", "--unacknowledged")
    assert "stays quiet" in run("events", "dismiss", "lamp").stdout
    assert "dismissed, silencing" in run("events", "list", "--silencing", "--verdict", "dismissed").stdout
    assert "dismissed" in run("events", "export", "--format", "csv").stdout
    (freed,) = lines("events", "retract", "lamp")
    assert (freed["verdict"], freed["silencing"], len(freed["reviews"])) == ("VERDICT_UNSPECIFIED", False, 3)


def test_a_joined_event_is_held_and_downloaded_with_its_other_views(writer, tmp_path):
    writer.archived("a", merged=["b"])
    writer.archived("b", merged_into="a")
    run("events", "hold", "a")
    assert len(lines("events", "list", "--held", "--with-merged")) == 2
    assert [saved["id"] for saved in lines("events", "download", "a", "--out", tmp_path)] == ["a", "b"]
    assert "of 2 events" in run("events", "verify").stdout
    run("events", "release", "a")
    assert not lines("events", "list", "--held", "--with-merged")


def test_watch_flushes_each_line_resumes_and_ends_quietly(writer):
    with started("events", "watch", "--json") as process:
        assert process.stderr.readline().startswith("Watching")
        writer.event("a")
        cursor = json.loads(process.stdout.readline())["cursor"]
        process.stdout.close()
        writer.event("b", alert_time=1)
        assert process.stderr.read() == ""
        assert process.wait(PATIENCE_S) == 1
    with started("events", "watch", "--cursor", cursor) as process:
        assert process.stdout.readline().split()[-4:] == ["ALERT,", "open", "north", "b"]
        process.send_signal(signal.SIGINT)
        assert process.wait(PATIENCE_S) == 130
        assert process.stderr.read().count("\n") == 1
