"""What the search of each picture gave, kept so that an interrupted patrol needn't search it again."""

import fcntl
import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from lowsky.core.messages import Detection, Floats, Footprint, Scan, detections_of
from lowsky.core.pose import Lens, Pose


@dataclass(frozen=True)
class Searched:
    scan: Scan
    rows: Floats  # the detector's, one for each thing
    clock: float | None = None  # a photo's, in seconds

    @property
    def detections(self) -> list[Detection]:
        return detections_of([range(len(self.rows))], self.rows)[0] if len(self.rows) else []


class Notebook:
    """One job's, with a line for each picture. Without a path, it keeps nothing."""

    def __init__(self, path: Path | None) -> None:
        self._file = path.open("a+b", buffering=0) if path else None
        self._earlier: dict[int, dict[str, Any]] = {}
        if path and self._file:
            fcntl.flock(self._file, fcntl.LOCK_EX)  # see Progress
            self._file.truncate(self._read(path))

    def recall(self, number: int, search: Callable[[], Searched]) -> Searched:
        """Both ways, the answer is made from the stored form, so a resumed run can't differ."""
        if (record := self._earlier.pop(number, None)) is None:
            line = json.dumps(_record(search()), default=float)
            self._write(line.encode() + b"\n")
            record = json.loads(line)
        return _searched(record)

    def close(self) -> None:
        if self._file:
            self._file.close()

    def _read(self, path: Path) -> int:
        """Returns the length of the whole lines. A kill or a power cut can spoil the last ones."""
        length = 0
        with path.open("rb") as lines, suppress(ValueError, KeyError, TypeError):
            for line in lines:
                record = json.loads(line[: line.index(b"\n")])
                self._earlier[_searched(record).scan.frame] = record
                length += len(line)
        return length

    def _write(self, line: bytes) -> None:
        """A full disk only costs a later run some searching. The run's output is what reports it."""
        with suppress(OSError):
            if self._file:
                self._file.write(line)


def _record(searched: Searched) -> dict[str, Any]:
    scan = searched.scan
    return {
        "frame": scan.frame,
        "time": scan.time,
        "size_wh": scan.size_wh,
        "utc": scan.utc,
        "pose": scan.pose and asdict(scan.pose),
        "footprint": scan.footprint and asdict(scan.footprint),
        "rows": searched.rows.tolist(),
        "clock": searched.clock,
    }


def _searched(record: dict[str, Any]) -> Searched:
    stored = _as_tuples(record)
    pose, footprint = stored["pose"], stored["footprint"]
    if pose:
        pose = Pose(**pose | {"lens": pose["lens"] and Lens(**pose["lens"])})
    scan = Scan(stored["frame"], stored["time"], stored["size_wh"], None, {}, None, stored["utc"], pose)
    scan = replace(scan, footprint=footprint and Footprint(**footprint))
    return Searched(scan, np.array(stored["rows"], np.float32), stored["clock"])


def _as_tuples(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _as_tuples(each) for key, each in value.items()}
    return tuple(map(_as_tuples, value)) if isinstance(value, list) else value
