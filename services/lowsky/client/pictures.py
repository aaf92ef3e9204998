"""Puts arrays, files and frames into messages."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from lowsky.client.target import StrPath
from lowsky.core.errors import LowskyError
from lowsky.rpc.channels import MAX_MESSAGE_BYTES
from lowsky.v1.common_pb2 import PIXEL_FORMAT_BGR24, PIXEL_FORMAT_GRAY8, Picture, Pose
from lowsky.v1.feeds_pb2 import PushFramesRequest

# Grey or BGR pixels, or a JPEG or PNG file's bytes or path.
type PictureLike = NDArray[np.uint8] | bytes | StrPath
_FORMATS = {(): PIXEL_FORMAT_GRAY8, (1,): PIXEL_FORMAT_GRAY8, (3,): PIXEL_FORMAT_BGR24}


@dataclass(frozen=True)
class Frame:
    """A picture to push, with what is known of it. A time without a zone is local."""

    picture: PictureLike
    captured_at: datetime | None = None
    pose: Pose | None = None


def as_picture(picture: PictureLike) -> Picture:
    if isinstance(picture, np.ndarray):
        message = _from_pixels(picture)
    elif isinstance(picture, bytes | bytearray | memoryview):
        message = Picture(data=bytes(picture))
    else:
        with Path(picture).open("rb") as file:
            message = Picture(data=file.read(MAX_MESSAGE_BYTES))
    if message.ByteSize() >= MAX_MESSAGE_BYTES:
        raise LowskyError(f"a picture must be under {MAX_MESSAGE_BYTES // 2**20} MiB")
    return message


def push_requests(feed_id: str, frames: Iterable[Frame | PictureLike]) -> Iterator[PushFramesRequest]:
    for given in frames:
        frame = given if isinstance(given, Frame) else Frame(given)
        request = PushFramesRequest(feed=feed_id, picture=as_picture(frame.picture), pose=frame.pose)
        if frame.captured_at:
            request.captured_at.FromDatetime(frame.captured_at.astimezone(UTC))
        yield request
        feed_id = ""
    if feed_id:  # there were no frames
        yield PushFramesRequest(feed=feed_id)


def _from_pixels(pixels: NDArray[np.uint8]) -> Picture:
    if pixels.dtype != np.uint8 or pixels.ndim < 2 or pixels.shape[2:] not in _FORMATS:
        found = f"{pixels.dtype} {pixels.shape}"
        raise LowskyError(f"a picture should be uint8 (height, width) or (height, width, 3), not {found}")
    height, width = pixels.shape[:2]
    return Picture(data=pixels.tobytes(), pixel_format=_FORMATS[pixels.shape[2:]], width=width, height=height)
