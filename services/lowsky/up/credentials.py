"""Passwords and tokens, each generated once."""

import secrets
from pathlib import Path

from lowsky.core.errors import LowskyError
from lowsky.up.folder import read_json, write_json

NAMES = (
    "redis_password",
    "media_redis_password",
    "s3_secret_key",
    "detector_token",
    "metrics_token",
    "folder_id",  # no secret, but it too must differ between folders and last between runs
)
ROLES = ("operator", "viewer")


def kept_secrets(data: Path) -> dict[str, str]:
    path = data / "secrets.json"
    kept = read_json(path)
    if missing := {name: _secret() for name in NAMES if name not in kept}:
        write_json(path, **kept, **missing)
    return kept | missing


def kept_tokens(data: Path) -> Path:
    path = data / "tokens.json"
    if not path.exists():
        write_json(path, tokens=[{"name": role, "role": role, "token": _secret()} for role in ROLES])
    return path


def best_token(tokens_file: Path) -> str:
    """The first operator's, or else the first of all."""
    try:
        entries = read_json(tokens_file)["tokens"]
        return str(min(entries, key=lambda entry: entry["role"] != "operator")["token"])
    except KeyError, TypeError, ValueError:
        raise LowskyError(f"{tokens_file}: should list tokens, each with a name and a role") from None


def _secret() -> str:
    return secrets.token_hex(20)  # hex needs no quoting in a URL, and MinIO takes at most 40 characters
