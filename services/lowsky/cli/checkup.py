"""`python -m lowsky.cli.checkup HOST:PORT...`, which `helm test` runs. It leaves no feed or event behind."""

import secrets
import sys
from collections.abc import Callable
from contextlib import closing
from functools import partial
from http import HTTPStatus
from http.client import HTTPConnection

import click
import numpy as np

from lowsky.client import Client
from lowsky.core.bundle import SHIPPED_PATROL
from lowsky.core.deployment import Deployment
from lowsky.core.errors import LowskyError
from lowsky.store.bucket import Bucket


@click.command()
@click.argument("services", nargs=-1)
def checkup(services: tuple[str, ...]) -> None:
    """Check the gateway, the detector and the store, and the health of SERVICES at their metrics ports."""
    checks: dict[str, Callable[[], None]] = {
        **{f"{address} is ready": partial(_ask_health, address) for address in services},
        "the gateway lists its feeds": _list_feeds,
        "the detector searches a picture": _search_picture,
        "the store keeps a file": _keep_file,
    }
    failed = False
    for claim, check in checks.items():
        try:
            check()
        except (LowskyError, OSError) as error:
            failed = True
            click.echo(f"FAILED  {claim}: {error}")
        else:
            click.echo(f"ok      {claim}")
    sys.exit(failed)


def _ask_health(address: str) -> None:
    with closing(HTTPConnection(address, timeout=10)) as connection:
        connection.request("GET", "/healthz")
        if (status := connection.getresponse().status) != HTTPStatus.OK:
            raise LowskyError(f"/healthz answered {status}")


def _list_feeds() -> None:
    with Client() as client:
        client.feeds()


def _search_picture() -> None:
    with Client() as client:  # with a model that runs anyway, where the default one would have to be started
        client.detect(np.zeros((64, 64, 3), np.uint8), SHIPPED_PATROL.name)


def _keep_file() -> None:
    bucket, content = Bucket(Deployment.from_environment()), secrets.token_bytes(16)
    key = f"checkup/{content.hex()}"
    bucket.put(key, content)
    kept = b"".join(bucket.chunks(key))
    bucket.delete(key)
    if kept != content:
        raise LowskyError("it came back changed")


if __name__ == "__main__":
    checkup()
