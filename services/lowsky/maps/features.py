"""What every format's reader gives: shapes with attributes, and how their names are found."""

import re
import unicodedata
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import numpy as np
import shapely

from lowsky.core.messages import Floats

WGS_84 = "EPSG:4326"
GRID = "grid"  # in place of a system: the file says only that its numbers are projected
NO_MEASURE = -1e38  # a Shapefile's gaps lie below this

# The best first.
NAME_KEYS = (
    *("linename", "pipelinename", "pipename", "routename", "zonename", "name"),
    *("line", "pipeline", "route", "zone", "title", "label", "nom", "nombre", "nome", "naam", "bezeichnung"),
    *("lineid", "pipelineid", "routeid", "zoneid", "lineno", "linenumber"),
)
_ANOTHER_NAME = re.compile(r"(?!oper|own|comp|user|file|layer|state|count).*name")


@dataclass
class Feature:
    """Each array is (n, 3): x or longitude, y or latitude, and the measure M or NaN."""

    attributes: dict[str, Any]
    layer: str = ""  # or folder
    crs: str | None = WGS_84  # None if the file declares none
    points: list[Floats] = field(default_factory=list)
    lines: list[Floats] = field(default_factory=list)
    polygons: list[list[Floats]] = field(default_factory=list)  # each a shell, then its holes
    measure_key: str = "M"  # what the file calls its measures
    may_be_ring: bool = False  # the format can't say whether its lines are outlines

    def add(self, shape: shapely.Geometry | None) -> None:
        if isinstance(shape, shapely.Point):
            self.points.append(_vertices_of(shape))
        elif isinstance(shape, shapely.LineString):
            self.lines.append(_vertices_of(shape))
        elif isinstance(shape, shapely.Polygon):
            self.polygons.append([_vertices_of(ring) for ring in shapely.get_rings(shape)])
        elif shape is not None:
            for part in shapely.get_parts(shape):
                self.add(part)

    def arrays(self) -> list[Floats]:
        return [*self.points, *self.lines, *(ring for rings in self.polygons for ring in rings)]

    @property
    def name(self) -> str | None:
        names = [
            (rank, text)
            for key, value in self.attributes.items()
            if (rank := name_rank(key)) is not None and (text := _as_name(value))
        ]
        return min(names, key=lambda name: name[0])[1] if names else None


def vertices(positions: Any) -> Floats:
    """From (x, y, ...) positions. Heights are dropped."""
    found = np.full((len(positions), 3), np.nan)
    found[:, 0] = [float(position[0]) for position in positions]
    found[:, 1] = [float(position[1]) for position in positions]
    return found


@lru_cache(1024)
def plain_key(key: str) -> str:
    """Line_Name, "line name" and LINENAME are one key."""
    return re.sub(r"[\W_]", "", key.casefold())


@lru_cache(1024)
def name_rank(key: str) -> int | None:
    key = plain_key(key)
    if key in NAME_KEYS:
        return NAME_KEYS.index(key)
    return len(NAME_KEYS) if _ANOTHER_NAME.fullmatch(key) else None


def _vertices_of(shape: shapely.Geometry) -> Floats:
    found = shapely.get_coordinates(shape, include_m=True)
    found[found[:, 2] < NO_MEASURE, 2] = np.nan
    return found


def _as_name(value: Any) -> str:
    if isinstance(value, float):  # GDAL gives a column of whole numbers with gaps as floats
        return f"{value:.15g}" if np.isfinite(value) else ""
    text = str(value) if isinstance(value, str | int) else ""
    return unicodedata.normalize("NFC", " ".join(text.split()))  # as it would be typed in a rule
