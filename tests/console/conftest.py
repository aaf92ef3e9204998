import pytest
from playwright.sync_api import expect, sync_playwright

from tests.archive.test_report import OFFLINE
from tests.client.conftest import writer
from tests.gateway.conftest import detector
from tests.gateway.serving import gateway
from tests.runs import PATIENCE_S
from tests.servers import program

__all__ = ["detector", "gateway", "writer"]

# Keeps the sounds that are playing, and raises at each breach of the Content-Security-Policy.
SPIES = """
    window.sounds = new Set();
    for (const [method, change] of [["start", "add"], ["stop", "delete"]]) {
        const real = AudioBufferSourceNode.prototype[method];
        AudioBufferSourceNode.prototype[method] = function () { sounds[change](this); real.call(this); };
    }
    addEventListener("securitypolicyviolation", (breach) => { throw new Error(breach.violatedDirective); });
"""


@pytest.fixture(autouse=True)
def quick_ticks(monkeypatch):
    monkeypatch.setattr("lowsky.gateway.service.TICK_S", 0.2)
    monkeypatch.setattr("lowsky.gateway.service.GRACE_S", 0.05)
    monkeypatch.setattr("lowsky.gateway.console.watch.BEAT_S", 0.5)


@pytest.fixture(scope="package")
def window():
    """One small one for all tests, since each new window and each pixel costs CPU."""
    expect.set_options(timeout=PATIENCE_S * 1000)
    options = [*OFFLINE, "--autoplay-policy=document-user-activation-required"]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program("chromium"), args=options)
        context = browser.new_context(
            viewport={"width": 640, "height": 600}, locale="en-GB", timezone_id="UTC"
        )
        context.set_default_timeout(PATIENCE_S * 1000)
        context.add_init_script(SPIES)
        context.new_page()  # which keeps the window open
        yield context
    expect.set_options(timeout=None)


@pytest.fixture
def page(window):
    """It must raise no error, and ask nothing of any other host."""
    page, requested, errors = window.new_page(), [], []
    page.on("request", lambda request: requested.append(request.url))
    page.on("pageerror", errors.append)
    yield page
    page.close()
    window.clear_cookies()
    assert not errors
    assert all(url.split("/")[2].startswith("127.0.0.1:") for url in requested if "://" in url)
