"""Reads Shapefiles and GeoPackages, through GDAL."""

import warnings
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pyogrio
import shapely
from pyogrio.errors import DataLayerError, DataSourceError

from lowsky.core.errors import LowskyError
from lowsky.maps.features import Feature

_MEASURED_LINES = ("01D207", "01D507", "01BA0B", "01BD0B")  # as WKB starts: (multi) line string M and ZM


def read_layers(suffix: str, stem: str, files: dict[str, bytes]) -> list[Feature]:
    """Takes the content of the file and its companions, by suffix.

    GDAL gets a copy under a plain name, as it reads addresses and archives into a path's punctuation.
    """
    _check_kind(suffix, files)
    with TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        for ending, content in files.items():
            Path(folder, "map" + ending).write_bytes(content)
        path = Path(folder, "map" + suffix)
        try:
            layers = [name for name, shape in pyogrio.list_layers(path) if shape]
            return [
                feature
                for layer in layers
                for feature in _layer(path, layer, stem if suffix == ".shp" else layer)
            ]
        except (DataLayerError, DataSourceError, shapely.errors.ShapelyError) as error:
            cause = " ".join(str(error).replace(str(path.with_suffix("")), stem).split())
            raise LowskyError(f"is damaged: {cause}") from None


def _check_kind(suffix: str, files: dict[str, bytes]) -> None:
    """GDAL picks its driver by content, and some of its drivers reach the network."""
    start = files[suffix][:100]
    if suffix == ".gpkg":
        if not (start.startswith(b"SQLite format 3\0") and start[68:70] == b"GP"):
            raise LowskyError("isn't a GeoPackage")
    elif not start.startswith(b"\0\0\x27\x0a"):
        raise LowskyError("isn't a Shapefile")
    elif ".shx" not in files:
        raise LowskyError("its .shx file is missing; keep the .shp, .shx, .dbf and .prj together")
    elif int.from_bytes(start[24:28]) * 2 > len(files[suffix]):  # GDAL would give null geometries
        raise LowskyError("is cut short")


def _layer(path: Path, layer: str, title: str) -> list[Feature]:
    about, _, shapes, columns = pyogrio.raw.read(path, layer=layer, datetime_as_string=True)
    if "Line" in about["geometry_type"] or about["geometry_type"] == "Unknown":
        shapes = _with_measures(path, layer, shapes)
    crs = None if "Undefined" in (about["crs"] or "") else about["crs"]  # a GeoPackage's word for none
    features = []
    rows = zip(shapely.from_wkb(shapes, on_invalid="fix"), *(c.tolist() for c in columns), strict=True)
    for shape, *values in rows:
        features.append(Feature(dict(zip(about["fields"], values, strict=True)), title, crs))
        features[-1].add(shape)
    return features


def _with_measures(path: Path, layer: str, shapes: Any) -> list[Any]:
    """pyogrio drops M values, but GDAL's SQL keeps them."""
    column = pyogrio.read_info(path, layer=layer)["geometry_name"] or "geometry"
    column, table = (name.replace('"', '""') for name in (column, layer))
    query = f'SELECT hex(ST_AsBinary("{column}")) AS shape FROM "{table}"'
    options = {"ADJUST_GEOM_TYPE": "NO"} if path.suffix == ".shp" else {}  # or the first shape decides
    measured = pyogrio.raw.read(path, sql=query, sql_dialect="SQLITE", read_geometry=False, **options)[3]
    return [
        bytes.fromhex(text) if text and text.startswith(_MEASURED_LINES) else shape
        for shape, text in zip(shapes, measured[0] if len(shapes) else (), strict=True)
    ]
