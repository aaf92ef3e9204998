"""Where alerts are sent. No error here quotes a value, since a misplaced one may be a secret."""

import base64
import re
from contextlib import suppress
from dataclasses import dataclass, field
from email.utils import parseaddr
from typing import Annotated, Literal
from urllib.parse import SplitResult, urlsplit

from pydantic import BeforeValidator, Field

from lowsky.core.rule_settings import Severity

MOST_OUTLETS = 100
KINDS = ("webhook", "mqtt", "email")
TOPIC_SLOT = re.compile(r"\{(feed|label|severity|zone)\}")
Names = Annotated[
    tuple[str, ...], BeforeValidator(lambda given: [given] if isinstance(given, str) else given)
]


@dataclass(frozen=True, kw_only=True)
class Receiver:
    ca_file: str | None = None  # the default is the system's authorities
    cert_file: str | None = None  # for a receiver that asks its callers for a certificate
    key_file: str | None = None

    def __post_init__(self) -> None:
        if self.key_file and not self.cert_file:
            raise ValueError("key_file: needs cert_file")
        if not self.uses_tls and (self.ca_file or self.cert_file):
            raise ValueError(f"{'ca_file' if self.ca_file else 'cert_file'}: is of no use without TLS")

    @property
    def uses_tls(self) -> bool:
        return True


@dataclass(frozen=True, kw_only=True)
class WebhookSettings(Receiver):
    url: str | None = field(default=None, repr=False)  # many services put a token in it
    url_file: str | None = None
    secret: str | None = field(default=None, repr=False)
    secret_file: str | None = None
    authorization: str | None = field(default=None, repr=False)
    authorization_file: str | None = None

    def __post_init__(self) -> None:
        if _is_given(self, "url", required=True) and self.url:
            web_address("url", self.url)
        if _is_given(self, "secret", required=True) and self.secret:
            signing_key("secret", self.secret)
        if _is_given(self, "authorization") and self.authorization:
            plain_ascii("authorization", self.authorization)
        super().__post_init__()

    @property
    def uses_tls(self) -> bool:
        return not (self.url or "").lower().startswith("http:")


@dataclass(frozen=True, kw_only=True)
class Server(Receiver):
    host: str
    port: int | None = None  # the default is the protocol's usual one
    security: str
    username: str | None = None
    password: str | None = field(default=None, repr=False)
    password_file: str | None = None

    def __post_init__(self) -> None:
        if not re.fullmatch(
            r"[\w-]{1,63}(\.[\w-]{1,63})*\.?|[0-9a-fA-F]*:[0-9a-fA-F]*:[0-9a-fA-F:.]*", self.host
        ):
            raise ValueError("host: should be a name or an IP address alone; the port goes in `port`")
        if self.port is not None and not 0 < self.port < 2**16:
            raise ValueError("port: should be from 1 to 65535")
        if _is_given(self, "password") and not self.username:
            raise ValueError("username: is missing, and a password needs one")
        super().__post_init__()

    @property
    def uses_tls(self) -> bool:
        return self.security != "none"


@dataclass(frozen=True, kw_only=True)
class MqttSettings(Server):
    security: Literal["tls", "none"] = "tls"
    protocol: Literal["5", "3.1.1"] = "5"
    topic: str = "lowsky/alerts"

    def __post_init__(self) -> None:
        super().__post_init__()
        fixed = TOPIC_SLOT.sub("x", self.topic)
        if not (0 < len(self.topic) <= 200 and fixed.isprintable()):
            raise ValueError("topic: should be 1 to 200 printable characters")
        if re.search("[+#]", fixed):
            raise ValueError("topic: can't hold the wildcards + and #")
        if re.search("[{}]", fixed):
            raise ValueError("topic: only {feed}, {label}, {severity} and {zone} can be filled in")


