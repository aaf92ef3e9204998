"""Runs every pod as the rendered chart describes it. The tests share them, and the last one stops them."""

import os
import ssl
import time
from urllib.error import HTTPError

import av
import pytest
import redis

from lowsky import Client
from lowsky.cli.serve import STAGES
from tests.deploy import kuberay
from tests.deploy.chart import VARIANTS, Objects, allowed, selects, template
from tests.deploy.node import NETWORK, Node, fetch
from tests.runs import PATIENCE_S, clip, wait_until  # noqa: F401

VALKEYS = ("valkey", "media-valkey")
VALUES = {
    "tls": {"extraNames": [str(address) for address in list(NETWORK)[:16]]},  # the tests call by address
    "detector": {"maxReplicas": 1},
}


@pytest.fixture(scope="module")
def waiting(tmp_path_factory):
    """Without the pods that the rest depend on, as just after `helm install`."""
    if not os.environ.get("LOWSKY_TESTS_ISOLATED"):
        pytest.skip("starts Ray, so it runs only under tests/isolated")
    with Node(Objects(template(*VARIANTS["cpu"], values=VALUES)), tmp_path_factory.mktemp("node")) as node:
        kuberay.complete_pods(node)
        kuberay.start(node.pods["detector"])
        for name in node.pods.keys() - {"test", "detector", "ray-worker", *VALKEYS}:
            node.pods[name].start()
        await_probes(node, "startup")
        yield node


@pytest.fixture(scope="module")
def node(waiting):
    kuberay.start(waiting.pods["ray-worker"])
    for name in VALKEYS:
        waiting.pods[name].start()
    await_probes(waiting, "readiness")
    return waiting


@pytest.fixture(scope="module")
def client(node):
    token, gateway = node.objects.secret("lowsky-tokens")["operator"].decode(), node.pods["gateway"]
    with Client(f"{gateway.ip}:50051", token, gateway.folder / "tls/ca.crt", timeout=PATIENCE_S) as client:
        yield client


def await_probes(node, kind):
    for container in node.containers():
        if container.process:
            wait_until(lambda c=container: not c.running or c.passes(kind) or time.sleep(0.5))
            assert container.running, container.log()


def services(node):
    found = {each.spec["name"]: each for each in node.containers() if each.spec["name"] in STAGES}
    assert len(found) == len(STAGES)
    return found


def test_services_wait_alive_but_unready_for_their_servers(waiting):
    for service in services(waiting).values():
        assert service.passes("liveness") and not service.passes("readiness"), service


def test_kuberay_finds_the_models_running_after_it_submits_its_own_config(node):
    kuberay.submit_serve_config(node)
    running = {"lowsky-sky": "RUNNING", "lowsky-patrol": "RUNNING"}
    wait_until(lambda: kuberay.applications(node) == running or time.sleep(0.5))
    await_probes(node, "liveness")


def test_a_video_gives_an_alert_with_its_clip(client, clip, tmp_path):  # noqa: F811
    client.upload(clip, "first")
    client.wait("first", PATIENCE_S)
    (alert,) = client.events(feed="first", only_alerts=True)
    wait_until(lambda: client.event(alert.id).evidence.complete or time.sleep(0.2))
    video = next(path for path in client.download(alert.id, tmp_path) if path.suffix == ".mp4")
    with av.open(video) as container:
        assert alert.label == "drone" and next(container.decode(video=0)).width


def test_the_console_answers_at_its_service_with_the_generated_certificate(node):
    service = node.objects.of("Service")["lowsky-gateway"]
    gateway, ports = node.behind(service), {each["name"]: each["port"] for each in service["spec"]["ports"]}
    trust = ssl.create_default_context(cafile=gateway.folder / "tls/ca.crt")
    assert b"lowsky" in fetch(f"https://{gateway.ip}:{ports['console']}/", context=trust)


def test_the_service_monitor_reaches_each_stage(node):
    (monitor,) = (each["spec"] for each in node.objects.of("ServiceMonitor").values())
    (endpoint,) = monitor["endpoints"]
    login = endpoint["authorization"]["credentials"]
    token = node.objects.secret(login["name"])[login["key"]].decode()
    scraped = {}
    for service in node.objects.of("Service").values():
        if selects(monitor["selector"], labels := service["metadata"]["labels"]):
            (port,) = (each["port"] for each in service["spec"]["ports"] if each["name"] == endpoint["port"])
            url = f"http://{node.behind(service).ip}:{port}/metrics"
            scraped[labels["stage"]] = fetch(url, token)
            with pytest.raises(HTTPError, match="401"):
                fetch(url)
    assert scraped.keys() == set(STAGES)
    assert b"lowsky_gate_" in scraped["gate"] and b"lowsky_gate_" not in scraped["decoder"]


def checkup(node):
    container = node.pods["test"].containers["checkup"]
    container.start()
    return container.process.wait(PATIENCE_S), container.log()


def test_helms_test_passes(node):
    status, log = checkup(node)
    assert status == 0 and log.count("ok  ") == len(STAGES) + 3, log


def test_the_network_policies_allow_the_connections_that_were_made(node):
    by_address = {pod.ip: pod for pod in node.pods.values()}
    made = {
        (pod.name, target.name, port)
        for pod in node.pods.values()
        for _, address, port in pod.sockets("open")
        if (target := by_address.get(address)) and target is not pod
        if port in (listening for listening, *_ in target.sockets("listening"))
    }
    assert {("fusion", "valkey", 6379), ("ray-worker", "detector", 6379)} <= made
    labels = {name: pod.labels for name, pod in node.pods.items()}
    assert [each for each in made if not allowed(node.objects, *map(labels.get, each[:2]), each[2])] == []


def test_sigterm_ends_each_service_cleanly_and_frees_its_leases(node):
    password = node.objects.secret("lowsky-secrets")["valkey-password"].decode()
    durable = redis.Redis(node.pods["valkey"].ip, password=password)
    workers = [f"lowsky:workers:{stage}" for stage in ("decoder", "fusion", "archive")]
    assert durable.exists(*workers) == len(workers)
    stop(services(node).values())
    assert durable.exists(*workers) == 0

    status, log = checkup(node)
    assert status == 1 and log.count("FAILED") == len(STAGES) + 2, log
    stop([node.pods[name].containers[name] for name in (*VALKEYS, "minio")])


def stop(containers):
    for container in containers:
        container.main_process().terminate()
    for container in containers:
        assert container.process.wait(PATIENCE_S) == 0, container.log()
