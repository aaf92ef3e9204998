"""The shipped rules and dashboards, and a real Prometheus to run them in."""

import json
import math
import re
import subprocess
import time
import urllib.error
import urllib.parse
import urllib.request
from contextlib import contextmanager, suppress
from pathlib import Path

import yaml

from tests.runs import PATIENCE_S, wait_until
from tests.servers import free_port, program

ROOT = Path(__file__).parents[2]
FILES = ROOT / "charts/lowsky/files"
RULES_FILE = FILES / "alerts.yaml"
RULES = {r["alert"]: r for group in yaml.safe_load(RULES_FILE.read_text())["groups"] for r in group["rules"]}


def dashboard_queries(feed):
    """With their variables filled in. A variable's own query becomes one for the series that it lists."""
    values = {"__interval": "3s", "__rate_interval": "1m", "__range": "1h", "namespace": ".*", "feed": feed}
    for path in sorted(FILES.glob("dashboards/*.json")):
        dashboard = json.loads(path.read_text())
        queries = [target["expr"] for panel in dashboard["panels"] for target in panel["targets"]]
        for variable in dashboard["templating"]["list"]:
            queries += re.findall(r"label_values\((.*), \w+\)", variable["query"])
        yield from (re.sub(r"\$(\w+)", lambda found: values[found[1]], query) for query in queries)


def watched_series(rule):
    """What the rule compares with its threshold, or finds absent."""
    expression = rule["expr"].strip()
    return re.findall(r"absent\((.*)\)", expression) or [re.sub(r"(==|>) [\d.]+$", "", expression)]


class Prometheus:
    def __init__(self, address):
        self._address, self._started = address, time.time()

    def get(self, path, **parameters):
        url = f"http://{self._address}/api/v1/{path}?{urllib.parse.urlencode(parameters)}"
        try:
            with urllib.request.urlopen(url, timeout=30) as reply:
                return json.load(reply)["data"]
        except urllib.error.HTTPError as error:
            raise AssertionError(f"{parameters}: {error.read()}") from None

    def values(self, query):
        """All the numbers that it has given since Prometheus started."""
        found = self.get("query_range", query=query, start=self._started, end=time.time(), step=1)["result"]
        numbers = (float(value) for series in found for _, value in series["values"])
        return [number for number in numbers if not math.isnan(number)]

    def lacking(self, queries):
        """Those that still have no data after the usual wait."""
        left, deadline = set(queries), time.monotonic() + PATIENCE_S
        while (left := {query for query in left if not self.values(query)}) and time.monotonic() < deadline:
            time.sleep(1)
        return left

    def is_ready(self):
        with suppress(OSError), urllib.request.urlopen(f"http://{self._address}/-/ready", timeout=30):
            return True


@contextmanager
def scraping(config_file, folder):
    """With that configuration and the rules, but faster."""
    config = yaml.safe_load(config_file.read_text())
    config |= {"global": {"evaluation_interval": "1s"}, "rule_files": [str(RULES_FILE)]}
    for job in config["scrape_configs"]:
        job["scrape_interval"] = "1s"
    (folder / "prometheus.yml").write_text(yaml.safe_dump(config))
    address = f"127.0.0.1:{free_port()}"
    command = [program("prometheus"), "--config.file=prometheus.yml", "--storage.tsdb.path=tsdb"]
    with subprocess.Popen(
        [*command, f"--web.listen-address={address}", "--log.level=warn"], cwd=folder
    ) as server:
        try:
            prometheus = Prometheus(address)
            wait_until(prometheus.is_ready)
            yield prometheus
        finally:
            server.kill()
