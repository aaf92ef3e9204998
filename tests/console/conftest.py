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
def browser():
    expect.set_options(timeout=PATIENCE_S * 1000)
    options = [*OFFLINE, "--autoplay-policy=document-user-activation-required"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium"), args=options)
    expect.set_options(timeout=None)


@pytest.fixture
def page(browser):
    """It must raise no error, and ask nothing of any other host."""
    context = browser.new_context(ignore_https_errors=True, locale="en-GB", timezone_id="UTC")
    context.set_default_timeout(PATIENCE_S * 1000)
    context.add_init_script(SPIES)
    page = context.new_page()
    page.requested, errors = [], []
    context.on("request", lambda request: page.requested.append(request.url))
    context.on("weberror", lambda raised: errors.append(raised.error))
    yield page
    context.close()
    assert not errors
    assert all(url.split("/")[2].startswith("127.0.0.1:") for url in page.requested if "://" in url)
