"""`lowsky serve gateway`."""

import threading
from concurrent.futures import ThreadPoolExecutor

import grpc
from google.protobuf.descriptor import FileDescriptor
from google.protobuf.descriptor_pool import DescriptorPool
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection, reflection_pb2
from prometheus_client import REGISTRY

from lowsky.bus.connection import Bus, BusError
from lowsky.bus.events import EventIndex
from lowsky.bus.feeds import FeedRegistry
from lowsky.bus.previews import Previews
from lowsky.bus.uploads import UploadNotes
from lowsky.core.deployment import Deployment
from lowsky.core.logs import logger
from lowsky.gateway.checks import FeedChecks
from lowsky.gateway.console.calls import Calls
from lowsky.gateway.console.routes import application
from lowsky.gateway.console.server import Console
from lowsky.gateway.declared import DeclaredFeeds
from lowsky.gateway.detect import FindInStill, PictureService
from lowsky.gateway.door import THREADS, Door
from lowsky.gateway.events import EventService
from lowsky.gateway.feed_metrics import FeedMetrics
from lowsky.gateway.feeds import FeedService
from lowsky.gateway.media_metrics import MediaMetrics
from lowsky.gateway.models import Models
from lowsky.gateway.offers import Offers
from lowsky.gateway.outlets.keeper import Outlets
from lowsky.gateway.pushes import Pushes
from lowsky.gateway.tail import Tail
from lowsky.gateway.uploads import Uploads
from lowsky.monitor.endpoint import pulse
from lowsky.rpc.channels import SERVER_OPTIONS, listen
from lowsky.rpc.tokens import Tokens
from lowsky.store.bucket import Bucket
from lowsky.v1 import events_pb2, events_pb2_grpc, feeds_pb2, feeds_pb2_grpc, pictures_pb2, pictures_pb2_grpc

TICK_S = 1.0
GRACE_S = 2.0
_PUBLIC = [module.DESCRIPTOR for module in (feeds_pb2, events_pb2, pictures_pb2, health_pb2, reflection_pb2)]
SERVICES = [service.full_name for file in _PUBLIC for service in file.services_by_name.values()]


def serve(deployment: Deployment, stop: threading.Event, find_in_still: FindInStill) -> None:
    bus = Bus(deployment)
    REGISTRY.register(FeedMetrics(FeedRegistry(bus)))
    REGISTRY.register(MediaMetrics(bus))
    Gateway(deployment, find_in_still).run(stop)


class Gateway:
    """It has its ports once it is made, and answers while `run` runs."""

    def __init__(self, deployment: Deployment, find_in_still: FindInStill) -> None:
        deployment.require("tokens_file")
        assert deployment.tokens_file
        self._tokens = Tokens(deployment.tokens_file)
        bus, bucket = Bus(deployment), Bucket(deployment)
        self._registry, index = FeedRegistry(bus), EventIndex(bus)
        self._models = Models(deployment)
        checks = FeedChecks(deployment, self._models)
        self._declared = DeclaredFeeds(deployment, self._registry, checks, self._models)
        self._outlets = Outlets(bus, lambda: checks.site)
        self._tail = Tail(index)
        self._health = health.HealthServicer()
        self._serving: bool | None = None

        threads, door = ThreadPoolExecutor(THREADS, "call"), Door(self._tokens)
        self._server = server = grpc.server(threads, None, [door], SERVER_OPTIONS)
        uploads = Uploads(deployment, self._registry, checks, bucket)
        self._offers = offers = Offers(deployment, bus, checks, bucket)
        pushes = Pushes(bus, deployment.max_frame_pixels)
        feeds = FeedService(
            self._registry,
            UploadNotes(bus),
            checks,
            self._models,
            uploads,
            offers,
            pushes,
            Previews(bus),
            deployment.max_feeds,
        )
        events = EventService(index, self._tail, bucket)
        pictures = PictureService(self._models, find_in_still, deployment.max_frame_pixels)
        feeds_pb2_grpc.add_FeedServiceServicer_to_server(feeds, server)
        events_pb2_grpc.add_EventServiceServicer_to_server(events, server)
        pictures_pb2_grpc.add_PictureServiceServicer_to_server(pictures, server)
        health_pb2_grpc.add_HealthServicer_to_server(self._health, server)
        reflection.enable_server_reflection(SERVICES, server, _pool_of(_PUBLIC, DescriptorPool()))
        self.port = listen(server, deployment.gateway_listen, deployment)

        calls = Calls(door, {feeds_pb2.DESCRIPTOR: feeds, events_pb2.DESCRIPTOR: events})
        app = application(self._tokens, calls, lambda: bool(self._serving), deployment.spool_dir)
        self.console = Console(deployment, app)

    def run(self, stop: threading.Event) -> None:
        tail = threading.Thread(target=self._tail.run, name="tail", daemon=True)
        tail.start()
        self._outlets.start()  # before the first tick starts any feed
        try:
            self._tick()
            self._server.start()
            self.console.start()
            logger().info("listening", port=self.port, console_port=self.console.port)
            while not stop.wait(TICK_S) and tail.is_alive() and self.console.is_alive():
                self._tick()
        finally:
            self._health.enter_graceful_shutdown()
            self._tail.close()
            self.console.close()
            self._server.stop(GRACE_S).wait()
            self._models.close()
            self._outlets.close()

    def _tick(self) -> None:
        self._tokens.refresh()
        self._declared.refresh()
        try:
            self._registry.check_format()
            self._declared.reconcile()
            self._offers.remove_abandoned()
        except BusError as error:
            if self._serving is not False:
                logger().warning("Redis can't be used", cause=type(error).__name__)
            self._set_serving(False)
        else:
            self._set_serving(True)
            pulse()

    def _set_serving(self, serving: bool) -> None:
        if serving != self._serving:
            statuses = health_pb2.HealthCheckResponse
            for name in ("", *SERVICES):
                self._health.set(name, statuses.SERVING if serving else statuses.NOT_SERVING)
        self._serving = serving


def _pool_of(files: list[FileDescriptor], pool: DescriptorPool) -> DescriptorPool:
    """Reflection answers from a pool, and the default one holds the internal messages too."""
    for file in files:
        _pool_of(list(file.dependencies), pool).AddSerializedFile(file.serialized_pb)
    return pool
