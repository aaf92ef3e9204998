"""Loads the map files that a feed's settings name, and checks its rules against them.

The libraries that read maps are slow to load, so a feed without a map never loads them.
"""

import glob
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lowsky.core.errors import LowskyError
from lowsky.core.settings import MapSettings, Settings

if TYPE_CHECKING:
    from lowsky.geo.route import Route
    from lowsky.geo.zones import Zones


def route_and_zones(settings: Settings, route: Route | None = None) -> tuple[Route | None, Zones | None]:
    """Feeds with the same file share one copy, until the file changes. A given route wins over the file's."""
    files, zones = settings.map, None
    if files.route or files.zones:
        from lowsky.maps.reading import read_route, read_zones

        if files.route and not route:
            route = _read(read_route, files.route, files.crs, _edition(files.route))
        zones = _read(read_zones, files.zones, files.crs, _edition(files.zones)) if files.zones else None
    names = [*settings.picture_zones, *(zones.names if zones else ())]
    for number, rule in enumerate(settings.rules):
        if strange := set(rule.zones) - set(names):
            known = f"there is {', '.join(names[:20])}" if names else "set map.zones or picture_zones"
            raise LowskyError(f"rules[{number}].zones: there is no zone named {min(strange)!r}; {known}")
        if rule.severity_within_m and not route:
            raise LowskyError(f"rules[{number}].severity_within_m: needs a route; set map.route")
    return route, zones


def check_maps(settings: Settings, route: Route | None = None) -> None:
    route_and_zones(settings, route)
    if settings.map.dem:
        from lowsky.geo.ground import Ground

        Ground(settings.map)


def maps_edition(files: MapSettings) -> str:
    """Changes whenever one of the files does."""
    return " ".join(_edition(name) for name in (files.route, files.zones, files.dem) if name)


def _edition(name: str) -> str:
    path, marks = Path(name), []
    with suppress(OSError):  # reading it will say why
        parts = [path]
        if path.suffix.lower() == ".shp":  # its names and its coordinate system are in other files
            parts = sorted(path.parent.glob(f"{glob.escape(path.stem)}.???"))
        marks = [f"{stat.st_size}@{stat.st_mtime_ns}" for stat in map(Path.stat, parts)]
    return ",".join(marks)


@lru_cache(16)
def _read(read: Callable[[Path, str | None], Any], name: str, crs: str | None, _edition: str) -> Any:
    return read(Path(name), crs)
