"""Preprocess as a service: it prepares each batch, has the detector name it, and hands on the answers.

Live feeds and files each have a line of their own, so that files never hold live feeds up.
"""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from queue import Queue
from threading import Event as Flag

import grpc
from google.protobuf.message import DecodeError
from prometheus_client import Gauge

from lowsky.bus.batches import BatchReader, Delivery
from lowsky.bus.connection import Bus, BusError, written_utc
from lowsky.bus.worker import bury, keep_working
from lowsky.core.bundle import Manifest, named_bundle
from lowsky.core.deployment import Deployment
from lowsky.monitor.endpoint import pulse
from lowsky.monitor.lag import LAG
from lowsky.preprocess.preprocess import Preprocess
from lowsky.rpc.detector import PASSING, RemoteDetector
from lowsky.rpc.regions import unpack_regions
from lowsky.v1.bus_pb2 import Batch
from lowsky.v1.detector_pb2 import NameRegionsResponse

IN_FLIGHT = 16  # batches, so that the detector's autoscaler sees the load
LIVE_DEADLINE_S, FILE_DEADLINE_S = 1.5, 30.0
MOST_DEATHS = 5
BACKLOG = Gauge("lowsky_batches_waiting", "Batches that preprocess has yet to hand on.", ["stream"])


def serve(deployment: Deployment, stop: Flag) -> None:
    bus, detector = Bus(deployment), RemoteDetector(deployment)
    lines = [_Line(bus, detector, deployment.models_dir, finite, stop) for finite in (False, True)]
    with ThreadPoolExecutor(4) as threads:
        tasks = [threads.submit(task) for line in lines for task in (line.read, line.settle)]
        for task in tasks:
            task.add_done_callback(lambda _: stop.set())
        while not stop.wait(1):
            pass
        detector.close()  # cancels the calls in flight; another worker reclaims their batches
    for task in tasks:
        task.result()


@dataclass
class _Job:
    delivery: Delivery
    batch: Batch
    call: "grpc.Future[NameRegionsResponse] | None" = None
    failure: str = ""


class _Line:
    """Batches are settled in the order that they were read, so one worker never reorders a feed."""

    def __init__(
        self, bus: Bus, detector: RemoteDetector, models: Path | None, finite: bool, stop: Flag
    ) -> None:
        self._bus, self._detector, self._models = bus, detector, models
        self._finite, self._stop = finite, stop
        self._name = "file regions" if finite else "regions"
        self._reader = BatchReader(bus, finite)
        self._jobs: Queue[_Job | None] = Queue(IN_FLIGHT)

    def read(self) -> None:
        try:
            keep_working(self._read, self._stop)
        finally:
            self._jobs.put(None)

    def settle(self) -> None:
        while job := self._jobs.get():
            with suppress(BusError):  # the batch is reclaimed, or went with the Redis that held it
                self._settle(job)

    def _read(self) -> None:
        counted = 0.0
        while not self._stop.is_set():
            deliveries = self._reader.read(4, 0.5)
            LAG.labels(self._name).set(time.time() - written_utc(deliveries[0].id) if deliveries else 0)
            for delivery in deliveries:
                self._jobs.put(self._start(delivery))
            if time.monotonic() - counted >= 1:
                counted = time.monotonic()
                BACKLOG.labels(self._name).set(self._reader.backlog())
                pulse()

    def _start(self, delivery: Delivery) -> _Job:
        job = _Job(delivery, Batch())
        try:
            job.batch = Batch.FromString(delivery.message)
            if delivery.deaths >= MOST_DEATHS:
                job.failure = f"{delivery.deaths} preprocess workers died with its regions in hand"
            elif job.batch.HasField("regions"):
                model = job.batch.parcels[0].run.model
                regions = _preprocess(self._models, model).process(unpack_regions(job.batch.regions))
                if len(regions.steps) != sum(
                    len(s.named) for parcel in job.batch.parcels for s in parcel.scans
                ):
                    raise DecodeError("its regions and scans don't match")
                job.call = self._detector.ask(
                    model, regions, FILE_DEADLINE_S if self._finite else LIVE_DEADLINE_S
                )
        except Exception as error:  # one message's fault must not reach the others
            job.failure = f"preprocess failed ({error})"
        if job.failure and not self._stop.is_set():
            bury(self._bus, "preprocess", delivery.message, job.failure)
        return job

    def _settle(self, job: _Job) -> None:
        answers, passing = b"", self._stop.is_set()
        try:
            answers = job.call.result().answers if job.call else b""
        except grpc.FutureCancelledError:
            return
        except grpc.RpcError as error:
            job.failure = f"the detector didn't answer ({error.code().name}: {error.details()})"
            passing = passing or error.code() in PASSING
            if not passing:
                bury(self._bus, "preprocess", job.delivery.message, job.failure)
        if job.failure and passing and self._finite:
            self._reader.put_back(job.delivery)
            return
        counts = [sum(len(scan.named) for scan in parcel.scans) for parcel in job.batch.parcels]
        row, start = len(answers) // max(sum(counts), 1), 0
        for parcel, count in zip(job.batch.parcels, counts, strict=True):
            parcel.answers, start = answers[start : start + count * row], start + count * row
            if count and job.failure:
                parcel.failure = job.failure
        self._reader.settle(job.delivery, job.batch.parcels)


@cache
def _preprocess(models: Path | None, name: str) -> Preprocess:
    return Preprocess(Manifest.load(named_bundle(models, name)).ace)
