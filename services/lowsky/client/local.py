"""The files of one upload, on this machine. Only their pieces' sums are kept in memory."""

import hashlib
import os
import stat
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from lowsky.client.sidecar import telemetry_beside
from lowsky.client.target import StrPath
from lowsky.core.errors import LowskyError
from lowsky.core.wording import printable
from lowsky.v1.feeds_pb2 import OfferedFile, Piece, Upload
from lowsky.video.sources import find_sources

PIECE_BYTES = 4 * 2**20  # the most that a broken call wastes


class LocalFiles:
    def __init__(self, given: StrPath | Sequence[StrPath], telemetry: StrPath | None) -> None:
        """A video, a folder of photos, or a list of photos."""
        self._video: Path | None = None
        self._photos: list[Path] = []
        self._telemetry, self._is_named = Path(telemetry) if telemetry else None, bool(telemetry)
        self._places: dict[str, tuple[Path, int]] = {}  # each piece's file and offset
        if isinstance(given, str | os.PathLike):
            self._home = named = _absolute(given)
            if named.is_dir():
                self._photos = _photos_in(named)
            elif find_sources([named])[0].is_photo:
                self._photos, self._home = [named], named.parent
            else:
                self._video = Path(given)
                self._telemetry = self._telemetry or telemetry_beside(self._video)
        elif given:
            self._photos = [_absolute(path) for path in given]
            self._home = named = Path(os.path.commonpath([path.parent for path in self._photos]))
        else:
            raise LowskyError("no photo was given")
        self.name = printable(named.name)

    def outline(self) -> Upload:
        """Without sums, which take long."""
        return self._listed(_measured)

    def contents(self) -> Upload:
        return self._listed(self._summed)

    def read(self, sha256: str) -> bytes:
        path, offset = self._places[sha256]
        with path.open("rb") as file:
            file.seek(offset)
            data = file.read(PIECE_BYTES)
        if hashlib.sha256(data).hexdigest() != sha256:
            raise LowskyError(f"{printable(str(path))} changed while it was being sent")
        return data

    def _listed(self, cut: Callable[[Path], list[Piece]]) -> Upload:
        upload = Upload(video=OfferedFile(pieces=cut(self._video))) if self._video else Upload()
        if path := self._telemetry:
            upload.telemetry.CopyFrom(OfferedFile(name=printable(path.name), pieces=cut(path)))
            upload.telemetry_optional = not self._is_named
        for path in self._photos:
            photo = upload.photos.add(name=printable(path.relative_to(self._home).as_posix()))
            with suppress(OSError, LowskyError):  # it goes empty, and the feed reports it
                photo.pieces.extend(cut(path))
        return upload

    def _summed(self, path: Path) -> list[Piece]:
        if not _measured(path):
            return []
        with path.open("rb") as file:
            cuts = iter(partial(file.read, PIECE_BYTES), b"")
            pieces = [Piece(sha256=hashlib.sha256(data).hexdigest(), size=len(data)) for data in cuts]
        self._places |= {piece.sha256: (path, number * PIECE_BYTES) for number, piece in enumerate(pieces)}
        return pieces


def _measured(path: Path) -> list[Piece]:
    status = path.stat()
    if not stat.S_ISREG(status.st_mode):
        raise LowskyError(f"{printable(str(path))} should be a regular file, since it is read twice")
    return [Piece(size=min(left, PIECE_BYTES)) for left in range(status.st_size, 0, -PIECE_BYTES)]


def _photos_in(folder: Path) -> list[Path]:
    """Those that `lowsky detect` takes, in its order."""
    sources = find_sources([folder])
    if problem := next((source for source in sources if source.problem), None):
        raise LowskyError(printable(f"{problem.name}: {problem.problem}"))
    if not (photos := [Path(source.addresses[0]) for source in sources if source.is_photo]):
        raise LowskyError("the folder holds no photos; upload each video by its own name")
    return photos


def _absolute(path: StrPath) -> Path:
    return Path(os.path.abspath(path))  # noqa: PTH100 (without `..`, but with links' own names)
