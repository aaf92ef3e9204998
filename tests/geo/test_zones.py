import numpy as np
import pytest
from pyproj import Geod
from shapely import Polygon, box

from lowsky.core.errors import LowskyError
from lowsky.geo.zones import Zones

GEOD = Geod(ellps="WGS84")


def test_zones_that_hold_the_point_come_first_and_smaller_before_larger():
    zones = Zones([("site", box(0, 0, 1, 1)), ("yard", box(0, 0, 0.5, 0.5)), ("gate", box(0.5, 0, 0.6, 0.3))])
    assert zones.names == ("site", "yard", "gate")
    assert zones.at(0.2, 0.4999) == ["yard", "site"]
    assert zones.at(0.2, 0.4999, within_m=20) == ["yard", "site", "gate"]
    assert zones.at(2, 2, within_m=20) == []


@pytest.mark.parametrize("seed", range(10))
def test_within_is_in_metres_at_any_latitude(seed):
    random = np.random.default_rng(seed)
    lon, lat, distance = random.uniform(-170, 170), random.uniform(-75, 75), random.uniform(1, 2000)
    zones = Zones([("a", box(lon - 0.1, lat - 0.1, lon, lat))])
    x, y, _ = GEOD.fwd(lon, lat, random.uniform(0, 90), distance)
    assert (zones.at(y, x, distance * 0.995), zones.at(y, x, distance * 1.005)) == ([], ["a"])


def test_holes_and_self_crossing_outlines():
    ring = Polygon(box(0, 0, 3, 3).exterior, [box(1, 1, 2, 2).exterior])
    zones = Zones([("ring", ring), ("bow", Polygon([(10, 0), (12, 2), (12, 0), (10, 2)]))])
    found = [zones.at(*point) for point in [(0.5, 0.5), (1.5, 1.5), (1, 10.2), (1, 11.8), (0.2, 11)]]
    assert found == [["ring"], [], ["bow"], ["bow"], []]


def test_the_antimeridian():
    hole = [(-179.9, 0.4), (-179.8, 0.4), (-179.8, 0.6), (-179.9, 0.6)]
    across = Polygon([(179, 0), (-179, 0), (-179, 1), (179, 1)], [hole])
    zones = Zones([("across", across), ("edge", box(179, 5, 180, 6)), ("band", box(-180, 60, 180, 61))])
    assert [zones.at(0.5, lon) for lon in (179.5, -179.5, 0, -179.85)] == [["across"], ["across"], [], []]
    assert zones.at(5.5, -179.9999, within_m=20) == ["edge"]
    assert zones.at(60.5, 0) == ["band"]
    assert zones.crossed([5.5, 5.5], [-179.99, 179.99]) == ["edge"]


def test_a_line_of_sight():
    zones = Zones([("a", box(1, 1, 1.01, 1.01))])
    assert zones.crossed([1.005, 1.005], [0.99, 1.02]) == ["a"]
    assert zones.crossed([1.011, 1.011], [0.99, 1.02], within_m=100) == []
    assert zones.crossed([1.011, 1.011], [0.99, 1.02], within_m=120) == ["a"]
    assert zones.crossed([1.005, 1.005], [1.005, 1.005]) == ["a"]


def test_a_zone_without_area_is_refused():
    with pytest.raises(LowskyError, match="'flat' has no area"):
        Zones([("flat", Polygon([(0, 0), (1, 1), (2, 2)]))])
