import json

import pytest
from grpc import StatusCode
from structlog.testing import capture_logs

from lowsky.bus.feeds import SITES, FeedRegistry
from lowsky.core.errors import LowskyError
from lowsky.core.settings import FILE_KEYS, FusionSettings, GateSettings, Settings
from lowsky.v1 import feeds_pb2 as pb
from tests.gateway.serving import refused, serving
from tests.runs import wait_until

URL, SHOWN = "rtsp://admin:hunter2@127.0.0.1/main?token=hunter3", "rtsp://127.0.0.1/main?token=***"


def add(gateway, **fields):
    return gateway.call("AddFeed", pb.AddFeedRequest(feed=fields)).feed


def update(gateway, mask=(), **fields):
    return gateway.call("UpdateFeed", pb.UpdateFeedRequest(feed=fields, update_mask={"paths": mask})).feed


def listed(gateway):
    return {feed.id: feed for feed in gateway.call("ListFeeds", pb.ListFeedsRequest()).feeds}


def settings_of(bus, feed_id):
    return Settings.from_json(FeedRegistry(bus).get(feed_id).settings_json)


def test_a_feeds_life(gateway, bus):
    feed = add(gateway, id="north", url=URL, settings={"gate": {"max_candidates": 8}}, declared=True, kind=3)
    assert (feed.url, feed.model, feed.kind, feed.version) == (SHOWN, "sky", pb.FEED_KIND_PULLED, 1)
    assert not feed.declared and feed.status.state == pb.FEED_STATE_WAITING
    assert settings_of(bus, "north") == Settings(gate=GateSettings(max_candidates=8))
    assert add(gateway, id="été").kind == pb.FEED_KIND_PUSHED
    assert gateway.call("GetFeed", pb.GetFeedRequest(id="north")).feed == feed == listed(gateway)["north"]
    with refused("ALREADY_EXISTS"):
        add(gateway, id="north")
    gateway.call("RemoveFeed", pb.RemoveFeedRequest(id="north"))
    assert list(listed(gateway)) == ["été"]
    with refused("NOT_FOUND", "'north'"):
        gateway.call("RemoveFeed", pb.RemoveFeedRequest(id="north"))


def test_bad_feeds_are_refused_in_one_line(gateway):
    for fields, words in [
        ({"id": ""}, "1 to 100"),
        ({"id": "a" * 101}, "1 to 100"),
        ({"id": "a\nb"}, "printable"),
        ({"id": URL}, "not its address"),
        ({"url": "file:///clip.mp4"}, "url: not a supported"),
        ({"url": "admin:hunter2@camera"}, "url: not a supported"),
        ({"url": SHOWN}, "*** in place of a secret"),
        ({"model": "../sky"}, "there is no model named '../sky'; there is sky"),
        ({"model": "é" * 50_000}, "there is no model"),
        ({"settings": {"gate": {"max_candidate": 3}}}, "gate.max_candidate: unknown key; did you mean"),
        ({"settings": {"gate": {"max_candidates": True}}}, "gate.max_candidates: should be a valid integer"),
        ({"settings": {"gate": {"max_candidates": float("nan")}}}, "finite"),
        ({"settings": {"fusion": {"alert_on": ["drones"]}}}, "the model has no class 'drones'"),
        ({"settings": {"rules": [{"classes": ["cat"]}]}}, "rules[0].classes: the model has no class 'cat'"),
        ({"settings": {"rules": [{"zones": ["yard"]}]}}, "rules[0].zones: there is no zone named 'yard'"),
        ({"model": "sky", "settings": {"profile": "patrol"}}, "needs a model that finds boxes"),
        *(
            ({"settings": {section: {key: __file__}}}, f"{section}.{key}: only the site's YAML file")
            for section, key in [*FILE_KEYS, ("map", "crs")]
        ),
    ]:
        with refused("INVALID_ARGUMENT", words) as raised:
            add(gateway, **{"id": "a"} | fields)
        assert "hunter" not in raised.value.details()
    assert not listed(gateway)


def test_the_deployments_limits(deployment, tmp_path):
    networks = type(deployment)(allowed_networks="127.0.0.1/32").allowed_networks
    with serving(deployment, tmp_path, max_feeds=1, allowed_networks=networks) as gateway:
        with refused("INVALID_ARGUMENT", "outside the allowed networks"):
            add(gateway, id="a", url="rtsp://127.0.0.2/main")
        add(gateway, id="a", url=URL)
        with refused("INVALID_ARGUMENT", "outside the allowed networks"):
            update(gateway, id="a", url="rtsp://127.0.0.2/main")
        with refused("RESOURCE_EXHAUSTED", "limit of 1"):
            add(gateway, id="b")


