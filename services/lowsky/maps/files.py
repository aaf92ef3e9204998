"""Opens a local map file or an archive of them, and hands it to its format's reader."""

import zlib
from collections.abc import Callable
from io import BytesIO
from pathlib import Path, PurePath
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile

from lowsky.core.errors import LowskyError
from lowsky.maps.features import Feature
from lowsky.maps.geojson import read_geojson
from lowsky.maps.markup import read_markup
from lowsky.maps.table import read_table

LARGEST_MB = 256

_READERS = {".geojson": read_geojson, ".json": read_geojson, ".kml": read_markup, ".gpx": read_markup}
_TABLES = (".csv", ".tsv", ".txt")
_COMPANIONS = {".shp": (".shx", ".dbf", ".prj", ".cpg"), ".gpkg": (".gpkg-wal",)}
_ARCHIVES = (".zip", ".kmz", ".shz")
_ZIPPED = (".shp", ".gpkg", ".kml", ".gpx", ".geojson")


def read_features(path: Path) -> list[Feature]:
    suffix = path.suffix.lower()
    if suffix not in (*_READERS, *_TABLES, *_COMPANIONS, *_ARCHIVES):
        raise LowskyError("should be a .geojson, .kml, .kmz, .shp, .zip, .gpkg, .gpx or .csv file")
    content = _content(path)
    if suffix in _ARCHIVES:
        return _unzipped(content)

    def beside(ending: str) -> bytes | None:
        others = (path.with_suffix(ending), path.with_suffix(ending.upper()))
        return next((_content(other) for other in others if other.exists()), None)

    return _parsed(path, content, beside)


def _parsed(path: PurePath, content: bytes, beside: Callable[[str], bytes | None]) -> list[Feature]:
    suffix = path.suffix.lower()
    if not content:
        raise LowskyError("is empty")
    if suffix not in _COMPANIONS:
        return _READERS.get(suffix, read_table)(content)
    from lowsky.maps.layers import read_layers

    companions = {ending: found for ending in _COMPANIONS[suffix] if (found := beside(ending))}
    return read_layers(suffix, path.stem, {suffix: content} | companions)


def _content(path: Path) -> bytes:
    _check_size(path.stat().st_size)
    if not path.is_file():
        raise LowskyError("should be a file")
    return path.read_bytes()


def _check_size(size: int) -> None:
    if size > LARGEST_MB * 2**20:
        raise LowskyError(f"holds over {LARGEST_MB} MB; export only the lines or zones that are needed")


def _unzipped(content: bytes) -> list[Feature]:
    wanted = (*_ZIPPED, *_COMPANIONS[".shp"])
    try:
        with ZipFile(BytesIO(content)) as archive:
            members = [
                member
                for member in archive.infolist()
                if member.filename.lower().endswith(wanted)
                and not PurePath(member.filename).name.startswith("._")  # macOS's attributes
            ]
            _check_size(sum(member.file_size for member in members))
            if {member.compress_type for member in members} - {ZIP_STORED, ZIP_DEFLATED}:
                raise BadZipFile("zip it again with the usual method, Deflate")  # no other stops at a size
            files = {
                PurePath(member.filename): archive.open(member).read(member.file_size) for member in members
            }
    except (BadZipFile, EOFError, NotImplementedError, RuntimeError, ValueError, zlib.error) as error:
        cause = "it has a password" if "password" in str(error) else error
        raise LowskyError(f"can't be unzipped: {cause}") from None
    maps = [path for path in files if path.suffix.lower() in _ZIPPED]
    if not maps:
        raise LowskyError("holds no Shapefile, GeoPackage, KML, GPX or GeoJSON file")
    return [feature for path in maps for feature in _member(path, files)]


def _member(path: PurePath, files: dict[PurePath, bytes]) -> list[Feature]:
    def beside(ending: str) -> bytes | None:
        return files.get(path.with_suffix(ending)) or files.get(path.with_suffix(ending.upper()))

    try:
        return _parsed(path, files[path], beside)
    except LowskyError as error:
        raise LowskyError(f"{path}: {error}") from None
