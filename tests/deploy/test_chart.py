"""What can be read off the rendered chart."""

import json
import re
from importlib.metadata import version

import pytest
import yaml

from lowsky import __version__
from lowsky.bus.ring import SLOTS
from lowsky.core.deployment import PREFIX, Deployment
from tests.deploy.chart import CHART, VARIANTS, Objects, allowed, containers, run, template

OWN_SECRETS = {
    "secrets": {"existingSecret": "my-secrets"},
    "tokens": {"existingSecret": "my-tokens"},
    "site": {"existingSecret": "my-site"},
    "tls": {"gatewaySecret": "my-gateway", "detectorSecret": "my-detector"},
    "gateway": {"secrets": ["my-outlets"]},
}


@pytest.fixture(scope="module")
def objects():
    return Objects(template())


def variables(pod):
    return {each["name"]: each.get("value") for container in containers(pod) for each in container["env"]}


def secrets_used(objects):
    return set(re.findall(r'"(?:secretName|secretKeyRef": {"name)": "([^"]+)', json.dumps(objects.pods())))


def test_it_lints_and_names_the_versions_in_use(objects):
    run("helm", "lint", "--strict", CHART)
    assert yaml.safe_load((CHART / "Chart.yaml").read_text())["appVersion"] == __version__
    ray = objects.ray()["rayClusterConfig"]["rayVersion"]
    assert ray.split(".")[:2] == version("ray").split(".")[:2]


def test_pods_get_only_variables_that_lowsky_reads(objects):
    known = {PREFIX + name.upper() for name in [*Deployment.model_fields, "address", "token"]}
    for pod in objects.pods().values():
        assert pod["spec"]["enableServiceLinks"] is False
        assert {name for name in variables(pod) if name.startswith(PREFIX)} <= known


def test_replicas_ask_for_the_gpu_that_only_a_worker_has(objects):
    pods = objects.pods()
    settings, (head, workers) = variables(pods["detector"]), objects.ray_groups()
    assert settings["LOWSKY_DETECTOR_DEVICE"] == "gpu" and head["rayStartParams"]["num-cpus"] == "0"
    assert float(settings["LOWSKY_GPU_SHARE"]) * int(workers["rayStartParams"]["num-cpus"]) == 1
    assert containers(pods["ray-worker"])[0]["resources"]["limits"]["nvidia.com/gpu"] == 1


def test_shared_memory_holds_the_rings_of_the_stated_feeds():
    sizes = {"feeds": 10, "width": 3840, "height": 2160, "colour": True}
    pod = Objects(template(values={"decoder": {"sharedMemory": sizes}})).pods()["decoder"]
    (memory,) = (each["emptyDir"] for each in pod["spec"]["volumes"] if each["name"] == "frames")
    ring = SLOTS * 3840 * 2160 * 4
    assert 12 * ring < int(memory["sizeLimit"].removesuffix("Mi")) * 2**20 < 13 * ring


def test_with_the_users_own_secrets_and_servers_nothing_is_generated():
    text = template(*VARIANTS["external"], values=OWN_SECRETS)
    assert text == template(*VARIANTS["external"], values=OWN_SECRETS)
    objects = Objects(text)
    assert not objects.of("Secret") and not objects.of("StatefulSet")
    mine = {f"my-{name}" for name in ("secrets", "tokens", "site", "gateway", "detector", "outlets")}
    assert secrets_used(objects) == mine | {"durable-redis", "media-redis", "object-store"}
    assert allowed(objects, objects.pods()["fusion"]["metadata"]["labels"], {"app": "redis"}, 6379)


def test_without_tls_every_end_is_plain():
    objects = Objects(template(values={"tls": {"enabled": False}}))
    assert secrets_used(objects) == objects.of("Secret").keys()
    for name in ("gateway", "preprocess", "detector", "test"):
        settings = variables(objects.pods()[name])
        assert settings["LOWSKY_PLAINTEXT"] == "1" and not any("TLS" in name for name in settings)


@pytest.mark.parametrize(
    ("source", "target", "port", "expected"),
    [
        ("stranger", "gateway", 50051, True),
        ("stranger", "gateway", 8443, True),
        ("stranger", "decoder", 9101, True),
        ("stranger", "detector", 50052, False),
        ("stranger", "detector", 8265, False),
        ("stranger", "ray-worker", 52365, False),
        ("stranger", "valkey", 6379, False),
        ("stranger", "minio", 9000, False),
        ("kuberay", "detector", 8265, True),
        ("decoder", "stranger", 554, True),
        ("decoder", "detector", 6379, False),
        ("gateway", "stranger", 1883, True),
        ("gateway", "detector", 50052, True),
        ("preprocess", "detector", 50052, True),
        ("archive", "minio", 9000, True),
        ("fusion", "stranger", 443, False),
        ("ray-worker", "valkey", 6379, False),
        ("test", "detector", 9100, True),
        ("test", "minio", 9000, True),
    ],
)
def test_network_policies(objects, source, target, port, expected):
    labels = {name: pod["metadata"]["labels"] for name, pod in objects.pods().items()}
    labels |= {"stranger": {}, "kuberay": {"app.kubernetes.io/component": "kuberay-operator"}}
    assert allowed(objects, labels[source], labels[target], port) == expected


def test_rules_and_dashboards_are_shipped_as_they_are(objects):
    rules = objects.of("PrometheusRule")["lowsky-alerts"]["spec"]
    assert rules == yaml.safe_load((CHART / "files/alerts.yaml").read_text())
    dashboards = {f"lowsky-{path.name}": path.read_text() for path in CHART.glob("files/dashboards/*.json")}
    assert dashboards and objects.of("ConfigMap")["lowsky-dashboards"]["data"] == dashboards


@pytest.mark.parametrize(
    ("values", "complaint"),
    [
        ({"decoder": {"replica": 3}}, "'replica' not allowed"),
        ({"store": {"externalUrl": "https://s3.example.org"}}, "/store/externalSecret"),
        ({"tokens": {"users": {"operator": "viewer"}}}, "has no operator"),
        ({"fusion": {"replicas": 9}}, "more than fusion.autoscaling.maxReplicas"),
        ({"detector": {"replicasPerWorker": 1, "workers": {"max": 1}}}, "have no room"),
        ({"site": {"existingSecret": "mine", "config": "feeds: {}"}}, "not both"),
    ],
)
def test_bad_values_are_refused_by_name(values, complaint):
    assert complaint in template(values=values, ok=False)
