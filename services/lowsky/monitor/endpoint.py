"""A service's HTTP port: /metrics for Prometheus, behind a token, and /healthz and /livez for probes."""

import hmac
import threading
import time
from collections.abc import Callable
from http import HTTPStatus
from http.server import ThreadingHTTPServer

from prometheus_client import MetricsHandler, disable_created_metrics

from lowsky.core.deployment import Deployment
from lowsky.core.errors import LowskyError
from lowsky.monitor.stop import StopFlag

PULSE_S = 15.0
_last_pulse = -PULSE_S


def pulse() -> None:
    """A service calls this from its main loop while it can do its work. It is healthy for a while after."""
    global _last_pulse
    _last_pulse = time.monotonic()


def serve_metrics(deployment: Deployment, stop: StopFlag) -> int:
    """Starts a thread, and returns the port."""
    deployment.require("metrics_token")
    expected = f"Bearer {deployment.metrics_token}".encode()
    disable_created_metrics()  # type: ignore[no-untyped-call]
    probes: dict[str, Callable[[], bool]] = {
        "/healthz": lambda: time.monotonic() - _last_pulse < PULSE_S and not stop.is_set(),
        "/livez": lambda: stop.heeded,  # a restart would not bring an absent server back
    }

    class Handler(MetricsHandler):
        timeout = 10

        def do_GET(self) -> None:  # noqa: N802
            if self.path in probes:
                self._reply(HTTPStatus.OK if probes[self.path]() else HTTPStatus.SERVICE_UNAVAILABLE)
            elif hmac.compare_digest(self.headers.get("Authorization", "").encode(), expected):
                super().do_GET()
            else:
                self._reply(HTTPStatus.UNAUTHORIZED)

        def _reply(self, status: HTTPStatus) -> None:
            self.send_response(status)
            self.end_headers()

    host, _, port = deployment.metrics_listen.rpartition(":")
    try:
        server = ThreadingHTTPServer((host or "127.0.0.1", int(port)), Handler)
    except (OSError, ValueError) as error:
        raise LowskyError(f"can't serve metrics on {deployment.metrics_listen}: {error}") from None
    threading.Thread(target=server.serve_forever, args=(60,), name="metrics", daemon=True).start()
    return server.server_port
