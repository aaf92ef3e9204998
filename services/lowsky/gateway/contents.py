"""Checks the list of an upload's files, before any of them is sent."""

import re
from collections import Counter

from grpc import StatusCode

from lowsky.bus.ring import slot_bytes
from lowsky.core.deployment import Deployment
from lowsky.core.errors import LowskyError
from lowsky.gateway.refusals import RefusedError
from lowsky.store.uploads import pieces_of
from lowsky.v1.feeds_pb2 import OfferedFile, Upload

MAX_PHOTOS, MAX_PIECES = 10_000, 50_000
MAX_PIECE_BYTES, MAX_TELEMETRY_BYTES = 16 * 2**20, 256 * 2**20
LONGEST_NAME = 255


def check_contents(upload: Upload, deployment: Deployment, summed: bool) -> None:
    if upload.HasField("video") == bool(upload.photos):
        raise LowskyError("upload: should have either a video or photos")
    check_size("the flight", len(upload.photos), MAX_PHOTOS, "photos")
    check_size("the upload", len(pieces := pieces_of(upload)), MAX_PIECES, "pieces")
    for piece in pieces:
        if not piece.size or (summed and not re.fullmatch(r"[0-9a-f]{64}", piece.sha256)):
            raise LowskyError("each piece needs a size, and its SHA-256 in lower-case hex")
        check_size("a piece", piece.size, MAX_PIECE_BYTES)
    if upload.photos:
        _check_photos(upload, deployment)
        return
    _check_file("the file", upload.video, deployment.max_upload_bytes)
    if upload.HasField("telemetry"):
        check_name("telemetry.name", upload.telemetry.name)
        _check_file("the telemetry file", upload.telemetry, MAX_TELEMETRY_BYTES)


def check_name(field: str, name: str) -> None:
    if not (0 < len(name) <= LONGEST_NAME and name.isprintable()):
        raise LowskyError(f"{field}: should be 1 to {LONGEST_NAME} printable characters")


def check_size(what: str, size: int, most: int, unit: str = "bytes") -> None:
    if size > most:
        raise RefusedError(StatusCode.RESOURCE_EXHAUSTED, f"{what} is over the limit of {most:,} {unit}")


def _check_photos(upload: Upload, deployment: Deployment) -> None:
    """An empty photo passes: like any that can't be read, it is reported when its turn comes."""
    if upload.HasField("telemetry"):
        raise LowskyError("telemetry: goes with a video; a photo has its pose in its tags")
    for photo in upload.photos:
        check_name("a photo's name", photo.name)
        check_size(photo.name, _size(photo), slot_bytes(deployment.max_frame_pixels))
    check_size("the flight", sum(map(_size, upload.photos)), deployment.max_upload_bytes)
    ((name, times),) = Counter(photo.name for photo in upload.photos).most_common(1)
    if times > 1:
        raise LowskyError(f"{times} photos are named {name!r}")


def _check_file(what: str, file: OfferedFile, most: int) -> None:
    if not file.pieces:
        raise LowskyError(f"{what} is empty")
    check_size(what, _size(file), most)


def _size(file: OfferedFile) -> int:
    return sum(piece.size for piece in file.pieces)
