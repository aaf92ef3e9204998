"""`lowsky detect`."""

import gc
import os
import signal
import time
from pathlib import Path
from threading import Event as Flag
from typing import Literal

import click

REPEAT_S = 1.0  # wrappers such as `timeout` pass one signal on twice


@click.command()
@click.argument("sources", metavar="SOURCE...", nargs=-1, required=True)
@click.option("--out", metavar="DIR", type=Path, required=True, help="Folder for the results.")
@click.option(
    "--profile",
    type=click.Choice(["sky", "patrol"]),
    help="Things that fly (the default), or things on the ground.",
)
@click.option("--config", metavar="SITE.yaml", type=Path, help="The site's settings.")
@click.option(
    "--model",
    metavar="BUNDLE",
    type=Path,
    help="A bundle or an Ultralytics .onnx file, in place of the shipped model.",
)
@click.option("--route", metavar="FILE", type=Path, help="A line to measure distance and chainage against.")
@click.option("--dem", metavar="FILE", type=Path, help="A terrain model, as a GeoTIFF.")
@click.option(
    "--since", metavar="EARLIER_RUN", type=Path, help="Mark a patrol's findings as new, still there or gone."
)
@click.option(
    "--tiles", metavar="URL", help="A tile server for the patrol report's map: https://host/{z}/{x}/{y}.png"
)
@click.option("--no-evidence", is_flag=True, help="Skip clips, snapshots and the report.")
def detect(
    sources: list[str],
    out: Path,
    profile: Literal["sky", "patrol"] | None,
    config: Path | None,
    model: Path | None,
    route: Path | None,
    dem: Path | None,
    since: Path | None,
    tiles: str | None,
    no_evidence: bool,
) -> None:
    """Watch the sky for drones, or a line for machines.

    A SOURCE is a video file or a photo, a folder of them, an rtsp:// or http:// address, or a camera such
    as /dev/video0. Live sources are watched until Ctrl-C, which closes open events and writes the report.
    """
    # Read when NumPy and OpenCV load. Their idle threads spin.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

    from lowsky.cli import terminal
    from lowsky.embedded.plan import Options, plan
    from lowsky.embedded.run import Run

    jobs = plan(sources, config, model, None if no_evidence else out, Options(profile, route, dem))
    interrupt = _Interrupt()
    with Run(jobs, out, interrupt.flag, since, tiles) as run:
        terminal.follow(run)
    terminal.summarise(run, out)
    if run.can_resume:
        click.echo("The patrol isn't finished. Run the same command again to resume it.", err=True)
    gc.freeze()  # spares Python a last sweep over every library on its way out
    if run.error:
        raise run.error
    if interrupt.flag.is_set():
        raise SystemExit(128 + interrupt.signal)
    if any(outcome.error for outcome in run.outcomes.values()):
        raise SystemExit(1)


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
