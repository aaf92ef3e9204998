"""`lowsky telemetry`."""

import json
import sys
from pathlib import Path

import click

from lowsky.core.wording import printable


@click.command()
@click.argument("file", type=Path)
def telemetry(file: Path) -> None:
    """Print the poses in FILE, one JSON line each.

    FILE is a DJI SRT file, MISB KLV, an Airdata CSV log, a video with one of them inside or beside it, or
    a photo. What is missing or was skipped goes to stderr.
    """
    from lowsky.telemetry.listing import list_poses

    records, remarks = list_poses(file)
    for remark in remarks:
        click.echo(printable(f"{file}: {remark}"), err=True)
    sys.stdout.writelines(json.dumps(record) + "\n" for record in records)
    sys.stdout.flush()  # here, where click ends quietly on a closed pipe
