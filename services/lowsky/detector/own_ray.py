"""A Ray of the detector's own, on loopback: a GCS, a raylet and its workers, and nothing else.

`ray.init()` would add a dashboard head, two agents and two monitors, and has no way to leave them out. So
this uses Ray's private Node, which is why pyproject.toml holds Ray to one minor version.
"""

import fcntl
import os
import shutil
import socket
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from unittest.mock import patch

import psutil

from lowsky.core.errors import LowskyError
from lowsky.detector import ray_settings

LOOPBACK = "127.0.0.1"
_HOME_PREFIX = "lowsky-ray-"
# The raylet insists on starting its agents. This stands in for each, and ends when the raylet's pipe closes.
_NO_AGENT = ["/bin/sh", "-c", "read -r _"]


class OwnRay:
    def __init__(self, node: Any) -> None:
        self._node = node
        self.address: str = node.gcs_address

    def check(self) -> None:
        if dead := self._node.dead_processes():
            raise LowskyError(f"Ray's {dead[0][0]} has died")


@contextmanager
def own_ray() -> Iterator[OwnRay]:
    """Enter it in the main thread, before Ray is imported: Linux kills Ray when the entering thread ends."""
    with _home() as home, socket.socket() as deaf:
        deaf.bind((LOOPBACK, 0))  # one absent agent must have a port: it gets one that nothing else can take
        ray_settings.for_own_cluster(home)
        try:
            yield OwnRay(_start_node(home, deaf.getsockname()[1]))
        finally:
            _kill_descendants()


def _start_node(home: Path, deaf_port: int) -> Any:
    from ray._private import services
    from ray._private.node import Node
    from ray._private.parameter import RayParams

    parameters = RayParams(
        node_ip_address=LOOPBACK,
        num_cpus=2,  # how many workers start at once: Serve's controller, and the first replica
        object_store_memory=80 * 2**20,  # about the least it takes
        temp_dir=str(home / "ray"),  # not the home itself, since Ray opens its folders to everyone
        raylet_socket_name=str(home / "ray/raylet"),
        plasma_store_socket_name=str(home / "ray/store"),
        setup_worker_path=str(Path(__file__).with_name("ray_worker.py")),
        no_monitor=True,
        include_log_monitor=False,  # type: ignore[arg-type]
        include_dashboard=False,
        runtime_env_agent_port=deaf_port,
        _system_config=dict(ray_settings.SYSTEM_CONFIG),  # type: ignore[arg-type]
    )
    with (
        patch.object(Node, "start_api_server", _declare_no_dashboard),
        patch.object(services, "_build_python_executable_command_memory_profileable", return_value=_NO_AGENT),
    ):
        return Node(parameters, head=True, shutdown_at_exit=False)


def _declare_no_dashboard(node: Any, **_: object) -> None:
    """The raylet waits for its dashboard agent to write down its ports, where -1 means none."""
    from ray import _raylet

    for kind in ("METRICS_AGENT", "METRICS_EXPORT", "DASHBOARD_AGENT_LISTEN"):
        name = getattr(_raylet, f"{kind}_PORT_NAME")
        _raylet.persist_port(node.get_session_dir_path(), node._node_id, name, -1)  # type: ignore[attr-defined]


def _kill_descendants() -> None:
    """Ray holds nothing worth saving, and its own orderly stop takes seconds."""
    descendants = psutil.Process().children(recursive=True)
    for process in descendants:
        with suppress(psutil.NoSuchProcess):
            process.kill()
    psutil.wait_procs(psutil.Process().children(), timeout=5)


@contextmanager
def _home() -> Iterator[Path]:
    """A private folder, locked while it is in use, so that the next start can clear a killed one away."""
    parent = Path(tempfile.gettempdir())
    if len(bytes(parent)) > 70:  # a Unix socket's path holds about 100 bytes
        parent = Path("/tmp")
    for inner in parent.glob(f"{_HOME_PREFIX}*/ray"):  # which is made only once the lock is held
        with suppress(OSError), _locked(inner.parent):
            shutil.rmtree(inner.parent)
    with (
        tempfile.TemporaryDirectory(prefix=_HOME_PREFIX, dir=parent, ignore_cleanup_errors=True) as home,
        _locked(Path(home)),
    ):
        yield Path(home)


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        yield
    finally:
        os.close(descriptor)
