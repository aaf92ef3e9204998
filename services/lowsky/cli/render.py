"""`lowsky render`."""

import os
from functools import partial
from pathlib import Path

import click
from click.core import ParameterSource

from lowsky.cli import labelled
from lowsky.cli.progress import ProgressLines
from lowsky.core.errors import LowskyError
from lowsky.core.folders import need_empty

VALIDATION_SHARE = 0.05
ONLY_FOR = {
    "patrol": ("pictures", "val", "data", "notes", "meshes", "hold_out", "haze"),
    "sky": ("clips", "held_out"),
}


@click.command(context_settings={"show_default": True})
@click.option("--out", metavar="DIR", type=Path, required=True, help="A new folder for the data set.")
@click.option(
    "--profile",
    type=click.Choice(["sky", "patrol"]),
    default="patrol",
    help="Clips of the sky, or aerial pictures.",
)
@click.option("--clips", type=click.IntRange(1, 100_000), default=100, help="sky: how many.")
@click.option("--held-out", is_flag=True, help="sky: draw the designs that training never sees.")
@click.option("--pictures", type=click.IntRange(1, 200_000), default=1000, help="How many to train on.")
@click.option("--val", type=click.IntRange(0, 200_000), help="How many more to validate on. [default: 5%]")
@click.option(
    "--ground",
    metavar="DIR",
    type=Path,
    multiple=True,
    help="Aerial photos, a folder for each site. For sky, labelled clips.",
)
@click.option(
    "--labelled",
    "data",
    metavar="LABEL DATA",
    type=(click.Choice(["structure", "car", "truck"]), Path),
    multiple=True,
    help="More ground: a data set whose boxes all show this.",
)
@click.option("--notes", metavar="FILE", type=Path, help="The photos' scales, buildings, cars and masks.")
@click.option(
    "--meshes", metavar="DIR", type=Path, help="GLB files and URDF folders, beside the built-in shapes."
)
@click.option(
    "--hold-out", metavar="NAME", multiple=True, help="Keep this site, mesh or shape for validation."
)
@click.option(
    "--haze", type=labelled.Number(0, 0.9), help="The share of light from the air. By default it varies."
)
@click.option("--seed", type=click.IntRange(0, 2**32), default=0)
@click.pass_context
def render(
    context: click.Context,
    out: Path,
    profile: str,
    clips: int,
    held_out: bool,
    pictures: int,
    val: int | None,
    ground: tuple[Path, ...],
    data: tuple[tuple[str, Path], ...],
    notes: Path | None,
    meshes: Path | None,
    hold_out: tuple[str, ...],
    haze: float | None,
    seed: int,
) -> None:
    """Render labelled data for `lowsky train`: aerial pictures of machines, or clips of things that fly.

    Without --ground, the background is drawn too, and a model learns much less about the real world.
    """
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # one process renders on each core
    other = "patrol" if profile == "sky" else "sky"
    for option in context.command.params:
        if (
            option.name in ONLY_FOR[other]
            and context.get_parameter_source(option.name) != ParameterSource.DEFAULT
        ):
            raise LowskyError(f"{option.opts[0]} applies only to --profile {other}")
    need_empty(out)
    if profile == "sky":
        _render_sky(out, clips, ground, held_out, seed)
        return

    from lowsky.render.shapes import KINDS
    from lowsky.training.grounds import read_sites
    from lowsky.training.rendering import orders, write_renders

    kinds = dict(KINDS)
    if meshes:
        labelled.need("reading meshes", "trimesh", "yourdfpy")
        from lowsky.render.meshes import kinds_in

        kinds |= kinds_in(meshes)
    with labelled.listing_faults():
        sites = read_sites(ground, data, notes)
    counts = pictures, round(pictures * VALIDATION_SHARE) if val is None else val
    for order in orders(out, counts, kinds, sites, set(hold_out), seed, haze):
        write_renders(order, ProgressLines(partial(click.echo, err=True)))
    click.echo(f"Data: {out.absolute()}")


def _render_sky(out: Path, count: int, ground: tuple[Path, ...], held_out: bool, seed: int) -> None:
    from lowsky.sketch.script import Script
    from lowsky.training.clips import find_clips
    from lowsky.training.sky_rendering import write_sky_clips

    with labelled.listing_faults():
        scenes = [clip for folder in ground for clip in find_clips(folder)]
    report = ProgressLines(partial(click.echo, err=True))
    write_sky_clips(out, count, Script(held_out=held_out), scenes, seed, report)
    click.echo(f"Data: {out.absolute()}")
