"""Makes the only connections that a client's source gets: to allowed addresses, and within a deadline."""

import io
import socket
import ssl
import threading
import time
from concurrent.futures import Future
from typing import Any

from lowsky.video.networks import Address, Networks, RefusedError, Target

CONNECT_SECONDS = 4.0  # for each address, so that a dead one leaves time for the next

# Cameras sign their own certificates, so FFmpeg doesn't verify them either.
_TLS = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
_TLS.check_hostname = False
_TLS.verify_mode = ssl.CERT_NONE


class Deadline:
    def __init__(self, seconds: float) -> None:
        self.renew(seconds)

    def renew(self, seconds: float) -> None:
        self._end = time.monotonic() + seconds

    def left(self) -> float:
        """Raises TimeoutError once no time is left."""
        if (seconds := self._end - time.monotonic()) <= 0:
            raise TimeoutError
        return seconds


class Wire(io.RawIOBase):
    """A connection that a peer can't hold past the deadline, even by sending a byte now and then."""

    def __init__(self, connection: socket.socket, deadline: Deadline) -> None:
        self.connection = connection
        self._deadline = deadline

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self.connection.settimeout(self._deadline.left())
        return self.connection.recv_into(buffer)

    def send(self, data: bytes) -> None:
        self.connection.settimeout(self._deadline.left())
        self.connection.sendall(data)

    def makefile(self, _mode: str) -> io.BufferedReader:
        """What `http.client.HTTPResponse` asks of a socket."""
        return io.BufferedReader(self)

    def close(self) -> None:
        self.connection.close()
        super().close()


def connect(target: Target, networks: Networks, deadline: Deadline) -> Wire:
    """Raises RefusedError or OSError."""
    *others, last = _resolve(target.host, networks, deadline)
    for address in others:
        try:
            return _connect(address, target, deadline)
        except OSError:
            continue
    return _connect(last, target, deadline)


def _resolve(host: str, networks: Networks, deadline: Deadline) -> list[Address]:
    """In a thread, since a name lookup takes no time-out."""
    answer: Future[list[Address]] = Future()

    def resolve() -> None:
        try:
            answer.set_result(networks.resolve(host))
        except RefusedError as error:
            answer.set_exception(error)

    seconds = deadline.left()
    threading.Thread(target=resolve, name="resolver", daemon=True).start()
    return answer.result(seconds)


def _connect(address: Address, target: Target, deadline: Deadline) -> Wire:
    connection = socket.socket(socket.AF_INET if address.version == 4 else socket.AF_INET6)
    try:
        connection.settimeout(min(CONNECT_SECONDS, deadline.left()))
        connection.connect((str(address), target.port))
        if target.scheme in ("https", "rtsps"):
            connection.settimeout(deadline.left())
            connection = _TLS.wrap_socket(connection, server_hostname=target.host)
    except BaseException:
        connection.close()
        raise
    return Wire(connection, deadline)
