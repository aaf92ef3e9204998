"""The `lowsky` command. Commands import what they need when they run, which keeps `--help` quick.

It uses click, not typer, which takes about 0.15 s longer to start.
"""

from typing import Any

import click

from lowsky import __version__
from lowsky.cli.demo import demo
from lowsky.cli.detect import detect
from lowsky.cli.events import events
from lowsky.cli.feeds import feeds
from lowsky.cli.serve import serve
from lowsky.cli.train import train
from lowsky.cli.up import up
from lowsky.core.errors import LowskyError
from lowsky.core.wording import printable


class Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except LowskyError as error:
            click.echo(f"error: {printable(str(error))}", err=True)
            ctx.exit(1)
        except KeyboardInterrupt:
            ctx.exit(130)


@click.group(
    cls=Commands,
    commands=[demo, detect, events, feeds, serve, train, up],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(__version__, message="lowsky %(version)s")
def app() -> None:
    """Find tiny flying things in video, name them, alert on drones and keep the evidence."""
