"""Each fault, as a function that returns when the broken part is back, and the drill that survives them."""

import math
import time
from functools import partial

import pytest

import lowsky
from lowsky.sketch.clip import write_clip
from lowsky.v1.feeds_pb2 import FEED_STATE_DOWN, FEED_STATE_FINISHED
from tests import scenes
from tests.runs import PATIENCE_S, wait_until
from tests.system.system import frozen, watching

LOOP_S = 8


def write_circling_drone(path):
    """A loop with no seam, so that a camera which plays it shows one endless event."""

    def place(time):
        angle = 2 * math.pi * time / LOOP_S
        return 320 + 25 * math.cos(angle), 170 + 15 * math.sin(angle)

    write_clip(path, scenes.scene(scenes.drone(place, size=24)), LOOP_S)
    return path


def kill(part, system, camera):
    system.kill(part)


def stop_store(seconds, system, camera):
    with system.kept_down("minio"):
        time.sleep(seconds)


def freeze_camera(system, camera):
    with frozen(camera.server.pid):
        wait_until(lambda: system.client.feed("camera").status.state == FEED_STATE_DOWN)


def freeze_owner(stage, system, camera):
    """Until all its leases have gone to the other worker."""
    leases = partial(system.redis.hvals, f"lowsky:leases:{stage}")
    uid = system.redis.hget("lowsky:feed-ids", "camera")
    worker = system.redis.hget(f"lowsky:leases:{stage}", uid).split()[0]
    with system.frozen(system.owner(stage, "camera")):
        wait_until(lambda: leases() and not any(holder.startswith(worker) for holder in leases()))
        time.sleep(2)


def single_worker_faults(store_away_s):
    parts = ["decoder-1", "gate-1", "preprocess-1", "detector", "fusion-1", "archive-1", "gateway"]
    return {f"kill {part}": partial(kill, part) for part in [*parts, "redis", "media-redis"]} | {
        "stop minio": partial(stop_store, store_away_s),
        "freeze the camera": freeze_camera,
    }


TWO_WORKER_FAULTS = {f"freeze a {stage}": partial(freeze_owner, stage) for stage in ("decoder", "fusion")}


def drill(system, camera, fault, video, expected, name):
    """Strikes while a file's event and the camera's are open. Gives the seconds until the camera flows."""
    with watching(system.client, feed=name) as heard:
        system.client.upload(video, name)
        wait_until(lambda: heard)
        fault(system, camera)
        back = time.monotonic()
        system.await_flow("camera")
        resumed = time.monotonic() - back
        events = finished_events(system, name)
        assert_same(events, expected)
        wait_until(lambda: {(e.id, e.revision) for e in events} <= {(e.id, e.revision) for e in heard})
    for event in events:
        assert [e.revision for e in heard if e.id == event.id] == list(range(1, event.revision + 1))
    return resumed


def finished_events(system, feed):
    status = system.client.wait(feed, PATIENCE_S).status
    assert (status.state, status.frames_shed) == (FEED_STATE_FINISHED, 0), status
    events = system.settled_events(feed)
    for event in events:
        assert_whole(system, event)
    return events


def embedded_events(video):
    return list(lowsky.detect(video))


def assert_same(events, expected):
    by_track = sorted(events, key=lambda event: int(event.id.rpartition("-")[2]))
    expected = sorted(expected, key=lambda event: event.track)
    alerts = [event.alert_time if event.HasField("alert_time") else None for event in by_track]
    assert [(e.label, e.start, e.end) for e in by_track] == [(e.label, e.start, e.end) for e in expected]
    assert alerts == [event.alert_time for event in expected]
    assert [event.score for event in by_track] == pytest.approx([e.score for e in expected], abs=0.002)


def assert_whole(system, event):
    assert event.evidence.snapshot.size and event.evidence.clips, event
    assert event.evidence.clips[0].start <= event.start and event.evidence.clips[-1].end >= event.end - 1
    assert not system.client.verify(event.id).problems
