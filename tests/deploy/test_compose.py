"""The compose file, as Docker Compose itself reads it. No Docker engine is needed."""

import json
import os
import shutil
import stat
import subprocess

import psutil
import pytest
import redis

from lowsky.core.deployment import Deployment
from tests.deploy.chart import CHART, ROOT, run
from tests.runs import wait_until
from tests.servers import free_port


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    top = tmp_path_factory.mktemp("compose")
    shutil.copytree(CHART / "files", top / "charts/lowsky/files")
    return shutil.copytree(ROOT / "docker", top / "docker", ignore=shutil.ignore_patterns(".env", "site"))


def configuration(folder, *files, **options):
    arguments = [word for name in ("compose.yaml", *files) for word in ("--file", name)]
    return run("docker-compose", *arguments, "config", "--format", "json", cwd=folder, env={}, **options)


@pytest.fixture(scope="module")
def services(folder):
    assert "run ./prepare.sh" in configuration(folder, ok=False)
    subprocess.run([folder / "prepare.sh"], check=True)
    return json.loads(configuration(folder, "compose.gpu.yaml"))["services"]


def test_preparing_again_keeps_the_private_passwords(folder, services):
    before = (folder / ".env").read_text()
    subprocess.run([folder / "prepare.sh"], check=True)
    assert (folder / ".env").read_text() == before and stat.S_IMODE((folder / ".env").stat().st_mode) == 0o600


def test_the_media_valkey_may_use_half_of_the_hosts_memory(services):
    assert f"{psutil.virtual_memory().total // 2**21}mb" in services["media-valkey"]["command"]


def test_every_mounted_file_exists(services):
    mounts = [mount for service in services.values() for mount in service.get("volumes", [])]
    sources = [mount["source"] for mount in mounts if mount["type"] == "bind"]
    assert sources and all(map(os.path.exists, sources))


@pytest.mark.parametrize(
    ("name", "setting", "synced"), [("valkey", "redis_url", "yes"), ("media-valkey", "media_redis_url", "no")]
)
def test_each_valkey_takes_the_address_that_lowsky_is_given(services, name, setting, synced, tmp_path):
    given = {key.removeprefix("LOWSKY_").lower(): v for key, v in services["lowsky"]["environment"].items()}
    assert given.keys() <= Deployment.model_fields.keys()
    url, _, usual_port = given[setting].rpartition(":")
    service, port = services[name], str(free_port())
    command = [
        word.replace("$$", "$").replace("/data", str(tmp_path)).replace(usual_port, port)
        for word in service["entrypoint"] + service["command"]
    ]
    with subprocess.Popen(command, env=os.environ | service["environment"], stdout=subprocess.PIPE) as server:
        try:
            wait_until(lambda: b"Ready to accept" in server.stdout.readline())
            settings = redis.Redis.from_url(f"{url}:{port}").config_get("appendonly", "bind")
            assert settings == {"appendonly": synced, "bind": "127.0.0.1"}
            with pytest.raises(redis.AuthenticationError):
                redis.Redis(port=int(port), host="127.0.0.1", retry=None).ping()
        finally:
            server.kill()
