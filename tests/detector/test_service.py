"""`lowsky serve detector` on a real Ray. The tests share one start, and the last one kills it."""

import os
import shutil
import tempfile
import threading
import urllib.request
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

import grpc
import numpy as np
import psutil
import pytest
from grpc import StatusCode
from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse
from grpc_health.v1.health_pb2_grpc import HealthStub
from prometheus_client.parser import text_string_to_metric_families

from lowsky.core.bundle import ONNX, SHIPPED
from lowsky.core.crops import CROP_PLANES, CROP_SIZE, PATH_SHAPE
from lowsky.core.deployment import Deployment
from lowsky.core.messages import Regions
from lowsky.detector.detector import Detector
from lowsky.rpc.channels import bearer
from lowsky.rpc.detector import RemoteDetector
from lowsky.rpc.regions import unpack_answers
from tests.runs import LOWSKY, PATIENCE_S, is_running, lowsky, wait_until
from tests.servers import free_port

TOKEN = "detector-token"


def some_regions(count, seed=0):
    random = np.random.default_rng(seed)
    return Regions(
        [],
        random.integers(0, 256, (count, CROP_PLANES, CROP_SIZE, CROP_SIZE), np.uint8),
        random.random((count, *PATH_SHAPE), np.float32),
        1000 * random.random((count, 2), np.float32),
        1 + random.random(count, np.float32),
        np.ones((count, 2), np.float32),
        np.zeros(count, np.int32),
    )


@dataclass
class Service:
    process: psutil.Process
    address: str
    metrics_address: str
    models: Path
    temporary: Path
    remote: RemoteDetector

    def ask(self, regions, model="sky", timeout=PATIENCE_S):
        return self.remote.ask(model, regions, timeout)

    def status(self, model="sky"):
        assert is_running(self.process.pid)
        return self.ask(some_regions(0), model).code()

    def metric(self, name, **labels):
        headers = {"Authorization": "Bearer metrics-token"}
        request = urllib.request.Request(f"http://{self.metrics_address}/metrics", headers=headers)
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as reply:
            families = text_string_to_metric_families(reply.read().decode())
        samples = [sample for family in families for sample in family.samples]
        return sum(s.value for s in samples if (s.name, s.labels) == (f"lowsky_detector_{name}", labels))

    def replicas(self, model="sky"):
        found = []
        for child in self.process.children(recursive=True):
            with suppress(psutil.Error):
                if f"ServeReplica:lowsky-{model}:" in " ".join(child.cmdline()):
                    found.append(child)
        return found

    def listeners(self):
        family = {process.pid for process in [self.process, *self.process.children(recursive=True)]}
        sockets = psutil.net_connections("tcp")
        return [each for each in sockets if each.pid in family and each.status == psutil.CONN_LISTEN]


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    if not os.environ.get("LOWSKY_TESTS_ISOLATED"):
        pytest.skip("Ray is started only in a loopback-only network: run pytest under tests/isolated")
    address, metrics_address = (f"127.0.0.1:{free_port()}" for _ in range(2))
    models = tmp_path_factory.mktemp("models")
    remote = RemoteDetector(Deployment(detector_address=address, detector_token=TOKEN, plaintext=True))
    with tempfile.TemporaryDirectory(dir="/tmp") as temporary:  # pytest's are too long for Ray's sockets
        Path(temporary, "lowsky-ray-of-a-killed-run", "ray").mkdir(parents=True)
        environment = os.environ | {
            "TMPDIR": temporary,
            "LOWSKY_DETECTOR_LISTEN": address,
            "LOWSKY_DETECTOR_TOKEN": TOKEN,
            "LOWSKY_METRICS_LISTEN": metrics_address,
            "LOWSKY_METRICS_TOKEN": "metrics-token",
            "LOWSKY_MODELS_DIR": str(models),
            "LOWSKY_MAX_REPLICAS": "2",
            "LOWSKY_PLAINTEXT": "1",
        }
        with psutil.Popen([LOWSKY, "serve", "detector"], env=environment, start_new_session=True) as process:
            try:
                service = Service(process, address, metrics_address, models, Path(temporary), remote)
                wait_until(lambda: service.status() != StatusCode.UNAVAILABLE)
                yield service
            finally:
                remote.close()
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, 9)


