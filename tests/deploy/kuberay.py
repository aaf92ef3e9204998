"""Stands in for the KubeRay 1.7 operator, but runs no autoscaler."""

import json
import time

import pytest
import yaml

from tests.deploy.node import fetch
from tests.runs import wait_until


def complete_pods(node):
    """Adds the variables that the operator gives each Ray container."""
    auth = node.objects.ray()["rayClusterConfig"]["authOptions"]
    token = {"secretKeyRef": {"name": auth["secretName"], "key": "auth_token"}}
    head, workers = node.objects.ray_groups()
    for group, role in (
        (head, "--head --no-monitor --dashboard-host=0.0.0.0"),
        (workers, f"--address={node.pods['detector'].ip}:6379"),
    ):
        assert group["template"]["metadata"]["annotations"]["ray.io/overwrite-container-cmd"] == "true"
        ray = group["template"]["spec"]["containers"][0]
        gpus = ray["resources"]["limits"].get("nvidia.com/gpu", 0)
        usual = {"dashboard-agent-listen-port": 52365, "metrics-export-port": 8080, "num-gpus": gpus}
        options = " ".join(f"--{name}={value}" for name, value in (usual | group["rayStartParams"]).items())
        ray["env"] += [
            {"name": "KUBERAY_GEN_RAY_START_CMD", "value": f"ray start --block {role} {options}"},
            {"name": "RAY_AUTH_MODE", "value": auth["mode"]},
            {"name": "RAY_AUTH_TOKEN", "valueFrom": token},
            {"name": "RAY_memory_monitor_refresh_ms", "value": "0"},  # it would see the whole machine
        ]


def start(pod):
    """`ray start` gives up after 30 s on a busy machine, and the operator then replaces the pod."""
    ray = pod.containers["ray"]
    for _ in range(3):
        pod.start()
        wait_until(lambda: not ray.running or ray.passes("startup") or time.sleep(0.5))
        if ray.running:
            return
        for container in pod.containers.values():
            container.kill()
    pytest.fail(ray.log())


def submit_serve_config(node):
    config = yaml.safe_load(node.objects.ray()["serveConfigV2"])
    _ask_dashboard(node, method="PUT", data=json.dumps(config).encode())


def applications(node):
    """The operator sends traffic to a cluster once it has some, and all are RUNNING."""
    return {name: each["status"] for name, each in json.loads(_ask_dashboard(node))["applications"].items()}


def _ask_dashboard(node, **request):
    secret = node.objects.secret(node.objects.ray()["rayClusterConfig"]["authOptions"]["secretName"])
    url = f"http://{node.pods['detector'].ip}:8265/api/serve/applications/"
    return fetch(url, secret["auth_token"].decode(), **request)
