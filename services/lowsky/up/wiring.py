"""Decides what runs, on which ports and with which settings, and writes the files that say so."""

import os
import shlex
import sys
from pathlib import Path

import yaml

from lowsky.up import servers
from lowsky.up.addresses import LOOPBACK, Ports, from_here, joined, split
from lowsky.up.credentials import best_token, kept_secrets, kept_tokens
from lowsky.up.folder import write_json, write_private
from lowsky.up.given import given_settings, variable
from lowsky.up.plan import Options, Plan, Program, http_probe
from lowsky.up.tls import arrange_tls

WORKER_STAGES = ("decoder", "gate", "preprocess", "fusion", "archive")
type Settings = dict[str, str]  # by the name of a field of Deployment


def wire(options: Options) -> Plan:
    data = options.data
    given, deployment = given_settings(options)
    ports, secrets = Ports(data), kept_secrets(data)

    gateway_host, port = split(options.listen, "--listen")
    gateway_port = ports.take("gateway", gateway_host, port)
    usual = deployment.console_listen if port else f"{LOOPBACK}:0"  # so that several systems can run at once
    console_host, port = split(options.console or usual, "--console")
    console_port = ports.take("console", console_host, port)
    detector_host, port = split(given.get("detector_listen", f"{LOOPBACK}:0"), "LOWSKY_DETECTOR_LISTEN")
    detector_port = ports.take("detector", detector_host, port)
    metrics_host, _ = split(given.pop("metrics_listen", f"{LOOPBACK}:0"), "LOWSKY_METRICS_LISTEN")
    pair = given.pop("pair", f"up-{secrets['folder_id'][:8]}")
    tls = arrange_tls(data, deployment, gateway_host, console_host, detector_host)

    defaults = {
        "s3_access_key": "lowsky",
        "s3_secret_key": secrets["s3_secret_key"],
        "detector_address": joined(from_here(detector_host), detector_port),
        "detector_token": secrets["detector_token"],
        "metrics_token": secrets["metrics_token"],
        "tokens_file": str(deployment.tokens_file or kept_tokens(data)),
        "models_dir": str(data / "models"),
        "spool_dir": str(data / "spool"),
    }
    listeners = {
        "gateway_listen": joined(gateway_host, gateway_port),
        "console_listen": joined(console_host, console_port),
        "detector_listen": joined(detector_host, detector_port),
    }
    shared = defaults | given | listeners | tls.shared
    for name in ("models_dir", "spool_dir"):
        Path(shared[name]).mkdir(0o700, parents=True, exist_ok=True)
    programs, urls = _servers(data, shared, secrets, ports)
    shared |= urls

    def add(name: str, own: Settings, port: int | None = None) -> None:
        metrics = metrics_host, ports.take(f"{name} metrics", metrics_host)
        programs.append(_service(name, shared | own, port, metrics))

    add("detector", {}, detector_port)
    add("gateway", tls.gateway, gateway_port)
    for number in range(1, options.workers + 1):
        for stage in WORKER_STAGES:
            add(f"{stage}-{number}", {"pair": f"{pair}-{number}"})

    address = joined(tls.client_host, gateway_port)
    token = best_token(Path(shared["tokens_file"]))
    write_json(data / "client.json", address=address, token=token, ca=str(tls.client_authority))
    exports = (f"export {variable(name)}={shlex.quote(text)}\n" for name, text in sorted(shared.items()))
    write_private(data / "services.env", "".join(exports))
    _write_scrape_config(data, programs, shared["metrics_token"])
    console = f"{'http' if deployment.plaintext else 'https'}://{joined(tls.console_host, console_port)}"
    return Plan(programs, address, console, shared["tokens_file"])


def _servers(
    data: Path, shared: Settings, secrets: dict[str, str], ports: Ports
) -> tuple[list[Program], Settings]:
    """Those that the user hasn't named, and how to reach them."""
    programs, urls = [], {}
    for key, role in (("redis", servers.DURABLE), ("media_redis", servers.volatile())):
        if f"{key}_url" not in shared:
            name, password = key.replace("_", "-"), secrets[f"{key}_password"]
            port = ports.take(name)
            programs.append(servers.valkey(name, data, port, password, role))
            urls[f"{key}_url"] = f"redis://:{password}@{LOOPBACK}:{port}"
    if "s3_url" not in shared:
        port = ports.take("minio")
        programs.append(servers.minio(data, port, shared["s3_access_key"], shared["s3_secret_key"]))
        urls["s3_url"] = f"http://{LOOPBACK}:{port}"
    return programs, urls


def _service(name: str, settings: Settings, port: int | None, metrics: tuple[str, int]) -> Program:
    # -P keeps the files of the current folder from being imported.
    command = (sys.executable, "-P", "-m", "lowsky", "serve", name.partition("-")[0])
    variables = {
        variable(key): text for key, text in (settings | {"metrics_listen": joined(*metrics)}).items()
    }
    # With an arena for each thread, glibc holds on to much of the memory that frames pass through.
    environment = {"MALLOC_ARENA_MAX": "2", **os.environ, **variables}
    local = from_here(metrics[0]), metrics[1]
    return Program(
        name, command, environment, http_probe(*local, "/healthz"), port=port, metrics=joined(*local)
    )


def _write_scrape_config(data: Path, programs: list[Program], token: str) -> None:
    write_private(data / "metrics.token", token)
    targets = [
        {"targets": [each.metrics], "labels": {"instance": each.name, "stage": each.name.partition("-")[0]}}
        for each in programs
        if each.metrics
    ]
    job = {
        "job_name": "lowsky",
        "scrape_interval": "15s",
        "authorization": {"credentials_file": str(data / "metrics.token")},
        "static_configs": targets,
    }
    write_private(data / "prometheus.yml", yaml.safe_dump({"scrape_configs": [job]}, sort_keys=False))
