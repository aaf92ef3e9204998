"""The `lowsky` command. Commands import what they need when they run, which keeps `--help` quick.

It uses click, not typer, which takes about 0.15 s longer to start.
"""

from importlib import import_module
from typing import Any

import click

from lowsky import __version__
from lowsky.core.errors import LowskyError
from lowsky.core.wording import printable

# Each is the function of that name in the module of that name.
COMMANDS = (
    "anchors",
    "calibrate",
    "demo",
    "detect",
    "evaluate",
    "events",
    "export",
    "feeds",
    "locate",
    "outlets",
    "render",
    "serve",
    "telemetry",
    "train",
    "up",
)


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return getattr(import_module(f"lowsky.cli.{cmd_name}"), cmd_name) if cmd_name in COMMANDS else None

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except LowskyError as error:
            click.echo(f"error: {printable(str(error))}", err=True)
            ctx.exit(1)
        except KeyboardInterrupt:
            ctx.exit(130)


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, message="lowsky %(version)s")
def app() -> None:
    """Find drones in the sky and machines on the ground, place them, alert and keep the evidence."""
