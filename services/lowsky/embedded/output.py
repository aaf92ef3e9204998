"""A run's output folder. Whatever goes wrong, it holds only whole records and whole files."""

import json
import platform
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, replace
from datetime import UTC, datetime
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING, Any

from lowsky import __version__
from lowsky.archive.files import amend_manifest, appearing
from lowsky.core.errors import LowskyError
from lowsky.core.patrol import Absence, Look, PatrolResult
from lowsky.embedded.records import News, Outcome
from lowsky.maps.export import FORMATS, export, export_stretches

if TYPE_CHECKING:
    from lowsky.embedded.patrol import Patrol

FORMAT = 1
MAPS = {f"events.{form}": form for form in FORMATS}
PATROL = "patrol.json"
LOOKS = "looks.jsonl"
UNSEEN = {f"unseen.{form}": form for form in ("geojson", "csv")}
SUMMARIES = ("report.html", "run.json", PATROL, *UNSEEN)  # written when the run ends
RESULTS = ("detections.jsonl", "events.jsonl", LOOKS, "evidence", *SUMMARIES, *MAPS)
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
        self._has_positions = False
        self._run: dict[str, Any] = {
            "format": FORMAT,
            "versions": {"lowsky": __version__, "python": platform.python_version()},
            "model": model and str(model),
            "started": _now(),
            "ended": None,
            "error": None,
        }
        with writing(folder):
            self._claim(self._record(outcomes))
        with suppress(OSError), (folder / CLAIM).open("ab") as claim:
            claim.write(b" " * (SPARE_BYTES + SPARE_BYTES_PER_SOURCE * len(outcomes)))

    def append(self, news: News) -> None:
        with self._lock:
            self._has_positions |= any(event.lat is not None for event in news.events)
            # Events first: on a disk that is filling up, they matter more.
            self._unwritten_events += _lines(event.record() for event in news.events)
            _append(self.folder / "events.jsonl", self._unwritten_events)
            _append(self.folder / "detections.jsonl", _lines(seen.record() for seen in news.detections))
            _append(self.folder / LOOKS, _lines(map(_look_record, news.looks)))
            for event in (event for event in news.events if event.change):
                with writing(self.folder / "evidence"):
                    amend_manifest(self.folder, event)

    def finish(self, outcomes: list[Outcome], error: str | None) -> None:
        self._run |= {"ended": _now(), "error": error}
        with writing(self.folder / "run.json"):
            with (self.folder / CLAIM).open("r+b") as file:
                file.write(self._record(outcomes))
                file.truncate()
            (self.folder / CLAIM).replace(self.folder / "run.json")
        _append(self.folder / "events.jsonl", self._unwritten_events)

    def write_report(self) -> Path:
        from lowsky.archive.report import report_html  # a run without evidence never loads the templates

        return self._write("report.html", report_html(self.folder))

    def write_patrol(self, result: PatrolResult, earlier: Path | None) -> PatrolResult:
        """Absent findings' pictures are copied from the `earlier` folder, so that this one stands alone."""
        absent = [self._adopt(each, at, earlier) for at, each in enumerate(result.absent, 1) if earlier]
        record = vars(result) | {
            "seen_m": result.seen_m if result.route_m else None,
            "unseen": [{k: v for k, v in vars(each).items() if k != "path"} for each in result.unseen],
            "absent": [each.record() for each in absent],
        }
        self._write(PATROL, [json.dumps({"format": FORMAT} | record, indent=2), "\n"])
        for name, form in UNSEEN.items() if result.route_m else ():
            self._write(name, export_stretches(result.unseen, form))
        return replace(result, absent=absent)

    def write_patrol_report(self, patrol: Patrol, result: PatrolResult) -> Path:
        from lowsky.archive.patrol_report import patrol_html

        page = patrol_html(self.folder, result, patrol.looks, patrol.route, patrol.map.tiles)
        return self._write("report.html", page)

    def _adopt(self, finding: Absence, number: int, earlier: Path) -> Absence:
        copies = []
        for picture in (earlier / path for path in finding.evidence if path.endswith(".jpg")):
            if picture.resolve().is_relative_to(earlier.resolve()) and picture.is_file():
                copies.append(f"evidence/absent/{number}/{picture.name}")
                with writing(self.folder / copies[-1]), appearing(self.folder / copies[-1]) as draft:
                    shutil.copyfile(picture, draft)
        return replace(finding, evidence=tuple(copies))

    def write_maps(self) -> None:
        for name, form in MAPS.items() if self._has_positions else ():
            with (self.folder / "events.jsonl").open("rb") as lines:
                self._write(name, export(map(json.loads, lines), form))

    def _write(self, name: str, pieces: Iterable[str]) -> Path:
        path = self.folder / name
        with (
            writing(path),
            appearing(path) as draft,
            draft.open("w", encoding="utf-8", errors="replace", newline="") as file,
        ):
            file.writelines(pieces)
        return path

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
            for name in (*SUMMARIES, LOOKS):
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


def _look_record(look: Look) -> dict[str, Any]:
    record = asdict(look)
    footprint: dict[str, Any] = record.pop("footprint")
    return {"format": FORMAT} | record | footprint


def _lines(records: Iterable[dict[str, Any]]) -> bytearray:
    return bytearray("".join(json.dumps(record) + "\n" for record in records).encode())


def _append(path: Path, lines: bytearray) -> None:
    """Move lines to the end of the file. Those that don't fit whole stay in `lines`."""
    if not lines:
        return
    with writing(path), path.open("ab", buffering=0) as file:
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
def writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise LowskyError(f"{path}: can't write: {error.strerror}") from error


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")
