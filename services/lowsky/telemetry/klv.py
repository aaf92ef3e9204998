"""Reads MISB ST 0601 packets, the telemetry of STANAG 4609 video."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator

from lowsky.core.pose import Lens
from lowsky.geo.camera import angles, axes
from lowsky.telemetry.log import LATEST_UTC, UNKNOWN, Log, Reading, TelemetryError

KEY = bytes.fromhex("060e2b34020b01010e01030101000000")
LONGEST_PACKET = 2**20
VALID_S = 30.0  # a sender may leave out for this long an item that hasn't changed
WIDEST_GEOID_M = 150.0  # between sea level and the ellipsoid, with room for error

# The standard says nothing of accuracy. These are usual for a gimbal with its own inertial unit.
ERRORS = {"position_error_m": 5.0, "altitude_error_m": 15.0}
YAW_ERROR, TILT_ERROR = 1.0, 0.5
UNKNOWN_BANK_ERROR = 20.0

type Items = dict[str, float]

# By tag: the name, the length in bytes, and the range. A range that is symmetric about 0 is signed.
_FIXED = {
    5: ("heading", 2, 0, 360),
    6: ("platform_pitch", 2, -20, 20),
    7: ("platform_roll", 2, -50, 50),
    13: ("lat", 4, -90, 90),
    14: ("lon", 4, -180, 180),
    15: ("above_sea_m", 2, -900, 19_000),
    16: ("horizontal_fov", 2, 0, 180),
    18: ("azimuth", 4, 0, 360),
    19: ("elevation", 4, -180, 180),
    20: ("sensor_roll", 4, 0, 360),
    23: ("centre_lat", 4, -90, 90),
    24: ("centre_lon", 4, -180, 180),
    25: ("centre_above_sea_m", 2, -900, 19_000),
    75: ("above_ellipsoid_m", 2, -900, 19_000),
    90: ("full_pitch", 4, -90, 90),
    91: ("full_roll", 4, -90, 90),
}
# Of any length, in MISB ST 1201's mapping.
_MAPPED = {
    104: ("full_above_ellipsoid_m", -900, 40_000),
    112: ("course", 0, 360),
    113: ("above_ground_m", -900, 40_000),
}
_TIME = 2
_WANTED = frozenset({_TIME, *_FIXED, *_MAPPED})


class KlvReader:
    """Takes bytes in pieces of any size, and finds its place again after damage."""

    def __init__(self, skipped: Counter[str]) -> None:
        self._skipped = skipped
        self._rest = b""
        self._items: Items = {}
        self._heard: Items = {}  # when each item last came

    def feed(self, data: bytes, is_last: bool = False) -> Iterator[Items]:
        """For each sound packet, the items in force."""
        data, place = self._rest + data, 0
        while (start := data.find(KEY, place)) >= 0:
            place = start + len(KEY)
            try:
                length, body = _length(data, place)
            except IndexError:
                length, body = 0, len(data) + 1
            end = body + length
            if data.find(KEY, place, end + len(KEY) - 1) >= 0 or length > LONGEST_PACKET:
                self._skipped["its end cut off"] += 1
            elif end > len(data) and not is_last:
                self._rest = data[start:]
                return
            elif end > len(data):
                self._skipped["its end cut off"] += 1
            elif not _is_sound(data[start:end]):
                self._skipped["a wrong checksum"] += 1
            elif items := self._update(data[body:end]):
                yield items
        self._rest = data[max(place, len(data) - len(KEY) + 1) :]

    def _update(self, body: bytes) -> Items | None:
        try:
            news = _decode(body)
        except IndexError:
            self._skipped["a broken item"] += 1
            return None
        if not (utc := news.get("utc", math.inf)) < LATEST_UTC:
            self._skipped["no time stamp"] += 1
            return None
        self._heard |= dict.fromkeys(news, utc)
        self._items = {
            name: value
            for name, value in (self._items | news).items()
            if value == value and abs(utc - self._heard[name]) <= VALID_S
        }
        return self._items


def read_klv(pieces: Iterable[bytes]) -> Log:
    """Times count from the first position."""
    log = Log()
    reader = KlvReader(log.skipped)
    for piece in pieces:
        for items in reader.feed(piece):
            log.add(reading_of(items, items["utc"]))
    list(reader.feed(b"", is_last=True))
    if not (log.values or log.skipped):
        raise TelemetryError("holds no MISB ST 0601 packets")
    log.finish().table["time"] -= log.values[0]
    return log


def reading_of(items: Items, time: float) -> Reading:
    fov = items.get("horizontal_fov", 0)
    return Reading(
        time=time,
        utc=items["utc"],
        lat=items.get("lat", UNKNOWN),
        lon=items.get("lon", UNKNOWN),
        above_ground_m=items.get("above_ground_m", UNKNOWN),
        above_sea_m=items.get("above_sea_m", UNKNOWN),
        above_ellipsoid_m=_above_ellipsoid(items),
        course=items.get("course", UNKNOWN),
        ground_above_sea_m=items.get("centre_above_sea_m", UNKNOWN),
        focal=Lens.from_fov(fov).fx if 0 < fov < 180 else UNKNOWN,
        **ERRORS,
        **_attitude(items),
    )


def _above_ellipsoid(items: Items) -> float:
    """The finer of the two items, unless the height above the sea shows that it can't be true."""
    heights = (items[name] for name in ("full_above_ellipsoid_m", "above_ellipsoid_m") if name in items)
    possible = (each for each in heights if abs(each - items.get("above_sea_m", each)) < WIDEST_GEOID_M)
    return next(possible, UNKNOWN)