def test_a_reply_sent_back_keeps_the_password(gateway, bus):
    feed = add(gateway, id="a", url=URL)
    feed.settings.update({"fusion": {"alert_on": ["unknown"]}})
    assert gateway.call("UpdateFeed", pb.UpdateFeedRequest(feed=feed)).feed.version == 2
    assert FeedRegistry(bus).get("a").feed.url == URL
    assert settings_of(bus, "a").fusion.alert_on == ("unknown",)
    with refused("ABORTED", "version 2, not 1"):
        gateway.call("UpdateFeed", pb.UpdateFeedRequest(feed=feed))
    update(gateway, ["settings"], id="a", url="rtsp://127.0.0.1/ignored")
    assert (FeedRegistry(bus).get("a").feed.url, settings_of(bus, "a")) == (URL, Settings())
    update(gateway, id="a", url="rtsp://127.0.0.1/sub")
    assert FeedRegistry(bus).get("a").feed.url == "rtsp://127.0.0.1/sub"


def test_updates_that_are_refused(gateway):
    add(gateway, id="pulled", url=URL)
    add(gateway, id="pushed")
    gateway.call("UploadFile", iter([pb.UploadFileRequest(feed={"id": "file"}, chunk=b"x")]))
    for code, mask, fields in [
        ("FAILED_PRECONDITION", ["url"], {"id": "pulled"}),
        ("FAILED_PRECONDITION", [], {"id": "pushed", "url": URL}),
        ("FAILED_PRECONDITION", [], {"id": "file", "model": "sky"}),
        ("INVALID_ARGUMENT", ["kind"], {"id": "pulled"}),
        ("INVALID_ARGUMENT", [], {"id": "pulled"}),
        ("NOT_FOUND", [], {"id": "absent", "model": "sky"}),
    ]:
        with refused(code):
            update(gateway, mask, **fields)
    assert {feed.version for feed in listed(gateway).values()} == {1}


def test_a_new_model_is_loaded_first(deployment, tmp_path, detector, models_dir):
    with serving(deployment, tmp_path, detector_address=detector.address, models_dir=models_dir) as gateway:
        add(gateway, id="a")
        detector.refusals = [(StatusCode.FAILED_PRECONDITION, "the model is broken: no network")]
        with refused("FAILED_PRECONDITION", "no network"):
            update(gateway, id="a", model="night")
        assert listed(gateway)["a"].model == "sky"
        detector.refusals = [(StatusCode.UNAVAILABLE, "the model 'night' is starting")]
        assert update(gateway, id="a", model="night").model == "night"
        assert detector.calls == [("night", 0)] * 3


def test_a_model_changes_while_the_detector_is_away(deployment, tmp_path, models_dir):
    with serving(deployment, tmp_path, models_dir=models_dir) as gateway:
        add(gateway, id="a")
        assert update(gateway, id="a", model="night").model == "night"
        (models_dir / "night" / "manifest.json").write_text("{}")
        with refused("FAILED_PRECONDITION", "'format' is missing"):
            add(gateway, id="b", model="night")


def test_declared_feeds_follow_the_file(deployment, tmp_path, bus):
    site = tmp_path / "site.yaml"

    def rewrite(text):
        (tmp_path / "next.yaml").write_text(text)
        (tmp_path / "next.yaml").replace(site)

    kept = f"{{url: '{URL}', fusion: {{alert_on: [drone]}}}}"
    rewrite(f"gate: {{max_candidates: 9}}\nfeeds:\n  kept: {kept}\n  moved: {URL}\n  dropped: {URL}")
    with serving(deployment, tmp_path, config=site) as gateway:
        assert {(feed.declared, feed.url) for feed in listed(gateway).values()} == {(True, SHOWN)}
        add(gateway, id="own", settings={"gate": {"method": "haar"}})
        assert settings_of(bus, "own") == Settings(gate=GateSettings("haar", 9))
        with refused("FAILED_PRECONDITION", "YAML"):
            update(gateway, id="kept", model="sky")
        with refused("FAILED_PRECONDITION", "YAML"):
            gateway.call("RemoveFeed", pb.RemoveFeedRequest(id="kept"))

        with capture_logs() as log:
            rewrite(f"feeds:\n  kept: {URL}\n  new: {{url: '{URL}', model: absent}}")
            wait_until(lambda: "feeds.new: there is no model" in repr(log))
            rewrite("")
            wait_until(lambda: "is empty" in repr(log))
        assert list(listed(gateway)) == ["dropped", "kept", "moved", "own"]
        assert "hunter" not in repr(log)

        common = "gate: {max_candidates: 9}\nfusion: {alert_on: [bird]}"
        rewrite(f"{common}\nfeeds:\n  kept: {kept}\n  moved: {URL}4\n  new: {URL}")
        wait_until(lambda: "new" in listed(gateway))
        assert {id: f.version for id, f in listed(gateway).items()} == {
            "kept": 1,
            "moved": 2,
            "new": 1,
            "own": 2,
        }
        assert FeedRegistry(bus).get("moved").feed.url == URL + "4"
        assert settings_of(bus, "own") == Settings(
            gate=GateSettings("haar", 9), fusion=FusionSettings(("bird",))
        )

        bus.durable.flushall()
        wait_until(lambda: list(listed(gateway)) == ["kept", "moved", "new"])
    with serving(deployment, tmp_path, config=site) as gateway:
        assert [feed.version for feed in listed(gateway).values()] == [1, 1, 1]


