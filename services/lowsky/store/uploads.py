"""An upload in the bucket: its pieces and the list of them, each under its own sum."""

import hashlib
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import IO

from lowsky.store.bucket import Bucket
from lowsky.v1.bus_pb2 import FeedRecord
from lowsky.v1.feeds_pb2 import OfferedFile, Piece, Upload


def sum_of(upload: Upload) -> str:
    return hashlib.sha256(_packed(upload)).hexdigest()


def pieces_of(upload: Upload) -> list[Piece]:
    return [piece for file in (upload.telemetry, upload.video, *upload.photos) for piece in file.pieces]


class StoredUpload:
    def __init__(self, bucket: Bucket, record: FeedRecord) -> None:
        self._bucket, self._folder, self._sha256 = bucket, f"uploads/{record.uid}/", record.sha256

    @cached_property
    def contents(self) -> Upload:
        return Upload.FromString(b"".join(self._bucket.chunks(self._folder + self._sha256)))

    def describe(self, upload: Upload) -> None:
        self.put(sum_of(upload), _packed(upload))

    def put(self, sha256: str, content: bytes | IO[bytes]) -> None:
        self._bucket.put(self._folder + sha256, content)

    def sums(self) -> set[str]:
        return {key.removeprefix(self._folder) for key in self._bucket.keys(self._folder)}

    def chunks(self, file: OfferedFile) -> Iterator[bytes]:
        for piece in file.pieces:
            yield from self._bucket.chunks(self._folder + piece.sha256)

    def download(self, file: OfferedFile, path: Path) -> None:
        with path.open("wb") as saved:
            saved.writelines(self.chunks(file))

    def delete(self, sums: Iterable[str] | None = None) -> None:
        """By default, all of it."""
        for sha256 in self.sums() if sums is None else sums:
            self._bucket.delete(self._folder + sha256)


def _packed(upload: Upload) -> bytes:
    return upload.SerializeToString(deterministic=True)
