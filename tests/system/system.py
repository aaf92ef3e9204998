"""The whole of `lowsky up`, and the ways to look into it and break it. The benchmarks use this too."""

import json
import os
import shlex
import signal
import subprocess
import threading
import urllib.request
from contextlib import contextmanager, suppress

import psutil
import redis
from prometheus_client.parser import text_string_to_metric_families

from lowsky import Client
from lowsky.client.errors import CallError
from lowsky.v1.feeds_pb2 import FEED_STATE_RUNNING as RUNNING
from tests.runs import LOWSKY, wait_until


class System:
    def __init__(self, data, *options):
        self.data = data
        self._command = [LOWSKY, "up", "--data", data, "--listen", "127.0.0.1:0", *map(str, options)]
        self._output = data.with_name(data.name + ".out")

    def __enter__(self):
        with self._output.open("w") as output:
            self.up = subprocess.Popen(self._command, stdout=output, stderr=subprocess.STDOUT)
        try:
            wait_until(lambda: "lowsky is up" in self._output.read_text() or self.up.poll() is not None)
            assert self.up.poll() is None, self._output.read_text()
            self.client = Client(data=self.data)
        except BaseException:
            self.up.kill()
            raise
        exports = (self.data / "services.env").read_text().splitlines()
        self.settings = dict(
            shlex.split(line)[1].split("=", 1) for line in exports if line.startswith("export")
        )
        self.redis = redis.Redis.from_url(self.settings["LOWSKY_REDIS_URL"])
        self.media = redis.Redis.from_url(self.settings["LOWSKY_MEDIA_REDIS_URL"])
        return self

    def __exit__(self, *_):
        self.client.close()
        self.up.terminate()
        try:
            self.up.wait(60)
        finally:
            self.up.kill()

    @property
    def parts(self):
        return json.loads((self.data / "processes.json").read_text())["processes"]

    def processes(self):
        return [psutil.Process(self.up.pid), *psutil.Process(self.up.pid).children(recursive=True)]

    def logs(self):
        return "".join(path.read_text() for path in [self._output, *(self.data / "logs").iterdir()])

    def kill(self, part):
        """Returns once its successor has been started."""
        pid = self.parts[part]["pid"]
        os.kill(pid, signal.SIGKILL)
        wait_until(lambda: self.parts.get(part, {}).get("pid") not in (pid, None))

    @contextmanager
    def frozen(self, part):
        with frozen(self.parts[part]["pid"]):
            yield

    @contextmanager
    def kept_down(self, part):
        """Kills it, with the supervisor frozen so that it stays dead."""
        pid = self.parts[part]["pid"]
        with frozen(self.up.pid):
            os.kill(pid, signal.SIGKILL)
            yield
        wait_until(lambda: self.parts.get(part, {}).get("pid") not in (pid, None))

    def samples(self, part):
        token = {"Authorization": f"Bearer {self.settings['LOWSKY_METRICS_TOKEN']}"}
        request = urllib.request.Request(f"http://{self.parts[part]['metrics']}/metrics", headers=token)
        with urllib.request.urlopen(request, timeout=30) as reply:
            return [
                s for family in text_string_to_metric_families(reply.read().decode()) for s in family.samples
            ]

    def metric(self, part, name, **labels):
        """The sum of the matching samples, or 0 while the part doesn't answer."""
        with suppress(OSError):
            return sum(
                s.value for s in self.samples(part) if s.name == name and labels.items() <= s.labels.items()
            )
        return 0

    def owner(self, stage, feed):
        """The worker that is counting this feed's frames."""
        name = {"decoder": "lowsky_frames_received_total", "fusion": "lowsky_frames_processed_total"}[stage]
        return next(p for p in self.parts if p.startswith(stage) and self.metric(p, name, feed=feed))

    def await_flow(self, feed):
        """Returns once frames that came after this call have been through every stage."""
        seen = []

        def flowing():
            with suppress(CallError):
                status = self.client.feed(feed).status
                if status.state == RUNNING and (not seen or status.frames_processed > seen[-1]):
                    seen.append(status.frames_processed)
            return len(seen) >= 3  # the first rise may be old news

        wait_until(flowing)

    def settled_events(self, feed):
        """Oldest first, once each is closed and has all its evidence."""
        found = []

        def settled():
            with suppress(CallError):
                found[:] = self.client.events(feed=feed, with_merged=True)
                return found and all(event.closed and event.evidence.complete for event in found)

        wait_until(settled)
        return found[::-1]


@contextmanager
def frozen(pid):
    os.kill(pid, signal.SIGSTOP)
    try:
        yield
    finally:
        os.kill(pid, signal.SIGCONT)


@contextmanager
def watching(client, note=lambda event: event, **filters):
    """A list that grows by each revision."""
    heard = []
    with client.watch(**filters) as watch:
        thread = threading.Thread(target=lambda: [heard.append(note(event)) for event in watch], daemon=True)
        thread.start()
        yield heard
    thread.join(10)
