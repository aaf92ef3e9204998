"""The user's settings, from options and LOWSKY_* variables, checked before anything starts."""

import ipaddress
import os

from lowsky.core.deployment import PREFIX, Deployment
from lowsky.core.errors import LowskyError
from lowsky.core.site import load_site
from lowsky.up.plan import Options
from lowsky.video.urls import public_name

FILES = ("config", "tokens_file", "tls_cert", "tls_key", "tls_ca")
FOLDERS = ("models_dir", "spool_dir")


def given_settings(options: Options) -> tuple[dict[str, str], Deployment]:
    """As text by field name, and as read. An option wins over a variable."""
    chosen = {
        "config": options.config,
        "models_dir": options.models,
        "allowed_networks": ",".join(map(_network, options.networks)),
        "retention_days": options.retention_days,
    }
    found = {name: chosen.get(name) or os.environ.get(variable(name)) for name in Deployment.model_fields}
    texts = {name: str(text) for name, text in found.items() if text}
    for name in {*FILES, *FOLDERS}.intersection(texts):
        texts[name] = os.path.abspath(texts[name])  # noqa: PTH100, as services.env is used from anywhere
    deployment = _read(texts)

    for name in set(FILES).intersection(texts):
        getattr(deployment, name).open().close()
    if deployment.models_dir and not deployment.models_dir.is_dir():
        raise LowskyError(f"{deployment.models_dir}: no such folder")
    if deployment.config:
        load_site(deployment.config, public_name)
    if deployment.s3_url and not (deployment.s3_access_key and deployment.s3_secret_key):
        raise LowskyError("LOWSKY_S3_URL needs LOWSKY_S3_ACCESS_KEY and LOWSKY_S3_SECRET_KEY")
    return texts, deployment


def variable(name: str) -> str:
    return PREFIX + name.upper()


def _read(texts: dict[str, str]) -> Deployment:
    """The way that a service will, so that the complaints are the same."""
    before = dict(os.environ)
    os.environ.update({variable(name): text for name, text in texts.items()})
    try:
        return Deployment.from_environment()
    finally:
        os.environ.clear()
        os.environ.update(before)


def _network(text: str) -> str:
    try:
        return str(ipaddress.ip_network(text))
    except ValueError as error:
        raise LowskyError(f"--allow-network: {error}") from None
