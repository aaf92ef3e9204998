"""`lowsky evaluate`."""

import json
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from lowsky.cli import labelled, listing
from lowsky.cli.labelled import Number
from lowsky.core.errors import LowskyError

STEPS = 1000


def _pairs(_context: click.Context, _option: click.Parameter, values: tuple[str, ...]) -> dict[str, str]:
    if any("=" not in value for value in values):
        raise click.BadParameter("write the data's class, then =, then the model's, as in uav=drone")
    return {old.strip(): new.strip() for old, _, new in (value.partition("=") for value in values)}


@click.command()
@click.argument("data", type=Path)
@click.option(
    "--model", metavar="MODEL", type=labelled.model, help="A bundle, an Ultralytics .onnx or a shipped name."
)
@click.option("--out", metavar="DIR", type=Path, help="Folder for evaluation.html and evaluation.json.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON in place of the tables.")
@click.option(
    "--part",
    type=click.Choice(["train", "val", "test", "all"]),
    help="What to score; by default val if the data declares it, or else all.",
)
@click.option("--score", "least_score", type=Number(0, 1), help="The least score that counts.")
@click.option(
    "--every", metavar="N", type=click.IntRange(1), default=1, help="Score one frame of video in N."
)
@click.option("--snr", metavar="DB", type=Number(-20, 100), help="Add Gaussian noise at this SNR.")
@click.option(
    "--brightness", type=Number(0, 1, min_open=True), default=1.0, help="Dim the pictures to this share."
)
@click.option(
    "--rename",
    "renames",
    metavar="DATA=MODEL",
    multiple=True,
    callback=_pairs,
    help="Take one class as another.",
)
@click.option("--alerts/--no-alerts", default=True, help="On video, also judge the pipeline's alerts.")
@click.option("--config", metavar="SITE.yaml", type=Path, help="The site's settings, for the pipeline.")
@click.option("--profile", type=click.Choice(["sky", "patrol"]), help="What the pipeline looks for.")
@click.option("--seed", type=click.IntRange(0), default=0, help="For the noise.")
def evaluate(
    data: Path, out: Path | None, as_json: bool, snr: float | None, brightness: float, **asked: Any
) -> None:
    """Score a model against labelled pictures or video.

    DATA is in YOLO, COCO, Pascal VOC or DOTA form, or is video with a CSV beside each clip.
    """
    labelled.need("evaluating", "pycocotools")
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its idle threads spin

    from lowsky.training.evaluation import page, wording
    from lowsky.training.evaluation.evaluate import Evaluation, Request
    from lowsky.training.evaluation.worsening import Worsening

    dataset = labelled.read(data)
    if out:
        with _writing(out):  # before the long part
            out.mkdir(parents=True, exist_ok=True)
    request = Request(data, worsening=Worsening(brightness, snr), **asked)
    with click.progressbar(length=STEPS, file=sys.stderr, hidden=not sys.stderr.isatty()) as bar:
        result = Evaluation(dataset, request).run(lambda done: bar.update(int(STEPS * done) - bar.pos))

    if out:
        with _writing(out):
            (out / "evaluation.json").write_text(json.dumps(result) + "\n", encoding="utf-8")
            (out / "evaluation.html").write_text(
                page.page(result), encoding="utf-8", errors="backslashreplace"
            )
    labelled.tell("note", *result["notes"])
    if as_json:
        click.echo(json.dumps(result))
    else:
        listing.say(f"Scored {wording.scope(result)}")
        heading, *rest = (row for table in wording.tables(result) for row in (*table, [""] * len(table[0])))
        click.echo()
        listing.show_table(heading, rest[:-1])
        if result["alerts"]:
            click.echo()
            for line in wording.alert_lines(result["alerts"]):
                listing.say(line)
    if out:
        listing.say(f"Page: {out.absolute() / 'evaluation.html'}", err=as_json)


@contextmanager
def _writing(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise LowskyError(f"{error.filename or folder}: can't write: {error.strerror}") from None
