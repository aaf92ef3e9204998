import numpy as np
import pytest
import shapely

from lowsky.core.errors import LowskyError
from lowsky.gateway.surroundings import surroundings
from lowsky.geo.route import Line, Route, lengths_along
from lowsky.geo.zones import Zones


def route_of(lats, lons):
    return Route([Line("main", lats, lons, lengths_along(lats, lons))])


@pytest.mark.parametrize("seed", range(12))
def test_the_parts_of_a_route_put_a_place_where_the_whole_does(seed):
    random = np.random.default_rng(seed)
    steps = random.normal(0, random.choice([0.01, 0.3]), (2, 300)).cumsum(1)
    lats, lons = random.uniform(-60, 60) + steps[0], random.choice([8, 180]) + steps[1] - steps[1, 150]
    lat, lon = lats[150:152].mean() + 0.01, (lons[150:152].mean() + 180) % 360 - 180
    route = route_of(lats, (lons + 180) % 360 - 180)
    parts = surroundings(route, None, lat, lon).route
    near = Route(
        [Line(part.name, *map(np.array, (part.lats, part.lons, part.chainages_m))) for part in parts]
    )
    assert np.allclose(near.nearest([lat], [lon])[1:], route.nearest([lat], [lon])[1:])
    assert not surroundings(route, None, lat, (lon + 360) % 360 - 180).route


def test_near_zones_come_with_their_holes():
    yard = shapely.box(8, 47, 8.01, 47.01).difference(shapely.box(8.002, 47.002, 8.004, 47.004))
    zones = Zones([("far", shapely.box(9, 47, 9.001, 47.001)), ("yard", yard)])
    rings = surroundings(None, zones, 47.02, 8.0).zones
    assert [(ring.name, min(ring.lats), max(ring.lons)) for ring in rings] == [
        ("yard", 47, 8.01),
        ("yard", 47.002, 8.004),
    ]
    with pytest.raises(LowskyError, match="lat should be"):
        surroundings(None, zones, float("nan"), 8.0)
