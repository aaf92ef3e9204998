"""One camera shows one drone through every fault. These tests share a system, and the last ones end it."""

import av
import pytest

from tests.runs import wait_until
from tests.system.conftest import PASSWORD
from tests.system.faults import assert_same, assert_whole, drill, finished_events, single_worker_faults
from tests.system.system import System

FAULTS = single_worker_faults(store_away_s=5)


@pytest.fixture(scope="module")
def system(tmp_path_factory, camera):
    with System(tmp_path_factory.mktemp("one") / "data") as system:
        system.client.add_feed("camera", camera.address)
        wait_until(lambda: list(system.client.events(feed="camera", only_alerts=True)))
        yield system


def test_a_file_gives_the_embedded_events(system, video, expected):
    system.client.upload(video, "calm")
    assert_same(finished_events(system, "calm"), expected)


def test_every_service_has_its_metrics(system):
    wanted = {
        "decoder-1": ["frames_received_total"],
        "gate-1": ["regions_per_frame_count", "stream_lag_seconds"],
        "preprocess-1": ["stream_lag_seconds"],
        "detector": ["detector_replicas", "detector_batch_regions_count"],
        "fusion-1": ["frames_processed_total", "frames_shed_total", "stream_lag_seconds"],
        "archive-1": ["archive_backlog_events"],
        "gateway": ["alert_latency_seconds_count"],
    }
    for part, names in wanted.items():
        assert {f"lowsky_{name}" for name in names} <= {sample.name for sample in system.samples(part)}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_costs_no_event_and_doubles_none(system, camera, video, expected, fault):
    drill(system, camera, FAULTS[fault], video, expected, fault)
    assert len(list(system.client.events(feed="camera", only_alerts=True))) == 1


def test_removing_the_camera_closes_its_event_with_clips_that_play(system, tmp_path):
    system.client.remove_feed("camera")
    (event,) = [event for event in system.settled_events("camera") if event.HasField("alert_time")]
    assert_whole(system, event)
    clips = [path for path in system.client.download(event.id, tmp_path) if path.suffix == ".mp4"]
    assert len(clips) == len(event.evidence.clips)
    for path in clips:
        with av.open(path) as container:
            assert next(container.decode(video=0)).width == 640


def test_no_log_holds_a_secret(system):
    logs = system.logs()
    secrets = [value for name, value in system.settings.items() if "TOKEN" in name and "FILE" not in name]
    for secret in [PASSWORD, "p%40ss", system.settings["LOWSKY_S3_SECRET_KEY"], *secrets]:
        assert secret not in logs
