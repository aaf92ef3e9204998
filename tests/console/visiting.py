"""What a user does in the browser, and plain HTTP for what a browser wouldn't send."""

import pytest
import urllib3
from playwright.sync_api import expect

from tests.gateway.serving import OPERATOR
from tests.runs import PATIENCE_S, wait_until

MARKUP = "<script>document.title='broken'</script><img src=x onerror=alert(1)> #1?/%"
TUNE_SECONDS = {"alert": 1.6, "lost": 15}


def sign_in(page, gateway, token=OPERATOR, at=""):
    page.goto(f"{gateway.console}/{at}")
    page.get_by_label("Token").fill(token)
    press(page, "Sign in")
    expect(page.locator("#user")).to_contain_text("the ")


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def await_page(page, condition):
    wait_until(lambda: condition() or page.wait_for_timeout(150))


def await_sound(page, *tunes):
    playing = "[...sounds].filter((s) => s.context.state == 'running').map((s) => s.buffer.duration)"
    await_page(page, lambda: page.evaluate(playing) == pytest.approx([TUNE_SECONDS[t] for t in tunes], 0.01))


def draw(page, *corners):
    """Corners are shares of the picture, which must fill its stage."""
    layer = page.get_by_label("Areas")
    size = layer.bounding_box()
    for across, down in corners:
        layer.click(position={"x": across * size["width"], "y": down * size["height"]})


class Visitor:
    def __init__(self, address, token=None, **pool_options):
        self.address, self.cookie = address, ""
        self._pool = urllib3.PoolManager(retries=False, timeout=PATIENCE_S, **pool_options)
        if token:
            self.welcome = self.ask("POST", "/sign-in", fields={"token": token}, encode_multipart=False)
            self.cookie = self.welcome.headers.get("Set-Cookie", "").partition(";")[0]

    def ask(self, method, path, headers=(), **options):
        headers = {"Origin": self.address, "Cookie": self.cookie, **dict(headers)}
        return self._pool.request(method, self.address + path, headers=headers, **options)

    def call(self, method, **request):
        return self.ask("POST", f"/api/{method}", json=request)
