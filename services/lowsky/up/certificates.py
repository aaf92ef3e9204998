"""An authority of the data folder's own, and the certificate that it signs for the services."""

import ipaddress
import socket
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

import psutil
from cryptography import x509
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from lowsky.up.addresses import EVERYWHERE
from lowsky.up.folder import write_private

AUTHORITY_LIFE = timedelta(days=20 * 365)
LIFE = timedelta(days=820)  # Apple's clients refuse more than 825
RENEW_WITHIN = timedelta(days=365)  # renewal happens only at start-up, and a run may be long
PEM = serialization.Encoding.PEM

type Identity = tuple[x509.Certificate, ec.EllipticCurvePrivateKey]


@dataclass(frozen=True)
class Certificates:
    authority: Path
    certificate: Path
    key: Path


def names_for(*hosts: str) -> set[str]:
    """What a client may call a server that listens on these hosts."""
    names = {"localhost", "127.0.0.1", "::1", *hosts}
    if names.intersection(EVERYWHERE):
        cards = (address for addresses in psutil.net_if_addrs().values() for address in addresses)
        found = (card.address for card in cards if card.family in (socket.AF_INET, socket.AF_INET6))
        names.update(address for address in found if "%" not in address)
    if any(name != "localhost" and not name.startswith("127.") and name != "::1" for name in names):
        names.add(socket.gethostname())
    return {name for name in names if name.isascii()}.difference(EVERYWHERE)


def kept_certificates(folder: Path, names: set[str], now: datetime | None = None) -> Certificates:
    """The authority outlives the certificate, so clients go on trusting the file that they were given."""
    now = now or datetime.now(UTC)
    authority = _load(folder / "ca")
    if not authority or not _lasts(authority[0], now, LIFE):
        authority = _save(folder / "ca", _new_authority(now))
    wanted = {_general_name(name) for name in names}
    server = _load(folder / "server")
    if not server or not _lasts(server[0], now, RENEW_WITHIN) or not _fits(server[0], authority[0], wanted):
        _save(folder / "server", _new_server(authority, wanted, now))
    return Certificates(folder / "ca.pem", folder / "server.pem", folder / "server.key")


def _lasts(certificate: x509.Certificate, now: datetime, span: timedelta) -> bool:
    return certificate.not_valid_before_utc <= now < certificate.not_valid_after_utc - span


def _fits(certificate: x509.Certificate, authority: x509.Certificate, names: set[x509.GeneralName]) -> bool:
    try:
        certificate.verify_directly_issued_by(authority)
    except ValueError, InvalidSignature:
        return False
    return set(certificate.extensions.get_extension_for_class(x509.SubjectAlternativeName).value) == names


def _general_name(name: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(name))
    except ValueError:
        return x509.DNSName(name)


def _new_authority(now: datetime) -> Identity:
    key = ec.generate_private_key(ec.SECP256R1())
    signs_certificates = x509.KeyUsage(False, False, False, False, False, True, True, False, False)
    draft = (
        _draft("lowsky authority", key, now, AUTHORITY_LIFE)
        .issuer_name(_subject("lowsky authority"))
        .add_extension(x509.BasicConstraints(ca=True, path_length=0), critical=True)
        .add_extension(signs_certificates, critical=True)
    )
    return draft.sign(key, hashes.SHA256()), key


def _new_server(authority: Identity, names: set[x509.GeneralName], now: datetime) -> Identity:
    issuer, issuer_key = authority
    key = ec.generate_private_key(ec.SECP256R1())
    draft = (
        _draft("lowsky", key, now, LIFE)
        .issuer_name(issuer.subject)
        .add_extension(x509.BasicConstraints(ca=False, path_length=None), critical=True)
        .add_extension(x509.SubjectAlternativeName(sorted(names, key=str)), critical=False)
        .add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), critical=False)
        .add_extension(x509.AuthorityKeyIdentifier.from_issuer_public_key(issuer_key.public_key()), False)
    )
    return draft.sign(issuer_key, hashes.SHA256()), key


def _draft(
    name: str, key: ec.EllipticCurvePrivateKey, now: datetime, life: timedelta
) -> x509.CertificateBuilder:
    return x509.CertificateBuilder(
        subject_name=_subject(name),
        public_key=key.public_key(),
        serial_number=x509.random_serial_number(),
        not_valid_before=(now - timedelta(days=1)).replace(tzinfo=None),  # a client's clock may be behind
        not_valid_after=(now + life).replace(tzinfo=None),
    ).add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)


def _subject(name: str) -> x509.Name:
    return x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, name)])


def _load(stem: Path) -> Identity | None:
    try:
        certificate = x509.load_pem_x509_certificate(stem.with_suffix(".pem").read_bytes())
        key = serialization.load_pem_private_key(stem.with_suffix(".key").read_bytes(), None)
    except FileNotFoundError, ValueError:
        return None
    if isinstance(key, ec.EllipticCurvePrivateKey) and key.public_key() == certificate.public_key():
        return certificate, key
    return None


def _save(stem: Path, identity: Identity) -> Identity:
    certificate, key = identity
    secret = key.private_bytes(PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    write_private(stem.with_suffix(".key"), secret.decode())
    write_private(stem.with_suffix(".pem"), certificate.public_bytes(PEM).decode())
    return identity
