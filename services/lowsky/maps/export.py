"""Writes event records for mapping programs and spreadsheets, one event at a time."""

import csv
import io
import json
import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import fields
from html import escape
from typing import Any

from lowsky.core.errors import LowskyError
from lowsky.core.messages import ALWAYS_STORED, Event
from lowsky.core.patrol import Stretch

type Record = dict[str, Any]

FORMATS = ("geojson", "kml", "csv")
VERSION = 1
BYTE_ORDER_MARK = "\ufeff"  # without it, Excel doesn't read UTF-8

_TYPES = {field.name: field.type for field in fields(Event) if field.name != "merged_into"}
# Streaming needs the columns before the records are seen, so whatever else these hold goes into `more`.
COLUMNS = (*dict.fromkeys([*ALWAYS_STORED, *_TYPES]), "more")
STRETCH_COLUMNS = ("line", "from_m", "to_m", "length_m", "reason")
_KML_TYPES: dict[object, str] = {float: "double", float | None: "double", int: "int"}
_KML_COLOURS = {"critical": "ff2828dc", "high": "ff0a78f5", "medium": "ff28d2f0", "low": "ffe68c28"}  # ABGR
_NOT_TEXT = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")  # to XML or to UTF-8
_FORMULA = re.compile(r"\s*[-=+@]|[\t\r]")


def export(records: Iterable[Record], format: str) -> Iterator[str]:
    """The file's text, in pieces. Write it as UTF-8, with newline=""."""
    if format not in FORMATS:
        raise LowskyError(f"the format should be one of {', '.join(FORMATS)} (found {format!r})")
    events = (_known(record) for record in records if not record.get("merged_into"))
    if format == "csv":
        return _csv(events)
    placed = (event for event in events if "lat" in event and "lon" in event)
    if format == "kml":
        return _kml(placed)
    return _geojson(({"type": "Point", "coordinates": _lon_lat(event)}, event) for event in placed)


def export_stretches(stretches: Iterable[Stretch], format: str) -> Iterator[str]:
    """As `export`, for what a patrol didn't see: "csv", or "geojson" lines."""
    rows = ((each.path, {column: getattr(each, column) for column in STRETCH_COLUMNS}) for each in stretches)
    if format == "csv":
        yield BYTE_ORDER_MARK + _row(STRETCH_COLUMNS)
        yield from (_row((row | {"line": _text(row["line"] or "")}).values()) for _, row in rows)
    else:
        yield from _geojson(
            ({"type": "LineString", "coordinates": [point[::-1] for point in path]}, row)
            for path, row in rows
        )


def _geojson(features: Iterable[tuple[Record, Record]]) -> Iterator[str]:
    """Each is a geometry and its properties."""
    yield f'{{"type": "FeatureCollection", "format": {VERSION}, "features": ['
    for number, (geometry, properties) in enumerate(features):
        feature = {"type": "Feature", "geometry": geometry, "properties": properties}
        yield ("," if number else "") + "\n" + _json(feature)
    yield "\n]}\n"


def _kml(events: Iterable[Record]) -> Iterator[str]:
    yield '<?xml version="1.0" encoding="UTF-8"?>\n<kml xmlns="http://www.opengis.net/kml/2.2"><Document>\n'
    yield "<name>events</name>\n"
    for severity, colour in _KML_COLOURS.items():  # no icon is named, as a viewer would fetch it
        yield f'<Style id="{severity}"><IconStyle><color>{colour}</color></IconStyle></Style>\n'
    yield '<Schema name="events" id="events">\n'
    for column in COLUMNS:
        yield f'<SimpleField name="{_kml_name(column)}" type="{_kml_type(column)}"/>\n'
    yield "</Schema>\n"
    yield from map(_placemark, events)
    yield "</Document></kml>\n"


def _kml_name(column: str) -> str:
    """GDAL has fields of its own by these names, and would read `end` as a date."""
    return {"id": "event_id", "start": "start_s", "end": "end_s"}.get(column, column)


def _kml_type(column: str) -> str:
    return _KML_TYPES.get(_TYPES.get(column), "string")


def _placemark(event: Record) -> str:
    style = f"<styleUrl>#{event['severity']}</styleUrl>" if event.get("severity") in _KML_COLOURS else ""
    data = "".join(
        f'<SimpleData name="{_kml_name(column)}">{escape(str(value))}</SimpleData>'
        for column, value in _cells(event).items()
    )
    lon, lat = _lon_lat(event)
    return (
        f"<Placemark><name>{escape(_text(event.get('label', '')))}</name>{style}"
        f'<ExtendedData><SchemaData schemaUrl="#events">{data}</SchemaData></ExtendedData>'
        f"<Point><coordinates>{lon:.8f},{lat:.8f}</coordinates></Point></Placemark>\n"
    )


def _csv(events: Iterable[Record]) -> Iterator[str]:
    yield BYTE_ORDER_MARK + _row(COLUMNS)
    for cells in map(_cells, events):
        yield _row(cells.get(column, "") for column in COLUMNS)


def _row(cells: Iterable[Any]) -> str:
    row = io.StringIO()
    csv.writer(row).writerow(
        f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell for cell in cells
    )
    return row.getvalue()


def _known(record: Record) -> Record:
    """Without what is missing, and with each number of its field's type, so that readers see one type."""
    return {
        key: float(value) if _kml_type(key) == "double" and isinstance(value, int | float) else value
        for key, value in record.items()
        if value is not None and not (isinstance(value, float) and not math.isfinite(value))
    }


def _cells(event: Record) -> Record:
    cells = {key: value for key, value in event.items() if key in _TYPES}
    if more := {key: value for key, value in event.items() if key not in _TYPES}:
        cells["more"] = more
    return {key: value if isinstance(value, int | float) else _text(value) for key, value in cells.items()}


def _text(value: Any) -> str:
    if isinstance(value, list | tuple):
        return " | ".join(map(_text, value))
    return _json(value) if isinstance(value, dict) else _NOT_TEXT.sub("\ufffd", str(value))


def _json(value: Any) -> str:
    return _NOT_TEXT.sub("\ufffd", json.dumps(value, ensure_ascii=False, default=str))


def _lon_lat(event: Record) -> tuple[float, float]:
    return math.remainder(event["lon"], 360), event["lat"]
