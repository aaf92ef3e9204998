"""Which gateway to call, and how: from arguments, then the environment, then `lowsky up`'s client.json."""

import json
import os
import re
from dataclasses import dataclass, field
from pathlib import Path

import click
from grpc import StatusCode

from lowsky.client.errors import CallError
from lowsky.core.errors import LowskyError

FORMAT = 1
type StrPath = str | os.PathLike[str]
_SWITCH = dict.fromkeys(("1", "true", "yes", "on"), True) | dict.fromkeys(("0", "false", "no", "off"), False)


@dataclass(frozen=True)
class Target:
    address: str
    token: str = field(repr=False)
    ca: Path | None
    plaintext: bool = False


def find_target(
    address: str | None, token: str | None, ca: StrPath | None, plaintext: bool, data: StrPath | None
) -> Target:
    address = address or os.environ.get("LOWSKY_ADDRESS")
    token = (token or os.environ.get("LOWSKY_TOKEN", "")).strip()
    ca = ca or os.environ.get("LOWSKY_TLS_CA")
    path = Path(data or os.environ.get("LOWSKY_DATA") or click.get_app_dir("lowsky")) / "client.json"
    saved = None if address and token and (ca or plaintext) else _saved(path)
    if saved and (address := address or saved.address) == saved.address:  # its token is for no other server
        token, ca = token or saved.token, ca or saved.ca

    if not address:
        advice = "start one with `lowsky up`, or set LOWSKY_ADDRESS and LOWSKY_TOKEN"
        raise CallError(f"no server is known, as {path} is missing: {advice}", StatusCode.UNAVAILABLE)
    if not re.fullmatch(r"([\w.-]+|\[[\w:.%]+\]):\d{1,5}", address, re.ASCII):
        raise LowskyError("the address should be a host and a port, like 127.0.0.1:50051")
    if not token:
        raise CallError(f"no token for {address}: set LOWSKY_TOKEN", StatusCode.UNAUTHENTICATED)
    if not (token.isascii() and token.isprintable()):
        raise CallError("the token should be one line of ASCII", StatusCode.UNAUTHENTICATED)
    return Target(address, token, Path(ca) if ca else None, plaintext or _plaintext_is_set())


def _plaintext_is_set() -> bool:
    if (text := os.environ.get("LOWSKY_PLAINTEXT", "").lower() or "0") not in _SWITCH:
        raise LowskyError("LOWSKY_PLAINTEXT: should be 1 or 0")
    return _SWITCH[text]


def _saved(path: Path) -> Target | None:
    try:
        saved = json.loads(path.read_bytes())
        if saved["format"] != FORMAT:
            raise LowskyError(f"{path}: has format {saved['format']}, and this lowsky reads format {FORMAT}")
        return Target(str(saved["address"]), str(saved["token"]), Path(saved["ca"]))
    except FileNotFoundError:
        return None
    except OSError as error:
        raise LowskyError(f"{path}: {error.strerror}") from None
    except KeyError, TypeError, ValueError:
        raise LowskyError(f"{path}: is damaged; `lowsky up` writes it again") from None
