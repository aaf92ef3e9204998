"""Who shows which certificate, and who trusts what.

The user's certificate is for the gateway alone. It may not name loopback, so the detector shows the folder's.
"""

import ssl
from dataclasses import dataclass
from pathlib import Path

from cryptography import x509

from lowsky.core.deployment import Deployment
from lowsky.core.errors import LowskyError
from lowsky.up.addresses import LOOPBACK, from_here
from lowsky.up.certificates import kept_certificates, names_for
from lowsky.up.folder import write_private


@dataclass(frozen=True)
class Tls:
    shared: dict[str, str]  # settings for every service
    gateway: dict[str, str]
    client_host: str
    console_host: str
    client_authority: Path


def arrange_tls(
    data: Path, given: Deployment, gateway_host: str, console_host: str, detector_host: str
) -> Tls:
    own = kept_certificates(data / "tls", names_for(gateway_host, console_host, detector_host))
    client_host, console_host = from_here(gateway_host), from_here(console_host)
    if given.plaintext:
        return Tls({}, {}, client_host, console_host, own.authority)
    trusted = own.authority
    if given.tls_ca:
        trusted = data / "tls/trusted.pem"
        write_private(trusted, own.authority.read_text() + given.tls_ca.read_text(errors="replace"))
    shared = {"tls_cert": str(own.certificate), "tls_key": str(own.key), "tls_ca": str(trusted)}
    if not given.tls_cert and not given.tls_key:
        return Tls(shared, {}, client_host, console_host, own.authority)
    if not given.tls_cert or not given.tls_key:
        raise LowskyError("set both LOWSKY_TLS_CERT and LOWSKY_TLS_KEY, or neither")
    chain = _checked_chain(given.tls_cert, given.tls_key)
    holds_its_root = chain[-1].issuer == chain[-1].subject
    public = None if holds_its_root else ssl.get_default_verify_paths().cafile
    authority = given.tls_ca or Path(public or given.tls_cert)
    gateway = {"tls_cert": str(given.tls_cert), "tls_key": str(given.tls_key)}
    return Tls(shared, gateway, _name_in(chain[0], client_host), _name_in(chain[0], console_host), authority)


def _checked_chain(certificate: Path, key: Path) -> list[x509.Certificate]:
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(certificate, key, password="")
        return x509.load_pem_x509_certificates(certificate.read_bytes())
    except ssl.SSLError, ValueError:
        raise LowskyError(
            f"{certificate} and {key} should be a PEM certificate and its unlocked key"
        ) from None


def _name_in(certificate: x509.Certificate, host: str) -> str:
    """A client must call the gateway by a name that its certificate holds."""
    try:
        held = certificate.extensions.get_extension_for_class(x509.SubjectAlternativeName).value
    except x509.ExtensionNotFound:
        return host
    names = [str(name.value) for name in held if isinstance(name, x509.DNSName | x509.IPAddress)]
    choices = [host, *(["localhost"] if host == LOOPBACK else []), *names]
    return next((name for name in choices if name in names and "*" not in name), host)
