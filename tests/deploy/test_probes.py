import threading
from urllib.error import HTTPError

import pytest

from lowsky.core.deployment import Deployment
from lowsky.monitor import stop as stopping
from lowsky.monitor.endpoint import pulse, serve_metrics
from tests.deploy.node import fetch


@pytest.fixture
def service():
    stop = stopping.StopFlag()
    return stop, f"http://127.0.0.1:{serve_metrics(Deployment(metrics_token='token'), stop)}"


def test_a_stopping_service_is_alive_but_unready(service):
    stop, url = service
    pulse()
    fetch(f"{url}/healthz")
    stop.set()
    fetch(f"{url}/livez")
    with pytest.raises(HTTPError, match="503"):
        fetch(f"{url}/healthz")


def test_only_the_main_thread_keeps_a_service_alive(service, monkeypatch):
    stop, url = service
    monkeypatch.setattr(stopping, "time", type("Later", (), {"monotonic": lambda: 1e12}))
    other = threading.Thread(target=stop.is_set)
    other.start()
    other.join()
    with pytest.raises(HTTPError, match="503"):
        fetch(f"{url}/livez")
    stop.wait(0)
    fetch(f"{url}/livez")
