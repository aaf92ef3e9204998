"""Reads the flight logs that Airdata exports as CSV."""

import math
import re
import sys
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import islice

import numpy as np

from lowsky.core.errors import LowskyError
from lowsky.core.rows import rows_of
from lowsky.telemetry.log import LATEST_UTC, UNKNOWN, Log, Reading, TelemetryError

HEADER_WITHIN = 20  # lines; a title may come first
METRES_IN = {"feet": 0.3048, "ft": 0.3048, "meters": 1.0, "metres": 1.0, "m": 1.0}
# From Airdata's names to a reading's.
HEIGHTS = {
    "height_above_takeoff": "above_take_off_m",
    "height_above_ground_at_drone_location": "above_ground_m",
    "altitude_above_seaLevel": "above_sea_m",
}
FIELDS = HEIGHTS | {
    "latitude": "lat",
    "longitude": "lon",
    "gimbal_heading": "yaw",
    "gimbal_pitch": "pitch",
    "gimbal_roll": "roll",
}
COLUMNS = ("time", "datetime", "isVideo", "compass_heading", *FIELDS)
ALTITUDE_ERROR_M = 20.0
TIME_ERROR_S = 0.5  # the log notes the start of a recording only roughly
EARLIEST_UTC = datetime(2010, 1, 1, tzinfo=UTC).timestamp()  # a log made without a clock starts in 1970
STEADY = 5.0  # degrees


def is_airdata(start: str) -> bool:
    return any(map(_is_header, start.splitlines()[:HEADER_WITHIN]))


def read_airdata(lines: Iterator[str]) -> Log:
    """Times are the log's own."""
    log, table = Log(time_error_s=TIME_ERROR_S), _Table(lines)
    stamps: dict[str, float] = {}  # the first time at which each second shows
    filming, offsets = [], []
    for cells in table.rows():
        try:
            time = table.seconds(cells)
            values = {FIELDS[name]: _number(cells, name) * scale for name, scale in table.scales.items()}
            offsets.append(values.get("yaw", UNKNOWN) - _number(cells, "compass_heading"))
        except ValueError as cause:
            log.skipped[str(cause)] += 1
            continue
        log.add(Reading(time, altitude_error_m=ALTITUDE_ERROR_M, **values))
        stamp = cells.get("datetime", "")
        stamps[stamp] = min(time, stamps.get(stamp, time))
        filming.append((time, cells.get("isVideo", "").lower() in ("1", "1.0", "true")))

    readings = log.finish().table
    readings["yaw"] %= 360
    readings["utc"] = readings["time"] + _utc_at_zero(stamps)
    if math.isnan(readings["utc"][0]) and any(stamps):
        log.notes += ("the log gives no UTC, as its dates aren't like 2024-05-13 14:30:59",)
    log.recordings = _spans(sorted(filming))
    _doubt_heading(log, offsets)
    return log


class _Table:
    def __init__(self, lines: Iterator[str]) -> None:
        heads = enumerate(islice(lines, HEADER_WITHIN), 1)
        self._line, header = next((number, line) for number, line in heads if _is_header(line))
        delimiter = max(",;\t|", key=header.count)  # spreadsheets choose by their locale
        self._rows = rows_of(lines, delimiter, self._line)
        headings = [heading.partition("(") for heading in header.split(delimiter)]
        names = [_letters(name) for name, _, _ in headings]
        self._places = {name: names.index(_letters(name)) for name in COLUMNS if _letters(name) in names}
        self.scales = {name: 1.0 for name in FIELDS if name in self._places}
        for name, place in self._places.items():
            if names.count(names[place]) > 1:
                raise self._error(f"there are two columns named {name}")
            if name in HEIGHTS:
                if (unit := _letters(headings[place][2])) not in METRES_IN:
                    raise self._error(f"{name} should name its unit, (feet) or (meters)")
                self.scales[name] = METRES_IN[unit]
        # A value is known to be whole only if another follows it, and only a message may hold loose commas.
        self._fewest = min(max(self._places.values(), default=0) + 2, len(names))
        self._most = sys.maxsize if names[-1] == "message" else len(names)

    def rows(self) -> Iterator[dict[str, str]]:
        """A row whose values don't fit the columns comes out empty."""
        try:
            for line, row in self._rows:
                self._line, fits = line, len(row) >= self._fewest and not any(row[self._most :])
                if any(row):
                    yield {name: row[place] for name, place in self._places.items() if fits}
        except LowskyError as error:
            raise TelemetryError(str(error)) from None

    def seconds(self, cells: dict[str, str]) -> float:
        if "time" not in cells:
            raise ValueError("too few or too many values")
        if re.search(r"\d[.,\s]\d{3}", cells["time"]):  # thousands, or a fraction?
            raise self._error(f"the time {cells['time']!r} should be plain milliseconds")
        if math.isnan(milliseconds := _number(cells, "time")):
            raise ValueError("no time")
        return milliseconds / 1000

    def _error(self, problem: str) -> TelemetryError:
        return TelemetryError(f"line {self._line}: {problem}")


def _is_header(line: str) -> bool:
    letters = _letters(line)
    return all(name in letters for name in ("timemillisecond", "latitude", "longitude"))


def _letters(text: str) -> str:
    return re.sub("[^a-z]", "", text.lower())


def _number(cells: dict[str, str], name: str) -> float:
    """Airdata fills the columns that an account lacks with text."""
    cell = cells.get(name, "")
    if not cell or cell[0].isalpha():
        return UNKNOWN
    try:
        number = float(cell.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        raise ValueError(f"a {name} that is not a plain number") from None
    return number if abs(number) < 1e10 else UNKNOWN


def _utc_at_zero(stamps: dict[str, float]) -> float:
    """The stamps hold whole seconds, so each is exact only where it first shows."""
    offsets = []
    for stamp, time in stamps.items():
        try:
            moment = datetime.fromisoformat(stamp.replace("/", "-"))
        except ValueError:  # as a spreadsheet rewrote it, with day and month in an unknown order
            continue
        utc = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
        if EARLIEST_UTC < utc < LATEST_UTC and stamp.count(":") >= 2:  # spreadsheets also drop the seconds
            offsets.append(utc - time)
    return float(np.median(offsets[1:] or offsets)) if offsets else UNKNOWN


def _spans(filming: list[tuple[float, bool]]) -> list[tuple[float, float]]:
    edges = np.flatnonzero(np.diff([False, *(is_on for _, is_on in filming), False]))
    times = [filming[min(edge, len(filming) - 1)][0] for edge in edges.tolist()]
    return list(zip(times[::2], times[1::2], strict=True))


def _doubt_heading(log: Log, offsets: list[float]) -> None:
    """A gimbal that follows the aircraft, yet always reads the same angle off it, may have lost north."""
    turns = np.exp(1j * np.radians([offset for offset in offsets if not math.isnan(offset)]))
    if not len(turns):
        return
    offset = abs(float(np.angle(turns.sum(), deg=True)))
    if offset > STEADY and np.median(abs(np.angle(turns * turns.sum().conj(), deg=True))) < STEADY:
        log.table["yaw_error"] += offset
        log.notes += (f"the gimbal's heading stays {offset:.0f}° from the compass, so either may be wrong",)
