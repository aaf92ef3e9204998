import json
import os
import socket
import stat
import subprocess

import pytest
import redis
import yaml
from cryptography import x509

from lowsky.core.deployment import Deployment
from lowsky.core.errors import LowskyError
from lowsky.store.bucket import Bucket
from lowsky.up import addresses, servers
from lowsky.up.certificates import kept_certificates
from lowsky.up.folder import claimed
from lowsky.up.memory import usable_memory
from lowsky.up.plan import Options
from lowsky.up.supervisor import Supervisor
from lowsky.up.wiring import wire
from tests.runs import lowsky
from tests.up.test_certificates import handshake
from tests.up.test_supervisor import patiently

SERVERS = ["redis", "media-redis", "minio"]


@pytest.fixture(autouse=True)
def no_settings(monkeypatch):
    for name in [name for name in os.environ if name.startswith(("LOWSKY_", "MALLOC_"))]:
        monkeypatch.delenv(name)


@pytest.fixture
def data(tmp_path):
    return tmp_path / "it's $data"


def wired(data, listen="127.0.0.1:0", **options):
    with claimed(data):
        return {program.name: program for program in wire(Options(data, listen, **options)).programs}


def settings(program):
    variables = {name: text for name, text in program.environment.items() if name.startswith("LOWSKY_")}
    return Deployment(**{name.removeprefix("LOWSKY_").lower(): text for name, text in variables.items()})


def client(data):
    return json.loads((data / "client.json").read_text())


def test_secrets_are_private_lasting_and_on_no_command_line(data, tmp_path):
    programs = wired(data)
    tokens = {
        entry["role"]: entry["token"] for entry in json.loads((data / "tokens.json").read_text())["tokens"]
    }
    own = settings(programs["gateway"])
    passwords = [url.split(":")[2].partition("@")[0] for url in (own.redis_url, own.media_redis_url)]
    secrets = {*tokens.values(), *passwords, own.s3_secret_key, own.detector_token, own.metrics_token}
    assert len(secrets) == 7
    assert all(len(secret) >= 32 and secret not in repr(programs) for secret in secrets)
    for path in (data, *data.rglob("*")):
        if path.name != "up.lock":
            assert stat.S_IMODE(path.stat().st_mode) == (0o700 if path.is_dir() else 0o600), path

    assert client(data)["token"] == tokens["operator"]
    assert settings(wired(data)["gateway"]).s3_secret_key == own.s3_secret_key
    assert client(data)["token"] == tokens["operator"]
    assert settings(wired(tmp_path / "other")["gateway"]).s3_secret_key != own.s3_secret_key


def test_the_console_stays_on_loopback_unless_told_and_is_in_the_certificate(data):
    with claimed(data):
        usual = wire(Options(data, "0.0.0.0:0"))
        chosen = wire(Options(data, "127.0.0.1:0", console="127.0.0.9:0"))
    assert usual.console.startswith("https://127.0.0.1:") and not usual.console.endswith(":8443")
    gateway = settings(next(program for program in chosen.programs if program.name == "gateway"))
    assert chosen.console == f"https://{gateway.console_listen}"
    names = x509.load_pem_x509_certificate(gateway.tls_cert.read_bytes()).extensions
    assert "127.0.0.9" in str(names.get_extension_for_class(x509.SubjectAlternativeName))


def test_workers_come_in_pairs_that_last_and_belong_to_the_folder(data, tmp_path):
    def pairs(programs):
        return [settings(programs[name]).pair for name in ("decoder-1", "gate-1", "decoder-2", "gate-2")]

    programs = wired(data, workers=2)
    workers = {
        f"{stage}-{n}" for stage in ("decoder", "gate", "preprocess", "fusion", "archive") for n in "12"
    }
    assert set(programs) == {*SERVERS, "detector", "gateway", *workers}
    first, _, second, _ = pairs(programs)
    assert first != second
    assert pairs(programs) == pairs(wired(data, workers=2)) == [first, first, second, second]
    assert not {first, second}.intersection(pairs(wired(tmp_path / "other", workers=2)))


