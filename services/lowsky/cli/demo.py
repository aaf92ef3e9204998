"""`lowsky demo`."""

from itertools import count
from pathlib import Path

import click

from lowsky.cli.detect import detect
from lowsky.core.errors import LowskyError


@click.command()
@click.option("--out", metavar="DIR", type=Path, help="Where to work. By default out/demo, then out/demo-2.")
def demo(out: Path | None) -> None:
    """Draw a drone among birds, and find it."""
    from lowsky.sketch.demo import write_demo

    out = out or _unused_folder()
    video = out / "demo.mp4"
    if video.exists():
        raise LowskyError(f"{out}: already holds a demo; remove it or choose another output folder")
    click.echo(f"Drawing a drone among birds: {video}", err=True)
    try:
        out.mkdir(parents=True, exist_ok=True)
        write_demo(video)
    except OSError as error:
        raise LowskyError(f"{video}: can't write: {error.strerror}") from error
    click.get_current_context().invoke(detect, sources=[str(video)], out=out)


def _unused_folder() -> Path:
    folders = (Path("out", "demo" if number == 1 else f"demo-{number}") for number in count(1))
    return next(folder for folder in folders if not folder.exists())
