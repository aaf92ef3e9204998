import socket
import ssl
from datetime import datetime

import pytest
from cryptography import x509
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from tests.media import write_dot_video


@pytest.fixture(scope="session")
def video(tmp_path_factory):
    return write_dot_video(tmp_path_factory.mktemp("video") / "sky.mp4", 60, gop=10)


class Bystander:
    """A server outside the allowed network. The kernel keeps any connection that is made to it."""

    def __init__(self, listener):
        self._listener = listener
        self.place = f"127.0.0.2:{listener.getsockname()[1]}"
        listener.setblocking(False)

    def was_contacted(self):
        try:
            self._listener.accept()[0].close()
        except BlockingIOError:
            return False
        return True


@pytest.fixture
def bystander():
    with socket.create_server(("127.0.0.2", 0)) as listener:
        yield Bystander(listener)


@pytest.fixture(scope="session")
def tls(tmp_path_factory):
    """A server's context, with a certificate that it signed itself."""
    pem = tmp_path_factory.mktemp("tls") / "camera.pem"
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name.from_rfc4514_string("CN=camera")
    draft = x509.CertificateBuilder(
        name, name, key.public_key(), 1, datetime(2020, 1, 1), datetime(2040, 1, 1)
    )
    secret = key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
    pem.write_bytes(secret + draft.sign(key, SHA256()).public_bytes(Encoding.PEM))
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(pem)
    return context
