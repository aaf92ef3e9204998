"""A still picture's pixels, decoded no larger than they are needed."""

import io
import struct
import warnings
from pathlib import Path
from typing import Self

import cv2
import numpy as np
from PIL import ExifTags, Image, UnidentifiedImageError

from lowsky.core.errors import SourceError
from lowsky.core.messages import Pixels

FORMATS = ("JPEG", "PNG", "TIFF", "WEBP", "BMP")
PILLOWS_ERRORS = (OSError, ValueError, SyntaxError, LookupError, TypeError, struct.error)  # on damaged tags
JPEGS = ("JPEG", "MPO")  # DJI's hold a preview, which makes them MPO to Pillow
REDUCED = {
    8: cv2.IMREAD_REDUCED_COLOR_8,
    4: cv2.IMREAD_REDUCED_COLOR_4,
    2: cv2.IMREAD_REDUCED_COLOR_2,
    1: cv2.IMREAD_COLOR,
}
# By EXIF's Orientation: whether the picture is transposed, and how it is flipped after that.
TRANSPOSED = (5, 6, 7, 8)
FLIPS = {2: 1, 3: -1, 4: 0, 6: 1, 7: -1, 8: 0}
NEARLY = 1.15  # enlarging by this loses nothing that matters, and saves decoding four times the pixels


class Still:
    """Sizes and pixels are of the picture as displayed. Damage raises a `SourceError`."""

    def __init__(self, data: bytes, name: str) -> None:
        """A JPEG isn't decoded yet."""
        self._data, self._name = np.frombuffer(data, np.uint8), name
        self._decoded: dict[int, Pixels] = {}
        try:
            with (
                warnings.catch_warnings(action="ignore"),
                Image.open(io.BytesIO(data), "r", FORMATS) as image,
            ):
                self._is_jpeg = image.format in JPEGS
                self._orientation = image.getexif().get(ExifTags.Base.Orientation) if self._is_jpeg else None
                width, height = image.size
        except UnidentifiedImageError:
            raise SourceError(f"{name}: not a JPEG, PNG, TIFF, WebP or BMP picture") from None
        except (*PILLOWS_ERRORS, Image.DecompressionBombError) as error:
            raise SourceError(f"{name}: {error}") from None
        if not self._is_jpeg:
            height, width = self.bgr().shape[:2]
        self.size_wh = (height, width) if self._orientation in TRANSPOSED else (width, height)

    @classmethod
    def read(cls, path: Path, name: str | None = None) -> Self:
        try:
            return cls(path.read_bytes(), name or str(path))
        except OSError as error:
            raise SourceError(f"{name or path}: {error.strerror}") from None

    def bgr(self, step: float = 1.0) -> Pixels:
        """The whole picture, shrunk by about `step` at most."""
        shrinking = next((n for n in REDUCED if self._is_jpeg and n <= step * NEARLY), 1)
        if shrinking not in self._decoded:
            self._decoded[shrinking] = self._decode(REDUCED[shrinking])
        return self._decoded[shrinking]

    def _decode(self, flags: int) -> Pixels:
        bgr = cv2.imdecode(self._data, flags | cv2.IMREAD_IGNORE_ORIENTATION * self._is_jpeg)
        if bgr is None:
            raise SourceError(f"{self._name}: the picture is damaged or cut off")
        if self._orientation in TRANSPOSED:
            bgr = cv2.transpose(bgr)
        return cv2.flip(bgr, FLIPS[self._orientation]) if self._orientation in FLIPS else bgr
