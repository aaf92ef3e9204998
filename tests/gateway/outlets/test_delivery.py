"""One message, to each kind of receiver."""

import socket
import ssl
import subprocess

import pytest
from click.testing import CliRunner
from hypothesis import example, given, settings
from hypothesis import strategies as st

from lowsky.cli.main import app
from lowsky.core.errors import LowskyError
from lowsky.core.site import Site
from lowsky.gateway.outlets.delivery import check_files, deliver
from lowsky.gateway.outlets.failures import RejectedError, UndeliveredError
from lowsky.gateway.outlets.message import alert_message
from lowsky.gateway.outlets.mqtt import topic_for
from tests.receivers import PASSWORD, SECRET, Hook, Mailbox, alert, server_tls, site_with
from tests.runs import wait_until
from tests.servers import program

PLACED = {"lat": 47.3769, "lon": 8.5417, "error_m": 12, "zone": "apron", "severity": "high", "rule": "fence"}
HOSTILE = "<script>/+#$ü\r\nBcc: x@example.com =?utf-8?q?a=0D=0A?="


@pytest.fixture
def send(tmp_path):
    def send(outlet, event=None, **keys):
        site = site_with(tmp_path, outlet, **keys)
        return deliver(site.alerting.outlets[0], alert_message(event or alert(1), False, site))

    return send


def test_a_webhook_is_signed_and_says_what_where_and_when(send, hook):
    outlet = hook.outlet()
    outlet["webhook"]["authorization"] = "Bearer abc"
    assert send(outlet, alert(1, **PLACED), console_url="https://lowsky.example.com:8443/#/feeds") is None
    [(path, headers, message)] = hook.requests
    assert (path, headers["authorization"]) == ("/alerts?token=url-token", "Bearer abc")
    assert message == {
        "format": 1,
        "type": "alert.raised",
        "key": headers["webhook-id"],
        "timestamp": "2027-01-15T08:00:01Z",
        "summary": "Drone on north (high): 47.376900, 8.541700 within 12.0 m, in apron",
        "data": {
            **{"id": "e1", "feed": "north", "label": "drone", "score": 0.9, **PLACED},
            **{"start": 0, "end": 0, "alert_time": 1},
            **{"started_at": "2027-01-15T08:00:01Z", "alerted_at": "2027-01-15T08:00:01Z"},
            "link": "https://lowsky.example.com:8443/#/events/e1",
        },
    }


def test_a_redirect_is_not_followed(send, hook):
    with Hook(lambda _: (307, {"location": hook.url})) as moved:
        assert "redirects aren't followed" in str(send(moved.outlet()))
    assert not hook.requests


@pytest.mark.parametrize(
    ("answer", "kind", "wait_s"),
    [
        (400, RejectedError, 0),
        (500, RejectedError, 0),
        (503, UndeliveredError, 0),
        ((429, {"retry-after": "7"}), UndeliveredError, 7),
        ((503, {"retry-after": "9" * 30}), UndeliveredError, 300),
    ],
)
def test_a_busy_receiver_is_told_from_one_that_says_no(send, hook, answer, kind, wait_s):
    hook.answer = lambda _: answer
    failure = send(hook.outlet())
    assert (type(failure), failure.wait_s) == (kind, wait_s)


def test_every_kind_checks_the_certificate_and_its_name(send, certificates, broker):
    with (
        Hook(tls=server_tls(certificates)) as hook,
        Mailbox(certificates) as upgraded,
        Mailbox(certificates, "tls") as wrapped,
    ):
        outlets = [hook.outlet(), broker.outlet(), upgraded.outlet(), wrapped.outlet()]
        for outlet, kind in zip(outlets, ("webhook", "mqtt", "email", "email"), strict=True):
            trusting = outlet[kind] | {"ca_file": str(certificates.authority)}
            doubting = {key: value for key, value in trusting.items() if key != "ca_file"}
            where = "url" if kind == "webhook" else "host"
            misnamed = trusting | {where: trusting[where].replace("127.0.0.1", "localhost")}
            assert "certificate is not trusted" in str(send(outlet | {kind: doubting}))
            assert "Hostname mismatch" in str(send(outlet | {kind: misnamed}))
            assert send(outlet | {kind: trusting}) is None
        assert len(hook.requests) == len(upgraded.letters) == len(wrapped.letters) == 1


