"""The console's listener, which runs in a thread of the gateway."""

import asyncio
import logging
import socket
import ssl
import threading

from aiohttp import web

from lowsky.core.deployment import Deployment
from lowsky.core.errors import LowskyError

GRACE_S = 0.5
IDLE_S = 75.0

# What aiohttp logs by itself is a request that it can't parse, and the text may hold a cookie.
logging.getLogger("aiohttp.server").disabled = True


class Console(threading.Thread):
    """It has its port once it is made, and answers from `start` to `close`."""

    def __init__(self, deployment: Deployment, app: web.Application) -> None:
        super().__init__(name="console", daemon=True)
        self._app = app
        self._tls = None if deployment.plaintext else _tls_of(deployment)
        self._socket = _listen(deployment.console_listen)
        self.port: int = self._socket.getsockname()[1]
        self._closing = threading.Event()

    def run(self) -> None:
        asyncio.run(self._serve())

    def close(self) -> None:
        self._closing.set()
        if self.is_alive():
            self.join()
        self._socket.close()

    async def _serve(self) -> None:
        runner = web.AppRunner(
            self._app,
            access_log=None,
            handler_cancellation=True,
            keepalive_timeout=IDLE_S,
            shutdown_timeout=GRACE_S,
        )
        await runner.setup()
        try:
            await web.SockSite(runner, self._socket, ssl_context=self._tls).start()
            await asyncio.to_thread(self._closing.wait)
        finally:
            await runner.cleanup()


def _tls_of(deployment: Deployment) -> ssl.SSLContext:
    deployment.require("tls_cert", "tls_key")
    assert deployment.tls_cert and deployment.tls_key
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    try:
        context.load_cert_chain(deployment.tls_cert, deployment.tls_key, password="")
    except OSError:
        files = f"{deployment.tls_cert} and {deployment.tls_key}"
        raise LowskyError(f"{files} should be a PEM certificate and its unlocked key") from None
    return context


def _listen(address: str) -> socket.socket:
    host, _, port = address.rpartition(":")
    try:
        family = socket.AF_INET6 if host.startswith("[") else socket.AF_INET
        where = host.strip("[]") or "127.0.0.1", int(port)
        return socket.create_server(where, family=family, dualstack_ipv6=host == "[::]")
    except (OSError, OverflowError, ValueError) as error:
        raise LowskyError(f"LOWSKY_CONSOLE_LISTEN: can't listen on {address}: {error}") from None
