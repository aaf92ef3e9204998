"""A caller's picture. Its size is checked before any of it is decoded."""

import struct

import cv2
import numpy as np
from grpc import StatusCode

from lowsky.core.errors import LowskyError
from lowsky.core.messages import Pixels
from lowsky.gateway.refusals import RefusedError
from lowsky.v1.common_pb2 import PIXEL_FORMAT_BGR24, PIXEL_FORMAT_GRAY8, PIXEL_FORMAT_RGB24, Picture

JPEG_QUALITY = 95
LONGEST_SIDE = 65_500  # JPEG's limit
_CHANNELS = {PIXEL_FORMAT_GRAY8: 1, PIXEL_FORMAT_BGR24: 3, PIXEL_FORMAT_RGB24: 3}
_PNG_START = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"
_JPEG_FRAME_MARKERS = set(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
_JPEG_MOST_SEGMENTS = 10_000


def as_file(picture: Picture, max_pixels: int) -> bytes:
    """A JPEG or PNG file passes as it is."""
    if not picture.pixel_format:
        return _checked_file(picture.data, max_pixels)
    pixels = _raw_pixels(picture, max_pixels)
    return cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1].tobytes()


def as_bgr(picture: Picture, max_pixels: int) -> Pixels:
    """As displayed: OpenCV applies a file's EXIF orientation."""
    if picture.pixel_format:
        pixels = _raw_pixels(picture, max_pixels)
        return cv2.cvtColor(pixels, cv2.COLOR_GRAY2BGR) if pixels.shape[2] == 1 else pixels
    data = np.frombuffer(_checked_file(picture.data, max_pixels), np.uint8)
    if (bgr := cv2.imdecode(data, cv2.IMREAD_COLOR)) is None:
        raise LowskyError("picture: the file is damaged")
    return bgr


def _raw_pixels(picture: Picture, max_pixels: int) -> Pixels:
    """Grey or BGR."""
    if picture.pixel_format not in _CHANNELS:
        raise LowskyError(f"picture: {picture.pixel_format} is not a pixel format")
    width, height, data = picture.width, picture.height, picture.data
    _check_size(width, height, max_pixels)
    if len(data) != (due := width * height * _CHANNELS[picture.pixel_format]):
        raise LowskyError(
            f"picture: {width} x {height} in this format takes {due:,} bytes, not {len(data):,}"
        )
    pixels = np.frombuffer(data, np.uint8).reshape(height, width, -1)
    return cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR) if picture.pixel_format == PIXEL_FORMAT_RGB24 else pixels


def _checked_file(data: bytes, max_pixels: int) -> bytes:
    try:
        if data.startswith(_PNG_START):
            width, height = struct.unpack_from(">II", data, len(_PNG_START))
        elif data.startswith(b"\xff\xd8"):
            width, height = _jpeg_size(data)
        else:
            raise LowskyError("picture: should be a JPEG or PNG file, or have a pixel format")
    except struct.error:
        raise LowskyError("picture: the file is cut short") from None
    _check_size(width, height, max_pixels)
    return data


def _jpeg_size(data: bytes) -> tuple[int, int]:
    """Steps from segment to segment, since one of them may hold a thumbnail with a size of its own."""
    place = 2
    for _ in range(_JPEG_MOST_SEGMENTS):
        lead, marker, length = struct.unpack_from(">BBH", data, place)
        if lead != 0xFF or marker < 0xC0 or 0xD0 <= marker <= 0xDA:  # these have no length, or come later
            break
        if marker in _JPEG_FRAME_MARKERS:
            height, width = struct.unpack_from(">HH", data, place + 5)
            return width, height
        place += 1 if marker == 0xFF else 2 + length  # FF is padding
    raise LowskyError("picture: the file is damaged")


def _check_size(width: int, height: int, max_pixels: int) -> None:
    if not width or not height:
        raise LowskyError("picture: its width and height should be above 0")
    if width * height > max_pixels or max(width, height) > LONGEST_SIDE:
        limit = f"{max_pixels:,} pixels" if width * height > max_pixels else f"{LONGEST_SIDE:,} pixels a side"
        message = f"picture: {width} x {height} is over the limit of {limit}"
        raise RefusedError(StatusCode.RESOURCE_EXHAUSTED, message)
