"""These tests share a system with two workers for each stage, and the last one restarts it."""

import json
import shutil
import threading
import time
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

import av
import psutil
import pytest

from lowsky import detect
from lowsky.client import Frame
from lowsky.client.errors import CallError
from lowsky.client.records import record_of
from lowsky.core.bundle import MANIFEST, SHIPPED
from lowsky.core.place import PLACE_FIELDS
from lowsky.v1.common_pb2 import Pose
from lowsky.v1.feeds_pb2 import FEED_STATE_DOWN, FEED_STATE_FAILED, FEED_STATE_FINISHED, FEED_STATE_RUNNING
from tests.decoder.test_streams import served
from tests.embedded.test_sites import site  # noqa: F401
from tests.fusion.stage import MIDNIGHT, SPOTS, metres_off
from tests.media import cut_short, ffmpeg, write_dot_video
from tests.runs import PATIENCE_S, is_running, lowsky, wait_until
from tests.servers import free_port
from tests.system.faults import (
    TWO_WORKER_FAULTS,
    assert_same,
    assert_whole,
    drill,
    embedded_events,
    finished_events,
)
from tests.system.site import circle, pushing
from tests.system.system import System, watching
from tests.telemetry.writing import bracketed, subtitles


@pytest.fixture(scope="module")
def system(tmp_path_factory, camera):
    folder = tmp_path_factory.mktemp("two")
    (folder / "site.yaml").write_text(json.dumps({"feeds": {"declared": {"url": camera.address}}}))
    with System(folder / "data", "--workers", 2, "--config", folder / "site.yaml") as system:
        yield system


def test_files_side_by_side_give_the_embedded_events(system, video, expected):
    for name in "abc":
        system.client.upload(video, name)
    for name in "abc":
        assert_same(finished_events(system, name), expected)


def test_the_same_file_again_overwrites_its_events_and_keeps_their_holds(system, video):
    before = system.settled_events("a")
    system.client.hold(before[0].id)
    system.client.remove_feed("a")
    system.client.upload(video, "a")
    assert {(e.id, e.held) for e in finished_events(system, "a")} == {(e.id, e is before[0]) for e in before}


MAST = {"lat": 47.4, "lon": 8.5, "above_ground_m": 6, "yaw": 200, "pitch": 12}


def assert_same_places(system, path, settings, tmp_path):
    settings |= {"picture_zones": {"left": [[0, 0], [640, 0], [640, 720], [0, 720]]}}
    (tmp_path / "site.yaml").write_text(json.dumps(settings))
    system.client.upload(path, settings=settings)
    expected = list(detect(path, config=tmp_path / "site.yaml"))
    assert_same(finished_events(system, path.name), expected)
    records = {record["track"]: record for record in system.client.records(feed=path.name)}
    for event in expected:
        wanted = {key: getattr(event, key) for key in (*PLACE_FIELDS, "rule", "severity")}
        assert {key: records[event.track].get(key) for key in wanted} == pytest.approx(wanted, abs=0.02)
    assert all(event.bearing for event in expected)
    return [records[event.track] for event in expected if event.alert_time]


def test_a_file_with_a_fixed_pose_and_rules_gives_the_embedded_places(system, clip, tmp_path):
    untimed = {"name": "always", "severity": "high"}
    timed = {"name": "by the clock", "severity": "critical", "schedule": [{"start": "03:00", "end": "03:01"}]}
    settings = {"camera": MAST | {"horizontal_fov": 40}, "time_zone": "UTC", "rules": [untimed, timed]}
    assert assert_same_places(system, shutil.copy(clip, tmp_path / "mast.mp4"), settings, tmp_path)


