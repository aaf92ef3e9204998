"""Folders that a command fills."""

from pathlib import Path

from lowsky.core.errors import LowskyError


def need_empty(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise LowskyError(f"{folder}: is not an empty folder; choose another, or remove it first")
