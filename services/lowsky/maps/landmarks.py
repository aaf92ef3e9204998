"""Reads a CSV of landmarks: a row for each, with its pixel, its coordinates and maybe its height."""

import re
from pathlib import Path

from lowsky.core.camera_settings import ALTITUDE_RANGE
from lowsky.core.errors import LowskyError
from lowsky.core.place import HeightKind
from lowsky.core.rows import Row
from lowsky.core.wording import printable
from lowsky.geo.landmarks import Landmark
from lowsky.maps.cells import decimal_mark, read_number
from lowsky.maps.columns import Columns
from lowsky.maps.features import plain_key
from lowsky.maps.table import BLANKS, column_of, coordinates_of, header_and_rows

MOST_LANDMARKS = 1000
LARGEST_MB = 1
_PIXEL_NAMES = (
    "(?:pixel|image|px)?(?:x|u|col|column)(?:px|pixels?)?",
    "(?:pixel|image|px)?(?:y|v|row)(?:px|pixels?)?",
)
_HEIGHT_NAMES: dict[HeightKind, str] = {
    "above_sea_m": "(?:abovesea|elevation|ele|amsl|msl)m?",
    "above_ellipsoid_m": "(?:aboveellipsoid|hae)m?",
    "above_ground_m": "(?:aboveground|agl)m?",
}
_VAGUE_HEIGHT = "(?:height|alt|h|z|elev|above).*(?<!zone)"


def read_landmarks(path: Path) -> list[Landmark]:
    try:
        if path.stat().st_size > LARGEST_MB * 2**20:
            raise LowskyError(f"holds over {LARGEST_MB} MB; a dozen landmarks are enough")
        return _landmarks(*header_and_rows(path.read_text("utf-8-sig")))
    except OSError as error:
        raise LowskyError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise LowskyError(f"{path}: isn't UTF-8 text; save it as UTF-8") from None
    except LowskyError as error:
        raise LowskyError(f"{path}: {error}") from None


def _landmarks(columns: Columns, rows: list[Row]) -> list[Landmark]:
    across, down = (_find(columns, names) for names in _PIXEL_NAMES)
    if columns.kind != "lon" or across is None or down is None:
        raise LowskyError("needs the columns x and y, for the pixel, and lat and lon")
    if len(rows) > MOST_LANDMARKS:
        raise LowskyError(f"has over {MOST_LANDMARKS:,} landmarks; a dozen are enough")
    kinds = {at: kind for kind, names in _HEIGHT_NAMES.items() if (at := _find(columns, names)) is not None}
    if not kinds and (vague := _find(columns, _VAGUE_HEIGHT)) is not None:
        raise LowskyError(
            f"the column {columns.names[vague]!r} doesn't say what it is counted from; "
            f"give it in metres, and name it {' or '.join(_HEIGHT_NAMES)}"
        )
    mark = decimal_mark(cells[at] for _, cells in rows for at in (*columns.shape, across, down, *kinds))
    xs, ys = (column_of(rows, columns, at, lambda cell: read_number(cell, mark)) for at in (across, down))
    heights: dict[int, tuple[float, HeightKind]] = {}  # by line
    for at, kind in kinds.items():
        filled = [row for row in rows if row[1][at].lower() not in BLANKS]
        values = column_of(filled, columns, at, lambda cell: read_number(cell.removesuffix("m"), mark))
        heights |= {line: (value, kind) for (line, _), value in zip(filled, values, strict=True)}
    named = _find(columns, "(?:landmark)?(?:name|label|id)|landmark")
    landmarks = []
    for (line, cells), x, y, lon, lat in zip(rows, xs, ys, *coordinates_of(rows, columns), strict=True):
        if not (abs(lat) <= 90 and abs(lon) <= 360):
            raise LowskyError(f"line {line}: {lat:g}, {lon:g} is no latitude and longitude")
        if line in heights and not ALTITUDE_RANGE[0] <= heights[line][0] <= ALTITUDE_RANGE[1]:
            raise LowskyError(f"line {line}: {heights[line][0]:g} m is no possible height")
        name = printable(" ".join(cells[named].split())) if named is not None else ""
        landmarks.append(Landmark(name or f"line {line}", (x, y), lat, lon, heights.get(line)))
    return landmarks


def _find(columns: Columns, names: str) -> int | None:
    found = [at for at, name in enumerate(columns.names) if re.fullmatch(names, plain_key(name))]
    if len(found) > 1:
        raise LowskyError(
            f"the columns {' and '.join(repr(columns.names[at]) for at in found)} mean the same"
        )
    return found[0] if found else None
