"""Three patrols of one line, each compared with the last, and the report of one in a real browser."""

import json
import math
import shutil
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import cv2
import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

import lowsky
from lowsky.core.pose import Lens
from lowsky.geo.camera import Camera
from tests import painted, runs
from tests.archive.test_report import OFFLINE
from tests.telemetry import photos

PAINT = dict(zip(("excavator", "structure"), painted.PAINT.values(), strict=True))
HOUSE, DIGGER, FAR_HOUSE = ("structure", 20, 10), ("excavator", -14, 25), ("structure", -20, 190)
LEAVER, SHED = ("excavator", 8, 40), ("structure", 12, 55)
NAME = """<img src=x onerror="document.title='broken'"><!--<script> & #1.JPG"""


def fly(folder, things, norths, gps_bias_m=0):
    folder.mkdir()
    camera = Camera(Lens.from_focal_35mm(24), photos.SIZE, 0, -90, 0)
    for number, north in enumerate(norths):
        grey = np.random.default_rng(north).integers(60, 190, photos.SIZE[::-1], np.uint8)
        rgb = cv2.cvtColor(grey, cv2.COLOR_GRAY2RGB)
        for label, east, ahead in things:
            x, y = camera.project([east, ahead - north, -40])[0].round().astype(int).tolist()
            cv2.rectangle(rgb, (x - 8, y - 8, 16, 16), PAINT[label][::-1], cv2.FILLED)
        photos.save(folder / f"DJI_{number}.JPG", photos.xmp(photos.dji(gps_bias_m, north, 0)), pixels=rgb)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """With May's results. The line is at km 31 where the flights start."""
    folder = tmp_path_factory.mktemp("patrol")
    manifest = painted.write_bundle(folder / "model") / "manifest.json"
    record = json.loads(manifest.read_text())
    record["thresholds"]["alert"] = 0.5
    manifest.write_text(json.dumps(record | {"classes": list(PAINT)}))
    lats, lons, _ = photos.HOME.to_geodetic([[0, 0, 0], [0, 300, 0]])
    (folder / "line.csv").write_text(f"lat,lon,KP\n{lats[0]},{lons[0]},31\n{lats[1]},{lons[1]},31.3\n")
    fly(folder / "may", [HOUSE, DIGGER, LEAVER, FAR_HOUSE], [0, 30, 60, 190])
    assert len(list(patrol(folder, "may", out=folder / "out-may"))) == 4
    return folder


def patrol(site, flight, **options):
    options = {"profile": "patrol", "model": site / "model", "route": site / "line.csv"} | options
    return lowsky.detect(site / flight, **options)


@pytest.fixture(scope="module")
def tile_server():
    asked = []

    class Tiles(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_response(200)
            self.end_headers()
            self.wfile.write(cv2.imencode(".png", np.full((256, 256, 3), (255, 0, 0), np.uint8))[1].tobytes())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Tiles) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/{{z}}/{{x}}/{{y}}.png", asked
        server.shutdown()


@pytest.fixture(scope="module")
def june(site):
    """Shorter, with its GPS 3 m out, a damaged photo and an untagged one. Photos reach 21.6 m ahead."""
    fly(site / "june", [HOUSE, DIGGER, SHED], [0, 30, 60], gps_bias_m=3)
    (site / "june" / NAME).write_bytes(b"not a picture")
    cv2.imwrite(site / "june/untagged.jpg", painted.picture(photos.SIZE, ("drone", (90, 90, 16, 16))))
    options = "--profile", "patrol", "--model", "model", "--route", "line.csv", "--since", "out-may"
    return runs.lowsky("detect", "june", *options, "--out", "out-june", cwd=site)


def test_the_command_says_what_changed_and_what_it_did_not_see(site, june):
    assert june.returncode == 1 and june.stderr.count("\n") == 1
    assert june.stdout.count("ALERT excavator") == 2 and june.stdout.count("ALERT structure") == 1
    assert "2 new, 2 still there, 1 gone, 1 not seen again" in june.stdout
    assert "Unseen: km 31.081 to 31.300 (218 m, not flown)" in june.stdout

    out = site / "out-june"
    events = [
        (each["label"], each["change"], each["alert_time"] is not None) for each in runs.whole_events(out)
    ]
    assert sorted(events) == [
        ("excavator", "new", True),
        ("excavator", "still there", True),
        ("structure", "new", True),
        ("structure", "still there", False),
    ]
    for event in runs.whole_events(out):
        assert json.loads((out / event["evidence"][-1]).read_text())["event"] == event
    assert sum(source["alerts"] for source in json.loads((out / "run.json").read_text())["sources"]) == 3
    assert "gone" not in "".join(path.read_text() for path in out.glob("events.*"))
    assert (out / "unseen.csv").read_text("utf-8-sig").splitlines()[1].startswith(",31081,31300,218")
    (feature,) = json.loads((out / "unseen.geojson").read_text())["features"]
    lon, lat = feature["geometry"]["coordinates"][-1]
    assert math.dist(photos.HOME.to_local(lat, lon)[:2], (0, 300)) < 0.1
    assert [look["format"] for look in runs.records(out / "looks.jsonl")] == [1] * 5