def test_a_file_with_an_srt_beside_it_gives_the_embedded_places_and_times(system, clip, tmp_path):
    turning = (f"[rel_alt: 50 abs_alt: 500] [gb_yaw: {20 + n} gb_pitch: 5 gb_roll: 0]" for n in range(12))
    (tmp_path / "flight.srt").write_text(subtitles(bracketed(47, more=more) for more in turning))
    settings = {"camera": {"horizontal_fov": 40, "start": "2026-05-01T12:00:00Z"}}
    alert, *_ = assert_same_places(system, shutil.copy(clip, tmp_path / "flight.mp4"), settings, tmp_path)
    assert alert["started_at"].startswith("2026-05-01T12:00:0") and 0 < alert["bearing"] < 55
    assert not [*(system.data / "minio/lowsky/uploads").glob("*")]


def test_three_pushed_cameras_give_one_placed_event_through_the_death_of_their_worker(system):
    def main_event(after_s=0):
        found = [event for name in SPOTS for event in system.client.events(feed=name, only_alerts=True)]
        is_joined = len(found) == 1 and len(found[0].merged) >= 2 and found[0].end > after_s
        return is_joined and found[0].HasField("lat") and not found[0].position_note and found[0]

    with pushing(system.client, {"site": "field", "rules": [{"name": "any", "severity": "high"}]}):
        wait_until(main_event)
        (owner,) = {system.owner("fusion", name) for name in SPOTS}
        with watching(system.client, only_alerts=True) as heard:
            (first,) = (e for name in SPOTS for e in system.client.events(feed=name, only_alerts=True))
            system.kill(owner)
            wait_until(lambda: main_event(after_s=first.end + 12))
    views = [event for name in SPOTS for event in system.settled_events(name) if event.label == "drone"]
    (event,) = [event for event in views if not event.merged_into]
    assert {each.id for each in heard if each.feed in SPOTS} == {first.id} == {event.id}
    assert (event.rule, event.severity) == ("any", "high")
    assert metres_off(event, circle(event.ended_at.ToMilliseconds() / 1000 - MIDNIGHT)) < event.error_m < 10
    assert all(view.evidence.clips and not system.client.verify(view.id).problems for view in views)


def test_a_sites_recordings_give_the_embedded_joined_event(system, site):  # noqa: F811
    result = lowsky(
        "feeds", "upload", site, "--settings", site / "site.yaml", "--wait", "--data", system.data
    )
    assert result.returncode == 0, result.stderr
    expected = {Path(event.source).name: event for event in detect(site, config=site / "site.yaml")}
    assert sorted(bool(event.merged_into) for event in expected.values()) == [False, True, True]
    for name, event in expected.items():
        (view,) = finished_events(system, f"{site.name}/{name}")
        record, keys = record_of(view), ("label", "start", "end", *PLACE_FIELDS)
        assert bool(view.merged_into) == bool(event.merged_into) and event.lat
        assert {key: record.get(key) for key in keys} == pytest.approx(
            {key: getattr(event, key) for key in keys}
        )


def test_a_turned_h265_file_gets_upright_evidence(system, clip, tmp_path):
    small, turned = tmp_path / "small.mp4", tmp_path / "turned.mp4"
    x265 = ["-c:v", "libx265", "-preset", "ultrafast", "-x265-params", "log-level=none"]
    ffmpeg("-i", clip, "-t", 5, "-vf", "crop=640:480:0:100,transpose=1", *x265, small)
    ffmpeg("-i", small, "-c", "copy", "-metadata:s:v", "rotate=90", turned)
    system.client.upload(turned)
    events = finished_events(system, "turned.mp4")
    assert_same(events, embedded_events(turned))
    first = next(
        path for path in system.client.download(events[0].id, tmp_path / "got") if path.suffix == ".mp4"
    )
    with av.open(first) as container:
        stream, wanted = container.streams.video[0], events[0].evidence.clips[0]
        assert (stream.name, stream.cctx.width, stream.cctx.height) == ("h264", wanted.width, wanted.height)


def test_a_file_behind_http_gives_the_embedded_events(system, video, expected):
    with served(video.parent) as address:
        system.client.add_feed("http", f"{address}/{video.name}")
        wait_until(
            lambda: system.client.feed("http").status.state in (FEED_STATE_FINISHED, FEED_STATE_FAILED)
        )
    assert_same(finished_events(system, "http"), expected)


