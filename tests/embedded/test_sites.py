"""Three drawn cameras that film one drone, at different rates and from different moments."""

import math
import os
import shutil
import signal
from datetime import UTC, datetime

import numpy as np
import pyogrio
import pytest
import yaml

import lowsky
from lowsky.core.pose import Lens
from lowsky.geo.camera import Camera
from lowsky.geo.earth import LocalFrame
from lowsky.sketch.clip import write_clip
from tests import runs, scenes
from tests.media import ffmpeg

HERE = LocalFrame(47, 8, 400)
EPOCH = 1_800_000_000
CAMERAS = {  # east, north, yaw, frames a second, seconds after the flight's start
    "west.mp4": (-40, 0, 30, 30, 0),
    "east.mp4": (45, 5, 325, 25, 0.31),
    "north.mp4": (10, 150, 185, 20, 0.77),
}


def flight(time):
    return np.array([-8 + 3 * time, 70 + time, 30 + math.sin(time)])


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder, sources = tmp_path_factory.mktemp("site"), {}
    for name, (east, north, yaw, fps, late) in CAMERAS.items():
        camera, origin = Camera(Lens.from_fov(50), scenes.SIZE, yaw, 15, 0), np.array([east, north, 0])

        def path(time, camera=camera, origin=origin, late=late):
            return tuple(camera.project(flight(time + late) - origin)[0])

        write_clip(folder / name, scenes.scene(scenes.drone(path, size=22)), 5, fps)
        lat, lon, _ = map(float, HERE.to_geodetic(origin))
        start = datetime.fromtimestamp(EPOCH + late, UTC).isoformat()
        sources[name] = {"camera": {"lat": lat, "lon": lon, "yaw": yaw, "start": start}}
    common = {"above_sea_m": 400, "above_ground_m": 4, "pitch": 15, "horizontal_fov": 50, "angle_error": 0.2}
    settings = {"camera": common, "fusion": {"alert_on": ["drone", "helicopter", "unknown"]}}
    (folder / "site.yaml").write_text(yaml.safe_dump(settings | {"sources": sources}))
    return folder


@pytest.fixture(scope="module")
def run(site, tmp_path_factory):
    out = tmp_path_factory.mktemp("out")
    result = runs.lowsky("detect", site, "--config", site / "site.yaml", "--out", out)
    assert (result.returncode, result.stderr) == (0, "")
    return result, out


def test_one_drone_seen_by_three_cameras_is_one_event_and_one_alert(run):
    result, out = run
    [main] = [event for event in runs.whole_events(out) if "merged_into" not in event]
    views = [event for event in runs.whole_events(out) if event != main]
    assert [view["merged_into"] for view in views] == [main["id"]] * 2
    assert all(event["evidence"] for event in [main, *views])
    assert result.stdout.count("ALERT") == 1 and main["alert_time"] is not None
    assert sum(source["events"] for source in runs.outcomes(out).values()) == 1
    assert (main["speed_m_s"], main["heading"]) == (pytest.approx(3.16, abs=0.7), pytest.approx(72, abs=12))
    assert (out / "report.html").read_text().count("Another view") == 2


def test_positions_are_within_their_error(run):
    lines = runs.records(run[1] / "detections.jsonl")
    placed = [line for line in lines if "lat" in line]
    assert len(placed) > 0.7 * len(lines) and all("bearing" in line for line in lines)
    for line in placed:
        truth = flight(line["time"] + CAMERAS[os.path.basename(line["source"])][-1])  # noqa: PTH119
        miss = math.dist(HERE.to_local(line["lat"], line["lon"], line["above_sea_m"]), truth)
        assert miss < min(line["error_m"], 1)
        assert line["above_ground_m"] == pytest.approx(truth[2] + 4, abs=1)


@pytest.mark.parametrize("name", ["events.geojson", "events.kml", "events.csv"])
def test_the_event_is_exported(run, name):
    assert pyogrio.read_info(run[1] / name, force_feature_count=True)["features"] == 1


def test_the_order_of_the_sources_and_a_missing_one_change_nothing(run, site):
    sources = [site / name for name in [*sorted(CAMERAS, reverse=True), "gone.mp4"]]
    events = []
    with pytest.raises(lowsky.SourceError, match=r"gone\.mp4"):
        events.extend(lowsky.detect(sources, config=site / "site.yaml"))
    stored = runs.records(run[1] / "events.jsonl")
    assert {e.id: e.record() for e in events} == {e["id"]: e | {"evidence": ()} for e in stored}


def test_a_dead_worker_does_not_hold_up_the_other_cameras(site, tmp_path):
    shutil.copy(site / "site.yaml", tmp_path)
    for name in CAMERAS:
        ffmpeg("-stream_loop", 7, "-i", site / name, "-c", "copy", tmp_path / name)
    options = "--config", tmp_path / "site.yaml", "--out", tmp_path / "out", "--no-evidence"
    with runs.started("detect", tmp_path, *options) as process:
        assert process.stdout.readline().startswith("ALERT")
        os.kill(runs.children_of(process.pid)[0], signal.SIGKILL)
        assert process.wait() == 1
    statuses = sorted(source["status"] for source in runs.outcomes(tmp_path / "out").values())
    assert statuses == ["failed", "finished", "finished"]
    events = runs.whole_events(tmp_path / "out")
    ids = [event["id"] for event in events]
    assert len(ids) == len(set(ids)) and runs.alerts_among(events)
    assert {event.get("merged_into") for event in events} <= {None, *ids}


def test_recordings_of_a_named_site_need_their_start(site, tmp_path):
    (tmp_path / "site.yaml").write_text("site: yard")
    with pytest.raises(lowsky.LowskyError, match=r"east\.mp4: camera\.start is needed"):
        next(lowsky.detect(site, config=tmp_path / "site.yaml"))
