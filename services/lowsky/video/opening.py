"""Opens a source with FFmpeg, and says in plain words why when it can't."""

import errno
import math
import stat
import sys
import time
import warnings
from pathlib import Path
from typing import Any, cast

import av
from av.container import InputContainer
from av.stream import Discard, Disposition, Stream
from av.video.stream import VideoStream

from lowsky.core.errors import SourceError
from lowsky.video.networks import UNSUPPORTED, Networks
from lowsky.video.sources import PLAIN_FORMATS, Source

MAX_PIXELS = 8192 * 8192
SILENCE = 4.0  # seconds; FFmpeg may wait twice before it gives up, which is still within 10 s
PLAYLIST_SILENCE = 30.0  # HLS is silent between its segments
OPENING = 8.0  # seconds for all that opening a client's stream takes: lookups, redirects and playlists
NETWORK_PROTOCOLS = "rtsp,rtsps,rtp,http,https,httpproxy,tcp,tls,crypto"
STREAM_OPTIONS = {
    "protocol_whitelist": NETWORK_PROTOCOLS,
    "rtsp_transport": "tcp",  # UDP loses packets, and would listen on every interface
    "allowed_media_types": "video",
    "analyzeduration": "1000000",
}
NOT_PLAIN = "not a plain video file (playlists are refused), or cut off or damaged before its first frame"
NO_ANSWER = "no answer in time"
TOO_LARGE = f"the picture is too large (the limit is {MAX_PIXELS:,} pixels, as in 8192x8192)"


def open_video(source: Source) -> tuple[InputContainer, VideoStream]:
    """The caller closes the container."""
    if problem := source.problem or (_file_problem(source) if source.kind == "file" else None):
        raise SourceError(f"{source.name}: {problem}")
    container = _open(source) if source.networks is None else _open_guarded(source, source.networks)
    moving = [s for s in container.streams.video if not s.disposition & Disposition.attached_pic]
    stream = max(moving, key=_pixels, default=None)
    if stream is None:
        problem = "holds sound but no video" if container.streams.audio else "holds no video"
    else:
        problem = _stream_problem(source, container.format.name, stream)
    if stream is None or problem:
        container.close()
        raise SourceError(f"{source.name}: {problem}")
    for other in container.streams:
        if other is not stream:
            other.discard = Discard.all  # or sound alone would keep a frozen camera looking alive
    return container, stream


def is_endless(source: Source, container: InputContainer, stream: VideoStream) -> bool:
    if source.kind != "stream":
        return source.kind == "camera"
    if container.format.name in ("hls", "dash"):
        return not container.duration
    return container.format.name in ("rtsp", "mpjpeg") or not (container.size or stream.frames)


def klv_streams(container: InputContainer) -> list[Stream]:
    return [stream for stream in container.streams.data if stream.name == "klv"]


# Every stream gets the same options, whatever its protocol turns out to be.
warnings.filterwarnings("ignore", category=av.error.UnusedOptionWarning, module=r"lowsky\.video\.")


def cause(error: av.FFmpegError) -> str:
    """FFmpeg's reason alone: the error's full text holds the address, password included."""
    if isinstance(error, av.ExitError | av.error.TimeoutError):
        return NO_ANSWER
    if isinstance(error, av.HTTPUnauthorizedError):
        return "the user name or password was refused"
    return str(error.strerror)


def _open(source: Source) -> InputContainer:
    for address in source.addresses:
        arguments, began = _arguments(source, address), time.monotonic()
        try:
            return cast(InputContainer, av.open(**arguments))
        except av.FFmpegError as error:
            # RTSP reports its time-out as invalid data.
            late = time.monotonic() - began >= arguments.get("timeout", math.inf)
            problem = f"can't be opened ({NO_ANSWER})" if late else _open_problem(source, error)
            if not isinstance(error, av.HTTPUnauthorizedError):
                break
    # Raised out here so that FFmpeg's error isn't chained to it.
    raise SourceError(f"{source.name}: {problem}")


def _open_guarded(source: Source, networks: Networks) -> InputContainer:
    if source.kind == "file":
        return _open(source)
    from lowsky.video import guard  # HTTP and TLS are slow to load, and `lowsky detect` never comes here
    from lowsky.video.wire import Deadline

    deadline, problem = Deadline(OPENING), UNSUPPORTED
    for address in source.addresses:
        try:
            return guard.open_stream(address, networks, STREAM_OPTIONS, deadline, SILENCE, PLAYLIST_SILENCE)
        except av.FFmpegError as error:
            problem = cause(error)
            if not isinstance(error, av.HTTPUnauthorizedError):
                break
    raise SourceError(f"{source.name}: can't be opened ({problem})")


def _arguments(source: Source, address: str) -> dict[str, Any]:
    if source.kind == "file":
        # The prefix keeps a colon in the name from naming a protocol; the list keeps playlists local.
        options = {"protocol_whitelist": "file"}
        if source.networks is not None:
            options["format_whitelist"] = PLAIN_FORMATS
        return {"file": f"file:{address}", "container_options": options}
    if source.kind == "camera":
        return _camera_arguments(address) | {"timeout": SILENCE}
    timeout = PLAYLIST_SILENCE if ".m3u8" in address else SILENCE
    return {"file": address, "container_options": STREAM_OPTIONS, "timeout": timeout}


def _camera_arguments(device: str) -> dict[str, Any]:
    if sys.platform == "darwin":
        return {"file": f"{device}:none", "format": "avfoundation", "options": {"framerate": "30"}}
    if sys.platform == "win32":
        return {"file": f"video={device}", "format": "dshow"}
    return {"file": f"/dev/video{device}" if device.isdigit() else device, "format": "v4l2"}


def _file_problem(source: Source) -> str | None:
    try:
        status = Path(source.addresses[0]).stat()
    except OSError as error:
        return "no such file" if error.errno == errno.ENOENT else f"can't be read ({error.strerror})"
    if not stat.S_ISREG(status.st_mode):
        return "not a regular file"
    return None if status.st_size else "the file is empty"


def _open_problem(source: Source, error: av.FFmpegError) -> str:
    if source.kind != "file":
        return f"can't be opened ({cause(error)})"
    if isinstance(error, OSError) and error.errno != errno.EIO:
        return f"can't be read ({cause(error)})"
    if source.networks is not None:
        return NOT_PLAIN
    return "not a video, or cut off or damaged before its first frame"


def _stream_problem(source: Source, format_name: str, stream: VideoStream) -> str | None:
    if format_name in ("tty", "bin", "xbin", "idf", "adf"):  # FFmpeg would draw text as a film
        return "not a video"
    is_photo = source.kind == "file" and source.name.lower().endswith((".jpg", ".jpeg"))
    is_mjpeg = format_name == "jpeg_pipe" and not is_photo
    if format_name == "image2" or (format_name.endswith("_pipe") and not is_mjpeg):
        return "a still picture, not a video"
    if stream.cctx is None:
        return "the video's codec is not supported"
    return TOO_LARGE if _pixels(stream) > MAX_PIXELS else None


def _pixels(stream: VideoStream) -> int:
    return stream.cctx.width * stream.cctx.height if stream.cctx else 0
