"""Helm against a real kube-apiserver. It checks and stores everything, but no controller runs and no pod."""

import base64
import json
import os
import ssl
import subprocess
import time
from contextlib import ExitStack, suppress
from datetime import UTC, datetime, timedelta

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec

from tests.deploy.chart import CHART, VARIANTS, Objects, run
from tests.deploy.node import fetch
from tests.runs import wait_until
from tests.servers import free_port, program

TOKEN = "a-test-token"
EVERYTHING = {
    "ingress": {"console": {"host": "watch.example.org"}, "api": {"host": "api.example.org"}},
    "tokens": {"users": {"dana": "operator", "viewer": None}},
    "site": {"config": "feeds: {north: rtsp://10.0.0.7/main}"},
    "modelsVolume": {"persistentVolumeClaim": {"claimName": "models"}},
    "mapsVolume": {"configMap": {"name": "maps"}},
    "gateway": {"secrets": ["outlets"], "nodeSelector": {"zone": "a"}},
    "decoder": {"autoscaling": {"enabled": True}},
    "detector": {"maxReplicas": 6, "workers": {"min": 2, "runtimeClassName": "nvidia"}},
    "image": {"tag": "next", "pullSecrets": ["registry"]},
}


class Cluster:
    def __init__(self, folder, port):
        self.folder, self._url = folder, f"https://127.0.0.1:{port}"
        self._authority = folder / "apiserver.crt"
        config = {
            "clusters": [
                {
                    "name": "it",
                    "cluster": {"server": self._url, "certificate-authority": str(self._authority)},
                }
            ],
            "users": [{"name": "it", "user": {"token": TOKEN}}],
            "contexts": [{"name": "it", "context": {"cluster": "it", "user": "it"}}],
            "current-context": "it",
        }
        (folder / "config").write_text(json.dumps(config))
        self._environment = {"HOME": str(folder), "KUBECONFIG": str(folder / "config"), "PATH": os.defpath}

    def run(self, *command, **options):
        return run(*command, env=self._environment, **options)

    def ask(self, path, body=None, method=None):
        trust = ssl.create_default_context(cafile=self._authority)
        data = body and json.dumps(body).encode()
        return json.loads(fetch(self._url + path, TOKEN, trust, data=data, method=method))

    def answers(self, path):
        with suppress(OSError):
            return self.ask(path)
        time.sleep(0.2)
        return None


class Release:
    def __init__(self, cluster, namespace, options=()):
        self._cluster, self._namespace, self._options = cluster, namespace, options
        self.path = f"/api/v1/namespaces/{namespace}"
        labels = {"pod-security.kubernetes.io/enforce": "restricted"}
        cluster.ask("/api/v1/namespaces", {"metadata": {"name": namespace, "labels": labels}})

    def helm(self, verb, *arguments, **options):
        return self._cluster.run("helm", verb, "lowsky", *arguments, "-n", self._namespace, **options)

    def apply(self, verb, values=None):
        return self.helm(verb, CHART, *self._options, "--values", "-", input=json.dumps(values or {}))

    def objects(self):
        parts = (["get", part, "lowsky", "-n", self._namespace] for part in ("manifest", "hooks"))
        return Objects("".join(self._cluster.run("helm", *part) for part in parts))

    def secrets(self):
        found = self._cluster.ask(f"{self.path}/secrets?labelSelector=app.kubernetes.io/part-of")["items"]
        return {each["metadata"]["name"].removeprefix("lowsky-"): each["data"] for each in found}

    def worker_image(self):
        ray = self._cluster.ask(f"/apis/ray.io/v1/namespaces/{self._namespace}/rayservices/lowsky-ray")
        (group,) = ray["spec"]["rayClusterConfig"]["workerGroupSpecs"]
        return group["template"]["spec"]["containers"][0]["image"]


