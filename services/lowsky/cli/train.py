"""`lowsky train`."""

import math
import os
from importlib.util import find_spec
from pathlib import Path

import click

from lowsky.core.errors import LowskyError

REPORT_EVERY = 0.05


@click.command(context_settings={"show_default": True})
@click.argument("data", type=Path)
@click.option("--out", metavar="BUNDLE", type=Path, required=True, help="A new folder for the model.")
@click.option(
    "--minutes",
    type=click.FloatRange(0, min_open=True),
    help="Fit the training into this time, once the regions are gathered.",
)
@click.option("--copies", type=click.IntRange(0), default=2, help="Worsened copies to make of each clip.")
@click.option("--drawn", type=click.IntRange(0), default=2, help="Drawn clips to add for each clip.")
@click.option("--ace", is_flag=True, help="Enhance each region's contrast, in training and in use.")
@click.option("--credit", multiple=True, help="Whose data this is, for the manifest. May be repeated.")
def train(
    data: Path, out: Path, minutes: float | None, copies: int, drawn: int, ace: bool, credit: tuple[str, ...]
) -> None:
    """Train a sky model on labelled video.

    DATA is a folder of clips. Beside each lies a CSV of the same name, with the columns frame,label,x,y,w,h.
    """
    if not all(map(find_spec, ("torch", "onnx", "onnxscript", "safetensors"))):
        raise LowskyError("training needs the `train` extra: run pip install '.[train]' in lowsky's checkout")
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # the regions are gathered by one process a core

    from lowsky.core.bundle import Ace
    from lowsky.training import recipe

    due = 0.0

    def report(doing: str, done: float) -> None:
        nonlocal due
        if done >= min(due, 1):
            click.echo(f"{min(done, 1):4.0%}  {doing}", err=True)
            due = done + REPORT_EVERY if done < 1 else 0.0

    steps = recipe.Recipe(copies, drawn, minutes or math.inf, Ace() if ace else None, credit)
    recipe.train(data, out, steps, report)
    click.echo(f"Model: {out.absolute()}")
