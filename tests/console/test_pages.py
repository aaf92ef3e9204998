"""The page in a real browser, over events and previews that the test writes as the services would."""

import json
import re
import time
from datetime import UTC, datetime, timedelta

import cv2
import numpy as np
import pytest
import yaml
from playwright.sync_api import expect

from lowsky.bus.events import revise_evidence
from lowsky.bus.feeds import FeedRegistry
from lowsky.bus.previews import Previews
from lowsky.core.settings import Settings
from lowsky.geo.earth import LocalFrame
from lowsky.v1.bus_pb2 import Stamp
from lowsky.v1.events_pb2 import Evidence
from tests.client.evidence import described
from tests.console.visiting import MARKUP, Visitor, await_sound, draw, press, sign_in
from tests.gateway.serving import OPERATOR, VIEWER, serving, write_tokens
from tests.servers import free_port

JPEG = cv2.imencode(".jpg", np.full((90, 160, 3), 128, np.uint8))[1].tobytes()
CORNERS = (0.25, 0.25), (0.75, 0.25), (0.5, 0.75)
IN_PIXELS = pytest.approx(np.multiply(CORNERS, (1920, 1080)), abs=8)


def alert(writer, id, **fields):
    return writer.event(id, alert_time=1, alerted_at=datetime.now(UTC), closed=True, **fields)


def show_picture(bus, feed, monkeypatch):
    monkeypatch.setattr("lowsky.bus.previews.KEPT_S", 600)
    stamp = Stamp(width=1920, height=1080, arrival_utc=time.time())
    Previews(bus).put_picture(FeedRegistry(bus).get(feed).uid, stamp, JPEG)


def test_the_alarm_sounds_until_acknowledged_and_a_lost_connection_shows(page, deployment, writer, tmp_path):
    address = {"console_listen": f"127.0.0.1:{free_port()}"}
    bar, lost = page.locator("#alarm"), page.locator("#lost")
    with serving(deployment, tmp_path, **address) as gateway:
        alert(writer, "before")
        writer.event("harmless", label="bird")
        sign_in(page, gateway)
        expect(bar).to_contain_text("Drone north")
        alert(writer, "live", label="unknown", zone=MARKUP)
        expect(bar).to_contain_text(f"Unidentified object north · in {MARKUP}")
        expect(bar).to_contain_text("and 1 more")
        await_sound(page, "alert")
        press(page, "Sound on")
        await_sound(page)
        press(page, "Sound off")
        press(page, "Acknowledge")
        expect(bar).to_contain_text("Drone north")
        await_sound(page, "alert")
        Visitor(gateway.console, OPERATOR).call("ReviewEvent", id="before", action="REVIEW_ACTION_CONFIRM")
        expect(bar).to_be_hidden()
        await_sound(page)

    expect(lost).to_contain_text("No connection since")
    await_sound(page, "lost")
    for missed in "first", "second":
        alert(writer, missed, feed="south")
    with serving(deployment, tmp_path, **address) as gateway:
        expect(bar).to_contain_text("Drone south")
        expect(lost).to_be_hidden()
        press(page, "Acknowledge all")
        expect(bar).to_be_hidden()

        write_tokens(gateway.deployment.tokens_file, viewer=VIEWER)
        expect(page.get_by_label("Token")).to_be_visible()


def test_an_untouched_page_asks_for_sound_and_notices_a_silent_gateway(page, gateway, writer, monkeypatch):
    monkeypatch.setattr("lowsky.gateway.console.watch.BEAT_S", 3600)
    name, value = Visitor(gateway.console, VIEWER).cookie.split("=")
    page.context.add_cookies([{"name": name, "value": value, "url": gateway.console}])
    page.goto(gateway.console)
    page.get_by_role("button", name="The browser has silenced the alarm").click()
    expect(page.locator("#unblock")).to_be_hidden()
    alert(writer, "e1")
    await_sound(page, "alert")
    expect(page.locator("#lost")).to_contain_text("No connection")  # the words stay after it reconnects


def test_a_link_outlives_the_sign_in_and_a_viewer_gets_no_controls(page, gateway, writer):
    alert(writer, "e/1")
    page.set_viewport_size({"width": 360, "height": 740})
    page.goto(f"{gateway.console}/#/events/e%2F1")
    page.get_by_label("Token").fill("wrong")
    press(page, "Sign in")
    expect(page.get_by_role("alert")).to_have_text("That token isn't known here.")
    page.get_by_label("Token").fill(VIEWER)
    press(page, "Sign in")
    expect(page.locator("h1")).to_have_text("Drone")
    expect(page.locator("#alarm")).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    buttons = page.locator("button:visible:not(#unblock)")
    assert buttons.all_inner_texts() == ["Sound on", "Sign out"]
    page.goto(f"{gateway.console}/#/feeds/writer")
    expect(page.locator("h1")).to_have_text("writer")
    assert buttons.all_inner_texts() == ["Sound on", "Sign out"]
    press(page, "Sign out")
    expect(page.get_by_label("Token")).to_be_visible()
    assert not page.context.cookies()


