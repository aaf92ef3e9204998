"""The `lowsky` command. Commands import what they need when they run, which keeps `--help` quick."""

from typing import Annotated, Any

import typer

from lowsky import __version__
from lowsky.cli.demo import demo
from lowsky.cli.detect import detect
from lowsky.core.errors import LowskyError
from lowsky.core.wording import printable


class App(typer.Typer):
    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        try:
            return super().__call__(*args, **kwargs)
        except LowskyError as error:
            typer.echo(f"error: {printable(str(error))}", err=True)
            raise SystemExit(1) from None


# Rich help pages take longer to load than everything else here, and rich tracebacks can show passwords.
app = App(no_args_is_help=True, add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)
app.command()(demo)
app.command()(detect)


def _print_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"lowsky {__version__}")
        raise typer.Exit


@app.callback()
def main(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version and exit."),
    ] = False,
) -> None:
    """Find tiny flying things in video, name them, alert on drones and keep the evidence."""
