"""A feed's map: its ground, its zones and its route."""

from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

from lowsky.core.place import Place
from lowsky.core.settings import Settings
from lowsky.maps.loading import route_and_zones

if TYPE_CHECKING:
    from lowsky.geo.ground import Ground
    from lowsky.geo.route import Route


class Atlas:
    """The libraries that read maps are slow to load, so a feed without a map never loads them."""

    def __init__(self, settings: Settings, route: Route | None = None) -> None:
        self._map = settings.map
        self.route, self.zones = route_and_zones(settings, route)
        if self._map.dem:
            _ = self.ground  # so that a bad file is refused now

    @cached_property
    def ground(self) -> Ground:
        from lowsky.geo.ground import Ground

        return Ground(self._map)

    def place(self, place: Place) -> Place:
        """Adds the zone that the position is in, and where it is along the route."""
        lat, lon = place.lat, place.lon
        if lat is None or lon is None:
            return place
        if self.zones and (holding := self.zones.at(lat, lon)):
            place = replace(place, zone=holding[0])
        if self.route:
            line, distance, chainage = self.route.nearest([lat], [lon])
            distance_m, chainage_m = round(float(distance[0]), 2), round(float(chainage[0]), 2)
            place = replace(place, line=line[0], distance_m=distance_m, chainage_m=chainage_m)
        return place