def test_filters_pages_and_reviews(page, gateway, writer):
    for number in range(52):
        writer.event(f"bird-{number}", timedelta(days=2), label="bird", closed=True)
    writer.event("odd", label="unknown", feed=MARKUP, closed=True)
    alert(writer, "near", severity="high", zone="apron")
    sign_in(page, gateway, at="#/events")
    rows = page.locator(".event b")
    expect(rows).to_have_count(50)
    press(page, "Older")
    expect(rows).to_have_text(["Bird"] * 4)

    page.get_by_label("From").fill(f"{datetime.now(UTC) - timedelta(days=1):%Y-%m-%dT%H:%M}")
    expect(rows).to_have_text(["Drone", "Unidentified object"])
    page.get_by_label("Severity").select_option("medium")
    expect(rows).to_have_text(["Drone"])
    page.get_by_label("Severity").select_option("")
    page.get_by_label("Label", exact=True).fill("Unidentified object")
    page.keyboard.press("Enter")
    expect(rows).to_have_text(["Unidentified object"])
    page.reload()
    expect(rows).to_have_text(["Unidentified object"])

    rows.click()
    page.get_by_label("What it is").fill("kite")
    press(page, "Relabel")
    expect(page.locator("h1")).to_have_text("Kite")
    press(page, "Undo verdict")
    expect(page.locator("h1")).to_have_text("Unidentified object")
    press(page, "Dismiss")
    deeds = "Dismissed", "Verdict undone", "Relabelled as kite"
    expect(page.locator(".history li")).to_have_text(
        [re.compile(rf"{deed} by the operator\d+ \w+ \d{{4}}, \d\d:\d\d:\d\d") for deed in deeds]
    )
    press(page, "Hold evidence")
    expect(page.get_by_role("button", name="End the hold")).to_be_visible()
    page.goto(f"{gateway.console}/#/events?review=dismissed&kind=held")
    expect(rows).to_have_text(["Unidentified object"])


def test_masks_and_zones_are_saved_or_given_as_lines_for_the_sites_file(
    page, deployment, bus, tmp_path, monkeypatch
):
    common = [[0, 0], [90, 0], [0, 90]]
    site = {"gate": {"ignore": [common]}, "picture_zones": {"roof": common}}
    (tmp_path / "site.yaml").write_text(json.dumps(site | {"feeds": {"fixed": "rtsp://127.0.0.1:1/main"}}))

    def settings(feed):
        return Settings.from_json(FeedRegistry(bus).get(feed).settings_json)

    with serving(deployment, tmp_path, config=tmp_path / "site.yaml") as gateway:
        own = {"gate": {"method": "haar"}}
        Visitor(gateway.console, OPERATOR).call("AddFeed", feed={"id": "own", "settings": own})
        for feed in "own", "fixed":
            show_picture(bus, feed, monkeypatch)
        sign_in(page, gateway, at="#/feeds/own")
        press(page, "Ignore an area")
        draw(page, *CORNERS, (0.1, 0.9))
        press(page, "Undo a corner")
        press(page, "Save")
        press(page, "Add a zone")
        draw(page, *CORNERS)
        page.get_by_label("Zone's name").fill(MARKUP)
        press(page, "Save")
        expect(page.locator("polygon.zone")).to_have_count(2)
        saved = settings("own")
        assert saved.gate.method == "haar" and np.array_equal(saved.gate.ignore[0], common)
        assert np.array(saved.gate.ignore[1]) == IN_PIXELS
        assert np.array(saved.picture_zones[MARKUP]) == IN_PIXELS

        page.locator("li", has_text="Ignored area 1").get_by_role("button").click()
        expect(page.locator("polygon.ignored")).to_have_count(1)
        assert settings("own").gate.ignore == saved.gate.ignore[1:]
        expect(page.locator("li", has_text="Zone roof")).to_contain_text("from the site's file")

        page.goto(f"{gateway.console}/#/feeds/fixed")
        expect(page.locator("h1")).to_have_text("fixed")
        press(page, "Ignore an area")
        draw(page, *CORNERS)
        press(page, "Done")
        lines = yaml.safe_load(page.locator("pre").inner_text())
        assert np.array(lines["gate"]["ignore"].pop()) == IN_PIXELS and lines == site
        assert len(settings("fixed").gate.ignore) == 1


def test_a_patrol_finding_has_its_photos_and_lies_beside_the_route(page, deployment, writer, tmp_path):
    home = LocalFrame(47.0, 8.0, 0)
    lats, lons, _ = home.to_geodetic([[-14, -31_200, 0], [-14, 5000, 0]])
    line = {"type": "LineString", "coordinates": [[lons[0], lats[0]], [lons[1], lats[1]]]}
    (tmp_path / "route.geojson").write_text(json.dumps(line))
    (tmp_path / "site.yaml").write_text("map: {route: route.geojson}")
    place = {"lat": 47.0, "lon": 8.0, "error_m": 7, "distance_m": 14, "chainage_m": 31_200, "line": "Main 7"}
    event = alert(writer, "dig", feed="flight", label="excavator", photo="DJI_7.JPG", **place)
    files = [described(name, JPEG, f"events/dig/{name}") for name in ("snapshot.jpg", "close.jpg")]
    for file in files:
        writer.bucket.put(file.key, JPEG)
    writer._commit(revise_evidence(event, Evidence(complete=True, snapshot=files[0], close_up=files[1])))

    with serving(deployment, tmp_path, config=tmp_path / "site.yaml") as gateway:
        feed = {"id": "flight", "settings": {"profile": "patrol"}}
        Visitor(gateway.console, OPERATOR).call("AddFeed", feed=feed)
        sign_in(page, gateway, at="#/events/dig")
        expect(page.locator("main")).to_contain_text("14 m from Main 7 at km 31.200")
        for name in "Snapshot", "Close-up":
            expect(page.get_by_alt_text(name)).to_have_js_property("naturalWidth", 160)
        sheet = page.get_by_role("img", name="Map")
        expect(sheet).to_contain_text("km 31.2")
        metre = float(sheet.locator(".error").get_attribute("r")) / 7
        tick = [float(sheet.locator(".tick").first.get_attribute(axis)) / metre for axis in ("cx", "cy")]
        assert tick == pytest.approx([-14, 0], abs=0.5)
