"""`lowsky detect`."""

import os
import signal
import time
from enum import StrEnum
from pathlib import Path
from threading import Event as Flag
from typing import Annotated

import typer

REPEAT_S = 1.0  # wrappers such as `timeout` pass one signal on twice


class Profile(StrEnum):
    SKY = "sky"


def detect(
    sources: Annotated[
        list[str],
        typer.Argument(metavar="SOURCE", help="Video files, folders, rtsp:// or http:// streams, cameras."),
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Folder for the records, evidence and report.")],
    profile: Annotated[Profile, typer.Option(help="What to look for.")] = Profile.SKY,
    config: Annotated[Path | None, typer.Option(metavar="SITE.yaml", help="The site's settings.")] = None,
    model: Annotated[
        Path | None, typer.Option(metavar="BUNDLE", help="A model to use in place of the shipped one.")
    ] = None,
    no_evidence: Annotated[
        bool, typer.Option("--no-evidence", help="Skip clips, snapshots and the report.")
    ] = False,
) -> None:
    """Watch video for drones, birds and aircraft.

    Live sources are watched until Ctrl-C, which closes open events and writes the report.
    """
    # Read when NumPy and OpenCV load. Their idle threads spin.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

    from lowsky.cli import terminal
    from lowsky.embedded.plan import plan
    from lowsky.embedded.run import Run

    jobs = plan(sources, config, model, None if no_evidence else out)
    interrupt = _Interrupt()
    with Run(jobs, out, interrupt.flag) as run:
        terminal.follow(run)
    terminal.summarise(run, out)
    if run.error:
        raise run.error
    if interrupt.flag.is_set():
        raise typer.Exit(128 + interrupt.signal)
    if any(outcome.error for outcome in run.outcomes.values()):
        raise typer.Exit(1)


class _Interrupt:
    """The first Ctrl-C or SIGTERM asks the run to end in order. A later one ends the process at once."""

    def __init__(self) -> None:
        self.flag = Flag()
        self.signal = 0
        self._time = 0.0
        signal.signal(signal.SIGINT, self._handle)
        signal.signal(signal.SIGTERM, self._handle)

    def _handle(self, number: int, _: object) -> None:
        if not self.signal:
            self._time, self.signal = time.monotonic(), number
            self.flag.set()
        elif time.monotonic() - self._time > REPEAT_S:
            os._exit(128 + number)
