"""Stands in for a Kubernetes node. This checkout serves as every image.

Each pod has its own network and address. Each container runs as the pod's user on a read-only root, with only
its own variables and volumes. Services are entries in /etc/hosts. Resources aren't limited.
"""

import ipaddress
import os
import re
import shutil
import socket
import subprocess
import sys
import urllib.request
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil

from tests.deploy.chart import ROOT, containers, run, selects
from tests.runs import children_of, wait_until
from tests.servers import program

BRIDGE, NETWORK = "pods", ipaddress.ip_network("10.77.0.0/24")
SYSTEM = ("/usr", "/bin", "/lib", "/lib64", "/sys", "/etc/ld.so.cache", "/etc/ssl", "/etc/alternatives")
ENTRYPOINTS = {"minio": ["minio"]}


class Node(ExitStack):
    def __init__(self, objects, folder):
        super().__init__()
        self.objects, self.folder = objects, folder
        ip(f"link add {BRIDGE} up type bridge", f"address add {NETWORK[1]}/24 dev {BRIDGE}")
        self.callback(ip, f"link delete {BRIDGE}")
        self.pods = {}
        for number, (name, template) in enumerate(objects.pods().items(), 2):
            self.pods[name] = Pod(self, name, template, str(NETWORK[number]))
            self.callback(self.pods[name].remove)
        hosts = ["127.0.0.1 localhost", *(f"{pod.ip} {name}" for name, pod in self.pods.items())]
        for name, service in objects.of("Service").items():
            hosts.append(f"{self.behind(service).ip} {name}.{service['metadata']['namespace']}.svc")
        (folder / "hosts").write_text("\n".join(hosts) + "\n")

    def behind(self, service):
        selector = {"matchLabels": service["spec"]["selector"]}
        (pod,) = (pod for pod in self.pods.values() if selects(selector, pod.labels))
        return pod

    def containers(self):
        return [container for pod in self.pods.values() for container in pod.containers.values()]


class Pod:
    def __init__(self, node, name, template, address):
        self.node, self.name, self.ip = node, name, address
        self.labels, self.spec = template["metadata"]["labels"], template["spec"]
        self.folder = node.folder / name
        for volume in self.spec["volumes"]:
            self._fill(volume)
        # All the pod's processes end with this one, which ends with the tests.
        apart = ["unshare", "--net", "--pid", "--fork", "--mount-proc", "cat"]
        self._pause = subprocess.Popen(apart, stdin=subprocess.PIPE)
        wait_until(lambda: children_of(self._pause.pid))
        (self.pid,) = children_of(self._pause.pid)
        ip(f"link add name v{self.pid} master {BRIDGE} up type veth peer name eth0 netns {self.pid}")
        inside = f"link set lo up\nlink set eth0 up\naddress add {address}/24 dev eth0\n"
        run("nsenter", "--target", self.pid, "--net", "ip", "-batch", "-", input=inside)
        self.containers = {each["name"]: Container(self, each) for each in containers(template)}

    def start(self):
        for container in self.containers.values():
            container.start()

    def remove(self):
        self._pause.communicate()
        for container in self.containers.values():
            if container.process:
                container.process.wait()

    def sockets(self, state):
        """Its local port, and the remote address and port, for each TCP socket in this state."""
        for table in ("tcp", "tcp6"):
            for line in Path(f"/proc/{self.pid}/net/{table}").read_text().splitlines()[1:]:
                _, local, remote, code = line.split()[:4]
                if code == {"open": "01", "listening": "0A"}[state]:
                    address = socket.inet_ntoa(bytes.fromhex(remote[-13:-5])[::-1])
                    yield int(local[-4:], 16), address, int(remote[-4:], 16)

    def _fill(self, volume):
        folder = self.folder / volume["name"]
        folder.mkdir(parents=True)
        if source := volume.get("secret"):
            secret = self.node.objects.secret(source["secretName"])
            for item in source.get("items") or [{"key": key, "path": key} for key in secret]:
                (folder / item["path"]).write_bytes(secret[item["key"]])


