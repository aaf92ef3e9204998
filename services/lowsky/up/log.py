"""A process's log. The process appends to the file itself, so it never waits for the supervisor."""

import os
import re
from contextlib import suppress
from pathlib import Path

MAX_BYTES = 5 * 2**20
TELLING = re.compile(r"error|fatal|panic|fail|can't|could not", re.IGNORECASE)


class Log:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._start = 0

    def open(self) -> int:
        """A descriptor for a new process to write to."""
        self.path.parent.mkdir(0o700, exist_ok=True)
        descriptor = os.open(self.path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
        self._start = os.fstat(descriptor).st_size
        return descriptor

    def trim(self) -> None:
        """Once the log is over the limit, its end moves to NAME.log.1 and it starts again."""
        with suppress(OSError):  # a full disk or a deleted log is no reason to stop
            if self.path.stat().st_size > MAX_BYTES:
                end = self._end(0, MAX_BYTES)
                os.truncate(self.path, 0)
                self._start = 0
                self.path.with_suffix(".log.1").write_bytes(end)

    def last_words(self) -> str:
        """The line that best tells why the latest process ended."""
        try:
            text = self._end(self._start, 4096).decode(errors="replace")
        except OSError:
            return ""
        lines = [line.strip() for line in reversed(text.splitlines()) if line.strip()][:5]
        return next((line for line in lines if TELLING.search(line)), lines[0] if lines else "")[:300]

    def _end(self, start: int, size: int) -> bytes:
        with self.path.open("rb") as file:
            file.seek(max(start, file.seek(0, os.SEEK_END) - size))
            return file.read(size)
