"""The parts of a feed's route and zones that lie around one place."""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from lowsky.bus.uploads import UploadNotes
from lowsky.core.errors import LowskyError
from lowsky.core.settings import Settings
from lowsky.maps.loading import route_and_zones
from lowsky.v1.bus_pb2 import FeedRecord
from lowsky.v1.feeds_pb2 import GetMapResponse, RouteLine, ZoneOutline

if TYPE_CHECKING:
    from lowsky.geo.route import Line, Route
    from lowsky.geo.zones import Zones

REACH_M = 10_000
DEGREE_M = 111_000


def maps_of(record: FeedRecord, notes: UploadNotes) -> tuple[Route | None, Zones | None]:
    from lowsky.maps.sent import unpack_route  # its libraries are slow to load

    sent = unpack_route(notes.route(record.uid).lines) if record.route_sha256 else None
    return route_and_zones(Settings.from_json(record.settings_json), sent)


def surroundings(route: Route | None, zones: Zones | None, lat: float, lon: float) -> GetMapResponse:
    if not (abs(lat) <= 90 and abs(lon) <= 180):
        raise LowskyError("lat should be from -90 to 90, and lon from -180 to 180")
    return GetMapResponse(
        route=[part for line in (route.lines if route else ()) for part in _parts_near(line, lat, lon)],
        zones=_outlines_near(zones, lat, lon) if zones else (),
    )


def _outlines_near(zones: Zones, lat: float, lon: float) -> Iterator[ZoneOutline]:
    for name in zones.at(lat, lon, REACH_M):
        yield from (ZoneOutline(name=name, lats=ring[:, 1], lons=ring[:, 0]) for ring in zones.rings(name))


def _parts_near(line: Line, lat: float, lon: float) -> Iterator[RouteLine]:
    """Runs of whole segments. A long one may cross the map with both of its ends outside."""
    east = np.unwrap(line.lons - lon, period=360)
    east -= 360 * np.round(east[np.argmin(abs((east + 180) % 360 - 180))] / 360)
    offsets = np.stack([east * math.cos(math.radians(lat)), line.lats - lat]) * DEGREE_M
    starts, ends = offsets[:, :-1], offsets[:, 1:]
    near = ((np.minimum(starts, ends) <= REACH_M) & (np.maximum(starts, ends) >= -REACH_M)).all(0)
    for first, last in np.flatnonzero(np.diff(near, prepend=False, append=False)).reshape(-1, 2):
        lats, lons, chainages = (each[first : last + 1] for each in (line.lats, line.lons, line.chainages_m))
        yield RouteLine(name=line.name or "", lats=lats, lons=lons, chainages_m=chainages)
