"""Opens a client's source so that FFmpeg reads no other file and connects to no host by itself."""

import errno
import ssl
import time
import weakref
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, Self, cast

import av
from av.container import InputContainer

from lowsky.video.downloads import FAILURES, Download, Downloads, is_playlist, playlist
from lowsky.video.fetching import MAX_REDIRECTS, TOO_MANY_REDIRECTS, Fetcher, StatusError
from lowsky.video.networks import Networks, RefusedError, Target
from lowsky.video.relay import Relay
from lowsky.video.sources import PLAIN_FORMATS
from lowsky.video.wire import Deadline, connect

HLS_OPTIONS = {
    "format_whitelist": "hls,mpegts,mov,aac,ac3,eac3,mp3,webvtt",
    "http_persistent": "0",  # both need FFmpeg's own HTTP
    "http_multiple": "0",
}


def open_stream(
    url: str,
    networks: Networks,
    options: dict[str, str],
    deadline: Deadline,
    silence: float,
    playlist_silence: float,
) -> InputContainer:
    """Fails as `av.open` does, with FFmpegError."""
    try:
        target = Target.parse(url)
        if target.scheme.startswith("rtsp"):
            return _open_rtsp(target, networks, options, deadline, silence)
        fetcher = Fetcher(target, networks, deadline)
        return _open_http(url, fetcher, options, deadline, silence, playlist_silence)
    except av.FFmpegError:
        raise
    except FAILURES as error:
        raise _as_ffmpeg_error(error) from None


def _open_rtsp(
    target: Target, networks: Networks, options: dict[str, str], deadline: Deadline, silence: float
) -> InputContainer:
    options = options | {"protocol_whitelist": "tcp"}
    for _ in range(MAX_REDIRECTS + 1):
        relay = Relay(target, connect(target, networks, deadline), deadline)
        relay.start()
        try:
            return _open(relay.url, "rtsp", options, deadline, silence)
        except av.FFmpegError:
            if relay.redirect is None:
                raise
        moved = Target.parse(relay.redirect)
        if not moved.scheme.startswith("rtsp"):
            raise RefusedError("an RTSP source may lead only to rtsp and rtsps addresses")
        target = replace(moved, login=moved.login or target.login) if moved.origin == target.origin else moved
    raise RefusedError(TOO_MANY_REDIRECTS)


def _open_http(
    url: str,
    fetcher: Fetcher,
    options: dict[str, str],
    deadline: Deadline,
    silence: float,
    playlist_silence: float,
) -> InputContainer:
    options = options | {"protocol_whitelist": "none", "format_whitelist": PLAIN_FORMATS}
    downloads, response = Downloads(fetcher), fetcher.get(url)
    file: Any = Download(downloads, response)
    size = file.size
    kind: str | None
    try:
        if is_playlist(response):
            file, kind, silence = playlist(response), "hls", playlist_silence
            file.name = response.url  # where FFmpeg asks for it again
            options |= HLS_OPTIONS
        else:
            kind = "mpjpeg" if response.headers.get_content_maintype() == "multipart" else None
        container = _open(file, kind, options, deadline, silence, downloads.open if kind == "hls" else None)
    except BaseException as error:
        downloads.close()
        if isinstance(error, av.FFmpegError) and downloads.failure:
            raise downloads.failure from None
        raise
    fetched = _Fetched(container, downloads, size, deadline, silence)
    if isinstance(downloads.failure, RefusedError | TimeoutError):
        fetched.close()
        raise downloads.failure
    return cast(InputContainer, fetched)


def _open(
    file: Any,
    kind: str | None,
    options: dict[str, str],
    deadline: Deadline,
    silence: float,
    io_open: Any = None,
) -> InputContainer:
    timeout = (min(silence, deadline.left() / 2), silence)  # opening waits twice
    began = time.monotonic()
    try:
        container: InputContainer = av.open(
            file,
            "r",
            kind,
            container_options=options,
            timeout=timeout,
            io_open=io_open,
        )
    except av.InvalidDataError:
        if kind == "rtsp" and time.monotonic() - began >= timeout[0]:  # how RTSP reports its time-out
            raise TimeoutError from None
        raise
    return container


class _Fetched:
    """A container that reads from `Downloads`. FFmpeg's time-outs and errors don't reach that far."""

    def __init__(
        self,
        container: InputContainer,
        downloads: Downloads,
        size: int | None,
        deadline: Deadline,
        silence: float,
    ) -> None:
        self.size = size
        self._container = container
        self._downloads = downloads
        self._deadline = deadline
        self._silence = silence
        # Left to the cycle collector, PyAV would free the files before the demuxer that closes them.
        self.close = weakref.finalize(self, _close, container, downloads)
        self.close.atexit = False  # a thread may still be reading

    def __getattr__(self, name: str) -> Any:
        return getattr(self._container, name)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def demux(self, *streams: Any) -> Iterator[Any]:
        self._deadline.renew(self._silence)
        try:
            for packet in self._container.demux(*streams):
                if isinstance(self._downloads.failure, RefusedError):
                    break
                yield packet
                self._deadline.renew(self._silence)
        except av.FFmpegError:
            if self._downloads.failure is None:
                raise
        if self._downloads.failure:
            raise _as_ffmpeg_error(self._downloads.failure)


def _close(container: InputContainer, downloads: Downloads) -> None:
    container.close()
    downloads.close()


def _as_ffmpeg_error(error: Exception) -> av.FFmpegError:
    """Only our own words and the system's: other messages may quote an address or a server."""
    if isinstance(error, TimeoutError):
        return av.error.TimeoutError(errno.ETIMEDOUT, "timed out")
    if isinstance(error, StatusError) and error.status == 401:
        return av.HTTPUnauthorizedError(errno.EACCES, "unauthorized")
    if isinstance(error, RefusedError):
        return av.FFmpegError(errno.EACCES, str(error))
    if isinstance(error, ssl.SSLError):
        return av.FFmpegError(errno.EIO, "TLS failed")
    reason = error.strerror if isinstance(error, OSError) else None
    return av.FFmpegError(errno.EIO, reason or "the server's answer is not valid")
