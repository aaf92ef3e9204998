"""One supervised process, in a session of its own with everything that it starts."""

import os
import signal
import socket
import subprocess
import time
from contextlib import suppress
from pathlib import Path

from lowsky.up.log import Log
from lowsky.up.plan import Program

WATCHED = Path(__file__).with_name("watched.sh")
CRASHES = (signal.SIGABRT, signal.SIGSEGV, signal.SIGBUS, signal.SIGILL)


class Child:
    def __init__(self, program: Program, log: Log, lifeline: int) -> None:
        self.program = program
        self.log = log
        self.process: subprocess.Popen[bytes] | None = None
        self.started = 0.0
        self.due = 0.0  # when to start it
        self.deaths = 0  # in quick succession
        self._lifeline = lifeline

    def start(self) -> None:
        with os.fdopen(self.log.open(), "ab") as log:
            self.process = subprocess.Popen(
                ["/bin/sh", WATCHED, *self.program.command],
                stdin=self._lifeline,
                stdout=log,
                stderr=log,
                env=self.program.environment,
                cwd=self.program.folder,
                start_new_session=True,  # Ctrl-C reaches only the supervisor, which stops things in order
            )
        self.started = time.monotonic()

    def is_running(self) -> bool:
        """One that was frozen with SIGSTOP counts as running."""
        return self.process is not None and self.process.poll() is None

    def is_ready(self) -> bool:
        probe = self.program.probe
        with suppress(OSError), socket.create_connection((probe.host, probe.port), timeout=1) as connection:
            connection.sendall(probe.request)
            return probe.sign in connection.recv(4096).partition(b"\n")[0] and self.is_running()
        return False

    def ask_to_stop(self) -> None:
        if self.process:
            self.process.terminate()
            self.process.send_signal(signal.SIGCONT)

    def clear_away(self) -> str:
        """Kills whatever is left of it, and tells how it ended."""
        assert self.process
        _kill_session(self.process.pid)
        status, self.process = self.process.wait(), None
        ending = f"exited with status {status}" if status >= 0 else f"was killed by {_signal_name(-status)}"
        # The log of one that was killed from outside doesn't say why.
        words = self.log.last_words() if status >= 0 or -status in CRASHES else ""
        return f"{ending} ({words.removeprefix('error: ')})" if words else ending


def _kill_session(leader: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(leader, signal.SIGKILL)
    with suppress(FileNotFoundError):  # Ray's workers have process groups of their own
        for pid in map(int, filter(str.isdigit, os.listdir("/proc"))):  # noqa: PTH208
            with suppress(ProcessLookupError, PermissionError):
                if os.getsid(pid) == leader:
                    os.kill(pid, signal.SIGKILL)


def _signal_name(number: int) -> str:
    return next((known.name for known in signal.Signals if known == number), f"signal {number}")
