"""Reads a CSV of coordinates: a row for each vertex, or a row for each shape in WKT."""

import csv
import io
import math
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import accumulate, islice

import numpy as np
import shapely

from lowsky.core.errors import LowskyError
from lowsky.core.rows import Row, rows_of
from lowsky.maps.cells import decimal_mark, read_angle, read_number
from lowsky.maps.columns import Columns, find_columns
from lowsky.maps.features import GRID, Feature, name_rank, plain_key
from lowsky.maps.measures import IN_METRES, measure_key, read_measure

DELIMITERS = ",;\t| "
HEADER_WITHIN = 50  # rows
MOST_COLUMNS = 1000
DEEPEST_WKT = 50  # GEOS has no limit of its own, and overflows the stack
LINE_KEY = re.compile("line|pipe|route|zone")
BLANKS = {"", "-", "--", "n/a", "na", "nan", "null", "none", "#n/a"}
_DIGIT = re.compile(r"\d")


def read_table(content: bytes) -> list[Feature]:
    csv.field_size_limit(max(csv.field_size_limit(), len(content)))  # a line in WKT is one long cell
    columns, rows = header_and_rows(content.decode("utf-8-sig"))
    if columns.kind == "wkt":
        return [_shape(row, columns) for row in rows]
    if columns.order is not None and all(cells[columns.order].isdecimal() for _, cells in rows):
        places = [float(cells[columns.order]) for _, cells in rows]
    else:
        places = [0.0] * len(rows)
    measure_name, measures = _measures(rows, columns)
    vertices = np.column_stack([*coordinates_of(rows, columns), measures])
    crs = GRID if columns.kind == "easting" else None
    features = []
    for name, members in _groups(rows, columns).items():
        if len(members) == 1:  # as from a slip in its name
            raise LowskyError(f"line {rows[members[0]][0]}: is the only row of {name or 'its line'!r}")
        if len({places[member] for member in members}) == len(members):
            members.sort(key=places.__getitem__)
        lines = [vertices[members]]
        features.append(
            Feature({"name": name}, crs=crs, lines=lines, measure_key=measure_name, may_be_ring=True)
        )
    return features


def header_and_rows(text: str) -> tuple[Columns, list[Row]]:
    for delimiter in DELIMITERS:
        rows = rows_of(io.StringIO(text, newline=""), delimiter)
        for _, cells in islice(rows, HEADER_WITHIN):
            if columns := find_columns(cells):
                return columns, _body(rows, columns)
    raise LowskyError(
        "needs a header row that names its columns: lat and lon, easting and northing, x and y, or WKT"
    )


def _body(rows: Iterator[Row], columns: Columns) -> list[Row]:
    """Without empty rows, notes, totals and repeats of the header."""
    body, width = [], len(columns.names)
    named = max(at for at, name in enumerate(columns.names, 1) if name)  # a spreadsheet may add 16,000 more
    if named > MOST_COLUMNS:
        raise LowskyError(f"has over {MOST_COLUMNS:,} columns")
    for line, cells in rows:
        if cells[:1] and cells[0].startswith("#") and not cells[0][1:2].isdigit():  # but "#12" names a point
            continue
        if any(cells[width:]):
            raise LowskyError(f"line {line}: has more cells than the header; put a decimal comma in quotes")
        cells += [""] * (named - len(cells))
        is_note = not any(cells[1:]) and cells[0][:1].isalpha() and columns.kind != "wkt"
        if not is_note and any(_DIGIT.search(cells[at]) for at in columns.shape) and cells != columns.names:
            body.append((line, cells))
    labels = [cells[0].lower().rstrip(":") for _, cells in body[-2:]]
    if len(set(labels)) == 2 and labels[1] in ("total", "sum", "grand total"):
        body.pop()
    if not body:
        raise LowskyError("has no rows with coordinates")
    return body


def coordinates_of(rows: list[Row], columns: Columns) -> list[list[float]]:
    xs, ys = columns.shape
    mark = decimal_mark(cells[at] for _, cells in rows for at in columns.shape)
    if columns.kind != "lon":
        return [column_of(rows, columns, at, lambda cell: read_number(cell, mark)) for at in (xs, ys)]
    lons = column_of(rows, columns, xs, lambda cell: read_angle(cell, "EW"))
    lats = column_of(rows, columns, ys, lambda cell: read_angle(cell, "NS"))
    far_from_zero = max(map(abs, lons + lats)) > 10
    for (line, _), lon, lat in zip(rows, lons, lats, strict=True):
        if abs(lon) <= 90 < abs(lat) <= 180:
            raise LowskyError(f"line {line}: {lat:g} is no latitude; swap the names of the two columns")
        if lon == lat == 0 and far_from_zero:
            raise LowskyError(f"line {line}: 0, 0 is far from the other rows; fill it in or remove the row")
    return [lons, lats]