def test_ports_are_distinct_and_one_that_was_taken_meanwhile_is_replaced(data):
    programs = wired(data, workers=3)
    ports = [
        *{each.probe.port for each in programs.values()},
        programs["gateway"].port,
        programs["detector"].port,
    ]
    assert len(set(ports)) == len(programs) + 2
    assert {each.probe.host for each in programs.values()} == {"127.0.0.1"}
    with socket.create_server(("127.0.0.1", programs["redis"].port)):
        again = wired(data, workers=3)
    assert again["redis"].port not in ports
    assert again["minio"].port == programs["minio"].port


@pytest.mark.parametrize("lowest", [32768, 25000, 15000])
def test_ports_lie_below_the_ephemeral_range(tmp_path, monkeypatch, lowest):
    monkeypatch.setattr(addresses, "EPHEMERAL", tmp_path / "range")
    addresses.EPHEMERAL.write_text(f"{lowest}\t60999\n")
    ports = addresses.Ports(tmp_path)
    assert all(1024 <= ports.take(str(number)) < lowest for number in range(20))


def test_variables_pass_through_and_options_win(data, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "site.yaml").write_text("version: 1\n")
    for name, text in {"MAX_FEEDS": "7", "RETENTION_DAYS": "1", "CONFIG": "site.yaml"}.items():
        monkeypatch.setenv(f"LOWSKY_{name}", text)
    program = wired(data, retention_days="2.5", networks=("10.0.0.0/8", "fd00::/8"))["fusion-1"]
    found = settings(program)
    assert (found.max_feeds, found.retention_days, found.config) == (7, 2.5, tmp_path / "site.yaml")
    assert [str(network) for network in found.allowed_networks] == ["10.0.0.0/8", "fd00::/8"]
    assert (found.spool_dir, found.models_dir) == (data / "spool", data / "models")
    assert program.environment["MALLOC_ARENA_MAX"] == "2"


