"""The report in a real browser, opened from disk."""

import shutil
from dataclasses import replace

import cv2
import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

from lowsky.core.messages import Event
from lowsky.embedded.output import Output
from lowsky.embedded.records import News, Outcome
from tests.archive.scenes import Script, record
from tests.media import write_dot_video

OFFLINE = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
NAME = """<img src=x onerror="document.title='broken'"></script> & 'north' #1.mp4"""
WATCHED = Outcome(NAME, False, "finished", started="2030-05-06T07:08:09+00:00", frames=1200, seconds=40.0)
BIRD = Event("bird", NAME, 9, "bird", 0.7, 1.0, 2.0)


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("needs Chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=OFFLINE)


@pytest.fixture
def page(browser):
    """A page that must ask for nothing but local files, and raise no error."""
    page = browser.new_page()
    page.requested, errors = [], []
    page.on("request", lambda request: page.requested.append(request.url))
    page.on("pageerror", errors.append)
    yield page
    page.close()
    assert not errors
    assert all(url.startswith(("file:", "data:")) for url in page.requested)


def write_report(output, events, outcomes, error=None):
    output.append(News(WATCHED, events=events))
    output.finish(outcomes, error)
    return output.write_report().as_uri()


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    """An output folder, moved after it was made: two birds, then a drone whose clip has two parts."""
    folder = tmp_path_factory.mktemp("report")
    output = Output(folder / "out", [WATCHED], None)
    script = Script([[(1, 2)], [(3, 4)], [(8, 34)]])
    found = record(write_dot_video(folder / "dot.mp4", 1200), output.folder, script)
    events = [
        replace(found["e0"], source=NAME, label="bird"),
        replace(found["e1"], source=NAME, label="unknown"),
        replace(found["e2"], source=NAME, alert_time=9.0),
    ]
    write_report(output, events, [WATCHED, Outcome("lost.mp4", False, "failed", "lost.mp4: no such file")])
    return output.folder.rename(folder / "moved #1 100%")


@pytest.fixture
def report(page, recorded):
    page.goto((recorded / "report.html").as_uri())
    return page


def test_the_summary_comes_first_then_alerts(report):
    expect(report.locator("h1")).to_have_text("1 drone alert")
    expect(report.locator(".verdict p")).to_have_text(
        "Watched 40.0 s of video from 1 of 2 sources. Seen without an alert: 1 unidentified object, 1 bird."
    )
    expect(report.locator(".gaps li")).to_have_text(["lost.mp4: no such file"])
    expect(report.locator("h3")).to_have_text(
        ["Drone at 0:09.0", "Unidentified object at 0:03.0", "Bird at 0:01.0"]
    )
    expect(report.locator("#alerts img")).not_to_have_js_property("naturalWidth", 0)
    assert not [url for url in report.requested if url.endswith(".mp4")]


def test_names_stay_text(report):
    report.click("#alerts .play")
    for place in ("td.name >> nth=0", "#alerts .name", "#playing-source"):
        expect(report.locator(place)).to_have_text(NAME)
    assert report.title() == "1 drone alert · lowsky"


def test_events_can_be_filtered(report):
    report.get_by_role("button", name="Bird 1").click()
    expect(report.locator("#others .event:visible h3")).to_have_text(["Bird at 0:01.0"])
    report.get_by_role("button", name="All 2").click()
    expect(report.locator("#others .event:visible")).to_have_count(2)


def test_a_clip_opens_just_before_its_event_and_plays(report):
    report.click("#alerts .play")
    report.wait_for_function("stage.classList.contains('sighted')")
    assert report.evaluate("clip.start + video.played.start(0)") == pytest.approx(7, abs=0.1)
    report.keyboard.press("Escape")
    expect(report.locator("video")).to_have_js_property("paused", True)


@pytest.mark.parametrize(("part", "time", "width"), [(0, 10.01, 1280), (1, 29.51, 1280), (0, 12.01, 390)])
def test_the_box_on_screen_surrounds_the_object_on_screen(report, part, time, width):
    report.set_viewport_size({"width": width, "height": 700})
    report.click("#alerts .play")
    report.select_option("#part", str(part))
    report.wait_for_function("video.readyState >= 3")
    report.evaluate(f"video.pause(); video.controls = false; video.currentTime = {time} - clip.start")
    report.wait_for_function(f"!video.seeking && Math.abs(clip.start + shownTime - {time}) < 0.02")

    box = report.locator("rect").bounding_box()
    around = {"x": box["x"] - 8, "y": box["y"] - 8, "width": box["width"] + 16, "height": box["height"] + 16}
    png = report.screenshot(clip=around, style="svg, canvas { display: none }")
    dot = cv2.imdecode(np.frombuffer(png, np.uint8), cv2.IMREAD_GRAYSCALE) < 90
    offset = np.argwhere(dot).mean(axis=0) + 0.5 - np.array(dot.shape) / 2
    assert np.abs(offset).max() < 1.5  # on this page, the dot moves at least 2 px a frame


def test_parts_follow_each_other_and_the_box_ends_with_the_event(report):
    report.click("#alerts .play")
    report.wait_for_function("video.readyState >= 3")
    report.evaluate("video.currentTime = video.duration - 0.2")
    expect(report.locator("#part")).to_have_value("1")
    report.wait_for_function("stage.classList.contains('sighted')")
    report.evaluate("video.currentTime = 35 - clip.start")
    expect(report.locator("rect")).to_be_hidden()


def test_it_fits_a_phone(report):
    report.set_viewport_size({"width": 340, "height": 700})
    assert report.evaluate("document.documentElement.scrollWidth") == 340


def test_it_prints_without_controls(report):
    report.emulate_media(media="print")
    expect(report.locator("#others nav")).to_be_hidden()
    expect(report.locator("#alerts img")).to_be_visible()


def test_a_clip_that_went_missing_says_so(page, recorded, tmp_path):
    shutil.copy(recorded / "report.html", tmp_path)
    page.goto((tmp_path / "report.html").as_uri())
    page.click("#alerts .play")
    expect(page.locator("#unplayable")).to_be_visible()


def test_thousands_of_events_load_only_the_pictures_in_reach(page, tmp_path):
    output = Output(tmp_path, [WATCHED], None)
    events = [replace(BIRD, id=f"e{number}") for number in range(2000)]
    for event in events:
        (folder := tmp_path / "evidence" / event.id).mkdir(parents=True)
        (folder / "manifest.json").write_text(f'{{"snapshot": "evidence/{event.id}/s.jpg", "clips": []}}')
    page.goto(write_report(output, events, [WATCHED]))
    expect(page.locator(".event img")).to_have_count(2000)
    assert len(page.requested) < 200


@pytest.mark.parametrize(
    ("outcome", "error", "verdict"),
    [
        (WATCHED, None, "No alerts"),
        (replace(WATCHED, live=True, status="stopped"), None, "No alerts"),
        (replace(WATCHED, status="stopped"), None, "No alerts in what was watched"),
        (replace(WATCHED, live=True, missed_seconds=9.0), None, "No alerts in what was watched"),
        (WATCHED, "out: can't write", "No alerts in what was watched"),
        (Outcome(NAME, False, "failed", "gone"), None, "Nothing was watched"),
    ],
)
def test_the_all_clear_is_given_only_when_everything_was_watched(page, tmp_path, outcome, error, verdict):
    page.goto(write_report(Output(tmp_path, [outcome], None), [], [outcome], error))
    expect(page.locator("h1")).to_have_text(verdict)
    expect(page.locator(".gaps li")).to_have_count(0 if verdict == "No alerts" else 1)


def test_a_live_event_shows_the_time_of_day_even_without_evidence(page, tmp_path):
    live = replace(WATCHED, live=True)
    page.goto(write_report(Output(tmp_path, [live], None), [BIRD], [live]))
    expect(page.locator("h3")).to_have_text("Bird 2030-05-06 07:08:10 UTC")
    expect(page.locator(".files")).to_have_text("No evidence was saved.")


def test_doubtful_drones_lead_the_other_events_and_cards_drop_the_common_folder(page, tmp_path):
    sources = [replace(WATCHED, source=f"/site/{name}/day.mp4") for name in ("north", "nook")]
    events = [replace(BIRD, source=sources[0].source), replace(BIRD, source=sources[1].source, label="drone")]
    page.goto(write_report(Output(tmp_path, sources, None), events, sources))
    expect(page.locator(".event .name")).to_have_text(["nook/day.mp4", "north/day.mp4"])
