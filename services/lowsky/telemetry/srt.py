"""Reads the subtitles in which DJI aircraft log their flight."""

import math
import re
from collections.abc import Iterable, Iterator
from itertools import chain, pairwise

import numpy as np

from lowsky.core.pose import Lens
from lowsky.telemetry.log import METRES_PER_DEGREE, NO_FIX, UNKNOWN, Log, Reading, TelemetryError

type Cue = tuple[float, str]

ALTITUDE_ERROR_M = 130.0  # `abs_alt` comes from a barometer that knows nothing of the weather
LENS_ERROR = 0.1  # video modes and stabilisation crop the sensor
ROUNDING_RADIUS = 0.65  # steps; holds 95% of a square's points, with a little for interpolation
ONE_MM = Lens.from_focal_35mm(1).fx

TIMING = re.compile(r"^[ \t]*(\d{1,4}):(\d\d):(\d\d)[,.](\d{1,3})[ \t]*-->", re.MULTILINE)
_NUMBER = r" {0,4}([-+]?\d{1,9}(?:\.\d{1,20})?)"
# Each value must be followed by something that ends it, since a cue may be cut off inside a number.
_NAMED = re.compile(rf"[\[ ](\w{{1,20}}) ?:{_NUMBER}(?=[\] ]|, )")
_GPS = re.compile(rf"(?:GPS|RTK) ?\({_NUMBER},{_NUMBER}(?:,([^)]{{0,20}}))?\)")
_HEIGHT = re.compile(r"(?:BAROMETER|Hb) ?[:(] ?(-?\d{1,9}\.\d+)|\bH[ =:](-?\d{1,9}(?:\.\d+)?)m")
_GIMBAL = re.compile(rf"G\.PRY ?\({_NUMBER}[^,\d]{{0,3}},{_NUMBER}[^,\d]{{0,3}},{_NUMBER}[^)\d]{{0,3}}\)")
_ZOOM = re.compile(rf"DZOOM{_NUMBER},")
_SIGNS_OF_DJI = re.compile(r"GPS ?\(|HOME ?\(|\[latitude|\[iso|ISO[: ]\d|FrameCnt|SrtCnt")


def cues_of(text: str) -> Iterator[Cue]:
    """A cue runs to the next timing line, so blank lines and missing numbers do no harm."""
    text = text.replace("\N{NO-BREAK SPACE}", " ")
    for timing, following in pairwise(chain(TIMING.finditer(text), [None])):
        assert timing
        hours, minutes, seconds, fraction = timing.groups()
        time = int(hours) * 3600 + int(minutes) * 60 + float(f"{seconds}.{fraction}")
        yield time, text[timing.end() : following.start() if following else None]


def read_cues(cues: Iterable[Cue]) -> Log:
    log, decimals, is_dji = Log(lens_error=LENS_ERROR), 0, False
    for time, text in cues:
        is_dji = is_dji or bool(_SIGNS_OF_DJI.search(text))
        if found := _bracketed(time, text) if "[latitude" in text else _listed(time, text):
            log.add(found[0])
            decimals = max(decimals, len(found[1].partition(".")[2]) if found[0].lat else 0)
        else:
            log.skipped[
                NO_FIX if "N/A" in text.upper() and "GPS" in text else "no GPS field, or a cut-off one"
            ] += 1
    if not log.values and not is_dji:
        raise TelemetryError(
            "holds ordinary subtitles, not telemetry" if log.skipped else "holds no subtitles"
        )
    table = log.finish().table
    log.position_step = 10.0**-decimals
    rounding_m = ROUNDING_RADIUS * log.position_step * METRES_PER_DEGREE
    table["position_error_m"] = np.hypot(table["position_error_m"], rounding_m)
    table["altitude_error_m"] = ALTITUDE_ERROR_M
    log.time_error_s = min(float(np.median(np.diff(table["time"]))), 1) / 2 if len(table) > 1 else 0
    return log


def _bracketed(time: float, text: str) -> tuple[Reading, str] | None:
    """`[latitude: 47.774885] [longitude: 14.183127]`. Also gives the latitude as it was written."""
    named = dict(_NAMED.findall(text, text.find("[")))
    lat, lon = named.get("latitude"), named.get("longitude") or named.get("longtitude")
    if not (lat and lon):
        return None
    focal, zoom = named.get("focal_len", "nan"), float(named.get("dzoom_ratio", UNKNOWN))
    reading = Reading(
        time=time,
        lat=float(lat),
        lon=float(lon),
        above_take_off_m=float(named.get("rel_alt", UNKNOWN)),
        above_sea_m=float(named.get("abs_alt", UNKNOWN)),
        unnamed_height_m=float(named.get("altitude", UNKNOWN)),
        yaw=float(named.get("gb_yaw", UNKNOWN)) % 360,
        pitch=float(named.get("gb_pitch", UNKNOWN)),
        roll=float(named.get("gb_roll", UNKNOWN)),
        focal=ONE_MM * float(focal) / (1 if "." in focal else 10) or UNKNOWN,  # 24.00 and 240 are both 24 mm
        digital_zoom=zoom / 10_000 if zoom >= 1000 else zoom,
    )
    return reading, lat


def _listed(time: float, text: str) -> tuple[Reading, str] | None:
    """`GPS (8.2090, 47.4692, 18), D 49.21m, H 45.60m`, or `GPS(...) BAROMETER:20.1`."""
    if not (gps := _GPS.search(text)):
        return None
    lon, lat, third = gps.groups("")
    # The longitude comes first where the third value counts satellites, and second where it is a height.
    if third and not third.strip().isdigit():
        lat, lon = lon, lat
    if abs(float(lat)) > 90:
        lat, lon = lon, lat
    height, gimbal, zoom = _HEIGHT.search(text), _GIMBAL.search(text), _ZOOM.search(text)
    pitch, roll, yaw = map(float, gimbal.groups()) if gimbal else (math.nan,) * 3
    reading = Reading(
        time=time,
        lat=float(lat),
        lon=float(lon),
        above_take_off_m=float(height[1] or height[2]) if height else UNKNOWN,
        yaw=yaw % 360,
        pitch=pitch,
        roll=roll,
        digital_zoom=float(zoom[1]) if zoom else UNKNOWN,
    )
    return reading, lat
