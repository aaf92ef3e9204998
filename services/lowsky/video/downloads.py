"""Hands FFmpeg what lies behind HTTP as files, so that it needs no network of its own.

A proxy would not do: FFmpeg needs `tcp` to reach it, and a playlist may then name `tcp://anywhere`.
"""

import io
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from http.client import HTTPException, HTTPResponse
from urllib.parse import urljoin
from weakref import WeakSet

from lowsky.video.fetching import Fetcher
from lowsky.video.networks import RefusedError

MAX_PLAYLIST_BYTES = 16 * 2**20
MAX_ENCRYPTED_BYTES = 64 * 2**20
FAILURES = (RefusedError, OSError, HTTPException, ValueError)

_ENTRY = re.compile(r'^[^#\s][^\r\n]*|(?<=URI=")[^"\r\n]*', re.MULTILINE)


class Downloads:
    """To FFmpeg a failure is the end of a file, since PyAV prints what a callback raises."""

    def __init__(self, fetcher: Fetcher) -> None:
        self.fetcher = fetcher
        self.failure: Exception | None = None  # the latest, unless a refusal came before it
        self.files: WeakSet[Download] = WeakSet()

    def open(self, url: str, _flags: int, options: dict[str, str]) -> Download | io.BytesIO:
        """PyAV's `io_open`: every playlist, segment and key that FFmpeg wants is asked for here."""
        with self.noting_failure():
            start, end = int(options.get("offset", 0)), int(options.get("end_offset", 0)) or None
            response = self.fetcher.get(url.removeprefix("crypto+"), start, end)
            if url.startswith("crypto+"):
                return io.BytesIO(_decrypted(_whole(response, MAX_ENCRYPTED_BYTES), options))
            return playlist(response) if is_playlist(response) else Download(self, response, seeks=False)
        return io.BytesIO()

    @contextmanager
    def noting_failure(self) -> Iterator[None]:
        try:
            yield
        except FAILURES as error:
            if not isinstance(self.failure, RefusedError):
                self.failure = error

    def close(self) -> None:
        for file in list(self.files):
            file.close()


class Download:
    def __init__(self, downloads: Downloads, response: HTTPResponse, seeks: bool = True) -> None:
        self.name = response.url
        self.size = response.length
        self._downloads = downloads
        self._response = response
        ranges = response.status == 206 or response.headers["Accept-Ranges"] == "bytes"
        self._seeks = seeks and ranges and bool(self.size)
        self._wanted = self._reached = 0  # where FFmpeg is, and where the response is
        downloads.files.add(self)

    def read(self, count: int) -> bytes:
        with self._downloads.noting_failure():
            if self.size is not None and self._wanted >= self.size:
                return b""
            if self._wanted != self._reached:
                self._response.close()
                self._response = self._downloads.fetcher.get(self.name, self._wanted)
            data = self._response.read1(count)
            self._wanted = self._reached = self._wanted + len(data)
            return data
        return b""

    def seekable(self) -> bool:
        return self._seeks

    def seek(self, offset: int, whence: int) -> int:
        self._wanted = offset + {os.SEEK_CUR: self._wanted, os.SEEK_END: self.size or 0}.get(whence, 0)
        return self._wanted

    def tell(self) -> int:
        return self._wanted

    def close(self) -> None:
        self._response.close()


def is_playlist(response: HTTPResponse) -> bool:
    named = "mpegurl" in response.headers.get_content_type()
    return named or (response.length != 0 and response.peek(7).startswith(b"#EXTM3U"))


def playlist(response: HTTPResponse) -> io.BytesIO:
    """With whole addresses, as FFmpeg can't know that the playlist was redirected."""
    text = _whole(response, MAX_PLAYLIST_BYTES).decode(errors="replace")
    return io.BytesIO(_ENTRY.sub(lambda entry: urljoin(response.url, entry[0].strip()), text).encode())


def _whole(response: HTTPResponse, limit: int) -> bytes:
    with response:
        content = response.read(limit + 1)
    if len(content) > limit:
        raise RefusedError(f"a playlist or segment is too large (the limit is {limit // 2**20} MiB)")
    return content


def _decrypted(segment: bytes, options: dict[str, str]) -> bytes:
    # Imported here because only the services install it.
    from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

    key, start = (bytes.fromhex(options.get(name, "")) for name in ("key", "iv"))
    padded = Cipher(algorithms.AES(key), modes.CBC(start)).decryptor().update(segment)
    return padded[: -padded[-1]] if padded else b""
