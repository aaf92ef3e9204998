"""A run's output folder. Whatever goes wrong, it holds only whole records and whole files."""

import json
import platform
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path
from threading import Lock
from typing import Any

from lowsky import __version__
from lowsky.archive.files import appearing
from lowsky.core.errors import LowskyError
from lowsky.embedded.records import News, Outcome

FORMAT = 1
RESULTS = ("detections.jsonl", "events.jsonl", "report.html", "run.json", "evidence")
CLAIM = "running.json"  # becomes run.json when the run ends
# The claim is padded. On a full disk, that room takes the last events and the outcomes.
SPARE_BYTES = 16_000
SPARE_BYTES_PER_SOURCE = 1_000


class Output:
    def __init__(self, folder: Path, outcomes: list[Outcome], model: Path | None) -> None:
        """Claim the folder. Of two runs that try at once, one is refused."""
        self.folder = folder
        self._lock = Lock()
        self._unwritten_events = bytearray()
        self._run: dict[str, Any] = {
            "format": FORMAT,
            "versions": {"lowsky": __version__, "python": platform.python_version()},
            "model": model and str(model),
            "started": _now(),
            "ended": None,
            "error": None,
        }
        with _writing(folder):
            self._claim(self._record(outcomes))
        with suppress(OSError), (folder / CLAIM).open("ab") as claim:
            claim.write(b" " * (SPARE_BYTES + SPARE_BYTES_PER_SOURCE * len(outcomes)))

    def append(self, news: News) -> None:
        with self._lock:
            # Events first: on a disk that is filling up, they matter more.
            self._unwritten_events += _lines(map(asdict, news.events))
            _append(self.folder / "events.jsonl", self._unwritten_events)
            _append(self.folder / "detections.jsonl", _lines(map(vars, news.detections)))

    def finish(self, outcomes: list[Outcome], error: str | None) -> None:
        self._run |= {"ended": _now(), "error": error}
        with _writing(self.folder / "run.json"):
            with (self.folder / CLAIM).open("r+b") as file:
                file.write(self._record(outcomes))
                file.truncate()
            (self.folder / CLAIM).replace(self.folder / "run.json")
        _append(self.folder / "events.jsonl", self._unwritten_events)

    def write_report(self) -> Path:
        from lowsky.archive.report import report_html  # a run without evidence never loads the templates

        report = self.folder / "report.html"
        with (
            _writing(report),
            appearing(report) as draft,
            draft.open("w", encoding="utf-8", errors="replace") as file,
        ):
            file.writelines(report_html(self.folder))
        return report

    def _claim(self, record: bytes) -> None:
        folder, claim = self.folder, self.folder / CLAIM
        if folder.is_file():
            raise LowskyError(f"{folder}: is a file, and the output needs a folder")
        folder.mkdir(parents=True, exist_ok=True)
        try:
            claim.touch(exist_ok=False)
        except FileExistsError:
            raise LowskyError(
                f"{folder}: another run is writing here, or was killed; choose another output folder"
            ) from None
        try:
            if _holds_results(folder):
                raise LowskyError(
                    f"{folder}: holds an earlier run's results; remove them or choose another output folder"
                )
            claim.write_bytes(record)
            for name in ("report.html", "run.json"):
                (folder / name).unlink(missing_ok=True)
            for name in ("detections.jsonl", "events.jsonl"):
                (folder / name).touch()
        except BaseException:
            claim.unlink()
            raise

    def _record(self, outcomes: Iterable[Outcome]) -> bytes:
        run = self._run | {"sources": [vars(outcome) for outcome in outcomes]}
        return json.dumps(run, indent=2).encode() + b"\n"


def _holds_results(folder: Path) -> bool:
    """A run that ended without reading a frame has none, so it doesn't block the retry."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        run = json.loads((folder / "run.json").read_bytes())
        if run["format"] == FORMAT and not any(source["frames"] for source in run["sources"]):
            return False
    return any((folder / name).exists() for name in RESULTS)


def _lines(records: Iterable[dict[str, Any]]) -> bytearray:
    return bytearray("".join(json.dumps(record) + "\n" for record in records).encode())


def _append(path: Path, lines: bytearray) -> None:
    """Move lines to the end of the file. Those that don't fit whole stay in `lines`."""
    if not lines:
        return
    with _writing(path), path.open("ab", buffering=0) as file:
        start, written = file.tell(), 0
        try:
            while written < len(lines):
                written += file.write(lines[written:])
        except OSError:
            written = lines.rfind(b"\n", 0, written) + 1
            file.truncate(start + written)
            raise
        finally:
            del lines[:written]


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise LowskyError(f"{path}: can't write: {error.strerror}") from error


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")
