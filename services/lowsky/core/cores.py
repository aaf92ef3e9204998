"""How much can run side by side."""

import os


def usable_cores() -> int:
    """The cores that this process may use, which `taskset` or a container can limit."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
