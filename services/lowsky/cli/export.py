"""`lowsky export`."""

from dataclasses import replace
from pathlib import Path

import click

from lowsky.cli import labelled
from lowsky.core.bundle import Manifest
from lowsky.core.errors import LowskyError
from lowsky.core.folders import need_empty


@click.command()
@click.argument("source", type=labelled.model)
@click.option("--out", metavar="BUNDLE", type=Path, required=True, help="A new folder for the model.")
@click.option("--half", is_flag=True, help="Store the kernels in 16 bits, which halves a picture model.")
@click.option(
    "--threshold", type=labelled.Number(0, 1, min_open=True), help="The least score of a box that counts."
)
@click.option("--drop", metavar="CLASS", multiple=True, help="Report this class no more. May be repeated.")
def export(source: Path, out: Path, half: bool, threshold: float | None, drop: tuple[str, ...]) -> None:
    """Write a model bundle, and check its ONNX file against PyTorch.

    SOURCE is a bundle, a shipped model's name, or the folder of an unfinished training, whose best weights
    so far are taken.
    """
    labelled.need("exporting", *labelled.TRAINING_PACKAGES)
    if source.is_file():
        raise LowskyError(f"{source}: only a bundle, which is a folder, can be exported")

    from lowsky.models import networks
    from lowsky.training.checkpoint import FOLDER
    from lowsky.training.export import write_bundle
    from lowsky.training.transfer import take_bundle

    need_empty(out)
    source = source / FOLDER if (source / FOLDER).is_dir() else source
    manifest = Manifest.load(source)
    if (threshold or drop) and manifest.kind != "boxes":
        raise LowskyError(
            f"--threshold and --drop are for models that find boxes, and this is a {manifest.kind} model"
        )
    if not set(drop) < set(manifest.classes):
        raise LowskyError(f"--drop takes some, and not all, of {', '.join(manifest.classes)}")
    manifest = replace(
        manifest,
        classes=tuple(name for name in manifest.classes if name not in drop),
        thresholds=replace(manifest.thresholds, box=threshold or manifest.thresholds.box),
    )
    network = networks.load(source)
    if drop:
        take_bundle(network := networks.build(manifest), manifest, source)
    try:
        difference = write_bundle(network, manifest, out, half)
    except OSError as error:
        raise LowskyError(f"{error.filename or out}: {error.strerror}") from None
    click.echo(f"ONNX and PyTorch differ by at most {difference:.1e}", err=True)
    click.echo(f"Model: {out.absolute()}")
