"""`lowsky serve detector`: the detector on Ray Serve, behind a gRPC port."""

from contextlib import nullcontext
from threading import Event as Flag

import uvloop

from lowsky.core.deployment import Deployment
from lowsky.core.errors import LowskyError
from lowsky.detector import ray_settings
from lowsky.detector.own_ray import own_ray


def serve(deployment: Deployment, stop: Flag) -> None:
    deployment.require("detector_token", *(() if deployment.plaintext else ("tls_cert", "tls_key")))
    if deployment.min_replicas > deployment.max_replicas:
        raise LowskyError("LOWSKY_MIN_REPLICAS is more than LOWSKY_MAX_REPLICAS")
    ray_settings.for_any_cluster()
    with nullcontext() if deployment.ray_address else own_ray() as own:
        from lowsky.detector.server import run  # only now, since Ray reads its settings as it loads

        if own:
            uvloop.run(run(deployment, own.address, own.check, stop))
        else:
            uvloop.run(run(deployment, deployment.ray_address, lambda: None, stop))
