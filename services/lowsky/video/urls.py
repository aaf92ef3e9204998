"""Takes the secrets out of stream addresses, however they were typed."""

import re
from urllib.parse import quote, unquote_to_bytes

_IP = r"\d+\.\d+\.\d+\.\d+|\[[0-9a-fA-F:.]+\]|localhost"
# Ways to tell where the login ends, from the surest to the weakest. Each matches the login and its @.
_LOGINS = tuple(
    re.compile(pattern, re.DOTALL)
    for pattern in (
        rf"(?=(({_IP})(:\d+)?|[^/:@?]+)[/?])",  # none: a host comes first
        rf".*@(?=(({_IP})(:\d+)?|[\w.-]+:\d+)([/?]|$))",  # an IP address or a port follows
        r"(?=[\w-]+(\.[\w-]+)+:\d+[/?]|[\w-]+:\d+(/[^@]*)?\?\w+=)",  # none: a port and a path come first
        r"(.*@)?",
    )
)
_ENCODED = re.compile(r"([^%@#/?\s]|%[0-9a-fA-F]{2})*")
_SECRET_VALUE = re.compile(
    r"((?:pass|pwd|pw|psw|token|key|secret|auth|sig|credential|session|jwt|user|usr|login)[\w-]*=)[^&]*",
    re.IGNORECASE,
)


def is_url(name: str) -> bool:
    return re.match(r"[a-zA-Z][a-zA-Z0-9+]+://", name) is not None


def public_name(url: str) -> str:
    """The address without its login and with secret values starred."""
    scheme, _, rest = _split(url)
    return scheme + "://" + _SECRET_VALUE.sub(r"\1***", rest)


def readings(url: str) -> tuple[str, ...]:
    """The address as FFmpeg needs it. There are two when `%41` could be meant as typed or as `A`."""
    scheme, login, rest = _split(url)
    if not login:
        return (f"{scheme}://{rest}",)
    parts = [part.encode(errors="surrogateescape") for part in login.split(":", 1)]
    decoded = [unquote_to_bytes(part) for part in parts]
    meanings = [decoded, parts] if _ENCODED.fullmatch(login.split(":", 1)[-1]) else [parts]
    logins = [":".join(quote(part, safe="") for part in meaning) for meaning in meanings]
    return tuple(f"{scheme}://{login}@{rest}" for login in dict.fromkeys(logins))


def _split(url: str) -> tuple[str, str, str]:
    """Scheme, login and the rest. A raw password may hold any of `@#/?:`, so URL parsers don't apply."""
    scheme, rest = url.split("://", 1)
    end = next(match.end() for pattern in _LOGINS if (match := pattern.match(rest)))
    return scheme.lower(), rest[:end].removesuffix("@"), rest[end:]
