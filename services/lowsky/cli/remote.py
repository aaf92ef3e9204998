"""What `lowsky feeds` and `lowsky events` share: reaching the gateway, and options."""

import functools
import os
import re
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import click

from lowsky.core.errors import LowskyError

type Command = Callable[..., None]
_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days", "w": "weeks"}

model_option = click.option("--model", metavar="NAME", help="A bundle in the server's models folder.")


def connected(command: Command) -> Command:
    """Adds the options that every command has, and passes a `Client` first."""

    @click.option("--json", "as_json", is_flag=True, help="Print one JSON object on each line.")
    @click.option("--address", metavar="HOST:PORT", help="The gateway. Set LOWSKY_TOKEN with it.")
    @click.option("--ca", metavar="FILE", type=Path, help="The certificate authority to trust.")
    @click.option("--data", metavar="DIR", type=Path, help="The data folder of `lowsky up`.")
    @functools.wraps(command)
    def run(address: str | None, ca: Path | None, data: Path | None, **options: Any) -> None:
        # Read when gRPC and NumPy load. gRPC would log each failed handshake above our own message.
        os.environ.setdefault("GRPC_VERBOSITY", "NONE")
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
        from lowsky.client import Client

        try:
            with Client(address, ca=ca, data=data) as client:
                command(client, **options)
        except BrokenPipeError:
            raise  # click ends quietly
        except OSError as error:
            raise LowskyError(describe(error)) from None
        except UnicodeError:
            raise LowskyError("ids, labels and URLs should be UTF-8 text") from None

    return run


def describe(error: Exception) -> str:
    if isinstance(error, OSError):
        return f"{error.filename}: {error.strerror}" if error.filename else str(error.strerror or error)
    return str(error)


def moment(text: str) -> datetime:
    """An ISO time, which is local unless it has a zone, or an age."""
    try:
        if age := re.fullmatch(r"(\d+(?:\.\d+)?)([smhdw])", text):
            return datetime.now(UTC) - timedelta(**{_UNITS[age[2]]: float(age[1])})
        return datetime.fromisoformat(text).astimezone(UTC)
    except OverflowError, ValueError:
        raise click.BadParameter("give a time like 2026-05-01T14:30, or an age like 90s, 2h or 7d") from None
