"""A real camera, through every stage, to a real browser."""

import re

import pytest
from playwright.sync_api import expect

from tests.camera import Camera
from tests.console.pipeline import running
from tests.console.visiting import MARKUP, await_page, await_sound, press, sign_in
from tests.system.faults import write_circling_drone

SHORTER = {
    "bus.previews.KEPT_S": 2,
    "bus.previews.WANTED_S": 2,
    "archive.archive.PART": 8,
    "archive.archive.LONGEST_PART": 9,
}
CONTRAST_IN_THE_MIDDLE = """(loupe) => {
    const reds = loupe.getContext("2d").getImageData(160, 160, 64, 64).data.filter((_, i) => i % 4 == 0);
    return Math.max(...reds) - Math.min(...reds);
}"""


def test_sign_in_add_a_feed_see_its_alert_play_the_clip_and_dismiss_it(
    page, deployment, bus, detector, tmp_path, monkeypatch
):
    for name, seconds in SHORTER.items():
        monkeypatch.setattr(f"lowsky.{name}", seconds)
    camera = Camera(tmp_path, write_circling_drone(tmp_path / "circling.mp4"))
    with camera, running(deployment, tmp_path, detector, monkeypatch) as gateway:
        sign_in(page, gateway)
        press(page, "Add feed")
        page.get_by_label("Name").fill(MARKUP)
        page.get_by_label("Address").fill("file:///video.mp4")
        press(page, "Add")
        expect(page.locator("dialog").get_by_role("alert")).to_contain_text("url:")
        page.get_by_label("Address").fill(camera.url())
        press(page, "Add")

        tile = page.locator(".tile")
        expect(tile.locator("b")).to_have_text(MARKUP)
        expect(page.locator("#alarm")).to_contain_text(f"Drone {MARKUP}")
        expect(page.locator(".event.waiting").first).to_contain_text(MARKUP)
        await_sound(page, "alert")
        centre = tile.locator("rect").first.evaluate(
            "({x, y, width, height}) => [x.baseVal.value + width.baseVal.value / 2,"
            " y.baseVal.value + height.baseVal.value / 2]"
        )
        assert centre == pytest.approx([320, 170], abs=40)
        assert page.locator("script").count() == 1 and "broken" not in page.title()

        page.get_by_role("link", name="Events", exact=True).click()
        await_page(page, lambda: not bus.media.keys("lowsky:preview:*"))

        with page.expect_response(re.compile(r"name=clip-\d\.mp4")) as clip:
            page.locator(".event.waiting").first.click()
        assert clip.value.status == 206
        expect(page.locator("figcaption")).to_contain_text("Magnified")
        video, loupe = page.locator("video"), page.locator("canvas.loupe")
        await_page(page, lambda: video.evaluate("(v) => v.getVideoPlaybackQuality().totalVideoFrames") > 30)
        assert video.evaluate("(video) => [video.videoWidth, video.error]") == [640, None]
        await_page(page, lambda: loupe.evaluate(CONTRAST_IN_THE_MIDDLE) > 40)  # the drone, and not bare sky

        press(page, "Dismiss")
        expect(page.locator(".history")).to_contain_text("Dismissed by the operator")
        expect(page.locator(f'#alarm a[href="#{page.url.partition("#")[2]}"]')).to_be_hidden()
        assert "secret" not in page.content()
