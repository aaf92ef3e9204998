"""`lowsky up`."""

import os
from pathlib import Path

import click

from lowsky.core.errors import LowskyError


@click.command()
@click.option(
    "--data",
    metavar="DIR",
    type=Path,
    envvar="LOWSKY_DATA",
    default=click.get_app_dir("lowsky"),
    show_default=True,
    help="Folder for feeds, events, evidence, secrets and logs.",
)
@click.option("--config", metavar="SITE.yaml", type=Path, help="The site's settings and feeds.")
@click.option(
    "--listen",
    metavar="HOST:PORT",
    envvar="LOWSKY_GATEWAY_LISTEN",
    default="127.0.0.1:50051",
    show_default=True,
    help="Where the API listens. Port 0 picks a free one.",
)
@click.option(
    "--console",
    metavar="HOST:PORT",
    envvar="LOWSKY_CONSOLE_LISTEN",
    help="Where the web console listens.  [default: 127.0.0.1:8443, or a free port if the API's is 0]",
)
@click.option(
    "--models",
    metavar="DIR",
    type=Path,
    help="Folder of bundles that feeds may name.  [default: DATA/models]",
)
@click.option(
    "--allow-network",
    "networks",
    metavar="CIDR",
    multiple=True,
    help="Take cameras only from this network. Repeat it for several.",
)
@click.option("--retention-days", metavar="DAYS", help="How long events are kept.  [default: 30]")
@click.option(
    "--workers",
    metavar="N",
    type=click.IntRange(1, 64),
    default=1,
    show_default=True,
    help="Processes for each of decoder, gate, preprocess, fusion and archive.",
)
def up(
    data: Path,
    config: Path | None,
    listen: str,
    console: str | None,
    models: Path | None,
    networks: tuple[str, ...],
    retention_days: str | None,
    workers: int,
) -> None:
    """Run every service on this machine, until Ctrl-C.

    It starts Valkey, MinIO and Ray too, restarts whatever dies, and keeps its data between runs.
    LOWSKY_* environment variables reach the services, and can name servers that are already running.
    """
    if os.name != "posix":
        raise LowskyError("`lowsky up` needs Linux; on Windows, run it under WSL")

    from lowsky.up.plan import Options
    from lowsky.up.run import run

    run(Options(data.absolute(), listen, config, models, networks, retention_days, workers, console))