def _attitude(items: Items) -> Items:
    """The sensor's angles count from the platform's own axes, so one rotation follows the other."""
    if "azimuth" not in items or "elevation" not in items:
        return {}
    pitch = items.get("full_pitch", items.get("platform_pitch"))
    roll = items.get("full_roll", items.get("platform_roll"))
    right, down, ahead = axes(items.get("heading", 0), pitch or 0, roll or 0)
    sensor = axes(items["azimuth"], items["elevation"], items.get("sensor_roll", 0))
    attitude = dict(zip(("yaw", "pitch", "roll"), angles(sensor @ [right, ahead, -down]), strict=True))
    if "heading" not in items:
        del attitude["yaw"]
    doubt = UNKNOWN_BANK_ERROR if pitch is None or roll is None else 0
    return attitude | {"yaw_error": YAW_ERROR + doubt, "tilt_error": TILT_ERROR + doubt}


def _is_sound(packet: bytes) -> bool:
    total = (sum(packet[:-2:2]) << 8) + sum(packet[1:-2:2])
    return packet[-4:-2] == b"\x01\x02" and total & 0xFFFF == int.from_bytes(packet[-2:])


def _length(data: bytes, place: int) -> tuple[int, int]:
    """A BER length, and where its value starts."""
    if (first := data[place]) < 0x80:
        return first, place + 1
    end = place + 1 + first - 0x80
    if end > len(data):
        raise IndexError
    return int.from_bytes(data[place + 1 : end]), end


def _decode(body: bytes) -> Items:
    items, place = {}, 0
    while place < len(body):
        tag = body[place]
        while body[place] >= 0x80:  # a tag of several bytes, and none of those is wanted
            place += 1
        length, place = body[place + 1], place + 2
        if length >= 0x80:
            length, place = _length(body, place - 1)
        if tag in _WANTED:
            name, value = _item(tag, body[place : place + length])
            items[name] = value
        place += length
    if place > len(body):
        raise IndexError
    return items


def _item(tag: int, data: bytes) -> tuple[str, float]:
    """An empty item, or its reserved value, says that it is no longer known."""
    size = len(data)
    if tag == _TIME:
        return "utc", int.from_bytes(data) / 1e6 if size == 8 else UNKNOWN
    if tag in _MAPPED:
        name, low, high = _MAPPED[tag]
        if not 0 < size <= 8 or data[0] >= 0x80:
            return name, UNKNOWN
        return name, low + int.from_bytes(data) * 2.0 ** (math.ceil(math.log2(high - low)) - 8 * size + 1)
    name, length, low, high = _FIXED[tag]
    if size != length:
        return name, UNKNOWN
    if low != -high:
        return name, low + int.from_bytes(data) * (high - low) / (256**size - 1)
    number, most = int.from_bytes(data, signed=True), 256**size // 2 - 1
    return name, number * high / most if number >= -most else UNKNOWN
