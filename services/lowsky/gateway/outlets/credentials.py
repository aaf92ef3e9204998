"""Secrets and certificates. Their files are read for each message, so a new one counts at once."""

import ssl
from collections.abc import Callable
from pathlib import Path

from lowsky.core.outlet_settings import Receiver
from lowsky.gateway.outlets.failures import UndeliveredError


def secret_of[T](settings: Receiver, key: str, read: Callable[[str, str], T]) -> T | None:
    """`read` takes the key's name and the secret, and raises ValueError for a bad one."""
    if (path := getattr(settings, f"{key}_file")) is None:
        return read(key, text) if (text := getattr(settings, key)) else None
    # The path isn't shown, since the secret itself may have been put in its place.
    try:
        if not (text := Path(path).read_text("utf-8-sig").rstrip("\n")):
            raise ValueError(f"{key}_file: is empty")
        return read(f"{key}_file", text)
    except OSError as error:
        problem = f"{key}_file: {error.strerror}"
    except UnicodeError:
        problem = f"{key}_file: not UTF-8 text"
    except ValueError as error:
        problem = str(error)
    raise UndeliveredError(problem)


def tls_context(settings: Receiver) -> ssl.SSLContext:
    """It checks the receiver's certificate and name."""
    try:
        context = ssl.create_default_context(cafile=settings.ca_file)
    except OSError:
        raise UndeliveredError("ca_file: should be a readable file of PEM certificates") from None
    if settings.cert_file:
        try:
            context.load_cert_chain(settings.cert_file, settings.key_file, password="")
        except OSError:
            raise UndeliveredError("cert_file: should be a PEM certificate, with its unlocked key") from None
    return context
