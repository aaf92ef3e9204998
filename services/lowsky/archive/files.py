"""Evidence files appear whole or not at all."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from lowsky.core.messages import Event


@dataclass(frozen=True, slots=True)
class Stored:
    path: str  # relative to the output folder
    sha256: str


@contextmanager
def appearing(path: Path) -> Iterator[Path]:
    """Gives a temporary path, and renames it to `path` if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{path.name}.part")
    try:
        yield temporary
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def store(out: Path, path: str, content: bytes) -> Stored:
    with appearing(out / path) as temporary:
        temporary.write_bytes(content)
    return Stored(path, hashlib.sha256(content).hexdigest())


def store_json(out: Path, path: str, content: object, indent: int | None = None) -> Stored:
    return store(out, path, json.dumps(content, indent=indent, default=float).encode() + b"\n")


def amend_manifest(out: Path, event: Event) -> None:
    """For an event that has changed since its evidence was complete."""
    for path in (path for path in event.evidence if path.endswith("/manifest.json")):
        store_json(out, path, json.loads((out / path).read_bytes()) | {"event": event.record()}, indent=2)


def sum_up(out: Path, path: str) -> Stored:
    with (out / path).open("rb") as file:
        return Stored(path, hashlib.file_digest(file, "sha256").hexdigest())
