"""`lowsky train`."""

import os
from pathlib import Path
from typing import Any

import click

from lowsky.cli import labelled
from lowsky.cli.labelled import Number
from lowsky.cli.progress import ProgressLines
from lowsky.core.bundle import Ace
from lowsky.core.wording import printable
from lowsky.models.designs import ARCHITECTURES, STRIDE
from lowsky.training.options import AUGMENTATIONS, PRECISIONS, SCHEDULES, Recipe

DEFAULT = Recipe()


def _names(ctx: click.Context, param: click.Parameter, value: str) -> tuple[str, ...]:
    return tuple(name.strip() for name in value.split(",") if name.strip())


@click.command(context_settings={"show_default": True})
@click.argument("data", type=Path, nargs=-1, required=True)
@click.option("--out", metavar="BUNDLE", type=Path, required=True, help="A new folder for the model.")
@click.option("--arch", type=click.Choice(ARCHITECTURES), help="The network. By default it suits the data.")
@click.option("--minutes", type=Number(0, 1e6, min_open=True), help="Fit the training into this time.")
@click.option("--resume", is_flag=True, help="Go on with an interrupted training. Give the same options.")
@click.option(
    "--from",
    "start",
    metavar="BUNDLE",
    type=labelled.model,
    help="Start from a bundle, or from sky, still or patrol.",
)
@click.option("--backbone", metavar="timm/NAME", help="Use this pretrained backbone, which is downloaded.")
@click.option(
    "--backbone-weights", metavar="FILE", type=Path, help="Read its weights from this file instead."
)
@click.option("--freeze", type=Number(0, 1), help="The share of the training with the backbone frozen.")
@click.option("--width", type=Number(0, 2, min_open=True), help="Scales the channels. 1 is as published.")
@click.option("--classes", default="", callback=_names, help="Learn only these, parted by commas.")
@click.option("--hold-out", type=Number(0, 0.5), default=DEFAULT.hold_out, help="The share to validate on.")
@click.option("--seed", type=click.IntRange(0, 2**32), default=DEFAULT.seed, help="For weights and crops.")
@click.option("--steps", type=click.IntRange(1), help="Stop after this many batches.")
@click.option("--batch", type=click.IntRange(2, 4096), help="Crops in a batch.")
@click.option("--schedule", type=click.Choice(SCHEDULES), default=DEFAULT.schedule)
@click.option("--rate", type=Number(0, 1, min_open=True), help="The highest learning rate.")
@click.option(
    "--backbone-rate",
    type=Number(0, 1, min_open=True),
    default=DEFAULT.backbone_rate,
    help="The backbone's share of that rate.",
)
@click.option("--precision", type=click.Choice(PRECISIONS), default=DEFAULT.precision)
@click.option("--size", type=click.IntRange(2 * STRIDE, 2048), help="The side of the crops, in pixels.")
@click.option("--fit/--no-fit", default=None, help="Scale whole pictures to that size, for large things.")
@click.option("--ground-cm", type=Number(0.1, 400), help="For patrol: the ground in a pixel of the pictures.")
@click.option("--anchors", type=click.IntRange(1, 30), help="How many anchors to fit.")
@click.option(
    "--augment", default=",".join(DEFAULT.augment), callback=_names, help="Add `turn` for views from above."
)
@click.option("--frames", type=click.IntRange(1), default=DEFAULT.frames, help="The most frames to cut from.")
@click.option(
    "--copies", type=click.IntRange(0), default=DEFAULT.copies, help="region: worsened copies a clip."
)
@click.option(
    "--pasted",
    type=click.IntRange(0),
    default=DEFAULT.pasted,
    help="region: other scenes for each clip's things.",
)
@click.option(
    "--drawn", type=click.IntRange(0), default=DEFAULT.drawn, help="region: drawn clips for each clip."
)
@click.option("--ace", is_flag=True, help="Enhance contrast, in training and in use.")
@click.option(
    "--credit", "credits", multiple=True, help="Whose data this is, for the manifest. May be repeated."
)
@click.option("--cache", metavar="DIR", type=Path, help="Keep the decoded data here, for other trainings.")
def train(data: tuple[Path, ...], out: Path, resume: bool, ace: bool, **options: Any) -> None:
    """Train a model on labelled pictures or video.

    DATA is in YOLO, COCO, Pascal VOC or DOTA form, or is a folder of clips, each beside a CSV of
    frame,label,x,y,w,h. Video trains a sky model, and pictures fine-tune the shipped picture model.
    """
    recipe = Recipe(ace=Ace() if ace else None, **options)
    _check(recipe)
    labelled.need("training", *labelled.TRAINING_PACKAGES)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # the regions are gathered by one process a core

    from lowsky.training.recipe import train as run

    with labelled.listing_faults():
        training = run(data, out, recipe, resume, ProgressLines(_say), _say).training
    if training["validation"] is not None:
        _say(f"Kept step {training['kept_step']:,}, with a validation score of {training['validation']:.3f}")
    click.echo(f"Model: {out.absolute()}")


def _say(line: str) -> None:
    click.echo(printable(line), err=True)


def _check(recipe: Recipe) -> None:
    if strange := set(recipe.augment) - {*AUGMENTATIONS, "none"}:
        raise click.UsageError(f"--augment takes none or {', '.join(AUGMENTATIONS)}, not {min(strange)!r}")
    if recipe.size and recipe.size % STRIDE:
        raise click.UsageError(f"--size must be a multiple of {STRIDE}")
    if recipe.backbone and not recipe.backbone.startswith("timm/"):
        raise click.UsageError("--backbone takes a name such as timm/resnet18.a1_in1k")
    if recipe.backbone and recipe.start:
        raise click.UsageError("give --backbone or --from, not both")
    if recipe.backbone_weights and not recipe.backbone:
        raise click.UsageError("--backbone-weights needs --backbone")