def test_a_file_that_changes_size_gets_clips_of_both_sizes(system, clip, tmp_path):
    first, second, joined = (tmp_path / f"{name}.ts" for name in ("first", "second", "joined"))
    ffmpeg("-i", clip, "-t", 5, "-c", "copy", first)
    ffmpeg("-ss", 5, "-i", clip, "-t", 3, "-s", "960x540", "-c:v", "libx264", "-preset", "ultrafast", second)
    joined.write_bytes(first.read_bytes() + second.read_bytes())
    system.client.upload(joined)
    events = finished_events(system, "joined.ts")
    assert_same(events, embedded_events(joined))
    assert [part.width for part in events[0].evidence.clips] == [1280, 960]


def test_bad_files_and_a_dead_camera_say_why(system, clip, tmp_path):
    (tmp_path / "notes.mp4").write_text("not a video\n" * 100)
    ffmpeg("-i", clip, "-c", "copy", "-movflags", "+faststart", tmp_path / "cut.mp4")
    system.client.upload(tmp_path / "notes.mp4")
    system.client.upload(cut_short(tmp_path / "cut.mp4", 0.6))
    system.client.add_feed("dead", f"rtsp://admin:hunter2@127.0.0.1:{free_port()}/main")
    for name, cause in [("notes.mp4", "not a"), ("cut.mp4", "cut off")]:
        status = system.client.wait(name, PATIENCE_S).status
        assert status.state == FEED_STATE_FAILED and cause in status.last_error
    assert_whole(system, system.settled_events("cut.mp4")[0])
    wait_until(lambda: system.client.feed("dead").status.state == FEED_STATE_DOWN)
    feed = system.client.feed("dead")
    assert "refused" in feed.status.last_error and "hunter2" not in str(feed)
    system.client.remove_feed("dead")


def test_bad_messages_become_dead_letters_and_stop_nothing(system):
    uid = system.redis.hget("lowsky:feed-ids", "declared").decode()
    for stream in [*system.media.keys("lowsky:frames:*"), "lowsky:regions:file", f"lowsky:parcels:{uid}"]:
        system.media.xadd(stream, {"m": b"\xff\xff\xff"})
    system.redis.xadd(f"lowsky:log:{uid}", {"m": b"\xff\xff\xff"})
    stages = {b"gate", b"preprocess", b"fusion", b"archive"}
    wait_until(
        lambda: {letter[b"stage"] for _, letter in system.redis.xrange("lowsky:dead-letters")} == stages
    )
    system.await_flow("declared")


def test_a_feeds_model_and_camera_change_while_it_runs(system, camera):
    bundle = shutil.copytree(SHIPPED, system.data / "models/.draft")
    manifest = json.loads((bundle / MANIFEST).read_text())
    (bundle / MANIFEST).write_text(json.dumps(manifest | {"classes": ["uav", *manifest["classes"][1:]]}))
    bundle.rename(bundle.with_name("renamed"))
    pids = system.parts
    with av.open(camera.video) as container:
        pictures = [frame.to_ndarray(format="gray") for frame in container.decode(video=0)]
    done, epoch = threading.Event(), datetime(2020, 1, 1, tzinfo=UTC)

    def frames(pictures):
        for index in range(10**6):
            if done.wait(0.03):
                return
            yield Frame(pictures[index % len(pictures)], epoch + timedelta(seconds=index / 30), Pose(yaw=212))

    system.client.add_feed("pushed", settings={"fusion": {"alert_on": []}})
    pushing = threading.Thread(target=system.client.push, args=("pushed", frames(pictures)))
    pushing.start()
    try:
        wait_until(lambda: list(system.client.events(feed="pushed")))
        settings = {"fusion": {"alert_on": ["uav"]}, "camera": {"pitch": 0, "horizontal_fov": 20}}
        system.client.update_feed("pushed", model="renamed", settings=settings)
        wait_until(lambda: list(system.client.events(feed="pushed", only_alerts=True)))
    finally:
        done.set()
        pushing.join()
    system.client.remove_feed("pushed")
    event = next(event for event in system.settled_events("pushed") if event.HasField("alert_time"))
    assert (event.label, event.camera_pose.yaw, event.started_at.ToDatetime().year) == ("uav", 212, 2020)
    assert event.bearing == pytest.approx(212, abs=1)
    assert_whole(system, event)
    assert system.parts == pids


