"""The data folder, which only its owner can read and only one `lowsky up` can use."""

import fcntl
import json
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from lowsky.core.errors import LowskyError

FORMAT = 1


@contextmanager
def claimed(data: Path) -> Iterator[None]:
    """The kernel drops the lock when its holder dies, so none is ever stale."""
    try:
        data.mkdir(0o700, parents=True, exist_ok=True)
        data.chmod(0o700)
        lock = (data / "up.lock").open("a+")
    except OSError as error:
        raise LowskyError(f"can't keep data in {data}: {error.strerror}") from None
    with lock:
        if not _locked(lock.fileno()):
            lock.seek(0)
            raise LowskyError(f"another `lowsky up` (process {lock.read().strip()}) is using {data}")
        lock.truncate(0)
        print(os.getpid(), file=lock, flush=True)
        yield


def _locked(descriptor: int) -> bool:
    for _ in range(10):  # one that was killed a moment ago may not be gone yet
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return True
        except BlockingIOError:
            time.sleep(0.05)
    return False


def write_private(path: Path, text: str) -> None:
    """The file has mode 600, and appears whole, even after a power cut."""
    path.parent.mkdir(0o700, exist_ok=True)
    temporary = path.with_name(f".{path.name}.part")
    with open(temporary, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(os.fsencode(text))
        file.flush()
        os.fsync(file.fileno())
    temporary.replace(path)


def write_json(path: Path, **content: object) -> None:
    write_private(path, json.dumps({"format": FORMAT, **content}, indent=2) + "\n")


def read_json(path: Path) -> dict[str, Any]:
    """A file that is absent counts as empty."""
    try:
        content = json.loads(path.read_bytes())
    except FileNotFoundError:
        return {}
    except ValueError:
        content = None
    if not isinstance(content, dict) or content.pop("format", None) != FORMAT:
        raise LowskyError(f"{path}: should be JSON of format {FORMAT}")
    return content
