"""How much memory this process and its children may use."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath


def usable_memory(root: Path = Path("/")) -> int:
    """The machine's, in bytes, unless a container or a systemd unit has less."""
    return min([os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"), *_limits(root)])


def _limits(root: Path) -> Iterator[int]:
    """Those of this process's control group, and of the groups above it."""
    with suppress(OSError):
        own = PurePosixPath((root / "proc/self/cgroup").read_text().splitlines()[-1].partition("::/")[2])
        for group in (own, *own.parents):
            with suppress(OSError, ValueError):  # no limit is "max", or no file
                yield int((root / "sys/fs/cgroup" / group / "memory.max").read_text())