def test_a_chain_of_runs_forgets_nothing(site, june):
    fly(site / "july", [FAR_HOUSE], [190])
    alerts = []
    july = patrol(site, "july", since=site / "out-june", on_alert=alerts.append)
    assert july.patrol is None
    (house,) = july
    first_flight = json.loads((site / "out-may/patrol.json").read_text())["flown"]
    assert (house.change, house.first_seen, house.alert_time, alerts) == (
        "still there",
        first_flight,
        None,
        [],
    )
    assert [each.change for each in july.patrol.absent] == ["not seen again"] * 4
    assert [(each.from_m, each.to_m) for each in july.patrol.unseen] == [(31_000, 31_169), (31_211, 31_300)]


def rewrite(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (shutil.rmtree, "no such folder"),
        (lambda out: (out / "run.json").unlink(), "holds no run.json"),
        (lambda out: (out / "run.json").rename(out / "running.json"), "still going on, or was killed"),
        (lambda out: (out / "patrol.json").unlink(), "isn't a finished run with --profile patrol"),
        (lambda out: rewrite(out / "run.json", error="disk full"), "its run failed: disk full"),
        (
            lambda out: rewrite(out / "run.json", sources=[{"status": "waiting", "live": False}]),
            "was stopped",
        ),
        (lambda out: rewrite(out / "patrol.json", format=2), "has format 2"),
        (lambda out: (out / "events.jsonl").write_text('{"id": '), "events.jsonl is damaged"),
        (lambda out: (out / "events.jsonl").unlink(), "can't read its events.jsonl"),
    ],
)
def test_only_a_finished_patrol_is_compared_with(site, tmp_path, spoil, cause):
    spoil(shutil.copytree(site / "out-may", tmp_path / "earlier"))
    with pytest.raises(lowsky.LowskyError, match=cause):
        next(patrol(site, "may", since=tmp_path / "earlier", out=tmp_path / "out"))
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"profile": "sky", "since": "out-may"}, "only for a patrol"),
        ({"tiles": "https://tiles.example/map.png"}, "--tiles: should be an address"),
        ({"tiles": "https://me:secret@tiles.example/{z}/{x}/{y}.png"}, "--tiles: should be an address"),
    ],
)
def test_options_that_cannot_work_are_refused(site, options, cause):
    with pytest.raises(lowsky.LowskyError, match=cause):
        next(patrol(site, "may", **options))


def test_the_report_in_a_browser(site, june, tmp_path, tile_server):
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("needs Chromium")
    address, asked = tile_server
    list(patrol(site, "may", out=tmp_path / "tiled", route=None, tiles=address))
    video = painted.write_flight(tmp_path / "flight.mp4", 1)
    list(patrol(site, video, out=tmp_path / "video", route=None))
    moved = shutil.copytree(site / "out-june", tmp_path / "moved #1 100%")

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium, args=OFFLINE).new_page()
        requested, errors = [], []
        page.on("request", lambda request: requested.append(request.url))
        page.on("pageerror", errors.append)
        page.goto((moved / "report.html").as_uri())
        expect(page.locator("#findings h3 .name")).to_have_text(
            [
                "Excavator 11 m from the line at km 31.0",
                "Structure 15 m from the line at km 31.1",
                "Structure 23 m from the line at km 31.0",
            ]
        )
        expect(page.locator("h1")).to_have_text("Excavator 11 m from the line at km 31.0")
        expect(page.locator("#unplaced h3")).to_contain_text("Excavator, position unknown")
        expect(page.locator("#gone h3")).to_contain_text("Excavator 8 m")
        expect(page.locator("#carried h3")).to_contain_text("Structure 20 m")
        expect(page.locator("#unseen td")).to_have_text(["31.081", "31.300", "218 m", "not flown", "Map"])
        expect(page.locator("#troubles td:first-child")).to_have_text([NAME, "untagged.jpg"])

        # The map: to a finding, dragged, zoomed, and from its mark back to its card.
        page.locator("#finding-2").get_by_text("Show on the map").click()
        canvas = page.locator("canvas")
        canvas.hover()
        box, scale = canvas.bounding_box(), page.evaluate("sheet.scale")
        x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
        page.mouse.down()
        page.mouse.move(x + 100, y + 40)
        page.mouse.up()
        page.mouse.wheel(0, -200)
        page.wait_for_function(f"sheet.scale > {1.9 * scale}")
        page.evaluate("new Promise(requestAnimationFrame)")
        page.mouse.click(x + 100, y + 40)
        expect(page.locator(":target h3")).to_contain_text("Structure 15 m")

        assert page.pdf().startswith(b"%PDF")
        assert page.evaluate("[...document.images].map(each => each.naturalWidth)") == [480] * 12
        page.set_viewport_size({"width": 360, "height": 700})
        assert page.evaluate("document.documentElement.scrollWidth") == 360

        page.goto((tmp_path / "video/report.html").as_uri())
        expect(page.get_by_text("There is no map")).to_be_visible()
        first = page.locator("#unplaced article").first
        expect(first.locator("img")).to_have_count(2)
        assert (tmp_path / "video" / first.get_by_text("Play the clip").get_attribute("href")).is_file()
        assert all(url.startswith(("file:", "data:")) for url in requested) and not asked

        page.goto((tmp_path / "tiled/report.html").as_uri())
        expect(page.locator("h1")).to_contain_text(" at 48.00")
        page.wait_for_load_state("networkidle")
        # The usual formula for the tile that holds a place.
        zoom = int(asked[-1].split("/")[1])
        column, row = (180 + 11) / 360, (1 - math.asinh(math.tan(math.radians(48))) / math.pi) / 2
        assert f"/{zoom}/{int(column * 2**zoom)}/{int(row * 2**zoom)}.png" in asked
        assert not errors