class Container:
    def __init__(self, pod, spec):
        self.pod, self.spec, self.process = pod, spec, None
        self._log = pod.folder / f"{spec['name']}.log"

    def __repr__(self):
        return f"{self.pod.name}/{self.spec['name']}"

    def start(self):
        variables = self._variables()
        command = [*(self.spec.get("command") or ENTRYPOINTS[self.spec["name"]]), *self.spec.get("args", [])]
        with self._log.open("w") as log:
            words = self._inside([_expanded(word, variables) for word in command])
            self.process = psutil.Popen(words, env=variables, stdout=log, stderr=log)

    @property
    def running(self):
        return self.process.poll() is None

    def kill(self):
        if self.running:
            self.main_process().kill()
        self.process.wait()

    def log(self):
        return self._log.read_text()

    def main_process(self):
        wrapper = self.process
        while wrapper.name() in ("nsenter", "bwrap"):
            (wrapper,) = wrapper.children()
        return wrapper

    def passes(self, kind):
        probe = self.spec[f"{kind}Probe"]
        if command := probe.get("exec"):
            words = self._inside(command["command"])
            return subprocess.run(words, env=self._variables(), capture_output=True).returncode == 0
        with suppress(OSError):
            if get := probe.get("httpGet"):
                fetch(f"http://{self.pod.ip}:{get['port']}{get['path']}")
            else:
                socket.create_connection((self.pod.ip, probe["tcpSocket"]["port"])).close()
            return True
        return False

    def _variables(self):
        made_by_image = re.findall(r"^ENV (HOME=.*)", (ROOT / "docker/Dockerfile").read_text(), re.MULTILINE)
        variables = dict(pair.split("=") for pair in made_by_image[0].split())
        variables["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
        fields = {"status.podIP": self.pod.ip, "metadata.uid": f"uid-{self.pod.pid}"}
        for each in self.spec.get("env", []):
            match each.get("valueFrom"):
                case {"secretKeyRef": {"name": name, "key": key}}:
                    value = self.pod.node.objects.secret(name)[key].decode()
                case {"fieldRef": {"fieldPath": path}}:
                    value = fields[path]
                case _:
                    value = _expanded(each["value"], variables)
            variables[each["name"]] = value
        return variables

    def _inside(self, command):
        pod = self.pod
        user = pod.spec["securityContext"]
        words = ["nsenter", "--target", pod.pid, "--net", "--pid", "--mount", program("bwrap")]
        words += ["--unshare-user", "--uid", user["runAsUser"], "--gid", user["runAsGroup"]]
        words += ["--cap-drop", "ALL", "--unshare-uts", "--hostname", pod.name]
        if not pod.spec.get("shareProcessNamespace"):
            words += ["--unshare-pid", "--as-pid-1"]
        words += ["--proc", "/proc", "--dev", "/dev", "--ro-bind", pod.node.folder / "hosts", "/etc/hosts"]
        for mount in self.spec["volumeMounts"]:
            bind = "--ro-bind" if mount.get("readOnly") else "--bind"
            words += [bind, pod.folder / mount["name"], mount["mountPath"]]
        servers = {Path(shutil.which(name)).resolve().parents[1] for name in ("valkey-server", "minio")}
        for path in (*SYSTEM, sys.base_prefix, sys.prefix, ROOT, *servers):
            words += ["--ro-bind-try", path, path]
        if self.spec["securityContext"]["readOnlyRootFilesystem"]:
            words += ["--remount-ro", "/"]
        return [*map(str, words), "--", *command]


def ip(*commands):
    run("ip", "-batch", "-", input="\n".join(commands) + "\n")


def fetch(url, token="", context=None, **request):
    headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"} if token else {}
    handlers = urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=context)
    asking = urllib.request.Request(url, headers=headers, **request)
    with urllib.request.build_opener(*handlers).open(asking, timeout=60) as reply:
        return reply.read()


def _expanded(text, variables):
    return re.sub(r"\$\((\w+)\)", lambda found: variables.get(found[1], found[0]), text)
