import json
import socket
import subprocess
import sys

import pytest
from grpc import StatusCode

from lowsky import Client, LowskyError
from lowsky.client import CallError
from lowsky.client.target import find_target
from lowsky.up.certificates import kept_certificates
from tests.gateway.serving import OPERATOR, VIEWER, serving
from tests.runs import lowsky
from tests.servers import free_port


def save(folder, address="saved:1", token="saved-token", ca="/saved.pem"):
    fields = {"format": 1, "address": address, "token": token, "ca": str(ca)}
    (folder / "client.json").write_text(json.dumps(fields))


def target(address=None, token=None, ca=None):
    found = find_target(address, token, ca, False, None)
    return found.address, found.token, found.ca and str(found.ca)


def failure(*arguments, **options):
    with pytest.raises(CallError) as raised, Client(*arguments, **options) as client:
        client.feeds()
    return raised.value


def certificates(folder, name):
    folder.mkdir()
    return kept_certificates(folder, {name})


def serving_tls(deployment, folder, files):
    tls = {"tls_cert": files.certificate, "tls_key": files.key, "tls_ca": files.authority}
    return serving(deployment, folder, plaintext=False, **tls)


def test_arguments_come_before_the_environment_and_that_before_the_file(tmp_path, monkeypatch):
    save(tmp_path)
    assert target() == target("saved:1") == ("saved:1", "saved-token", "/saved.pem")
    monkeypatch.setenv("LOWSKY_TOKEN", "set-token\n")
    assert target() == ("saved:1", "set-token", "/saved.pem")
    monkeypatch.setenv("LOWSKY_ADDRESS", "set:2")
    assert target() == ("set:2", "set-token", None)
    monkeypatch.setenv("LOWSKY_TLS_CA", "set.pem")
    assert target() == ("set:2", "set-token", "set.pem")
    assert target("[::1]:3", "given", "given.pem") == ("[::1]:3", "given", "given.pem")


def test_the_saved_token_is_for_no_other_address(tmp_path, monkeypatch):
    save(tmp_path)
    with pytest.raises(CallError, match="no token for saved:2"):
        target("saved:2")
    monkeypatch.setenv("LOWSKY_ADDRESS", "other:1")
    with pytest.raises(CallError, match="no token for other:1"):
        target()


@pytest.mark.parametrize(
    ("content", "problem"),
    [(None, "lowsky up"), ("{", "damaged"), ("[]", "damaged"), ('{"format": 2}', "has format 2")],
)
def test_a_missing_or_bad_file_is_named(tmp_path, content, problem):
    if content:
        (tmp_path / "client.json").write_text(content)
    with pytest.raises(LowskyError, match=rf"client\.json.*{problem}"):
        target()


@pytest.mark.parametrize(("address", "token"), [("https://me:hunter2@host", "t"), ("host:1", "hunter2\nb")])
def test_a_bad_address_or_token_is_refused_without_being_quoted(address, token):
    with pytest.raises(LowskyError, match="should be") as raised:
        target(address, token)
    assert "hunter2" not in str(raised.value)


def test_no_server():
    error = failure(f"127.0.0.1:{free_port()}", "token", plaintext=True)
    assert (error.code, error.passing) == (StatusCode.UNAVAILABLE, True)
    assert "no server is running" in str(error)


@pytest.mark.parametrize("method", ["feeds", "watch"])
def test_a_silent_server_meets_the_deadline(method):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        address = f"127.0.0.1:{silent.getsockname()[1]}"
        with (
            Client(address, "token", plaintext=True, timeout=0.2) as client,
            pytest.raises(CallError) as raised,
        ):
            getattr(client, method)()
    assert raised.value.code == StatusCode.DEADLINE_EXCEEDED


def test_tokens_and_roles(gateway):
    error = failure(gateway.address, "hunter2", plaintext=True)
    assert error.code == StatusCode.UNAUTHENTICATED
    assert "refused the token" in str(error) and "hunter2" not in str(error)
    with Client(gateway.address, VIEWER, plaintext=True) as viewer, pytest.raises(CallError) as raised:
        viewer.add_feed("north")
    assert raised.value.code == StatusCode.PERMISSION_DENIED


def test_tls_to_a_plaintext_server(gateway):
    assert "TLS" in str(failure(gateway.address, OPERATOR))


def test_tls_trusts_only_the_named_authority(deployment, tmp_path):
    ours, other = certificates(tmp_path / "ours", "127.0.0.1"), certificates(tmp_path / "other", "127.0.0.1")
    with serving_tls(deployment, tmp_path, ours) as gateway:
        save(tmp_path, gateway.address, OPERATOR, ours.authority)
        with Client(data=tmp_path) as client:
            assert client.feeds() == []
        assert not failure(ca=other.authority).passing
        run = lowsky("feeds", "list", "--ca", other.authority)
        assert (run.returncode, run.stderr.count("\n")) == (1, 1)
        assert "is not trusted" in run.stderr
        assert "TLS" in str(failure(plaintext=True))
        by_name = gateway.address.replace("127.0.0.1", "localhost")
        assert "another name" in str(failure(by_name, OPERATOR, ours.authority))


def python_without(modules, code):
    hide = f"import sys; sys.modules.update(dict.fromkeys({modules}))"
    return subprocess.run([sys.executable, "-c", f"{hide}; {code}"], capture_output=True, text=True)


def test_it_needs_none_of_the_services_libraries():
    services = ["redis", "minio", "ray", "prometheus_client", "psutil", "cryptography", "grpc_health"]
    run = python_without(services, "import lowsky.cli.main; print(lowsky.Client.__name__)")
    assert run.stdout == "Client\n", run.stderr


def test_a_missing_extra_is_named():
    run = python_without(["grpc", "google"], "from lowsky.cli.main import app; app(['feeds', 'list'])")
    assert (
        run.stderr == "error: the client needs grpcio and protobuf: install lowsky with its `client` extra\n"
    )
