"""Reads the run that `--since` names."""

import json
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from lowsky.core.errors import LowskyError
from lowsky.core.patrol import NOT_SEEN_AGAIN, Absence
from lowsky.embedded.output import CLAIM, FORMAT, PATROL

_ABSENCE = TypeAdapter(Absence)


@dataclass(frozen=True)
class Earlier:
    folder: Path
    flown: str
    found: list[Absence]  # by that run
    carried: list[Absence]  # from runs before it


def read_earlier(folder: Path) -> Earlier:
    """Refuses all but a finished patrol run."""
    if not folder.is_dir():
        cause = "is a file; name the earlier run's folder" if folder.exists() else "there is no such folder"
        raise _refusal(folder, cause)
    if (folder / CLAIM).exists():
        raise _refusal(folder, "its run is still going on, or was killed; finish that run first")
    name = "run.json"
    try:
        run = _json(folder, name, "holds no run.json, so it isn't the output folder of `lowsky detect`")
        _check_finished(folder, run)
        name = PATROL
        patrol = _json(folder, name, f"holds no {PATROL}, so it isn't a finished run with --profile patrol")
        flown = str(patrol["flown"])
        carried = [_absence(record) for record in patrol["absent"] if record["change"] == NOT_SEEN_AGAIN]
        name = "events.jsonl"
        lines = (folder / name).read_text("utf-8-sig").splitlines()
        records = [{"first_seen": flown, "last_seen": flown} | json.loads(s) for s in lines if s.strip()]
        return Earlier(folder, flown, [_absence(r) for r in records if "merged_into" not in r], carried)
    except OSError as error:
        raise _refusal(folder, f"can't read its {name}: {error.strerror}") from error
    except (ValueError, KeyError, TypeError) as error:
        detail = " ".join(str(error).splitlines()[:2])
        raise _refusal(folder, f"its {name} is damaged ({type(error).__name__}: {detail})") from error


def _json(folder: Path, name: str, if_missing: str) -> Any:
    if not (folder / name).exists():
        raise _refusal(folder, if_missing)
    record = json.loads((folder / name).read_bytes())
    if record["format"] != FORMAT:
        raise _refusal(folder, f"its {name} has format {record['format']}, and this lowsky reads {FORMAT}")
    return record


def _check_finished(folder: Path, run: Any) -> None:
    sources = run["sources"]
    if run["error"]:
        raise _refusal(folder, f"its run failed: {run['error']}")
    if any(source["status"] not in ("finished", "failed") and not source["live"] for source in sources):
        raise _refusal(folder, "its run was stopped before the end; finish that run first")
    if not any(source["frames"] for source in sources):
        raise _refusal(folder, "its run read no picture")


def _absence(record: dict[str, Any]) -> Absence:
    finding = _ABSENCE.validate_python(record)
    if finding.lat is not None:
        lon, error_m = float(record["lon"]), float(record["error_m"])
        if not (abs(finding.lat) <= 90 and math.isfinite(lon) and 0 <= error_m < math.inf):
            raise ValueError(f"{finding.id} isn't on the globe")
    return finding


def _refusal(folder: Path, cause: str) -> LowskyError:
    return LowskyError(f"--since {folder}: {cause}")
