"""Real Valkey and MinIO on loopback, for tests of one service. tests/system runs the whole of `lowsky up`."""

import os
import secrets
import shutil
import socket
import subprocess
import urllib.request
from contextlib import suppress

import pytest
import redis

from lowsky.bus.connection import Bus
from lowsky.core.deployment import Deployment
from tests.runs import wait_until


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def program(name):
    return shutil.which(name) or pytest.fail(f"{name} is missing: `make test` installs it")


@pytest.fixture(scope="session")
def redis_url(tmp_path_factory):
    port = free_port()
    options = ["--port", str(port), "--bind", "127.0.0.1", "--save", "", "--requirepass", "secret"]
    command = [program("valkey-server"), *options]
    with subprocess.Popen(
        command, cwd=tmp_path_factory.mktemp("valkey"), stdout=subprocess.DEVNULL
    ) as server:
        url = f"redis://:secret@127.0.0.1:{port}"
        wait_until(lambda: _answers(redis.Redis.from_url(url).ping))
        yield url
        server.kill()


@pytest.fixture(scope="session")
def s3_url(tmp_path_factory):
    folder, address = tmp_path_factory.mktemp("minio"), f"127.0.0.1:{free_port()}"
    settings = {"ROOT_USER": "lowsky", "ROOT_PASSWORD": "a-long-secret", "UPDATE": "off", "BROWSER": "off"}
    environment = os.environ | {"HOME": str(folder)} | {f"MINIO_{k}": v for k, v in settings.items()}
    command = [program("minio"), "server", "--quiet", "--address", address, folder / "data"]
    with subprocess.Popen(command, env=environment, stderr=subprocess.DEVNULL) as server:
        wait_until(lambda: _answers(lambda: urllib.request.urlopen(f"http://{address}/minio/health/cluster")))
        yield f"http://{address}"
        server.kill()


@pytest.fixture
def deployment(redis_url, s3_url, tmp_path):
    """With an empty Redis and a bucket of its own."""
    redis.Redis.from_url(redis_url).flushall()
    return Deployment(
        redis_url=f"{redis_url}/0",
        media_redis_url=f"{redis_url}/1",
        s3_url=s3_url,
        s3_access_key="lowsky",
        s3_secret_key="a-long-secret",
        s3_bucket=f"test-{secrets.token_hex(4)}",
        spool_dir=tmp_path / "spool",
        detector_token="detector-token",
        metrics_token="metrics-token",
        plaintext=True,
    )


@pytest.fixture
def bus(deployment):
    return Bus(deployment)


def _answers(call):
    with suppress(OSError, redis.RedisError):
        return call()
    return False