def test_a_picture_is_searched_at_once(system, camera):
    with av.open(camera.video) as container:
        picture = next(container.decode(video=0)).to_ndarray(format="gray")

    def still_model_answers():
        try:
            return system.client.detect(picture).width == 640
        except CallError as error:
            assert "is starting" in str(error)  # it is loaded on first use

    wait_until(still_model_answers)
    found = system.client.detect(picture, "sky").detections  # the still model doesn't know drawn drones
    assert any(
        abs(d.box.x + d.box.width / 2 - 345) < 10 and abs(d.box.y + d.box.height / 2 - 170) < 10
        for d in found
    )


@pytest.mark.parametrize("fault", TWO_WORKER_FAULTS)
def test_an_owner_that_wakes_without_its_lease_harms_nothing(system, camera, video, expected, fault):
    if not any(feed.id == "camera" for feed in system.client.feeds()):
        system.client.add_feed("camera", camera.address)
    wait_until(lambda: list(system.client.events(feed="camera", only_alerts=True)))
    drill(system, camera, TWO_WORKER_FAULTS[fault], video, expected, fault)
    assert len(list(system.client.events(feed="camera", only_alerts=True))) == 1


def test_a_wiped_index_is_rebuilt_from_the_bucket_with_its_holds(system):
    system.client.remove_feed("camera")
    before = {feed: system.settled_events(feed) for feed in ("a", "camera")}
    wait_until(lambda: all(revision_saved(system, event) for events in before.values() for event in events))
    system.redis.delete(*system.redis.keys("lowsky:event*"))
    assert not list(system.client.events(feed="a"))
    assert lowsky("events", "rebuild", "--data", system.data).returncode == 0
    assert {feed: system.settled_events(feed) for feed in before} == before
    assert [event.feed for event in system.client.events(only_held=True)] == ["a"]
    assert lowsky("events", "verify", "--data", system.data).returncode == 0


def revision_saved(system, event):
    return not system.redis.sismember("lowsky:event-unsaved", event.id)


def test_a_hundred_small_feeds_run(system, camera, tmp_path):
    camera.play(write_dot_video(tmp_path / "dot.mp4", 20, (96, 64), rate=2, gop=2), "small")
    names = [f"small-{number}" for number in range(100)]
    for name in names:
        system.client.add_feed(name, camera.address.replace("/sky", "/small"))

    def all_run():
        time.sleep(0.5)
        statuses = [feed.status for feed in system.client.feeds() if feed.id in names]
        return all(status.state == FEED_STATE_RUNNING and status.frames_processed for status in statuses)

    wait_until(all_run)
    wait_until(lambda: {system.metric(f"decoder-{n}", "lowsky_feeds_leased") for n in (1, 2)} == {50, 51})
    for name in names:
        system.client.remove_feed(name)
    wait_until(lambda: system.redis.hlen("lowsky:feeds") == system.redis.hlen("lowsky:feed-ids"))


def test_it_listens_on_loopback_stops_cleanly_and_keeps_its_data(system):
    processes = system.processes()
    listening = {c.laddr.ip for p in processes for c in connections(p) if c.status == psutil.CONN_LISTEN}
    assert listening <= {"127.0.0.1", "::1", "::ffff:127.0.0.1"}
    events = system.settled_events("a")
    system.__exit__()
    assert system.up.returncode == 0
    wait_until(lambda: not any(is_running(process.pid) for process in processes))
    system.__enter__()
    assert system.settled_events("a") == events
    assert_whole(system, events[0])
    system.await_flow("declared")


def connections(process):
    with suppress(psutil.NoSuchProcess):
        return process.net_connections("tcp")
    return []
