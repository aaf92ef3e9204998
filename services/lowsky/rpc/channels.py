"""Both ends of a gRPC connection, with the same limits."""

from pathlib import Path
from typing import TYPE_CHECKING

import grpc

from lowsky.core.errors import LowskyError

if TYPE_CHECKING:
    from lowsky.core.deployment import Deployment

MAX_MESSAGE_BYTES = 64 * 2**20  # a raw colour frame of 4096 x 4096 takes 48 MiB
_SIZES = [(f"grpc.max_{way}_message_length", MAX_MESSAGE_BYTES) for way in ("send", "receive")]
SERVER_OPTIONS = [
    *_SIZES,
    ("grpc.so_reuseport", 0),  # or a second server would quietly share the port
    ("grpc.keepalive_time_ms", 30_000),
    ("grpc.http2.min_ping_interval_without_data_ms", 5000),
]
_CHANNEL_OPTIONS = [
    *_SIZES,
    ("grpc.enable_http_proxy", 0),
    ("grpc.initial_reconnect_backoff_ms", 200),
    ("grpc.max_reconnect_backoff_ms", 1000),
    ("grpc.keepalive_time_ms", 10_000),
    ("grpc.http2.max_pings_without_data", 0),
]


def open_channel(address: str, authority: Path | None, plaintext: bool) -> grpc.Channel:
    if plaintext:
        return grpc.insecure_channel(address, _CHANNEL_OPTIONS)
    credentials = grpc.ssl_channel_credentials(_read(authority) if authority else None)
    return grpc.secure_channel(address, credentials, _CHANNEL_OPTIONS)


def bearer(token: str) -> tuple[tuple[str, str]]:
    return (("authorization", f"Bearer {token}"),)


def listen(server: grpc.Server | grpc.aio.Server, address: str, deployment: Deployment) -> int:
    """Returns the port."""
    try:
        if deployment.plaintext:
            return server.add_insecure_port(address)
        deployment.require("tls_cert", "tls_key")
        assert deployment.tls_cert and deployment.tls_key
        pair = _read(deployment.tls_key), _read(deployment.tls_cert)
        return server.add_secure_port(address, grpc.ssl_server_credentials([pair]))
    except RuntimeError:
        raise LowskyError(
            f"can't listen on {address}: the port is taken, or the TLS files are wrong"
        ) from None


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise LowskyError(f"{path}: {error.strerror}") from None
