"""Turns the names that a user typed into sources."""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from lowsky.video import urls
from lowsky.video.networks import PORTS, UNSUPPORTED, Networks

# Demuxers that read only the bytes they are given. MOV follows references only with `enable_drefs`.
PLAIN_FORMATS = (
    "mov,matroska,avi,asf,flv,mpeg,mpegts,mxf,ogg,nut,ivf,dhav,"
    "h264,hevc,m4v,mpegvideo,mjpeg,mpjpeg,jpeg_pipe,yuv4mpegpipe"
)
VIDEO_SUFFIXES = frozenset(
    {".3gp", ".asf", ".avi", ".dav", ".flv", ".m2ts", ".m4v", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg"}
    | {".mts", ".mxf", ".ogv", ".ts", ".webm", ".wmv"}
    | {".264", ".265", ".h264", ".h265", ".hevc", ".mjpeg", ".mjpg", ".y4m"}
)
PHOTO_SUFFIXES = frozenset({".jpeg", ".jpg", ".png", ".webp"})
TIFF_SUFFIXES = frozenset({".tif", ".tiff"})  # taken only by name: in a folder, one may be the terrain model


@dataclass(frozen=True)
class Source:
    name: str  # safe to show and to store
    kind: Literal["file", "stream", "camera"]
    addresses: tuple[str, ...] = field(repr=False)  # may hold a password; tried in order
    problem: str | None = None  # why it can't be read, when that is known without opening it
    networks: Networks | None = None  # set for a client's source, which may reach nothing else
    beside: tuple[Path, ...] = ()  # telemetry that a client found beside its file, and sent along

    @property
    def live(self) -> bool:
        """Whether it may never end. Only opening an HTTP address tells a file from a feed."""
        return self.kind != "file"

    @property
    def is_photo(self) -> bool:
        suffix = Path(self.addresses[0]).suffix.lower()
        return self.kind == "file" and not self.problem and suffix in PHOTO_SUFFIXES | TIFF_SUFFIXES


def find_sources(names: Iterable[str | os.PathLike[str]]) -> list[Source]:
    """Expand folders and drop duplicates. A bad name becomes a source that fails when it is read."""
    unique: dict[str, Source] = {}
    for name in names:
        for source in _expand(os.fspath(name)):
            address = source.addresses[0]
            unique.setdefault(os.path.realpath(address) if source.kind == "file" else address, source)

    named: dict[str, Source] = {}
    for source in unique.values():
        name, number = source.name, 1
        while name in named:  # addresses may differ only in their secrets
            number += 1
            name = f"{source.name} ({number})"
        named[name] = replace(source, name=name)
    return list(named.values())


def client_stream(url: str, networks: Networks) -> Source:
    """An address that a client sent. A refused one becomes a source that fails when it is read."""
    if not urls.is_url(url):  # it isn't shown: there is no telling which part is a password
        return Source("the address", "stream", (url,), UNSUPPORTED, networks)
    return replace(_stream(url), networks=networks)


def client_file(name: str, path: str | os.PathLike[str], networks: Networks) -> Source:
    """A file that a client uploaded as `name`, which now lies at `path`."""
    return Source(name, "file", (str(Path(path).absolute()),), networks=networks)


def _stream(url: str) -> Source:
    problem = None if url.split("://")[0].lower() in PORTS else UNSUPPORTED
    return Source(urls.public_name(url), "stream", urls.readings(url), problem)


def _expand(name: str) -> list[Source]:
    if urls.is_url(name):
        return [_stream(name)]
    if re.fullmatch(r"/dev/video\d+|/dev/v4l/.+|camera:.+", name) and not os.path.isfile(name):  # noqa: PTH113
        return [Source(name, "camera", (name.removeprefix("camera:"),))]
    if not name:
        return [Source('""', "file", ("",), "the name is empty")]
    if os.path.isdir(name):  # noqa: PTH112 (Path's own test raises for a name that is too long)
        return list(_media_in(name)) or [_file(name, "the folder holds no video or pictures")]
    return [_file(name)]


def _media_in(folder: str) -> Iterator[Source]:
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
    except OSError as error:
        yield _file(folder, f"the folder can't be read ({error.strerror})")
        return
    is_output = any(entry.name in ("events.jsonl", "detections.jsonl") for entry in entries)
    for entry in entries:
        if entry.name.startswith(".") or (is_output and entry.name == "evidence"):
            continue
        if entry.is_dir(follow_symlinks=False):
            yield from _media_in(entry.path)
        elif Path(entry.name).suffix.lower() in VIDEO_SUFFIXES | PHOTO_SUFFIXES:
            yield _file(entry.path)


def _file(path: str, problem: str | None = None) -> Source:
    # A name that isn't valid UTF-8 could be neither printed nor stored.
    name = os.fsencode(path).decode(errors="backslashreplace")
    return Source(name, "file", (str(Path(path).absolute()),), problem)
