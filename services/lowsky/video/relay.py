"""Stands between FFmpeg and a client's RTSP camera, since FFmpeg would follow a redirect anywhere.

FFmpeg follows redirects only before it sends PLAY. Until then each reply is parsed and written anew, so
that FFmpeg can't read it differently. After that, bytes are copied in bursts without being looked at.
"""

import re
import secrets
import selectors
import socket
import ssl
import threading
import time
from contextlib import suppress

from lowsky.video import logins
from lowsky.video.networks import Target
from lowsky.video.wire import Deadline, Wire

GATHER = 0.005  # seconds for a frame's packets to gather, so that they are copied in one step
BURST_BYTES = 2**18
TLS_RECORD_BYTES = 2**14
MAX_LINE_BYTES = 8192
MAX_HEADERS = 100
MAX_BODY_BYTES = 2**16
REQUEST_SECONDS = 4.0


class Relay(threading.Thread):
    """Serves one connection, and ends when either side closes it."""

    def __init__(self, target: Target, camera: Wire, deadline: Deadline) -> None:
        super().__init__(name="relay", daemon=True)
        self.redirect: str | None = None  # where the camera pointed, unchecked
        self._target = target
        self._camera = camera
        self._deadline = deadline
        self._listener = socket.create_server(("127.0.0.1", 0))
        # The random part keeps other programs on this machine from using the camera's login.
        place = f"127.0.0.1:{self._listener.getsockname()[1]}/{secrets.token_hex(16)}"
        self._here = f"rtsp://{place}"
        self._there = f"{target.scheme}://{target.bracketed_host}:{target.port}"
        self.url = f"rtsp://{target.login}{place}{target.path}"

    def run(self) -> None:
        with suppress(OSError), self._camera, self._listener:
            self._listener.settimeout(self._deadline.left())
            with Wire(self._listener.accept()[0], self._deadline) as ffmpeg:
                self._listener.close()
                ffmpeg.connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                if self._set_up(ffmpeg):
                    self._copy(ffmpeg)

    def _set_up(self, ffmpeg: Wire) -> bool:
        """Returns whether the camera was told to play."""
        request = _read(ffmpeg)
        if self._here not in request[0]:
            return False
        while True:
            self._pass_on(*request)
            if request[0].startswith("PLAY "):
                return True
            line = ""
            while not (status := re.match(r"RTSP/\S+ +(\d{3})\b", line, re.ASCII)):
                line, headers, body = _read(self._camera)
            location = headers.pop("location", [""])[0]
            if status[1].startswith("3"):
                self.redirect = location
                return False
            ffmpeg.send(_written(f"RTSP/1.0 {status[1]} -", headers, body))
            request = _read(ffmpeg)

    def _pass_on(self, line: str, headers: dict[str, list[str]], body: bytes) -> None:
        """As if FFmpeg had been given the camera's own address."""
        if self._here in line:
            line = line.replace(self._here, self._there, 1)
            method, _, uri = line.rpartition(" ")[0].partition(" ")
            if (proof := headers.get("authorization", [""])[0]).startswith("Digest "):
                headers["authorization"] = [logins.digest(proof, self._target.login, method, uri)]
        self._camera.send(_written(line, headers, body))

    def _copy(self, ffmpeg: Wire) -> None:
        camera, burst = self._camera.connection, memoryview(bytearray(BURST_BYTES))
        with selectors.DefaultSelector() as selector:
            selector.register(camera, selectors.EVENT_READ)
            selector.register(ffmpeg.connection, selectors.EVENT_READ)
            while True:
                camera.setblocking(False)
                ffmpeg.connection.setblocking(True)
                while all(key.fileobj is camera for key, _ in selector.select()):
                    time.sleep(GATHER)
                    size, ended = _drain(camera, burst)
                    ffmpeg.connection.sendall(burst[:size])
                    if ended:
                        return
                self._deadline.renew(REQUEST_SECONDS)
                self._pass_on(*_read(ffmpeg))  # a keep-alive or the goodbye


def _drain(camera: socket.socket, burst: memoryview) -> tuple[int, bool]:
    """How many bytes had arrived, and whether they are the last."""
    size = 0
    with suppress(BlockingIOError, ssl.SSLWantReadError):
        while len(burst) - size >= TLS_RECORD_BYTES:  # the rest of a record would wake no selector
            if not (count := camera.recv_into(burst[size:])):
                return size, True
            size += count
    return size, False


def _read(wire: Wire) -> tuple[str, dict[str, list[str]], bytes]:
    """One message's first line, headers and body. Unbuffered, so that what follows stays in the socket."""
    while (first := _exactly(wire, 1)) in b"$\r\n":
        if first == b"$":  # media that came early
            _exactly(wire, int.from_bytes(_exactly(wire, 3)[1:]))
    line = first.decode("latin-1") + _line(wire)
    headers: dict[str, list[str]] = {}
    for _ in range(MAX_HEADERS):
        if not (text := _line(wire)):
            length = headers.pop("content-length", ["0"])[0]
            if not re.fullmatch(r"[0-9]{1,9}", length) or int(length) > MAX_BODY_BYTES:
                break
            return line, headers, _exactly(wire, int(length))
        if header := re.fullmatch(r"([\w-]+):([^\r\0]*)", text, re.ASCII):
            headers.setdefault(header[1].lower(), []).append(header[2].strip(" \t"))
    raise ConnectionError("not RTSP")


def _written(line: str, headers: dict[str, list[str]], body: bytes) -> bytes:
    # Some cameras mind the case of a name.
    spelled = {name: "CSeq" if name == "cseq" else name.title() for name in headers}
    lines = [line, *(f"{spelled[name]}: {value}" for name, values in headers.items() for value in values)]
    if body:
        lines.append(f"Content-Length: {len(body)}")
    return "\r\n".join([*lines, "", ""]).encode("latin-1") + body


def _line(wire: Wire) -> str:
    line = wire.readline(MAX_LINE_BYTES)
    if not line.endswith(b"\n"):
        raise ConnectionError("not RTSP")
    return line.rstrip(b"\r\n").decode("latin-1")


def _exactly(wire: Wire, count: int) -> bytes:
    data = b""
    while len(data) < count:
        if not (more := wire.read(count - len(data))):
            raise ConnectionError("closed")
        data += more
    return data