def test_named_servers_are_neither_started_nor_looked_for(data, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", "")
    monkeypatch.setattr(servers, "CHECKOUT_TOOLS", tmp_path)
    with pytest.raises(LowskyError, match=r"valkey-server is not on PATH: .*conda-forge.*LOWSKY_REDIS_URL"):
        wired(data)
    named = {"REDIS_URL": "redis://127.0.0.1:1", "MEDIA_REDIS_URL": "redis://127.0.0.1:2"}
    for name, text in (named | {"S3_URL": "http://127.0.0.1:3"}).items():
        monkeypatch.setenv(f"LOWSKY_{name}", text)
    with pytest.raises(LowskyError, match="LOWSKY_S3_URL needs"):
        wired(data)
    monkeypatch.setenv("LOWSKY_S3_ACCESS_KEY", "theirs")
    monkeypatch.setenv("LOWSKY_S3_SECRET_KEY", "their-secret")
    programs = wired(data)
    assert not set(SERVERS).intersection(programs)
    found = settings(programs["archive-1"])
    assert (found.media_redis_url, found.s3_secret_key) == ("redis://127.0.0.1:2", "their-secret")


def test_the_users_certificate_serves_clients_and_the_detector_is_still_reached(data, tmp_path, monkeypatch):
    theirs = kept_certificates(tmp_path / "theirs", {"watch.example"})
    monkeypatch.setenv("LOWSKY_TLS_CERT", str(theirs.certificate))
    with pytest.raises(LowskyError, match="set both"):
        wired(data)
    monkeypatch.setenv("LOWSKY_TLS_KEY", str(tmp_path / "theirs/ca.key"))
    with pytest.raises(LowskyError, match="should be a PEM certificate and its unlocked key"):
        wired(data)
    monkeypatch.setenv("LOWSKY_TLS_KEY", str(theirs.key))
    monkeypatch.setenv("LOWSKY_TLS_CA", str(theirs.authority))
    programs = wired(data)
    gateway, detector, caller = (settings(programs[name]) for name in ("gateway", "detector", "preprocess-1"))
    assert client(data)["address"] == f"watch.example:{programs['gateway'].port}"
    assert handshake(gateway.tls_cert, gateway.tls_key, client(data)["ca"], "watch.example")
    assert handshake(detector.tls_cert, detector.tls_key, caller.tls_ca, "127.0.0.1")
    assert theirs.authority.read_text() in caller.tls_ca.read_text()  # for their S3


def test_a_shell_and_prometheus_get_what_the_services_got(data):
    programs = wired(data)
    script = '. "$0" && env -0'
    shell = subprocess.run(["/bin/sh", "-c", script, data / "services.env"], capture_output=True, text=True)
    sourced = dict(entry.split("=", 1) for entry in shell.stdout.split("\0") if entry.startswith("LOWSKY_"))
    given = {
        name: text for name, text in programs["gate-1"].environment.items() if name.startswith("LOWSKY_")
    }
    assert sourced.items() <= given.items()
    assert set(given) - set(sourced) == {"LOWSKY_PAIR", "LOWSKY_METRICS_LISTEN"}

    [job] = yaml.safe_load((data / "prometheus.yml").read_text())["scrape_configs"]
    assert (data / job["authorization"]["credentials_file"]).read_text() == sourced["LOWSKY_METRICS_TOKEN"]
    targets = {entry["labels"]["instance"]: entry["targets"] for entry in job["static_configs"]}
    assert targets == {name: [each.metrics] for name, each in programs.items() if name not in SERVERS}


def test_the_real_servers_ask_for_passwords_and_keep_only_what_should_last(data):
    def run():
        programs = wired(data)
        keeper = Supervisor([programs[name] for name in SERVERS], data, pytest.fail)
        found = settings(programs["archive-1"])
        clients = (redis.Redis.from_url(url) for url in (found.redis_url, found.media_redis_url))
        return keeper, programs, *clients, Bucket(found)

    keeper, programs, durable, media, bucket = run()
    with keeper:
        assert keeper.start(patiently(lambda: False))
        assert durable.config_get("appendfsync", "maxmemory-policy") == {
            "appendfsync": "always",
            "maxmemory-policy": "noeviction",
        }
        assert media.config_get("maxmemory", "maxmemory-policy") == {
            "maxmemory": str(usable_memory() // 2),
            "maxmemory-policy": "volatile-lru",
        }
        for name in ("redis", "media-redis"):
            with pytest.raises(redis.AuthenticationError):
                redis.Redis("127.0.0.1", programs[name].port, retry=None).ping()
        durable.set("key", "kept")
        media.set("key", "lost")
        bucket.put("key", b"kept")

    keeper, programs, durable, media, bucket = run()
    with keeper:
        assert keeper.start(patiently(lambda: False))
        assert (durable.get("key"), media.get("key"), *bucket.chunks("key")) == (b"kept", None, b"kept")


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"listen": "50051"}, "--listen: should be like"),
        ({"listen": "127.0.0.1:70000"}, "--listen: should be like"),
        ({"networks": ("10.0.0.7/8",)}, "--allow-network: 10.0.0.7/8 has host bits set"),
        ({"retention_days": "0"}, "RETENTION_DAYS: should be greater than 0"),
        ({"models": "nowhere"}, "nowhere: no such folder"),
    ],
)
def test_bad_options_are_named(data, options, complaint):
    with pytest.raises(LowskyError, match=complaint):
        wired(data, **options)


def test_the_command_refuses_in_one_line_before_it_starts_anything(data, tmp_path):
    def refusal(*options):
        result = lowsky("up", "--data", data, "--listen", taken, *options)
        assert (result.returncode, result.stdout, result.stderr.count("\n")) == (1, "", 1)
        assert not (data / "logs").exists()
        return result.stderr

    (tmp_path / "site.yaml").write_text("colour: red\n")
    with socket.create_server(("127.0.0.1", 0)) as squatter:
        taken = f"127.0.0.1:{squatter.getsockname()[1]}"
        assert f"gateway can't listen on {taken}: address already in use" in refusal()
        assert "site.yaml: colour: unknown key" in refusal("--config", tmp_path / "site.yaml")
        assert "absent.yaml: No such file" in refusal("--config", tmp_path / "absent.yaml")
        (data / "secrets.json").write_text("{")
        assert "secrets.json: should be JSON" in refusal()


def test_the_manual_lists_every_variable(request):
    manual = (request.config.rootpath / "docs/running.md").read_text()
    assert [name for name in Deployment.model_fields if f"`LOWSKY_{name.upper()}`" not in manual] == []
