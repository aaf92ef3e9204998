"""Says which addresses a client's source may reach."""

import re
import socket
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address
from typing import Self
from urllib.parse import unquote

from lowsky.core.errors import SourceError
from lowsky.video import urls

type Address = IPv4Address | IPv6Address

PORTS = {"rtsp": 554, "rtsps": 322, "http": 80, "https": 443}
UNSUPPORTED = f"not a supported kind of address (use {', '.join(PORTS)})"
MAX_URL_BYTES = 4000  # FFmpeg cuts addresses short at 4,096

# Only what every parser splits in the same way.
_URL = re.compile(
    r"(?P<scheme>[a-z]+)://(?P<login>[^/?#]*@)?"
    r"(?:\[(?P<ipv6>[0-9a-fA-F:.]+)(?P<zone>%[\w.%-]*)?\]|(?P<name>[\w.-]{1,253}))"
    r"(?::(?P<port>\d{0,5}))?(?P<path>[/?#].*)?",
    re.ASCII,
)
_NAT64 = IPv6Network("64:ff9b::/96")
_THIS_NETWORK = IPv4Network("0.0.0.0/8")


class RefusedError(SourceError):
    """A reason without the source's name, and with nothing secret in it."""


@dataclass(frozen=True, repr=False)
class Target:
    """An address in parts."""

    scheme: str
    login: str  # with its @, or empty
    host: str
    port: int
    path: str

    @classmethod
    def parse(cls, url: str) -> Self:
        scheme, separator, rest = url.partition("://")
        if not separator or scheme.lower() not in PORTS:
            raise RefusedError(UNSUPPORTED)
        if not url.isprintable():  # a line break would end the request and begin another
            raise RefusedError("the address holds a control character")
        if len(url.encode()) > MAX_URL_BYTES:
            raise RefusedError(f"the address is too long (the limit is {MAX_URL_BYTES:,} bytes)")
        parts = _URL.fullmatch(f"{scheme.lower()}://{rest}")
        if parts is None or (parts["ipv6"] and not isinstance(_literal(parts["ipv6"]), IPv6Address)):
            raise RefusedError("the address has no valid host and port")
        if not unquote((parts["login"] or "").partition(":")[0]).isprintable():  # it is sent decoded
            raise RefusedError("the user name holds a control character")
        if parts["zone"]:
            raise RefusedError("an address with a zone is link-local, which is never allowed")
        port = int(parts["port"] or PORTS[parts["scheme"]])
        if not 0 < port < 2**16:
            raise RefusedError("the port must be from 1 to 65535")
        host = parts["ipv6"] or parts["name"]
        if not all(0 < len(label) < 64 for label in host.removesuffix(".").split(".")):
            raise RefusedError("the address has no valid host and port")
        return cls(parts["scheme"], parts["login"] or "", host, port, parts["path"] or "")

    @property
    def bracketed_host(self) -> str:
        return f"[{self.host}]" if ":" in self.host else self.host

    @property
    def authority(self) -> str:
        return self.bracketed_host + ("" if self.port == PORTS[self.scheme] else f":{self.port}")

    @property
    def origin(self) -> str:
        return f"{self.scheme}://{self.authority}"


@dataclass(frozen=True)
class Networks:
    allowed: tuple[IPv4Network | IPv6Network, ...] = ()  # empty: any that isn't always refused

    def check_url(self, url: str) -> None:
        """Raise SourceError for what can be refused without a socket or a name lookup."""
        for address in urls.readings(url) if urls.is_url(url) and url.isprintable() else (url,):
            literal = _literal(Target.parse(address).host)
            if literal is not None and (problem := self._problem(literal)):
                raise RefusedError(problem)

    def resolve(self, host: str) -> list[Address]:
        """The host's allowed addresses, at least one. Connect to these, never to the name."""
        literal = _literal(host)
        found = _look_up(host) if literal is None else [literal]
        if allowed := [_unmapped(address) for address in found if not self._problem(address)]:
            return allowed
        raise RefusedError(self._problem(found[0]))

    def _problem(self, address: Address) -> str | None:
        address = _unmapped(address)
        reached = IPv4Address(address.packed[-4:]) if address in _NAT64 else address
        if reached.is_link_local:
            return f"{address} is link-local, which is never allowed"
        if reached.is_multicast:
            return f"{address} is multicast, which is never allowed"
        if reached.is_unspecified or reached in _THIS_NETWORK:
            return f"{address} is not a host's address"
        if self.allowed and not any(address in network for network in self.allowed):
            return f"{address} is outside the allowed networks"
        return None


def _literal(host: str) -> Address | None:
    try:
        # inet_aton takes the spellings that getaddrinfo does, such as 0x7f.1 and 2130706433.
        return IPv6Address(host) if ":" in host else IPv4Address(socket.inet_aton(host.removesuffix(".")))
    except OSError, ValueError:
        return None


def _look_up(name: str) -> list[Address]:
    try:
        answers = socket.getaddrinfo(name, None, type=socket.SOCK_STREAM)
    except OSError, UnicodeError:
        raise RefusedError("the host's name can't be resolved") from None
    return list(dict.fromkeys(ip_address(answer[4][0]) for answer in answers))


def _unmapped(address: Address) -> Address:
    return (address.ipv4_mapped or address) if isinstance(address, IPv6Address) else address