def test_a_feed_joins_its_site_by_its_settings(gateway, bus):
    placed = {"camera": {"lat": 47, "lon": 8, "start": "2027-01-01T00:00:00Z"}}
    add(gateway, id="placed", settings=placed)
    add(gateway, id="named", settings={"site": "yard"})
    add(gateway, id="plain")
    gateway.call(
        "UploadFile", iter([pb.UploadFileRequest(feed={"id": "file", "settings": placed}, chunk=b"x")])
    )
    assert sorted(bus.durable.hvals(SITES)) == [b"site", b"yard"]
    update(gateway, ["settings"], id="named")
    assert bus.durable.hvals(SITES) == [b"site"]


def write_zones(path, *names):
    square = {"type": "Polygon", "coordinates": [[[8, 47], [8.01, 47], [8.01, 47.01], [8, 47.01], [8, 47]]]}
    features = [{"type": "Feature", "geometry": square, "properties": {"name": name}} for name in names]
    path.with_name("draft").write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    path.with_name("draft").replace(path)


def test_an_edited_map_reaches_the_feeds_unless_it_is_bad(deployment, tmp_path):
    site, zones = tmp_path / "site.yaml", tmp_path / "zones.geojson"
    site.write_text(
        f"map: {{zones: zones.geojson}}\nfeeds:\n  a: {{url: '{URL}', rules: [{{zones: [yard]}}]}}"
    )
    with pytest.raises(LowskyError, match=r"site.yaml: .*zones.geojson"):
        serving(deployment, tmp_path, config=site).__enter__()
    write_zones(zones, "yard")
    with serving(deployment, tmp_path, config=site) as gateway:
        add(gateway, id="own", settings={"rules": [{"zones": ["yard"]}]})
        with capture_logs() as log:
            write_zones(zones, "misspelt")
            wait_until(lambda: "there is no zone named 'yard'" in repr(log))
        assert [feed.version for feed in listed(gateway).values()] == [1, 1]
        write_zones(zones, "yard", "gate")
        wait_until(lambda: [feed.version for feed in listed(gateway).values()] == [2, 2])


def test_a_declared_feed_waits_for_its_id_to_be_free(deployment, tmp_path):
    (site := tmp_path / "site.yaml").write_text(f"feeds:\n  pushed: {URL}\n  pulled: {URL}")
    with serving(deployment, tmp_path) as gateway:
        add(gateway, id="pushed")
        add(gateway, id="pulled", url="rtsp://127.0.0.1/old")
    with serving(deployment, tmp_path, config=site) as gateway:
        assert {id: feed.url for id, feed in listed(gateway).items()} == {"pulled": SHOWN, "pushed": ""}
        gateway.call("RemoveFeed", pb.RemoveFeedRequest(id="pushed"))
        wait_until(lambda: [feed.declared for feed in listed(gateway).values()] == [True, True])


def test_a_bad_file_stops_the_start(deployment, tmp_path):
    (site := tmp_path / "site.yaml").write_text("feeds:\n  a: ftp://admin:hunter2@127.0.0.1/x")
    with pytest.raises(LowskyError, match=r"site.yaml: feeds.a: url: not a supported") as raised:
        serving(deployment, tmp_path, config=site).__enter__()
    assert "hunter2" not in str(raised.value)