@dataclass(frozen=True, kw_only=True)
class EmailSettings(Server):
    security: Literal["starttls", "tls", "none"] = "starttls"
    sender: Annotated[str, Field(alias="from")]
    to: Names

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.username:
            plain_ascii("username", self.username)
            _is_given(self, "password", required=True)
        if self.password:
            plain_ascii("password", self.password)
        if self.port == 465 and self.security == "starttls":
            raise ValueError("security: should be tls for port 465")
        if not self.to:
            raise ValueError("to: should name at least one address")
        for key, text in [("from", self.sender), *((f"to[{n}]", each) for n, each in enumerate(self.to))]:
            address = parseaddr(text)[1]
            if not (text.isprintable() and re.fullmatch(r"[\w.!#$%&'*+/=?^`{|}~-]+@[\w.-]+", address, re.A)):
                raise ValueError(f"{key}: should be one address, such as guard@example.com")


@dataclass(frozen=True, kw_only=True)
class Outlet:
    name: str
    webhook: WebhookSettings | None = None
    mqtt: MqttSettings | None = None
    email: EmailSettings | None = None
    feeds: Names | None = None
    labels: Names | None = None
    zones: Names | None = None
    severity: Severity | None = None  # this one, or a worse one

    def __post_init__(self) -> None:
        if not (0 < len(self.name) <= 64 and self.name.isprintable()) or "://" in self.name:
            raise ValueError("name: should be 1 to 64 printable characters, and not an address")
        kinds = [kind for kind in KINDS if getattr(self, kind)]
        if not kinds:
            raise ValueError("webhook: is missing; an outlet needs one of webhook, mqtt and email")
        if len(kinds) > 1:
            raise ValueError(f"{kinds[1]}: needs an outlet of its own, since this one has {kinds[0]}")
        for key in ("feeds", "labels", "zones"):
            if (names := getattr(self, key)) is not None and not (names and all(names)):
                raise ValueError(f"{key}: should hold one or more names; leave it out to take all")


@dataclass(frozen=True)
class Alerting:
    """The keys of the site's file that only the gateway's outlets read."""

    outlets: tuple[Outlet, ...] = ()
    console_url: str | None = None

    def __post_init__(self) -> None:
        if len(self.outlets) > MOST_OUTLETS:
            raise ValueError(f"outlets: there are more than the limit of {MOST_OUTLETS}")
        names = [outlet.name for outlet in self.outlets]
        for number, name in enumerate(names):
            if name in names[:number]:
                raise ValueError(f"outlets[{number}].name: outlets[{names.index(name)}] has it already")
        if self.console_url is not None and web_address("console_url", self.console_url).query:
            raise ValueError("console_url: should end before the ?")


def web_address(key: str, text: str) -> SplitResult:
    with suppress(ValueError):
        parts = urlsplit(text)
        is_plain = re.fullmatch("[!-~]+", text) and "@" not in parts.netloc
        if is_plain and parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return parts
    raise ValueError(f"{key}: should be an http:// or https:// address in ASCII, with no spaces and no login")


def signing_key(key: str, secret: str) -> bytes:
    with suppress(ValueError):
        if secret.startswith("whsec_"):
            decoded = base64.b64decode(secret.removeprefix("whsec_"), validate=True)
            if 24 <= len(decoded) <= 64:
                return decoded
    raise ValueError(
        f"{key}: should be whsec_ and 24 to 64 bytes in base64; try: echo whsec_$(openssl rand -base64 32)"
    )


def plain_ascii(key: str, text: str) -> str:
    if not (text.isascii() and text.isprintable()):
        raise ValueError(f"{key}: should be one line of ASCII")
    return text


def _is_given(settings: Receiver, key: str, required: bool = False) -> bool:
    """A secret stands in the site's file, or in a file of its own."""
    given = [name for name in (key, f"{key}_file") if getattr(settings, name) is not None]
    if len(given) > 1:
        raise ValueError(f"{key}_file: give this or {key}, not both")
    if required and not given:
        raise ValueError(f"{key}: is missing; give it or {key}_file")
    if given and not getattr(settings, given[0]):
        raise ValueError(f"{given[0]}: is empty")
    return bool(given)
