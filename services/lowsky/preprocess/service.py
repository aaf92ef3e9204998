"""Preprocess as a service: it prepares each batch, has the detector name it, and hands on the answers.

Live feeds and files each have a line of their own, so that files never hold live feeds up. A live patrol's
tiles take long, so they are settled apart from the other live batches.
"""

import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache, partial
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
from lowsky.core.messages import Floats, Regions
from lowsky.monitor.endpoint import pulse
from lowsky.monitor.lag import LAG
from lowsky.preprocess.preprocess import Preprocess
from lowsky.preprocess.search import search
from lowsky.rpc.detector import PASSING, RemoteDetector
from lowsky.rpc.regions import in_parts, unpack_answers, unpack_regions
from lowsky.v1.bus_pb2 import Batch
from lowsky.v1.detector_pb2 import NameRegionsResponse

IN_FLIGHT = 16  # batches, so that the detector's autoscaler sees the load
SEARCHES = 3  # frames whose tiles wait their turn, at tens of megabytes each
MODEL_KEPT_S = 5.0
LIVE_DEADLINE_S, FILE_DEADLINE_S = 1.5, 30.0
MOST_DEATHS = 5
BACKLOG = Gauge("lowsky_batches_waiting", "Batches that preprocess has yet to hand on.", ["stream"])


def serve(deployment: Deployment, stop: Flag) -> None:
    bus, detector = Bus(deployment), RemoteDetector(deployment)
    lines = [_Line(bus, detector, deployment.models_dir, finite, stop) for finite in (False, True)]
    with ThreadPoolExecutor(6) as threads:
        tasks = [threads.submit(task) for line in lines for task in line.tasks()]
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
    calls: list[grpc.Future[NameRegionsResponse]] = field(default_factory=list)
    search: Future[Floats] | None = None
    failure: str = ""
    no_room: bool = False  # then a file's batch is put back, and a live one is shed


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
        self._tile_jobs: Queue[_Job | None] = Queue(SEARCHES)
        self._searches = ThreadPoolExecutor(SEARCHES + 1)

    def tasks(self) -> list[Callable[[], None]]:
        return [self._keep_reading, *(partial(self._settle_all, q) for q in (self._jobs, self._tile_jobs))]

    def _keep_reading(self) -> None:
        try:
            keep_working(self._read, self._stop)
        finally:
            self._jobs.put(None)
            self._tile_jobs.put(None)

    def _settle_all(self, jobs: Queue[_Job | None]) -> None:
        while job := jobs.get():
            with suppress(BusError):  # the batch is reclaimed, or went with the Redis that held it
                self._settle(job)

    def _read(self) -> None:
        counted = 0.0
        while not self._stop.is_set():
            deliveries = self._reader.read(4, 0.5)
            LAG.labels(self._name).set(time.time() - written_utc(deliveries[0].id) if deliveries else 0)
            for delivery in deliveries:
                job = self._start(delivery)
                (self._tile_jobs if job.search else self._jobs).put(job)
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
            elif job.batch.regions.tiled and self._tile_jobs.full():
                # Waiting here for so long would look like death to the other workers.
                return _Job(delivery, Batch(), no_room=True)
            elif job.batch.HasField("regions"):
                self._ask(job)
        except Exception as error:  # one message's fault must not reach the others
            job.failure = f"preprocess failed ({error})"
        if job.failure and not self._stop.is_set():
            bury(self._bus, "preprocess", delivery.message, job.failure)
        return job

    def _ask(self, job: _Job) -> None:
        name, regions = job.batch.parcels[0].run.model, unpack_regions(job.batch.regions)
        job.batch.ClearField("regions")
        scans = [scan for parcel in job.batch.parcels for scan in parcel.scans if scan.named]
        if len(regions.steps) != sum(len(scan.named) for scan in scans) or (
            regions.tiled and len(scans) != 1
        ):
            raise DecodeError("its regions and scans don't match")
        model = _manifest(self._models, name, int(time.monotonic() / MODEL_KEPT_S))
        if regions.tiled:
            size_wh, answer = (scans[0].stamp.width, scans[0].stamp.height), partial(self._answer, name)
            job.search = self._searches.submit(search, in_parts(regions), size_wh, model, answer)
        else:
            parts = in_parts(Preprocess(model.ace).process(regions))
            deadline = FILE_DEADLINE_S if self._finite else LIVE_DEADLINE_S
            job.calls = [self._detector.ask(name, part, deadline) for part in parts]

    def _answer(self, model: str, tiles: Regions) -> Floats:
        reply = self._detector.ask(model, tiles, FILE_DEADLINE_S).result()
        return unpack_answers(reply.answers, len(tiles.steps))

    def _settle(self, job: _Job) -> None:
        answers, passing = b"", self._stop.is_set()
        try:
            answers = b"".join(call.result().answers for call in job.calls)
            if job.search:  # fusion gets a row for each thing, in place of each tile
                rows = job.search.result()
                (scan,) = (scan for parcel in job.batch.parcels for scan in parcel.scans if scan.named)
                answers, scan.named[:] = rows.tobytes(), range(len(rows))
        except grpc.FutureCancelledError:
            return
        except grpc.RpcError as error:
            job.failure = f"the detector didn't answer ({error.code().name}: {error.details()})"
            passing = passing or error.code() in PASSING
            if not passing:
                bury(self._bus, "preprocess", job.delivery.message, job.failure)
        except Exception as error:  # of a search: its model changed meanwhile, or the channel was closed
            job.failure = f"preprocess failed ({error})"
        if self._finite and (job.no_room or (job.failure and passing)):
            self._reader.put_back(job.delivery)
            return
        counts = [sum(len(scan.named) for scan in parcel.scans) for parcel in job.batch.parcels]
        row, start = len(answers) // max(sum(counts), 1), 0
        for parcel, count in zip(job.batch.parcels, counts, strict=True):
            parcel.answers, start = answers[start : start + count * row], start + count * row
            if count and job.failure:
                parcel.failure = job.failure
        self._reader.settle(job.delivery, job.batch.parcels)


@lru_cache(256)
def _manifest(models: Path | None, name: str, _period: int) -> Manifest:
    return Manifest.load(named_bundle(models, name))
