import numpy as np
import pytest
from pyproj import Geod

from lowsky.core.errors import LowskyError
from lowsky.geo import strips
from lowsky.geo.route import Line, Route, lengths_along

GEOD = Geod(ellps="WGS84")


def wandering(random, name, lon, lat, steps_m):
    points, bearing = [(lon, lat)], 90
    for step in steps_m:
        bearing += random.normal(0, 30)
        points.append(GEOD.fwd(*points[-1], bearing, step)[:2])
    lons, lats = np.array(points).T
    return Line(name, lats, lons, lengths_along(lats, lons))


def by_pyproj(line, lats, lons):
    """Searches along every segment, for every point."""
    bearings, _, lengths = GEOD.inv(line.lons[:-1], line.lats[:-1], line.lons[1:], line.lats[1:])

    def distances(along):
        feet = GEOD.fwd(*np.broadcast_arrays(line.lons[:-1], line.lats[:-1], bearings, along))[:2]
        return GEOD.inv(*np.broadcast_arrays(lons[:, None], lats[:, None], *feet))[2]

    low, high = np.zeros((len(lats), len(lengths))), np.tile(lengths, (len(lats), 1))
    while (third := (high - low) / 3).max() > 1e-3:
        falling = distances(low + third) > distances(high - third)
        low, high = np.where(falling, low + third, low), np.where(falling, high, high - third)
    best = distances(low).argmin(axis=1)
    return distances(low).min(axis=1), (lengths.cumsum() - lengths)[best] + low[range(len(lats)), best]


def beside(random, line, count, within_m):
    at = random.integers(len(line.lats) - 1, size=count)
    bearings, _, lengths = GEOD.inv(line.lons[at], line.lats[at], line.lons[at + 1], line.lats[at + 1])
    feet = GEOD.fwd(line.lons[at], line.lats[at], bearings, lengths * random.random(count))[:2]
    lons, lats, _ = GEOD.fwd(*feet, random.uniform(0, 360, count), within_m * random.random(count) ** 3)
    return lats, lons


@pytest.mark.parametrize(("lon", "lat"), [(5, 52), (177, -17), (-150, 70), (30, 0), (10, 89)])
@pytest.mark.parametrize(("within_m", "chainage_error_m"), [(1000, 0.02), (1e6, 10)])
def test_agrees_with_geodesics_on_a_1000_km_route(lon, lat, within_m, chainage_error_m):
    random = np.random.default_rng(abs(lon))
    steps = random.lognormal(0, 2.5, 12)
    line = wandering(random, "main", lon, lat, steps * 1e6 / steps.sum())
    lats, lons = beside(random, line, 20, within_m)
    found = Route([line]).nearest(lats, lons)
    distances, chainages = by_pyproj(line, lats, lons)
    assert found.distance_m == pytest.approx(distances, abs=0.01)
    assert found.chainage_m == pytest.approx(chainages, abs=chainage_error_m)


@pytest.mark.parametrize("count", [1, 8, 9, 64, 65, 513, 5000])
def test_the_tree_finds_what_trying_every_piece_does(count, monkeypatch):
    monkeypatch.setattr(strips, "MAX_PAIRS", 500)
    random = np.random.default_rng(count)
    steps = random.normal(size=(3, count)) * random.lognormal(0, 2, count)
    gaps = random.normal(0, 300, (3, count)) * (random.random(count) < 0.1)
    ends = (steps + gaps).cumsum(axis=1)
    points = ends[:, random.integers(count, size=60)] + random.normal(size=(3, 60)) * random.lognormal(
        3, 3, 60
    )
    offsets = points[:, :, None] - (ends - steps)[:, None]
    shares = ((offsets * steps[:, None]).sum(axis=0) / (steps**2).sum(axis=0)).clip(0, 1)
    expected = np.linalg.norm(offsets - shares * steps[:, None], axis=0).min(axis=1)

    tree = strips.StripTree(ends - steps, ends)
    assert tree.nearest(points)[2] == pytest.approx(expected)
    assert [tree.nearest_one(point[:, None])[2] for point in points.T] == pytest.approx(expected)


def test_names_the_nearest_of_many_lines_singly_and_at_once():
    random = np.random.default_rng(1)
    lines = [wandering(random, str(n), *random.uniform(9, 9.3, 2), [900, 20, 3000]) for n in range(12)]
    lats, lons = random.uniform(8.8, 9.5, (2, 15))
    route = Route(lines)
    found = route.nearest(lats, lons)
    nearest = np.argmin([by_pyproj(line, lats, lons)[0] for line in lines], axis=0)
    assert found.line == [str(number) for number in nearest]
    for name, distance, chainage, lat, lon in zip(*found, lats, lons, strict=True):
        assert route.nearest(lat, lon) == ([name], pytest.approx([distance]), pytest.approx([chainage]))
    assert route.nearest([], []).line == []


def test_refuses_what_has_no_answer():
    with pytest.raises(LowskyError, match="no length"):
        Route([Line(None, np.ones(2), np.ones(2), np.zeros(2))])
    with pytest.raises(LowskyError, match="check the coordinates"):
        Route([Line(None, np.zeros(200), np.tile([0.0, 90], 100), np.zeros(200))])
    with pytest.raises(ValueError, match="finite"):
        Route([Line(None, np.arange(2.0), np.ones(2), np.zeros(2))]).nearest([np.nan, 1], [1, 1])