@pytest.fixture(scope="module")
def cluster(shared, tmp_path_factory):
    folder = tmp_path_factory.mktemp("cluster")
    port, etcd, peer = free_port(), *(f"http://127.0.0.1:{free_port()}" for _ in range(2))
    (folder / "tokens.csv").write_text(f"{TOKEN},tester,1,system:masters\n")
    form = (
        serialization.Encoding.PEM,
        serialization.PrivateFormat.TraditionalOpenSSL,
        serialization.NoEncryption(),
    )
    (folder / "accounts.key").write_bytes(ec.generate_private_key(ec.SECP256R1()).private_bytes(*form))
    commands = {
        "etcd": f"--unsafe-no-fsync --listen-client-urls {etcd} --advertise-client-urls {etcd} "
        f"--listen-peer-urls {peer}",
        "kube-apiserver": f"--etcd-servers {etcd} --cert-dir . --bind-address 127.0.0.1 --secure-port {port} "
        "--advertise-address 127.0.0.1 --endpoint-reconciler-type none --token-auth-file tokens.csv "
        "--service-cluster-ip-range 10.96.0.0/16 --disable-admission-plugins ServiceAccount,RuntimeClass "
        "--service-account-issuer test --service-account-key-file accounts.key "
        "--service-account-signing-key-file accounts.key",
    }
    with ExitStack() as stack:
        for name, options in commands.items():
            log = stack.enter_context((folder / f"{name}.log").open("w"))
            thrift = {"GOGC": "400"}  # less CPU for more memory
            server = subprocess.Popen([program(name), *options.split()], cwd=folder, env=thrift, stderr=log)
            stack.enter_context(server)
            stack.callback(server.kill)
        cluster = Cluster(folder, port)
        wait_until(lambda: server.poll() or cluster.answers("/api/v1/namespaces/default"))
        assert server.poll() is None, (folder / "kube-apiserver.log").read_text()
        cluster.run("kubectl", "create", "--validate=false", "-f", shared / "data/kuberay/rayservices.yaml")
        wait_until(lambda: cluster.answers("/apis/ray.io/v1/rayservices"))
        yield cluster


def certificate(secret, key="tls.crt"):
    return x509.load_pem_x509_certificate(base64.b64decode(secret[key]))


@pytest.mark.parametrize("variant", VARIANTS)
def test_install_upgrade_and_rollback_keep_the_generated_secrets(cluster, variant):
    release = Release(cluster, f"with-{variant}", VARIANTS[variant])
    assert "lowsky feeds add" in release.apply("install")
    first, image = release.secrets(), release.worker_image()
    assert image.endswith("-cuda") == (variant != "cpu")

    assert "LOWSKY_ADDRESS=api.example.org:443" in release.apply("upgrade", EVERYTHING)
    second = release.secrets()
    assert release.worker_image().startswith("lowsky:next")
    assert all(second[name] == first[name] for name in ("secrets", "authority", "detector-tls"))
    assert second["tokens"].keys() == {"dana", "operator", "tokens.json"}
    assert second["tokens"]["operator"] == first["tokens"]["operator"]
    renamed = certificate(second["gateway-tls"])
    renamed.verify_directly_issued_by(certificate(first["gateway-tls"], "ca.crt"))
    names = renamed.extensions.get_extension_for_class(x509.SubjectAlternativeName).value
    assert x509.DNSName("watch.example.org") in names

    # The server checks a pod fully, and against the restricted standard, only as a pod.
    for name, pod in release.objects().pods().items():
        pod = pod | {"metadata": pod["metadata"] | {"name": name}}
        cluster.ask(f"{release.path}/pods?dryRun=All&fieldValidation=Strict", pod)

    release.helm("rollback", 1)
    assert (release.secrets(), release.worker_image()) == (first, image)


def test_an_old_certificate_is_renewed_and_tokens_outlive_the_release(cluster):
    release = Release(cluster, "again")
    release.apply("install")
    first, path = release.secrets(), f"{release.path}/secrets/lowsky-detector-tls"
    release.helm("uninstall")
    assert release.secrets() == {name: first[name] for name in ("secrets", "tokens", "authority")}
    release.apply("install")
    second = release.secrets()
    assert second["tokens"] == first["tokens"] and second["authority"] == first["authority"]

    secret = cluster.ask(path)
    notes, issued = secret["metadata"]["annotations"], datetime.now(UTC) - timedelta(days=400)
    notes["lowsky/certificate"] = f"{issued:%Y-%m-%d}{notes['lowsky/certificate'][10:]}"
    cluster.ask(f"{path}?fieldManager=helm", secret, "PUT")
    release.helm("upgrade", CHART, "--force-conflicts")
    third = release.secrets()
    assert {name for name in third if third[name] != second[name]} == {"detector-tls"}
