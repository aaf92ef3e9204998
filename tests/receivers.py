"""What outlets send to, on loopback: an HTTP server, Mosquitto and an SMTP server. And alerts to send."""

import base64
import getpass
import json
import ssl
import subprocess
import threading
from contextlib import contextmanager
from email import message_from_bytes, policy
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
import yaml
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult
from standardwebhooks import Webhook

from lowsky.bus.events import revise
from lowsky.bus.leases import Leases
from lowsky.core.site import load_site
from lowsky.up.certificates import kept_certificates
from lowsky.v1.events_pb2 import Event
from lowsky.video.urls import public_name
from tests.bus.feeds import add_feed
from tests.runs import wait_until
from tests.servers import free_port, program

SECRET = "whsec_" + base64.b64encode(b"the outlets' signing secret 0123").decode()
PASSWORD = "pa55 w@rd#,:/"


@pytest.fixture(scope="session")
def certificates(tmp_path_factory):
    return kept_certificates(tmp_path_factory.mktemp("tls"), {"127.0.0.1"})


def server_tls(certificates):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificates.certificate, certificates.key)
    return context


def site_with(folder, *outlets, **keys):
    path = folder / "site.yaml"
    path.write_text(yaml.safe_dump({"outlets": list(outlets), **keys}))
    return load_site(path, public_name)


def alert(number, **fields):
    moment = {"seconds": 1_800_000_000 + number}
    usual = {"id": f"e{number}", "feed": "north", "label": "drone", "score": 0.9, "alert_time": number}
    return Event(**usual | {"started_at": moment, "alerted_at": moment, "ended_at": moment} | fields)


@pytest.fixture
def store(bus):
    """Writes events as fusion does."""
    uid, leases = add_feed(bus, "north"), Leases(bus, "fusion", lease_s=3600)
    leases.renew()
    return lambda *events: leases.commit(leases.held[uid], map(revise, events))


def ids_in(messages):
    """As a receiver sees them, once it has dropped repeats by their key."""
    return list({message["key"]: message["data"].get("id") for message in messages}.values())


class Hook:
    """The Standard Webhooks library checks each signature. `answer` gives a status, or None to hang up."""

    def __init__(self, answer=lambda message: 204, tls=None):
        self.answer, self.port, self._tls = answer, free_port(), tls
        self.requests, self.taken = [], []
        self.url = f"http{'s' * bool(tls)}://127.0.0.1:{self.port}/alerts?token=url-token"

    def outlet(self, name="hook", **keys):
        return {"name": name, "webhook": {"url": self.url, "secret": SECRET}, **keys}

    def __enter__(self):
        hook = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = self.rfile.read(int(self.headers["content-length"]))
                message = Webhook(SECRET).verify(body, dict(self.headers))
                hook.requests.append((self.path, self.headers, message))
                if (answer := hook.answer(message)) is None:
                    return
                status, headers = answer if isinstance(answer, tuple) else (answer, {})
                hook.taken += [message] * (status < 300)
                self.send_response(status)
                for header in headers.items():
                    self.send_header(*header)
                self.end_headers()

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", self.port), Handler)
        if self._tls:
            self._server.socket = self._tls.wrap_socket(self._server.socket, server_side=True)
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()


class Broker:
    """The user lowsky may use the topics under lowsky/."""

    def __init__(self, folder, certificates):
        self.port, self.tls_port = free_port(), free_port()
        self._folder, self._authority = folder, str(certificates.authority)
        subprocess.run(
            [program("mosquitto_passwd"), "-c", "-b", folder / "users", "lowsky", PASSWORD], check=True
        )
        (folder / "acl").write_text("user lowsky\ntopic readwrite lowsky/#\n")
        (folder / "mosquitto.conf").write_text(f"""
user {getpass.getuser()}
log_dest file {folder}/log
log_type all
password_file {folder}/users
acl_file {folder}/acl
listener {self.port} 127.0.0.1
listener {self.tls_port} 127.0.0.1
certfile {certificates.certificate}
keyfile {certificates.key}
""")

    def outlet(self, name="broker", **changes):
        login = {"username": "lowsky", "password": PASSWORD, "ca_file": self._authority}
        return {"name": name, "mqtt": {"host": "127.0.0.1", "port": self.tls_port} | login | changes}

    @property
    def heard(self):
        """Each message's topic and content, as Mosquitto's own subscriber printed them."""
        lines = (self._folder / "heard").read_text().split("\n")[:-1]
        return [(each["topic"], json.loads(each["payload"])) for each in map(json.loads, lines)]

    @contextmanager
    def running(self):
        subscribe, log = Path(program("mosquitto_sub")), self._folder / "log"
        log.touch()
        options = ["-h", "127.0.0.1", "-p", str(self.port), "-u", "lowsky", "-P", PASSWORD, "-q", "1"]
        with _running(subscribe.parents[1] / "sbin/mosquitto", "-c", self._folder / "mosquitto.conf"):
            wait_until(lambda: " running" in log.read_text())
            with (
                (self._folder / "heard").open("w") as heard,
                _running(subscribe, *options, "-t", "lowsky/#", "-F", "%j", stdout=heard),
            ):
                wait_until(lambda: "Sending SUBACK" in log.read_text())
                yield self


@contextmanager
def _running(*command, **options):
    with subprocess.Popen(command, **options) as process:
        try:
            yield
        finally:
            process.kill()


class Mailbox:
    """`replies` has the server's answer to some recipients. It refuses a message that holds `spam`."""

    def __init__(self, certificates, security="starttls"):
        self.letters, self.recipients, self.replies = [], [], {}
        self._port, self._security, self._authority = free_port(), security, str(certificates.authority)
        tls, login = server_tls(certificates), {"auth_required": True, "authenticator": self._log_in}
        options = {
            "starttls": {"tls_context": tls, "require_starttls": True, **login},
            "tls": {"ssl_context": tls},
            "none": {},
        }[security]
        self._controller = Controller(
            self, "127.0.0.1", self._port, server_hostname="mail.test", ready_timeout=60, **options
        )

    def outlet(self, name="mail", **changes):
        keys = {"host": "127.0.0.1", "port": self._port, "security": self._security}
        keys |= {"from": "lowsky <lowsky@example.com>", "to": ["guard@example.com", "chief@example.com"]}
        keys |= {"ca_file": self._authority} if self._security != "none" else {}
        keys |= {"username": "lowsky", "password": PASSWORD} if self._security == "starttls" else {}
        return {"name": name, "email": keys | changes}

    def __enter__(self):
        self._controller.start()
        return self

    def __exit__(self, *_):
        self._controller.stop()

    def _log_in(self, server, session, envelope, mechanism, given):
        is_right = given.password == PASSWORD.encode()
        return AuthResult(
            success=is_right, handled=False, message=None if is_right else f"535 not {given.password}"
        )

    async def handle_RCPT(self, server, session, envelope, address, options):  # noqa: N802
        envelope.rcpt_tos += [address] * (address not in self.replies)
        return self.replies.get(address, "250 OK")

    async def handle_DATA(self, server, session, envelope):  # noqa: N802
        if b"spam" in envelope.content:
            return "554 looks like spam"
        self.recipients.append(envelope.rcpt_tos)
        self.letters.append(message_from_bytes(envelope.content, policy=policy.default))
        return "250 OK"
