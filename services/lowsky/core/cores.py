"""How much can run side by side."""

import os


def usable_cores() -> int:
    """The cores that this process may use, which `taskset` or a container can limit."""
    return os.process_cpu_count() or 1


def give_way(niceness: int) -> None:
    """Lets this thread run only after more urgent ones. On Linux, niceness belongs to a thread."""
    os.nice(niceness)
    os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))  # on waking, it cuts no other thread short
