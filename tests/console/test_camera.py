"""A real camera, through every stage, to a real browser."""

import re

import pytest
from playwright.sync_api import expect

from tests.camera import Camera
from tests.console.pipeline import running
from tests.console.visiting import MARKUP, await_sound, press, sign_in
from tests.runs import wait_until
from tests.system.faults import write_circling_drone


def test_sign_in_add_a_feed_see_its_alert_play_the_clip_and_dismiss_it(
    page, deployment, bus, detector, tmp_path, monkeypatch
):
    monkeypatch.setattr("lowsky.bus.previews.KEPT_S", 2)
    monkeypatch.setattr("lowsky.bus.previews.WANTED_S", 2)
    camera = Camera(tmp_path, write_circling_drone(tmp_path / "circling.mp4"))
    with camera, running(deployment, tmp_path, detector) as gateway:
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
        expect(page.locator(".event.waiting")).to_contain_text(MARKUP)
        await_sound(page, "alert")
        centre = tile.locator("rect").first.evaluate(
            "({x, y, width, height}) => [x.baseVal.value + width.baseVal.value / 2,"
            " y.baseVal.value + height.baseVal.value / 2]"
        )
        assert centre == pytest.approx([320, 170], abs=40)
        assert page.locator("script").count() == 1 and "broken" not in page.title()

        page.get_by_role("link", name="Events", exact=True).click()
        wait_until(lambda: page.wait_for_timeout(200) or not bus.media.keys("lowsky:preview:*"))

        with page.expect_response(re.compile(r"name=clip-1\.mp4")) as clip:
            page.locator(".event.waiting").first.click()
        assert clip.value.status == 206
        expect(page.locator("figcaption")).to_contain_text("Magnified")
        video = page.locator("video")
        began = video.evaluate("(video) => video.currentTime")
        wait_until(lambda: page.wait_for_timeout(200) or video.evaluate("(v) => v.currentTime") > began + 0.5)
        assert video.evaluate("(video) => [video.videoWidth, video.error]") == [640, None]
        contrast = page.locator("canvas.loupe").evaluate("""(loupe) => {
            const { data } = loupe.getContext("2d").getImageData(128, 128, 128, 128);
            const reds = data.filter((_, i) => i % 4 == 0);
            return Math.max(...reds) - Math.min(...reds);
        }""")
        assert contrast > 40  # the drone is in the middle, and not bare sky

        press(page, "Dismiss")
        expect(page.locator(".history")).to_contain_text("Dismissed by the operator")
        expect(page.locator("#alarm")).to_be_hidden()
        await_sound(page)
        assert "secret" not in page.content()
