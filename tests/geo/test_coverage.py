"""Unseen stretches, from footprints drawn in metres around a point."""

import numpy as np
import pytest
import shapely

from lowsky.core.messages import Footprint
from lowsky.core.patrol import Look
from lowsky.geo.coverage import unseen_stretches
from lowsky.geo.earth import LocalFrame
from lowsky.geo.outlines import Outlines
from lowsky.geo.route import Line, Route, lengths_along

HOME = LocalFrame(48.0, 11.0)


def on_globe(points, home=HOME):
    lats, lons, _ = home.to_geodetic(np.column_stack([points, np.zeros(len(points))]))
    return tuple(zip(lats.tolist(), lons.tolist(), strict=True))


def line(points, name=None, chainages=None, home=HOME):
    lats, lons = np.array(on_globe(points, home)).T
    return Line(name, lats, lons, lengths_along(lats, lons) if chainages is None else np.array(chainages))


def look(west, east, south=-25, north=25, flaw=None, home=HOME):
    outline = on_globe([(west, south), (east, south), (east, north), (west, north)], home)
    aircraft = on_globe([((west + east) / 2, (south + north) / 2)], home)[0]
    return Look("a.jpg", 0, 0.0, None, aircraft, Footprint(outline, () if flaw else outline, flaw))


UNTAGGED = Look("a.jpg", 0, 0.0, None, None, Footprint(flaw="no position"))
STRAIGHT = Route([line([(0, 0), (1000, 0)])])


def unseen(route, looks):
    return [(each.from_m, each.to_m, each.reason) for each in unseen_stretches(route, looks, 15)[1]]


@pytest.mark.parametrize(
    ("looks", "stretches"),
    [
        ([], [(0, 1000, "not flown")]),
        ([look(-50, 600), look(500, 1050)], []),
        ([look(-50, 400), look(403, 700)], [(400, 403, "not flown"), (700, 1000, "not flown")]),
        ([look(-50, 1050, south=-5), look(-50, 1050, north=0)], []),
        ([look(-50, 700, north=14)], [(0, 700, "partly seen"), (700, 1000, "not flown")]),
        ([look(-50, 1050, south=16)], [(0, 1000, "not flown")]),
        ([look(-50, 400), look(350, 550, flaw="blurred"), look(500, 1050)], [(400, 500, "blurred")]),
        ([look(-50, 400), look(0, 1050, flaw="too coarse")], [(400, 1000, "too coarse")]),
        ([look(-50, 1050, north=5, flaw="blurred")], [(0, 1000, "blurred")]),
        ([look(-50, 200), look(200, 400), UNTAGGED, look(500, 1050)], [(400, 500, "no position")]),
        ([UNTAGGED, UNTAGGED], [(0, 1000, "no position")]),
    ],
)
def test_each_gap_has_its_chainage_and_its_reason(looks, stretches):
    assert unseen(STRAIGHT, looks) == stretches


def test_stretches_follow_each_lines_own_chainage():
    falling = line([(0, 0), (1000, 0)], "B", [32_000, 31_000])
    broken = line([(0, 900), (500, 900), (500, 900), (1000, 900)], "A", [0, 500, 7000, 7500])
    length, stretches = unseen_stretches(Route([falling, broken]), [look(-50, 300)], 15)
    assert [(each.line, each.from_m, each.to_m) for each in stretches] == [
        ("B", 31_000, 31_700),
        ("A", 0, 500),
        ("A", 7000, 7500),
    ]
    assert (length, sum(each.length_m for each in stretches)) == pytest.approx((2000, 1700), abs=0.1)
    assert np.allclose(stretches[0].path[0], on_globe([(300, 0)])[0], atol=1e-6, rtol=0)


def test_the_outside_of_a_bend_counts():
    bend = Route([line([(0, 0), (100, 0), (100, 100)])])
    ((first, last, _),) = unseen(bend, [look(-20, 101), look(75, 125, -1, 120)])
    assert 99 <= first <= 100 <= last <= 101


@pytest.mark.parametrize("place", [(10, 180), (89.999, 0), (-33, -70)])
def test_anywhere_on_the_globe(place):
    home = LocalFrame(*place)
    route = Route([line([(-500, 0), (500, 0)], home=home)])
    assert unseen(route, [look(-600, 100, home=home)]) == [(600, 1000, "not flown")]


@pytest.mark.parametrize("seed", range(5))
def test_it_agrees_with_testing_every_cross_section(seed):
    random = np.random.default_rng(seed)
    steps = random.uniform(30, 600, 25) * np.exp(1j * random.normal(0, 0.2, 25).cumsum())
    path = shapely.LineString(np.column_stack([steps.cumsum().real, steps.cumsum().imag]))
    frames = []
    for along in np.arange(0, path.length, 30):
        centre = complex(*path.interpolate(along).coords[0]) + complex(*random.normal(0, 8, 2))
        corners = centre + np.array([30 + 22j, -30 + 22j, -30 - 22j, 30 - 22j]) * 1j ** random.uniform(0, 4)
        frames.append(np.column_stack([corners.real, corners.imag]))
    looks = [Look("", 0, 0, None, None, Footprint(on_globe(f), on_globe(f))) for f in frames]
    stretches = unseen(Route([line(np.array(path.coords))]), looks)

    places = np.arange(1.5, path.length - 1, 2)
    here, ahead = (shapely.get_coordinates(path.interpolate(places + step)) for step in (0, 1e-4))
    across = (ahead - here)[:, ::-1] * (15e4, -15e4)
    union = shapely.union_all(shapely.polygons(frames))
    shapely.prepare(union)
    is_seen = shapely.covers(union, shapely.linestrings(np.stack([here - across, here + across], 1)))
    is_listed = np.any([(first <= places) & (places <= last) for first, last, _ in stretches], axis=0)
    assert 0.2 < is_seen.mean() < 0.98
    assert (is_listed | is_seen).all()
    assert (is_listed & is_seen).mean() < 0.03  # by rounding outwards


def test_a_circle_is_held_only_if_all_of_it_is():
    outlines = Outlines([each.footprint.searched for each in (look(0, 100), look(90, 200), UNTAGGED)])
    lats, lons = np.array(on_globe([(95, 0), (95, 20), (95, 20), (300, 0), (90_000, 0)])).T
    assert outlines.hold(lats, lons, np.array([20, 4, 6, 1, 1])).tolist() == [True, True, False, False, False]
