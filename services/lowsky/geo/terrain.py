"""A terrain model in a GeoTIFF file, read a tile at a time."""

import math
import warnings
from functools import lru_cache
from pathlib import Path

import numpy as np
import pyproj
import rasterio
from numpy.typing import ArrayLike
from rasterio.errors import RasterioError

from lowsky.core.errors import LowskyError
from lowsky.core.messages import Floats
from lowsky.core.place import HeightKind
from lowsky.core.settings import GROUND_RANGE
from lowsky.geo.earth import to_ecef

TILE = 256  # cells a side
KEPT_TILES = 256  # 68 MB
ERROR_PER_CELL = 0.2  # the global 30 m models are good to about 6 m
LEAST_ERROR_M, MOST_ERROR_M = 0.5, 20.0
FOOT_M = 0.3048
GDAL_OPTIONS = {
    "GDAL_DISABLE_READDIR_ON_OPEN": "EMPTY_DIR",  # a file beside the model could name a remote source
    "GTIFF_REPORT_COMPD_CS": "YES",  # the vertical datum too
    "GDAL_CACHEMAX": 64 * 2**20,  # by default it fills a twentieth of the memory
}


class Terrain:
    def __init__(self, path: str) -> None:
        self._path = path
        self._file = _open(path)
        self._tile = lru_cache(KEPT_TILES)(self._read_tile)
        self._to_map = np.reshape(self._file.transform, (3, 3))
        self._to_cells = np.reshape(~self._file.transform, (3, 3))
        pyproj.network.set_network_enabled(False)  # type: ignore[attr-defined]
        try:
            crs = pyproj.CRS(self._file.crs.to_wkt(version="WKT2_2019"))
            self._from_degrees = pyproj.Transformer.from_crs(4326, crs.to_2d(), always_xy=True)
        except pyproj.exceptions.ProjError:
            raise LowskyError(f"{path}: its coordinate system isn't tied to the Earth") from None
        self._is_in_degrees = crs.is_geographic
        self.kind = _declared_kind(crs)
        self._unit_m, self.notes = _height_unit(crs, self._file.units[0])

        width, height = self._file.width, self._file.height
        centre, right, below = self._ecef(width / 2 + np.array([0, 1, 0]), height / 2 + np.array([0, 0, 1]))
        sides = math.dist(centre, right), math.dist(centre, below)
        if not min(sides) > 0:
            raise LowskyError(f"{path}: its coordinates don't fit its coordinate system")
        self.cell_m = min(sides)
        self.error_m = min(max(ERROR_PER_CELL * max(sides), LEAST_ERROR_M), MOST_ERROR_M)
        self._centre, self._radius_m = centre, math.hypot(sides[0] * width, sides[1] * height)

    def reach_m(self, lat: float, lon: float) -> float:
        """No part of the model is farther from this point."""
        return math.dist(to_ecef(lat, lon), self._centre) + self._radius_m

    def heights(self, lats: ArrayLike, lons: ArrayLike) -> Floats:
        """In metres, interpolated between the cells' centres. NaN where the model has none."""
        shape = np.shape(lats)
        xs, ys = self._from_degrees.transform(np.array(lons, float), np.array(lats, float))
        xs, ys = np.ravel(xs), np.ravel(ys)
        with np.errstate(invalid="ignore"):  # a point beyond the projection's reach is infinite
            if self._is_in_degrees:  # a model may count from 0 to 360, or straddle 180
                west = min(self._file.bounds.left, self._file.bounds.right)
                xs = (xs - west) % 360 + west
            columns, rows, _ = self._to_cells @ (xs, ys, np.ones(len(xs)))
        width, height = self._file.width, self._file.height
        inside = np.flatnonzero((columns >= 0) & (columns <= width) & (rows >= 0) & (rows <= height))
        cells = np.stack([rows[inside], columns[inside]]) - 0.5
        cells = cells.clip(0, [[height - 1], [width - 1]])
        tiles = (cells // TILE).astype(int)
        numbers = tiles[0] * width + tiles[1]
        heights = np.full(len(xs), np.nan)
        for number in np.unique(numbers).tolist():
            here = numbers == number
            heights[inside[here]] = _interpolated(self._tile(*divmod(number, width)), cells[:, here] % TILE)
        return heights.reshape(shape)

    def _ecef(self, columns: Floats, rows: Floats) -> Floats:
        xs, ys, _ = self._to_map @ (columns, rows, np.ones(len(rows)))
        lons, lats = self._from_degrees.transform(xs, ys, direction="INVERSE")
        with np.errstate(invalid="ignore"):
            return to_ecef(lats, lons)

    def _read_tile(self, down: int, across: int) -> Floats:
        """It overlaps the next tiles by a cell, so that no point needs two."""
        top, left = down * TILE, across * TILE
        bottom, right = min(top + TILE + 1, self._file.height), min(left + TILE + 1, self._file.width)
        try:
            with rasterio.Env(**GDAL_OPTIONS):
                stored = self._file.read(1, window=((top, bottom), (left, right)), masked=True)
        except RasterioError:
            raise LowskyError(f"{self._path}: the file is damaged or cut short") from None
        heights = stored.astype(float).filled(np.nan) * self._file.scales[0] + self._file.offsets[0]
        heights *= self._unit_m
        heights[(heights < GROUND_RANGE[0]) | (heights > GROUND_RANGE[1])] = np.nan  # undeclared voids
        return np.pad(heights.astype(np.float32), (0, 1), mode="edge")


def _open(path: str) -> rasterio.DatasetReader:
    if not Path(path).is_file():
        raise LowskyError(f"{path}: no such file")
    try:
        with rasterio.Env(**GDAL_OPTIONS), warnings.catch_warnings(action="ignore"):
            file = rasterio.open(Path(path).resolve(), driver="GTiff")
    except RasterioError:
        raise LowskyError(f"{path}: not a GeoTIFF file") from None
    if not file.crs or file.transform.is_identity or file.transform.is_degenerate:
        raise LowskyError(f"{path}: declares no coordinate system; set one with `gdal_edit -a_srs`")
    if file.count >= 3:
        raise LowskyError(f"{path}: has {file.count} bands, so it's a picture and not a terrain model")
    return file


def _declared_kind(crs: pyproj.CRS) -> HeightKind | None:
    if crs.is_vertical:
        return "above_sea_m"
    return "above_ellipsoid_m" if len(crs.axis_info) == 3 else None


def _height_unit(crs: pyproj.CRS, band_unit: str | None) -> tuple[float, tuple[str, ...]]:
    """Metres in one unit of height, and what was assumed."""
    if len(crs.axis_info) == 3:
        return crs.axis_info[2].unit_conversion_factor, ()
    unit = (band_unit or "").lower()
    if any(name in unit for name in ("ft", "foot", "feet")):
        return FOOT_M, ()
    if not unit and math.isclose(crs.axis_info[0].unit_conversion_factor, FOOT_M, rel_tol=1e-4):
        return FOOT_M, ("the terrain model's heights are taken to be in feet, as its coordinates are",)
    return {"cm": 0.01, "dm": 0.1, "mm": 0.001}.get(unit, 1.0), ()


def _interpolated(tile: Floats, cells: Floats) -> Floats:
    """Bilinear. Beside a void, the cells that have a height share its weight."""
    (row, column), (down, across) = cells.astype(int), cells % 1
    corners = tile[[row, row, row + 1, row + 1], [column, column + 1, column, column + 1]]
    weights = np.array([(1 - down) * (1 - across), (1 - down) * across, down * (1 - across), down * across])
    weights[np.isnan(corners)] = 0
    total = weights.sum(0)
    return np.nansum(corners * weights, 0) / np.where(total >= 0.5, total, np.nan)  # type: ignore[no-any-return]
