"""`lowsky serve`."""

import os
import signal
from importlib import import_module

import click

from lowsky.core.errors import LowskyError
from lowsky.monitor.stop import StopFlag

STAGES = ("decoder", "gate", "preprocess", "detector", "fusion", "archive", "gateway")


@click.command()
@click.argument("stage", type=click.Choice(STAGES))
def serve(stage: str) -> None:
    """Run one service, until Ctrl-C or SIGTERM.

    It is set up through LOWSKY_* environment variables. To start everything on one machine, use `lowsky up`.
    """
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # read when NumPy loads. Its idle threads spin.
    stop = StopFlag()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())

    from lowsky.core.deployment import Deployment
    from lowsky.core.logs import logger

    try:
        from lowsky.monitor.endpoint import serve_metrics

        service = import_module(f"lowsky.{stage}.service")
    except ModuleNotFoundError as error:
        raise LowskyError(
            f"the services need {error.name}: install lowsky with its `services` extra"
        ) from None
    deployment = Deployment.from_environment()
    logger().info("starting", stage=stage, metrics_port=serve_metrics(deployment, stop))
    if stage == "gateway":  # Detect runs other stages, which the gateway itself may not import
        from lowsky.embedded.finder import find_in_picture

        service.serve(deployment, stop, find_in_picture)
    else:
        service.serve(deployment, stop)