def test_a_receiver_may_ask_for_a_certificate(send, certificates, tmp_path):
    make = "req -x509 -newkey ed25519 -nodes -subj /CN=lowsky -keyout own.key -out own.pem"
    subprocess.run([program("openssl"), *make.split()], cwd=tmp_path, check=True, capture_output=True)
    tls = server_tls(certificates)
    tls.verify_mode = ssl.CERT_REQUIRED
    tls.load_verify_locations(tmp_path / "own.pem")
    with Hook(tls=tls) as hook:
        outlet = hook.outlet()
        outlet["webhook"]["ca_file"] = str(certificates.authority)
        assert send(outlet) is not None
        outlet["webhook"] |= {"cert_file": "own.pem", "key_file": "own.key"}
        assert send(outlet) is None
    assert len(hook.requests) == 1


def test_a_receiver_that_never_answers_is_given_up_on(send, broker, certificates, monkeypatch):
    monkeypatch.setattr("lowsky.gateway.outlets.failures.TIMEOUT_S", 0.1)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        port = silent.getsockname()[1]
        outlets = (
            {"name": "hook", "webhook": {"url": f"http://127.0.0.1:{port}", "secret": SECRET}},
            {"name": "broker", "mqtt": {"host": "127.0.0.1", "port": port, "security": "none"}},
            broker.outlet(port=port),
            Mailbox(certificates).outlet(port=port),
        )
        assert {str(send(outlet)) for outlet in outlets} == {"it gave no answer in 0.1 s"}


@pytest.mark.parametrize("protocol", ["5", "3.1.1"])
def test_a_feed_s_name_fills_one_level_of_a_topic(send, broker, protocol):
    outlet = broker.outlet(topic=f"lowsky/{protocol}/{{feed}}/{{severity}}", protocol=protocol)
    assert send(outlet, alert(1, feed="a/b +#$%\0ü")) is None
    topic = f"lowsky/{protocol}/a%2Fb %2B%23%24%25%00ü/none"
    wait_until(lambda: topic in dict(broker.heard))
    assert dict(broker.heard)[topic]["data"]["feed"] == "a/b +#$%\0ü"


@given(st.text(min_size=1), st.text(min_size=1))
@example("a%2Fb", "a/b")
@settings(max_examples=50)
def test_two_feeds_never_share_a_topic(one, other):
    messages = [alert_message(alert(1, feed=feed), False, Site({}, {}, {})) for feed in (one, other)]
    topics = {topic_for("{feed}", message) for message in messages}
    assert len(topics) == len({one, other})
    assert all(topic.isprintable() and not set(topic) & set("/+#$") for topic in topics)


def test_a_broker_s_refusal_is_a_failure(send, broker):
    assert str(send(broker.outlet(password="wrong"))) == "it refused the connection (Not authorized)"
    failure = send(broker.outlet(topic="elsewhere"))
    assert (type(failure), str(failure)) == (RejectedError, "it refused the message (Not authorized)")
    assert "TLS" in str(send(broker.outlet(port=broker.port)))


def test_an_email_lets_a_person_act(send, certificates):
    with Mailbox(certificates) as mailbox:
        keys = {"console_url": "https://lowsky.example.com", "time_zone": "Europe/Berlin"}
        assert send(mailbox.outlet(), alert(1, **PLACED), **keys) is None
    [letter] = mailbox.letters
    assert letter["Subject"] == "[lowsky] Drone on north (high): 47.376900, 8.541700 within 12.0 m, in apron"
    assert letter.get_content().splitlines()[2:] == [
        "What: drone, score 0.90",
        "Where: 47.376900, 8.541700 within 12.0 m, in apron",
        "When: 2027-01-15 09:00:01 CET",
        "Feed: north",
        "Severity: high",
        "Rule: fence",
        "Event: e1",
        "Open: https://lowsky.example.com/#/events/e1",
    ]


