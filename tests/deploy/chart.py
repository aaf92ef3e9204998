"""Renders the chart, and finds things in the result."""

import base64
import json
import subprocess
from pathlib import Path

import yaml

from tests.runs import PATIENCE_S
from tests.servers import program

ROOT = Path(__file__).parents[2]
CHART = ROOT / "charts/lowsky"
VARIANTS = {
    "default": [],
    "cpu": ["--values", CHART / "values-cpu.yaml"],
    "external": ["--values", CHART / "values-external.yaml"],
}


def run(name, *arguments, ok=True, **options):
    """Its output, or its complaint if it is meant to fail."""
    command = [program(name), *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE_S, **options)
    assert (done.returncode == 0) == ok, done.stdout + done.stderr
    return done.stdout if ok else done.stderr


def template(*options, values=None, ok=True):
    where = ["--namespace", "watch", "--api-versions", "monitoring.coreos.com/v1"]
    given = json.dumps(values or {})
    return run("helm", "template", "lowsky", CHART, *where, *options, "--values", "-", input=given, ok=ok)


class Objects:
    def __init__(self, text):
        self._all = [each for each in yaml.load_all(text, yaml.CSafeLoader) if each]

    def of(self, kind):
        return {each["metadata"]["name"]: each for each in self._all if each["kind"] == kind}

    def secret(self, name):
        return {key: base64.b64decode(text) for key, text in self.of("Secret")[name]["data"].items()}

    def pods(self):
        """The template of each kind of pod, by its component."""
        templates = list(self.of("Pod").values())
        for each in [*self.of("Deployment").values(), *self.of("StatefulSet").values()]:
            pod, claims = each["spec"]["template"], each["spec"].get("volumeClaimTemplates", [])
            claimed = [
                {"name": name, "persistentVolumeClaim": {"claimName": name}}
                for name in (claim["metadata"]["name"] for claim in claims)
            ]
            templates.append(pod | {"spec": pod["spec"] | {"volumes": pod["spec"]["volumes"] + claimed}})
        templates += [group["template"] for group in self.ray_groups()]
        return {pod["metadata"]["labels"]["app.kubernetes.io/component"]: pod for pod in templates}

    def ray(self):
        (service,) = self.of("RayService").values()
        return service["spec"]

    def ray_groups(self):
        cluster = self.ray()["rayClusterConfig"]
        return [cluster["headGroupSpec"], *cluster["workerGroupSpecs"]]


def containers(pod):
    return [*pod["spec"].get("initContainers", []), *pod["spec"]["containers"]]


def selects(selector, labels):
    tests = {
        "In": lambda each: labels.get(each["key"]) in each["values"],
        "Exists": lambda each: each["key"] in labels,
    }
    expressions = (tests[each["operator"]](each) for each in selector.get("matchExpressions", []))
    return selector.get("matchLabels", {}).items() <= labels.items() and all(expressions)


def allowed(objects, source, target, port):
    """Whether the NetworkPolicies let a pod with the first labels call one with the second."""

    def passes(own, way, side, other):
        policies = [each["spec"] for each in objects.of("NetworkPolicy").values()]
        mine = [policy for policy in policies if selects(policy["podSelector"], own)]
        return not mine or any(
            ("ports" not in rule or port in (each["port"] for each in rule["ports"]))
            and (not rule.get(side) or any(is_among(other, peer) for peer in rule[side]))
            for policy in mine
            for rule in policy.get(way, [])
        )

    def is_among(labels, peer):
        return "ipBlock" not in peer and selects(peer.get("podSelector", {}), labels)

    return passes(source, "egress", "to", target) and passes(target, "ingress", "from", source)
