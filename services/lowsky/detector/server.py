"""The service once Ray has loaded: a gRPC server on the main thread, and a thread that keeps the models."""

import asyncio
import logging
from collections.abc import Callable
from threading import Event as Flag
from threading import Thread

import grpc
import ray
from grpc_health.v1 import health, health_pb2_grpc
from grpc_health.v1.health_pb2 import HealthCheckResponse

from lowsky.core.deployment import Deployment
from lowsky.core.errors import LowskyError
from lowsky.core.logs import logger
from lowsky.core.wording import printable
from lowsky.detector.models import Models
from lowsky.detector.servicer import Servicer, TokenCheck
from lowsky.rpc.channels import SERVER_OPTIONS, listen
from lowsky.v1.detector_pb2_grpc import add_DetectorServiceServicer_to_server

HEALTH_NAMES = ("", "lowsky.v1.DetectorService")
# Callers connect afresh this often, and so move on to a new cluster before the old one is taken down.
SHORT_CONNECTIONS = [("grpc.max_connection_age_ms", 15_000)]


async def run(deployment: Deployment, ray_address: str, check_ray: Callable[[], None], stop: Flag) -> None:
    logging.getLogger("ray.serve").addFilter(lambda record: record.levelno >= logging.ERROR)
    models = Models(deployment)
    options = SERVER_OPTIONS + (SHORT_CONNECTIONS if deployment.ray_address else [])
    server = grpc.aio.server(interceptors=[TokenCheck(deployment.detector_token)], options=options)
    add_DetectorServiceServicer_to_server(Servicer(models), server)
    healthy = health.aio.HealthServicer()
    health_pb2_grpc.add_HealthServicer_to_server(healthy, server)
    port = listen(server, deployment.detector_listen, deployment)
    keeper = _Keeper(ray_address, models, stop)
    keeper.start()
    await server.start()
    logger().info("listening", port=port)
    try:
        while not stop.is_set():
            ready = models.any_ready()
            for name in HEALTH_NAMES:
                await healthy.set(
                    name, HealthCheckResponse.SERVING if ready else HealthCheckResponse.NOT_SERVING
                )
            check_ray()
            keeper.check()
            await asyncio.sleep(1 if ready else 0.2)
    finally:
        stop.set()
        models.wake()
        await server.stop(grace=2)
        keeper.join(2)
        if not keeper.is_alive():
            ray.shutdown()


class _Keeper(Thread):
    """Ray's calls can block for minutes while a cluster is away, so none is made on the main thread."""

    def __init__(self, address: str, models: Models, stop: Flag) -> None:
        super().__init__(name="models", daemon=True)
        self._address, self._models, self._stopping = address, models, stop
        self._failure = ""

    def check(self) -> None:
        if self._failure:
            raise LowskyError(f"Ray has failed: {self._failure}")

    def run(self) -> None:
        try:
            while not self._join_cluster():
                if self._stopping.wait(2):
                    return
            self._models.keep(self._stopping)
        except Exception as error:
            self._failure = printable(f"{type(error).__name__}: {str(error).strip()[:300]}")

    def _join_cluster(self) -> bool:
        try:
            ray.init(self._address, namespace="lowsky", log_to_driver=False, logging_level=logging.ERROR)
        except ConnectionError:
            logger().warning("waiting for Ray", address=self._address)
            return False
        return True
