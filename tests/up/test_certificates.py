import socket
import ssl
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import pytest

from lowsky.up.certificates import kept_certificates, names_for

LOCAL = {"localhost", "127.0.0.1", "::1"}


def handshake(certificate, key, authority, name):
    """In memory. Raises unless a strict client that trusts `authority` accepts the certificate for `name`."""
    serving = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    serving.load_cert_chain(certificate, key)
    calling = ssl.create_default_context(cafile=authority)
    calling.verify_flags |= ssl.VERIFY_X509_STRICT
    there, back = ssl.MemoryBIO(), ssl.MemoryBIO()
    client = calling.wrap_bio(back, there, server_hostname=name)
    for side in (client, serving.wrap_bio(there, back, server_side=True)):
        with suppress(ssl.SSLWantReadError):
            side.do_handshake()
    client.do_handshake()
    return True


def accepted(kept, name):
    return handshake(kept.certificate, kept.key, kept.authority, name)


def test_a_strict_client_accepts_just_the_names_asked_for(tmp_path):
    kept = kept_certificates(tmp_path, LOCAL | {"watch.example"})
    assert all(accepted(kept, name) for name in (*LOCAL, "watch.example"))
    with pytest.raises(ssl.SSLCertVerificationError):
        accepted(kept, "other.example")


def test_names_follow_where_it_listens():
    assert names_for("127.0.0.1") == LOCAL
    assert names_for("192.0.2.7") == LOCAL | {"192.0.2.7", socket.gethostname()}
    assert names_for("0.0.0.0") >= LOCAL | {socket.gethostname()}
    assert not names_for("0.0.0.0", "::") & {"0.0.0.0", "::"}


def test_only_new_names_bring_a_new_certificate_and_the_authority_stays(tmp_path):
    kept = kept_certificates(tmp_path, LOCAL)
    authority, certificate = kept.authority.read_text(), kept.certificate.read_text()
    kept_certificates(tmp_path, LOCAL)
    assert kept.certificate.read_text() == certificate
    kept_certificates(tmp_path, LOCAL | {"192.0.2.7"})
    assert accepted(kept, "192.0.2.7")
    assert kept.authority.read_text() == authority


@pytest.mark.parametrize(
    ("age_days", "same_certificate", "same_authority"),
    [(400, True, True), (800, False, True), (3000, False, True), (7000, False, False), (-30, False, False)],
)
def test_renewal(tmp_path, age_days, same_certificate, same_authority):
    kept = kept_certificates(tmp_path, LOCAL, datetime.now(UTC) - timedelta(days=age_days))
    authority, certificate = kept.authority.read_text(), kept.certificate.read_text()
    assert accepted(kept_certificates(tmp_path, LOCAL), "localhost")
    assert (kept.certificate.read_text() == certificate) == same_certificate
    assert (kept.authority.read_text() == authority) == same_authority


@pytest.mark.parametrize("name", ["ca.pem", "ca.key", "server.pem", "server.key"])
@pytest.mark.parametrize("stale", [False, True])
def test_a_damaged_or_mismatched_file_is_replaced(tmp_path, name, stale):
    for folder in ("ours", "other"):
        kept_certificates(tmp_path / folder, LOCAL)
    (tmp_path / "ours" / name).write_text((tmp_path / "other" / name).read_text() if stale else "-----BEG")
    assert accepted(kept_certificates(tmp_path / "ours", LOCAL), "localhost")