def column_of(rows: list[Row], columns: Columns, at: int, read: Callable[[str], float]) -> list[float]:
    values = []
    for line, cells in rows:
        try:
            values.append(read(cells[at]))
        except (ValueError, LowskyError) as error:
            problem = (
                error if isinstance(error, LowskyError) else f"should be a number (found {cells[at][:40]!r})"
            )
            raise LowskyError(f"line {line}: {columns.names[at]}: {problem}") from None
    return values


def _measures(rows: list[Row], columns: Columns) -> tuple[str, list[float]]:
    """The chainage column, or else names such as "KP 31"."""
    keys = [
        (at, key) for at, name in enumerate(columns.names) if (key := measure_key(name)) and key.role == "at"
    ]
    for at, key in sorted(keys, key=lambda found: found[1].vague):
        try:
            return _measure_column(rows, columns, at)
        except LowskyError:
            if not key.vague:
                raise
    for at in _name_columns(columns):
        posts = [read_measure(cells[at]) for _, cells in rows]
        values = [
            post.number * post.unit_m if post and post.explicit and post.unit_m else math.nan
            for post in posts
        ]
        if np.isfinite(values).any():
            return "M", values
    return "M", [math.nan] * len(rows)


def _measure_column(rows: list[Row], columns: Columns, at: int) -> tuple[str, list[float]]:
    name, filled = columns.names[at], [cells[at] for _, cells in rows if cells[at].lower() not in BLANKS]
    spelled = [read_measure(cell) for cell in filled if not cell.replace(".", "").isdigit()]
    if spelled and len(spelled) == len(filled) and all(measure and measure.unit_m for measure in spelled):
        name = IN_METRES
    mark = decimal_mark([*filled, *(cells[other] for _, cells in rows for other in columns.shape)])
    column_unit_m = key.unit_m if (key := measure_key(name)) else None

    def read(cell: str) -> float:
        if cell.lower() in BLANKS:
            return math.nan
        try:
            return read_number(cell, mark or ".")
        except ValueError:
            measure = read_measure(cell)
            if not (measure and measure.unit_m):
                raise
            return measure.number * measure.unit_m / (column_unit_m or 1)

    return name, column_of(rows, columns, at, read)


def _name_columns(columns: Columns) -> list[int]:
    ranks = [(rank, at) for at, name in enumerate(columns.names) if (rank := name_rank(name)) is not None]
    return [at for _, at in sorted(ranks)]


def _groups(rows: list[Row], columns: Columns) -> dict[str, list[int]]:
    """The rows of each line. A name that is only on its first row, as from merged cells, carries down."""
    for at in _name_columns(columns):
        groups, name, first_spelled = defaultdict(list), "", dict[str, str]()
        for number, (_, cells) in enumerate(rows):
            if typed := " ".join(cells[at].split()):
                name = first_spelled.setdefault(unicodedata.normalize("NFKC", typed).casefold(), typed)
            groups[name].append(number)
        if len(groups) < len(rows) and (
            LINE_KEY.match(plain_key(columns.names[at])) or _names_lines(groups, rows, columns, at)
        ):
            return groups
    return {"": list(range(len(rows)))}


def _names_lines(groups: dict[str, list[int]], rows: list[Row], columns: Columns, at: int) -> bool:
    """A column such as `name` may name the points instead."""
    has_posts = any((post := read_measure(name)) and post.explicit for name in groups)
    lone = sum(len(members) == 1 for members in groups.values())
    if has_posts or "" in groups or 2 * lone >= len(groups):
        return False
    if lone:  # a slip in a line's name, or else points of a few kinds
        line = next(rows[members[0]][0] for members in groups.values() if len(members) == 1)
        raise LowskyError(
            f"line {line}: no other row has its {columns.names[at]}; correct it, or call the column point"
        )
    if len(groups) > 1 and not all(cells[at] for _, cells in rows):
        raise LowskyError(
            f"{columns.names[at]}: is filled in on only some rows; call the column line, zone or point"
        )
    return True


def _shape(row: Row, columns: Columns) -> Feature:
    line, cells = row
    system, _, text = cells[columns.shape[0]].rpartition(";")  # PostGIS writes SRID=25832;LINESTRING(...)
    feature = Feature(
        dict(zip(columns.names, cells, strict=False)), crs=system.upper().replace("SRID=", "EPSG:") or None
    )
    depths = accumulate(1 if bracket == "(" else -1 for bracket in re.findall("[()]", text))
    if max(depths, default=0) > DEEPEST_WKT:
        raise LowskyError(f"line {line}: is nested too deeply")
    try:
        feature.add(shapely.from_wkt(text, on_invalid="fix") or shapely.from_wkt(text))
    except shapely.errors.ShapelyError, NotImplementedError:
        raise LowskyError(
            f"line {line}: should hold a point, line or polygon in WKT (found {text[:40]!r})"
        ) from None
    return feature
