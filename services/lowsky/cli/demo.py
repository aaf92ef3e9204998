"""`lowsky demo`."""

from itertools import count
from pathlib import Path
from typing import Any

import click

from lowsky.cli.detect import detect
from lowsky.core.errors import LowskyError

VIDEO, FLIGHT, ROUTE, TRUTH = "demo.mp4", "flight", "line.geojson", "placed.csv"


@click.command()
@click.option("--out", metavar="DIR", type=Path, help="Where to work. By default out/demo, then out/demo-2.")
@click.option("--profile", type=click.Choice(["sky", "patrol"]), default="sky", show_default=True)
def demo(out: Path | None, profile: str) -> None:
    """Draw a drone among birds, or a flight over machines by a pipeline, and find them."""
    out = out or _unused_folder()
    if (out / VIDEO).exists() or (out / FLIGHT).exists():
        raise LowskyError(f"{out}: already holds a demo; remove it or choose another output folder")
    try:
        out.mkdir(parents=True, exist_ok=True)
        options = _draw_sky(out) if profile == "sky" else _draw_patrol(out)
    except OSError as error:
        raise LowskyError(f"{error.filename or out}: can't write: {error.strerror}") from error
    click.get_current_context().invoke(detect, out=out, **options)


def _draw_sky(out: Path) -> dict[str, Any]:
    from lowsky.sketch.demo import write_demo

    click.echo(f"Drawing a drone among birds: {out / VIDEO}", err=True)
    write_demo(out / VIDEO)
    return {"sources": [str(out / VIDEO)]}


def _draw_patrol(out: Path) -> dict[str, Any]:
    from lowsky.render.demo import write_flight, write_route, write_truth

    click.echo(f"Drawing a flight along a pipeline: {out / FLIGHT}", err=True)
    write_flight(out / FLIGHT)
    write_route(out / ROUTE)
    write_truth(out / TRUTH)
    return {"sources": [str(out / FLIGHT)], "profile": "patrol", "route": out / ROUTE}


def _unused_folder() -> Path:
    folders = (Path("out", "demo" if number == 1 else f"demo-{number}") for number in count(1))
    return next(folder for folder in folders if not folder.exists())
