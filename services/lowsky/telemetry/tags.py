"""A photo's EXIF and XMP tags, as one table."""

import math
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element

from defusedxml import ElementTree
from PIL import ExifTags, Image, UnidentifiedImageError

from lowsky.core.errors import SourceError
from lowsky.video.still import FORMATS, PILLOWS_ERRORS

RDF = "{http://www.w3.org/1999/02/22-rdf-syntax-ns#}"
DEEPEST = 12
LONGEST_NAME = 100  # a structure's name is repeated in each field's


@contextmanager
def opened(path: Path) -> Iterator[Image.Image]:
    try:
        with (
            warnings.catch_warnings(action="ignore"),
            path.open("rb") as file,
            Image.open(file, formats=FORMATS) as image,
        ):
            yield image
    except UnidentifiedImageError:
        raise SourceError(f"{path}: not a JPEG, PNG, TIFF, WebP or BMP picture") from None
    except (*PILLOWS_ERRORS, Image.DecompressionBombError) as error:
        raise SourceError(f"{path}: {getattr(error, 'strerror', None) or error}") from None


class Tags:
    """EXIF tags go by Pillow's names. XMP tags go by theirs without the namespace, which differs between
    makers and firmware, and a structure's fields are "Structure/Field". EXIF wins where both have a name."""

    def __init__(self, path: Path) -> None:
        self.notes: list[str] = []
        with opened(path) as image:
            exif = image.getexif()
            # As stored. Pillow gives a TIFF's size as displayed.
            is_swapped = image.format == "TIFF" and exif.get(ExifTags.Base.Orientation) in (5, 6, 7, 8)
            self.size_wh = (image.height, image.width) if is_swapped else image.size
            self.xmp = self._read_xmp(image.info.get("xmp", b""))
            camera = self._read_exif(lambda: exif) | self._read_exif(lambda: exif.get_ifd(ExifTags.IFD.Exif))
            gps = self._read_exif(lambda: exif.get_ifd(ExifTags.IFD.GPSInfo))
        self._values: dict[str, Any] = {
            **self.xmp,
            **{ExifTags.TAGS.get(tag, ""): value for tag, value in camera.items()},
            **{ExifTags.GPSTAGS.get(tag, ""): value for tag, value in gps.items()},
        }

    def text(self, name: str) -> str:
        value = self._values.get(name, "")
        return str(value[0] if isinstance(value, bytes) and len(value) == 1 else value).strip("\0 \n\t")

    def numbers(self, name: str) -> list[float]:
        value = self._values.get(name, ())
        parts = value.split(",") if isinstance(value, str) else value if isinstance(value, tuple) else [value]
        return to_numbers(parts)

    def number(self, *names: str, within: tuple[float, float] = (-1e7, 1e7)) -> float | None:
        """The first of these tags that holds a possible value."""
        values = (value for name in names for value in self.numbers(name)[:1])
        return next((value for value in values if within[0] <= value <= within[1]), None)

    def _read_exif(self, directory: Callable[[], Mapping[int, Any]]) -> dict[int, Any]:
        try:
            return dict(directory())
        except PILLOWS_ERRORS:
            self.notes.append("some of the photo's EXIF tags are damaged")
            return {}

    def _read_xmp(self, packet: bytes) -> dict[str, str]:
        start, end = packet.find(b"<"), packet.rfind(b">") + 1  # makers pad it with NULs
        if start < 0:
            return {}
        try:
            root = ElementTree.fromstring(packet[start:end].decode(errors="replace"), forbid_dtd=True)
        except ElementTree.ParseError, ValueError:
            self.notes.append("the photo's XMP tags are damaged")
            return {}
        top = next(root.iter(f"{RDF}RDF"), root)
        return dict(_flattened(top, (), 0))


def to_numbers(parts: Any) -> list[float]:
    """From numbers, decimals or fractions. Nothing, unless every part is a finite number."""
    with suppress(ValueError, TypeError, ArithmeticError):
        numbers = [_number(part) for part in parts]
        if all(map(math.isfinite, numbers)):
            return numbers
    return []


def _number(part: Any) -> float:
    if not isinstance(part, str):
        return float(part)
    above, _, below = part.strip("\0").partition("/")
    return float(above) / float(below or 1)


def _flattened(element: Element, path: tuple[str, ...], depth: int) -> Iterator[tuple[str, str]]:
    for name, value in element.attrib.items():
        if not name.startswith(RDF):
            yield "/".join((*path, _local(name))), value
    if items := element.findall(f"{RDF}li"):
        yield "/".join(path), ",".join(item.text or "" for item in items)
    elif len(element) and depth < DEEPEST:
        for child in element:
            below = path if child.tag.startswith(RDF) else (*path, _local(child.tag))
            yield from _flattened(child, below, depth + 1)
    elif path and element.text:
        yield "/".join(path), element.text.strip()


def _local(name: str) -> str:
    return name.rpartition("}")[2][:LONGEST_NAME]
