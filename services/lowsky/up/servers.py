"""How Valkey and MinIO are started. Their passwords go by file and environment, which others can't read."""

import os
import shutil
from pathlib import Path

from lowsky.core.errors import LowskyError
from lowsky.up.addresses import LOOPBACK
from lowsky.up.folder import write_private
from lowsky.up.memory import usable_memory
from lowsky.up.plan import Probe, Program, http_probe

CHECKOUT_TOOLS = Path(__file__).parents[3] / ".tools/bin"
DURABLE = ("appendonly yes", "appendfsync always", "maxmemory-policy noeviction")
QUIET_MINIO = {
    "MINIO_UPDATE": "off",
    "MINIO_BROWSER": "off",
    "MINIO_CALLHOME_ENABLE": "off",
    "MINIO_SCANNER_SPEED": "slowest",
    "GOMEMLIMIT": "256MiB",  # a goal for Go's collector, which it may exceed
}


def volatile() -> tuple[str, ...]:
    """Footage is under half of the memory that a feed takes, so this holds that of all the feeds that fit."""
    return "appendonly no", f"maxmemory {usable_memory() // 2}", "maxmemory-policy volatile-lru"


def valkey(name: str, data: Path, port: int, password: str, role: tuple[str, ...]) -> Program:
    program = _find(("valkey-server", "redis-server"), "valkey-server", f"{name.replace('-', '_')}_url")
    folder = data / name
    lines = (f"bind {LOOPBACK}", f"port {port}", f"requirepass {password}", 'save ""', *role)
    write_private(folder / "valkey.conf", "".join(f"{line}\n" for line in lines))
    probe = Probe(LOOPBACK, port, b"PING\r\n", b"NOAUTH")
    return Program(name, (program, "valkey.conf"), _bare_environment(folder), probe, True, folder, port)


def minio(data: Path, port: int, access_key: str, secret_key: str) -> Program:
    program = _find(("minio",), "minio-server", "s3_url")
    folder = data / "minio"
    folder.mkdir(0o700, exist_ok=True)
    command = (program, "server", "--quiet", "--address", f"{LOOPBACK}:{port}", "objects")
    login = {"MINIO_ROOT_USER": access_key, "MINIO_ROOT_PASSWORD": secret_key}
    probe = http_probe(LOOPBACK, port, "/minio/health/cluster")
    return Program(
        "minio", command, _bare_environment(folder) | QUIET_MINIO | login, probe, True, folder, port
    )


def _bare_environment(home: Path) -> dict[str, str]:
    """The user's proxies and MINIO_* settings are meant for other servers."""
    kept = {name: os.environ[name] for name in ("PATH", "LD_LIBRARY_PATH", "TZ") if name in os.environ}
    return kept | {"HOME": str(home)}


def _find(names: tuple[str, ...], package: str, setting: str) -> str:
    for places in (None, CHECKOUT_TOOLS):
        for name in names:
            if found := shutil.which(name, path=places):
                return str(Path(found).absolute())
    raise LowskyError(
        f"{names[0]} is not on PATH: run `make up` in a checkout, install {package} from conda-forge, "
        f"or name a running server in LOWSKY_{setting.upper()}"
    )
