"""Lets an interrupted patrol go on in its output folder, when the same command is run again.

Only the searches are kept, in a notebook for each job. Every result is then written anew from those.
"""

import fcntl
import json
import shutil
from contextlib import ExitStack, suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from lowsky import __version__
from lowsky.archive.files import appearing
from lowsky.core.bundle import MANIFEST, ONNX, model_for
from lowsky.core.errors import LowskyError
from lowsky.core.settings import FILE_KEYS
from lowsky.embedded.output import CLAIM, RESULTS, writing
from lowsky.embedded.records import Job

FORMAT = 1
FOLDER, COMMAND, LOCK = ".progress", "command.json", "lock"


class Progress:
    def __init__(self, out: Path, jobs: list[Job], since: Path | None) -> None:
        """Holds the folder until closed. If this run was interrupted there, its results are cleared."""
        self._out, self._folder = out, out / FOLDER
        self._command = json.loads(json.dumps(_command(jobs, since), default=str))
        self.jobs = [replace(job, notebook=self._folder / f"{at}.jsonl") for at, job in enumerate(jobs)]
        with writing(out), ExitStack() as held:
            self._folder.mkdir(parents=True, exist_ok=True)
            try:  # the lock goes with the process, however that ends
                fcntl.flock(
                    held.enter_context((self._folder / LOCK).open("a")), fcntl.LOCK_EX | fcntl.LOCK_NB
                )
            except BlockingIOError:
                raise LowskyError(f"{out}: another run is writing here; wait for it to end") from None
            self._clear()
            self._held = held.pop_all()

    def begin(self) -> None:
        """Once the output has claimed the folder, so that only this run's own results are ever cleared."""
        with writing(self._folder), appearing(self._folder / COMMAND) as draft:
            draft.write_text(json.dumps(self._command))

    def close(self, finished: bool) -> None:
        if finished or not self._has_notes():
            shutil.rmtree(self._folder, ignore_errors=True)
        self._held.close()

    def _has_notes(self) -> bool:
        return any(path.stat().st_size for path in self._folder.glob("*.jsonl"))

    def _clear(self) -> None:
        if not (self._folder / COMMAND).exists():
            return
        if self._has_notes() and (cause := _difference((self._folder / COMMAND).read_bytes(), self._command)):
            raise LowskyError(
                f"{self._out}: holds an interrupted patrol that this run can't resume, as {cause}; "
                "repeat its command or choose another output folder"
            )
        for path in self._folder.glob("*.jsonl"):
            with path.open("rb") as notebook:
                fcntl.flock(notebook, fcntl.LOCK_EX)  # a killed run's workers outlive it by a picture
        for path in (self._out / name for name in (*RESULTS, CLAIM)):
            if path.is_dir():
                shutil.rmtree(path)
            path.unlink(missing_ok=True)


def _command(jobs: list[Job], since: Path | None) -> dict[str, Any]:
    """Its keys are words for the user."""
    model = (jobs[0].model or model_for("patrol")).resolve()
    settings = [asdict(job.settings) for job in jobs]
    files = [source.addresses[0] for job in jobs for source in job.sources]
    files += [each[section][key] for each in settings for section, key in FILE_KEYS if each[section][key]]
    files += map(str, [model] if model.is_file() else [model / MANIFEST, model / ONNX])
    return {
        "format": FORMAT,
        "lowsky's version": __version__,
        "the list of sources": [[source.name for source in job.sources] for job in jobs],
        "the model": model,
        "a setting": settings,
        "--no-evidence": not jobs[0].evidence_in,
        "--since": since and since.resolve(),
        "files": {file: _edition(Path(file)) for file in files},
    }


def _edition(path: Path) -> tuple[int, int] | None:
    with suppress(OSError, ValueError):
        return (stat := path.stat()).st_size, stat.st_mtime_ns
    return None


def _difference(stored: bytes, command: dict[str, Any]) -> str | None:
    try:
        earlier = json.loads(stored)
        for key, value in command.items():
            if key != "files" and earlier[key] != value:
                return f"{key} differs"
        changed = (
            name for name, edition in command["files"].items() if earlier["files"].get(name) != edition
        )
        return next((f"{name} has changed" for name in changed), None)
    except ValueError, KeyError, TypeError, AttributeError:
        return f"{FOLDER}/{COMMAND} is damaged"