@contextmanager
def crowd(service, callers):
    """Each caller asks again as soon as it is answered. Yields the statuses that they have met."""
    regions, statuses, done = some_regions(32), set(), threading.Event()

    def call():
        while not done.is_set():
            statuses.add(service.ask(regions).code())

    threads = [threading.Thread(target=call) for _ in range(callers)]
    for thread in threads:
        thread.start()
    try:
        yield statuses
    finally:
        done.set()
        for thread in threads:
            thread.join()


@contextmanager
def frozen(processes):
    for process in processes:
        process.suspend()
    try:
        yield
    finally:
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                process.resume()


def test_calls_at_once_get_the_embedded_answers_and_a_bad_one_spoils_none(service):
    batch = [some_regions(count, seed=count) for count in [*range(1, 13), 600]]
    with frozen(service.replicas()):
        calls = [service.ask(regions) for regions in batch]
        wait_until(lambda: service.metric("queued_calls", model="sky") == len(batch))
        bad = service.ask(replace(batch[3], paths=batch[2].paths))
        assert bad.code() == StatusCode.INVALID_ARGUMENT
    detector = Detector()
    for regions, call in zip(batch, calls, strict=True):
        assert np.array_equal(
            unpack_answers(call.result().answers, len(regions.steps)), detector.answer(regions)
        )
    assert service.metric("batch_regions_sum") == sum(len(regions.steps) for regions in batch)


def test_every_call_needs_the_token(service):
    with grpc.insecure_channel(service.address, [("grpc.enable_http_proxy", 0)]) as channel:
        for method in ("/lowsky.v1.DetectorService/NameRegions", "/grpc.health.v1.Health/Check"):
            for metadata in ((), bearer("wrong")):
                call = channel.unary_unary(method).future(b"", PATIENCE_S, metadata)
                assert call.code() == StatusCode.UNAUTHENTICATED
        check = HealthStub(channel).Check
        wait_until(
            lambda: check(HealthCheckRequest(), metadata=bearer(TOKEN)).status == HealthCheckResponse.SERVING
        )
    assert service.metric("refusals_total", code="UNAUTHENTICATED") == 4


def test_nothing_listens_beyond_loopback(service):
    listeners = service.listeners()
    assert {each.pid for each in listeners} >= {replica.pid for replica in service.replicas()} != set()
    assert {each.laddr.ip.removeprefix("::ffff:") for each in listeners} == {"127.0.0.1"}


def test_each_of_rays_ports_needs_a_token(service):
    methods = [
        "/ray.rpc.NodeInfoGcsService/GetAllNodeInfo",
        "/ray.rpc.NodeManagerService/GetSystemConfig",
        "/ray.rpc.ObjectManagerService/Pull",
        "/ray.rpc.CoreWorkerService/GetCoreWorkerStats",
        "/ray.serve.ASGIService/HandleRequest",
    ]
    addresses = {f"127.0.0.1:{each.laddr.port}" for each in service.listeners()} - {service.metrics_address}
    for address in addresses:
        with grpc.insecure_channel(address, [("grpc.enable_http_proxy", 0)]) as channel:
            codes = {channel.unary_unary(method).future(b"", PATIENCE_S).code() for method in methods}
        assert codes - {StatusCode.UNIMPLEMENTED} == {StatusCode.UNAUTHENTICATED}, address


def test_rays_folder_is_private_and_a_killed_runs_is_cleared(service):
    (home,) = service.temporary.glob("lowsky-ray-*")
    assert home.stat().st_mode & 0o077 == 0


def test_a_replica_on_the_cpu_does_not_load_pytorch(service):
    libraries = " ".join(region.path for region in service.replicas()[0].memory_maps())
    assert "onnxruntime" in libraries
    assert "libtorch" not in libraries


