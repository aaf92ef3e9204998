"""What the user asked for, and the processes that come of it."""

from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Options:
    data: Path
    listen: str = "127.0.0.1:50051"
    config: Path | None = None
    models: Path | None = None
    networks: tuple[str, ...] = ()
    retention_days: str | None = None
    workers: int = 1
    console: str | None = None


@dataclass(frozen=True)
class Probe:
    """A process is ready once its reply to `request` holds `sign`."""

    host: str
    port: int
    request: bytes
    sign: bytes


def http_probe(host: str, port: int, path: str) -> Probe:
    return Probe(host, port, f"GET {path} HTTP/1.0\r\nHost: localhost\r\n\r\n".encode(), b" 200 ")


@dataclass(frozen=True)
class Program:
    name: str
    command: tuple[str, ...]
    environment: dict[str, str] = field(repr=False)
    probe: Probe
    is_server: bool = False  # servers stop after the services, which may still have something to write
    folder: Path | None = None
    port: int | None = None
    metrics: str | None = None


@dataclass(frozen=True)
class Plan:
    programs: list[Program]
    address: str  # the gateway's, for a client on this machine
    console: str  # and for a browser
    tokens_file: str