def test_names_stay_text_in_an_email(send, certificates):
    with Mailbox(certificates, "none") as mailbox:
        assert send(mailbox.outlet(), alert(1)) is None
        assert send(mailbox.outlet(), alert(1, feed=HOSTILE, label=HOSTILE)) is None
    usual, odd = mailbox.letters
    assert (odd.keys(), odd.get_content_type()) == (usual.keys(), "text/plain")
    assert mailbox.recipients == [["guard@example.com", "chief@example.com"]] * 2
    assert r"on <script>/+#$ü\r\nBcc: x@example.com = ?utf-8?q?a=0D=0A?=" in odd["Subject"]
    assert len(odd.get_content().splitlines()) == len(usual.get_content().splitlines())


def test_a_mail_server_s_refusals(send, certificates, capsys):
    with Mailbox(certificates) as mailbox:
        failure = send(mailbox.outlet(password="wrong-password"))
        assert (str(failure), failure.wait_s) == ("it refused the login (535)", 60)
        assert type(send(mailbox.outlet(), alert(1, feed="spam"))) is RejectedError

        mailbox.replies = {"chief@example.com": "451 try later"}
        assert str(send(mailbox.outlet())) == "it answered 451 to chief@example.com: try later"
        mailbox.replies = {"chief@example.com": "550 has left"}
        assert "has left" in str(send(mailbox.outlet(to="chief@example.com")))
        assert not mailbox.letters

        assert send(mailbox.outlet()) is None
        assert mailbox.recipients == [["guard@example.com"]]
        assert "550 to chief@example.com" in capsys.readouterr().err


def test_no_email_goes_in_the_clear_unless_the_file_says_so(send, certificates):
    with Mailbox(certificates, "none") as mailbox:
        outlet = mailbox.outlet(security="starttls", username="lowsky", password=PASSWORD)
        assert "offers no STARTTLS" in str(send(outlet))
    assert not mailbox.letters


def test_secrets_come_from_files_beside_the_site_s(send, hook, tmp_path):
    (tmp_path / "url").write_text(f"{hook.url}\n")
    (tmp_path / "secret").write_bytes(f"\ufeff{SECRET}\r\n".encode())
    assert send({"name": "hook", "webhook": {"url_file": "url", "secret_file": "secret"}}) is None
    assert len(hook.taken) == 1


@pytest.mark.parametrize(
    ("keys", "problem"),
    [
        ({"secret_file": "hunter2"}, "secret_file: No such file or directory"),
        ({"secret_file": "empty"}, "secret_file: is empty"),
        ({"secret_file": "wrong"}, "secret_file: should be whsec_"),
        ({"secret": SECRET, "ca_file": "wrong"}, "ca_file: should be a readable file of PEM"),
        ({"secret": SECRET, "cert_file": "wrong"}, "cert_file: should be a PEM certificate"),
    ],
)
def test_a_bad_file_is_named_by_its_key(tmp_path, keys, problem):
    (tmp_path / "empty").write_text("\n")
    (tmp_path / "wrong").write_text("hunter2")
    site = site_with(tmp_path, {"name": "hook", "webhook": {"url": "https://127.0.0.1", **keys}})
    with pytest.raises(LowskyError, match=f"^outlet hook: webhook.{problem}") as raised:
        check_files(site.alerting.outlets[0])
    assert "hunter2" not in str(raised.value)


def test_the_command_sends_a_test_message(hook, broker, certificates, tmp_path):
    def run(*names):
        return CliRunner().invoke(app, ["outlets", "test", "--config", str(tmp_path / "site.yaml"), *names])

    with Mailbox(certificates) as mailbox:
        working = hook.outlet(labels=["kite"]), broker.outlet(topic="lowsky/{feed}"), mailbox.outlet()
        site_with(tmp_path, Hook().outlet("down"), *working)
        result = run()
    assert result.exit_code == 1
    assert result.stdout.splitlines() == [
        "down: failed: it can't be reached (Connection refused)",
        *("hook: sent", "broker: sent", "mail: sent"),
    ]
    wait_until(lambda: "lowsky/test" in dict(broker.heard))
    assert hook.taken[0]["type"] == "test"
    assert "A test from lowsky" in mailbox.letters[0]["Subject"]
    assert (run("hook").exit_code, len(hook.taken)) == (0, 2)
    assert "has no outlet named hok" in run("hok").stderr
