from contextlib import contextmanager

import pytest

from lowsky.gateway.outlets.keeper import Outlets
from tests.receivers import Broker, Hook, certificates, site_with, store  # noqa: F401


@pytest.fixture(autouse=True)
def quick_retries(monkeypatch):
    for name in ("keeper.TICK_S", "sender.IDLE_S", "sender.FIRST_RETRY_S", "sender.LONGEST_RETRY_S"):
        monkeypatch.setattr(f"lowsky.gateway.outlets.{name}", 0.02)
    for name in ("PLAIN_REFUSAL_S", "VAGUE_REFUSAL_S"):
        monkeypatch.setattr(f"lowsky.gateway.outlets.failures.{name}", 0.05)


@pytest.fixture
def hook():
    with Hook() as receiver:
        yield receiver


@pytest.fixture(scope="package")
def broker(tmp_path_factory, certificates):  # noqa: F811
    with Broker(tmp_path_factory.mktemp("mosquitto"), certificates).running() as running:
        yield running


@pytest.fixture
def sending(bus, tmp_path):
    """What one gateway runs."""

    @contextmanager
    def run(*outlets):
        site = site_with(tmp_path, *outlets)
        keeper = Outlets(bus, lambda: site)
        keeper.start()
        try:
            yield
        finally:
            keeper.close()

    return run