def test_the_queue_is_bounded_and_a_deadline_leaves_it(service):
    with frozen(service.replicas()):
        calls = [service.ask(some_regions(1)) for _ in range(128)]
        wait_until(lambda: service.metric("queued_calls", model="sky") == len(calls))
        assert service.status() == StatusCode.RESOURCE_EXHAUSTED
        for call in calls:
            call.cancel()
        wait_until(lambda: service.metric("queued_calls", model="sky") == 0)
        assert service.ask(some_regions(1), timeout=0.2).code() == StatusCode.DEADLINE_EXCEEDED
        wait_until(lambda: service.metric("queued_calls", model="sky") == 0)
    assert service.ask(some_regions(1)).code() == StatusCode.OK


def test_a_call_over_grpcs_usual_4_mib_reaches_the_replica(service):
    tiles = Regions.of_tiles(np.zeros((6, 640, 640, 3), np.uint8), [(0, 0)] * 6, [1] * 6)
    assert service.ask(tiles).code() == StatusCode.FAILED_PRECONDITION  # only a replica checks the crops


def test_a_model_is_added_broken_mended_and_removed_while_running(service):
    name = "night #2"
    assert service.status(name) == service.status("../models") == StatusCode.NOT_FOUND
    bundle = shutil.copytree(SHIPPED, service.models / ".copying")
    (bundle / ONNX).write_text("no")
    bundle = bundle.rename(service.models / name)
    wait_until(lambda: service.status(name) != StatusCode.UNAVAILABLE)
    refusal = service.ask(some_regions(1), name)
    assert refusal.code() == StatusCode.FAILED_PRECONDITION
    assert f"{name}/model.onnx: can't be loaded" in refusal.details()
    assert service.status("sky") == StatusCode.OK

    shutil.copy(SHIPPED / ONNX, bundle)
    wait_until(lambda: service.status(name) == StatusCode.OK)
    regions = some_regions(3)
    assert service.ask(regions, name).result().answers == Detector().answer(regions).tobytes()

    shutil.rmtree(bundle)
    wait_until(lambda: service.status(name) == StatusCode.NOT_FOUND)


def test_under_load_calls_are_merged_and_replicas_come_and_go(service):
    def merged_batches():  # those larger than one of the crowd's calls
        return service.metric("batch_regions_count") - service.metric("batch_regions_bucket", le="32.0")

    wait_until(lambda: service.metric("replicas", model="sky") == 1)
    before = merged_batches()
    with crowd(service, callers=12) as statuses:
        wait_until(lambda: service.metric("replicas", model="sky") == 2)
    assert statuses == {StatusCode.OK}
    assert merged_batches() > before
    wait_until(lambda: service.metric("replicas", model="sky") == 1 == len(service.replicas()))


def test_a_killed_replica_is_replaced(service):
    replicas = service.replicas()
    with frozen(replicas):
        call = service.ask(some_regions(1))
        wait_until(lambda: service.metric("queued_calls", model="sky") == 1)
        for replica in replicas:
            replica.kill()
    assert call.code() in (StatusCode.UNAVAILABLE, StatusCode.OK)  # Serve retries if it was not yet accepted
    wait_until(lambda: service.status() == StatusCode.OK)


def test_nothing_outlives_a_sigkill(service):
    family = service.process.children(recursive=True)
    assert {"gcs_server", "raylet"} <= {process.name() for process in family}
    with frozen(service.replicas()):  # so that it can't be ending of its own accord
        service.process.kill()
        wait_until(lambda: not any(is_running(process.pid) for process in family))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({}, "set LOWSKY_DETECTOR_TOKEN and LOWSKY_TLS_CERT and LOWSKY_TLS_KEY"),
        ({"DETECTOR_TOKEN": "t", "PLAINTEXT": "1", "MIN_REPLICAS": "5"}, "is more than LOWSKY_MAX_REPLICAS"),
    ],
)
def test_bad_settings_are_named_before_ray_starts(settings, message):
    environment = {f"LOWSKY_{name}": value for name, value in (settings | {"METRICS_TOKEN": "m"}).items()}
    run = lowsky("serve", "detector", env=environment)
    assert run.returncode != 0
    assert message in run.stderr.splitlines()[-1]
