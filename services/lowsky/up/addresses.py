"""Hosts and ports."""

import random
import re
import socket
from contextlib import suppress
from pathlib import Path

from lowsky.core.errors import LowskyError
from lowsky.up.folder import read_json, write_json

LOOPBACK = "127.0.0.1"
EVERYWHERE = ("0.0.0.0", "::")
PORTS = range(20000, 32768)  # above the ports of Ray's workers, and below Linux's usual ephemeral range
EPHEMERAL = Path("/proc/sys/net/ipv4/ip_local_port_range")


def split(address: str, setting: str) -> tuple[str, int]:
    found = re.fullmatch(r"(?:([\w.-]+)|\[([0-9a-fA-F:.]+)\]):(\d{1,5})", address, re.ASCII)
    if not found or int(found[3]) > 65535:
        raise LowskyError(f"{setting}: should be like 127.0.0.1:50051 or [::1]:50051, not {address}")
    return found[1] or found[2], int(found[3])


def joined(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def from_here(host: str) -> str:
    """How this machine reaches something that listens on `host`."""
    return LOOPBACK if host in EVERYWHERE else host


def obstacle(host: str, port: int) -> str | None:
    """Why nothing could listen there."""
    try:
        with socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET) as trial:
            trial.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            trial.bind((host, port))
    except OSError as error:
        return str(error.strerror).lower()
    return None


class Ports:
    """Gives each name the port that it had in the last run, if that is still free.

    The kernel gives none of them to an outgoing connection, so a process that restarts finds its own free.
    """

    def __init__(self, data: Path) -> None:
        self._path = data / "ports.json"
        self._last: dict[str, int] = read_json(self._path)
        self._given: dict[str, int] = {}

    def take(self, name: str, host: str = LOOPBACK, port: int = 0) -> int:
        if problem := obstacle(host, port):
            raise LowskyError(f"{name} can't listen on {joined(host, port)}: {problem}")
        self._given[name] = port or self._free(name, host)
        write_json(self._path, **self._last | self._given)
        return self._given[name]

    def _free(self, name: str, host: str) -> int:
        calm = _calm_ports()
        unclaimed = (port for port in random.sample(calm, 500) if port not in self._last.values())
        for port in (self._last.get(name, 0), *unclaimed):
            if port in calm and port not in self._given.values() and not obstacle(host, port):
                return port
        raise LowskyError(f"no port is free between {calm[0]} and {calm[-1]}")


def _calm_ports() -> range:
    lowest = PORTS.stop
    with suppress(OSError):
        lowest = min(lowest, int(EPHEMERAL.read_text().split()[0]))
    # A machine may be tuned to use nearly every port for outgoing connections.
    choices = range(PORTS.start, lowest), range(1024, lowest), PORTS
    return next(ports for ports in choices if len(ports) >= 1000)
