"""Reads a telemetry file of any kind. The kind is told from the content, since uploads lose their names."""

import stat
from functools import partial
from pathlib import Path

import av

from lowsky.core.errors import SourceError
from lowsky.telemetry import airdata, klv, srt
from lowsky.telemetry.inside import read_inside
from lowsky.telemetry.log import Log, TelemetryError
from lowsky.video.networks import Networks
from lowsky.video.opening import klv_streams, open_video
from lowsky.video.sources import VIDEO_SUFFIXES, client_file

MAX_TEXT_BYTES = 512 * 2**20  # about four hours at 60 frames a second, in the wordiest dialect
START_BYTES = 2**16
TS_PACKET = 188
NOT_TELEMETRY = "not telemetry that lowsky reads (DJI SRT, MISB KLV, Airdata CSV, or a video that holds one)"


class ForeignFileError(TelemetryError):
    """The file is of no kind that holds telemetry."""


def read_log(path: Path) -> Log:
    """Raises TelemetryError."""
    try:
        return _read(path)
    except FileNotFoundError:
        raise TelemetryError("no such file") from None
    except (OSError, av.FFmpegError) as error:
        raise TelemetryError(f"can't be read ({error.strerror})") from None


def _read(path: Path) -> Log:
    status = path.stat()
    if not stat.S_ISREG(status.st_mode):
        raise TelemetryError("not a regular file")
    with path.open("rb") as file:
        start = file.read(START_BYTES)
    if not start.strip():
        raise TelemetryError("the file is empty")
    is_ts = start[: 3 * TS_PACKET : TS_PACKET] == b"GGG"
    if start.startswith(klv.KEY) or (
        klv.KEY in start and not is_ts and path.suffix.lower() not in VIDEO_SUFFIXES
    ):
        with path.open("rb") as file:
            return klv.read_klv(iter(partial(file.read, START_BYTES), b""))
    if b"\0" in start[:1024] and not start.startswith((b"\xff\xfe", b"\xfe\xff")):
        return _read_video(path, is_ts)
    if b"\0" in start[:1024]:
        raise TelemetryError("is UTF-16 text; save it as UTF-8")
    if status.st_size > MAX_TEXT_BYTES:
        raise TelemetryError(f"too large (the limit is {MAX_TEXT_BYTES // 2**20} MiB)")
    with path.open(encoding="utf-8-sig", errors="replace") as text:
        head = text.read(START_BYTES)
        text.seek(0)
        if airdata.is_airdata(head):
            return airdata.read_airdata(text)
        if srt.TIMING.search(head) or path.suffix.lower() == ".srt":
            return srt.read_cues(srt.cues_of(text.read()))
    if path.suffix.lower() == ".csv":
        raise ForeignFileError(
            "not an Airdata log, which has columns time(millisecond), latitude and longitude"
        )
    raise ForeignFileError(NOT_TELEMETRY)


def _read_video(path: Path, is_ts: bool) -> Log:
    if is_ts:
        with av.open(f"file:{path}", format="mpegts") as container:
            if not container.streams.video and (streams := klv_streams(container)):
                return klv.read_klv(map(bytes, container.demux(streams[0])))
    try:
        container, video = open_video(client_file("", path, Networks()))  # as a client's: no playlists
    except SourceError:
        raise ForeignFileError(NOT_TELEMETRY) from None
    with container:
        return read_inside(container, video)
