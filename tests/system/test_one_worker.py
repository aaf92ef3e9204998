"""One camera shows one drone through every fault. These tests share a system, and the last ones end it."""

import shutil
import threading
from datetime import UTC, datetime, timedelta
from itertools import count, takewhile
from pathlib import Path

import av
import pytest

import lowsky
from lowsky.client import Frame
from lowsky.core.errors import SourceError
from lowsky.core.settings import Settings
from lowsky.embedded.finder import Finder
from tests import runs
from tests.closed import Tries
from tests.monitoring.prometheus import RULES, dashboard_queries, scraping, watched_series
from tests.painted import picture, write_bundle, write_export, write_flight
from tests.runs import wait_until
from tests.system import monitored, patrols
from tests.system.conftest import PASSWORD
from tests.system.faults import assert_same, assert_whole, drill, finished_events, single_worker_faults
from tests.system.system import System

FAULTS = single_worker_faults(store_away_s=5)


@pytest.fixture(scope="module")
def tries():
    with Tries() as tries:
        yield tries


@pytest.fixture(scope="module")
def system(tmp_path_factory, camera, tries):
    folder = tmp_path_factory.mktemp("one")
    with monitored.site_with_an_outlet(folder) as site, System(folder / "data", "--config", site) as system:
        system.client.add_feed("camera", camera.address)
        wait_until(lambda: list(system.client.events(feed="camera", only_alerts=True)))
        yield system


def test_a_file_gives_the_embedded_events(system, video, expected):
    system.client.upload(video, "calm")
    assert_same(finished_events(system, "calm"), expected)


def test_a_model_of_boxes_gives_the_embedded_results_in_sky_video_on_patrol_and_in_a_picture(
    system, tmp_path
):
    video, model = write_flight(tmp_path / "flight.mp4", seconds=3), write_export(tmp_path / "yolo.onnx")
    served = Path(shutil.copy(model, system.data / "models/.copying")).rename(
        system.data / "models/yolo.onnx"
    )
    for profile in ("sky", "patrol"):
        expected = list(lowsky.detect(video, model=model, config=Settings(profile=profile)))
        assert {event.label for event in expected} == {"drone", "bird"}
        system.client.upload(video, profile, "yolo", {"profile": profile})
        assert_same(finished_events(system, profile), expected)
    photo = picture((1000, 700), ("drone", (305, 100, 30, 20)), ("bird", (800, 600, 12, 12)))
    found = [
        (d.label, (d.box.x, d.box.y, d.box.width, d.box.height))
        for d in system.client.detect(photo, "yolo").detections
    ]
    assert (
        found == [(finding.label, finding.box) for finding in Finder(model).find(photo)] and len(found) == 2
    )

    system.client.add_feed("flying", model="yolo", settings={"profile": "patrol"})
    start, done = datetime(2020, 1, 1, tzinfo=UTC), threading.Event()
    frames = (
        Frame(photo, start + timedelta(seconds=n / 2))
        for n in takewhile(lambda _: not done.wait(0.3), count())
    )
    pushing = threading.Thread(target=system.client.push, args=("flying", frames))
    pushing.start()
    try:
        wait_until(
            lambda: {event.label for event in system.client.events(feed="flying")} == {"drone", "bird"}
        )
    finally:
        done.set()
        pushing.join()
    for feed in ("sky", "patrol", "flying"):
        system.client.remove_feed(feed)
    served.unlink()


@pytest.fixture(scope="module")
def patrol(system):
    """What an embedded run needs. The system has the model as "blocks"."""
    model = write_bundle(system.data / "models/blocks", ground_mm=125)
    route = patrols.write_route(system.data.with_name("line.kml"))
    return {"profile": "patrol", "model": model, "route": route}


def test_a_flight_of_photos_gives_the_embedded_findings_with_their_photos(system, patrol, tmp_path):
    flight = patrols.write_photos(tmp_path / "flight")
    options = "--profile", "patrol", "--model", "blocks", "--route", patrol["route"], "--data", system.data
    result = runs.lowsky("feeds", "upload", flight, *options, "--wait")
    assert (result.returncode, result.stdout) == (
        1,
        "Uploaded flight: 12 photos.\nFinished flight: 9 photos.\n",
    )
    errors = [line.split(": ")[2] for line in result.stderr.splitlines() if line.startswith("error")]
    assert errors == [f"DJI_{number}.JPG" for number in (4, 5, 6)]

    run, found = lowsky.detect(flight, **patrol, out=tmp_path / "out"), []
    with pytest.raises(SourceError):
        for event in run:
            found.append(event)
    for event, record in patrols.assert_same_findings(system.client, "flight", found, run.patrol):
        assert record["photo"] == Path(event.source).name
        *pictures, _, _ = system.client.download(record["id"], tmp_path / record["id"])
        embedded = [tmp_path / "out" / path for path in event.evidence if path.endswith(".jpg")]
        assert [path.read_bytes() for path in pictures] == [path.read_bytes() for path in embedded]
        assert len(pictures) == 2
    assert "not flown" in runs.lowsky("feeds", "coverage", "flight", "--data", system.data).stdout
    assert not [*(system.data / "minio/lowsky/uploads").glob("*")]


def test_a_flights_video_with_its_srt_gives_the_embedded_findings(system, patrol, tmp_path):
    video = patrols.write_video_and_srt(tmp_path / "DJI_0001.MP4")
    system.client.upload(video, "filmed", "blocks", {"profile": "patrol"}, route=patrol["route"])
    found = list(run := lowsky.detect(video, **patrol))
    assert_same(finished_events(system, "filmed"), found)
    patrols.assert_same_findings(system.client, "filmed", found, run.patrol)


def test_prometheus_has_data_for_every_panel_and_rule_and_sees_a_covered_camera(system, clip, tmp_path):
    queries = {*dashboard_queries("camera"), *(q for rule in RULES.values() for q in watched_series(rule))}
    of_gpus = {query for query in queries if "DCGM" in query}
    with scraping(system.data / "prometheus.yml", tmp_path) as prometheus:
        wait_until(lambda: 7 in prometheus.values("sum(up)"))
        monitored.have_a_call_refused(system)
        with monitored.covered_camera(system.client, 'the "north" mast'):
            system.client.upload(clip, "scraped")
            finished_events(system, "scraped")
            wait_until(lambda: system.client.feed('the "north" mast').status.camera_fault == "covered")
            covered = """ALERTS{alertname="LowskyCameraCovered", feed='the "north" mast'}"""
            wait_until(lambda: prometheus.values(covered))
        assert prometheus.lacking(queries - of_gpus) == set()
        assert not any(map(prometheus.values, of_gpus))  # but they parse
        assert not prometheus.values('ALERTS{alertname=~"LowskyCamera.*", feed="camera"}')
        rules = [rule for group in prometheus.get("rules")["groups"] for rule in group["rules"]]
        assert {rule["name"]: rule["health"] for rule in rules} == dict.fromkeys(RULES, "ok")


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


def test_nothing_has_tried_an_address_beyond_loopback(system, tries):
    """From the system's start, through all of the above, to its end."""
    system.__exit__()
    tries.assert_none()
