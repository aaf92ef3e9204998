import numpy as np
import pytest

from lowsky.core.errors import LowskyError
from lowsky.maps.measures import read_measure
from lowsky.maps.reading import read_route
from tests.maps.drawing import at, feature, geojson, line, look_up, point


def chainages(folder, features, *norths):
    route = read_route(geojson(folder, *features))
    return [look_up(route, north)[2] for north in norths]


@pytest.mark.parametrize("seed", range(10))
def test_parts_are_chained_in_any_order_and_direction(tmp_path, seed):
    random = np.random.default_rng(seed)
    cuts = [0, *sorted(random.choice(np.arange(10, 3000, 10), 8, replace=False)), 3000, 9000]
    parts = [line(*cuts[n : n + 2][:: random.choice([1, -1]) if n < 9 else 1], name="A") for n in range(10)]
    random.shuffle(parts)
    assert chainages(tmp_path, parts, 5, 1234, 8000) == [5, 1234, 8000]


def test_a_spur_and_another_line_stay_apart(tmp_path):
    spur = feature("LineString", [at(1000), at(1000, 500)], name="A")
    parts = [line(0, 1000, name="A"), spur, line(1000.5, 2000, name="A"), line(2000, 3000, name="B")]
    route = read_route(geojson(tmp_path, *parts))
    assert [look_up(route, 1500), look_up(route, 2500)] == [("A", 30, 1500), ("B", 30, 500)]
    assert look_up(route, 1010, 200) == ("A", 10, 2200)


@pytest.mark.parametrize(
    ("attributes", "expected"),
    [
        ({"start_km": 31, "end_km": 33}, 31_500),
        ({"KP_FROM": "33,0", "KP_TO": "31,0"}, 32_500),
        ({"From Chainage": "31+000", "To Chainage": "33+100"}, 31_525),
        ({"start_chainage": 31, "end_chainage": 33}, 31_500),
        ({"BEG_MEAS": 0, "END_MEAS": 6561.68}, 500),
        ({"BegStation": "100+00", "EndStation": "165+61.68"}, 3548),
        ({"BEGIN_MP": 10}, 16_593.4),
        ({"start_km": "31 km", "end_km": "33"}, 31_500),
        ({"start_km": "3.1E+01", "end_km": "n/a"}, 31_500),
        ({"start_m": "31,000.0", "end_m": "33,000"}, 31_500),
        ({"start_m": "1.031.000", "end_m": "1 033 000"}, 1_031_500),
        ({"from_chainage": 0, "to_chainage": "2+000"}, 500),
        ({"end_km": 10}, 8500),
        ({"start_chainage": 0, "end_chainage": 0}, 500),
        ({"from_station": 3, "to_station": 12, "km": 2, "start": 7}, 500),
    ],
)
def test_start_and_end_attributes(tmp_path, attributes, expected):
    parts = feature("MultiLineString", [[at(1200), at(2000)], [at(0), at(1200)]], **attributes)
    assert chainages(tmp_path, [parts], 500) == [expected]


def test_chainage_in_an_unknown_unit_is_refused(tmp_path):
    with pytest.raises(LowskyError, match="start_chainage: its unit can't be told"):
        read_route(geojson(tmp_path, line(0, 2000, start_chainage=31)))


def test_parts_keep_their_own_chainage_and_lend_it_to_the_rest(tmp_path):
    parts = [line(0, 1000, from_km=5, to_km=6), line(2000, 1000, from_km=21, to_km=20), line(2000, 3000)]
    assert chainages(tmp_path, parts, 990, 1010, 2500) == [5990, 20_010, 21_500]


@pytest.mark.parametrize(
    ("posts", "expected"),
    [
        ({1000: "KP 31", 2000: "KP 32", 4000: "KP 34.1"}, [30_500, 31_500, 33_575]),
        ({1000: "km 34+200", 4000: "km 31+200"}, [34_700, 33_700, 31_700]),
        ({1000: "MP 2", 2609.344: "Mile post 3"}, [2718.7, 3718.7, 5718.7]),
        ({1000: "A KP 31"}, [30_500, 31_500, 33_500]),
        ({5000: "KP 0"}, [4500, 3500, 1500]),
        ({0: "KP 1", 1000: "KP 2", 3000: "KP 50", 4000: "KP 51"}, [1500, 2500, 50_500]),
        ({0: "KP 51", 1000: "KP 50", 3000: "KP 2", 4000: "KP 1"}, [50_500, 3500, 1500]),
        ({0: "KP 8", 1999.9: "KP 3", 2000: "KP 10", 4000: "KP 5"}, [8500, 9500, 4500]),
        ({0: "KP 1", 1000: "KP 22", 2000: "KP 3", 3000: "KP 4"}, [1500, 2500, 4500]),
        (
            {1000: "Valve 3", 2000: "4", 3000: "Station 5", 4000: "5 km to camp", 4500: "M 6"},
            [500, 1500, 3500],
        ),
        ({1000: "MP 1", 1200: "MP 2", 1300: "MP 3"}, [500, 1500, 3500]),
    ],
)
def test_posts(tmp_path, posts, expected):
    features = [line(0, 2500, 5000, name="A"), *(point(north, name=name) for north, name in posts.items())]
    assert chainages(tmp_path, features, 500, 1500, 3500) == pytest.approx(expected, abs=0.2)


def test_posts_count_only_for_their_own_line(tmp_path):
    other = feature("LineString", [at(0, -20), at(3000, -20)], name="B")
    posts = [point(1000, -19, line="A", chainage=9000), point(2000, -19, line="A", chainage=8000)]
    route = read_route(geojson(tmp_path, line(0, 3000, name="A"), other, *posts, point(0, -900, name="KP 7")))
    assert [look_up(route, 500), look_up(route, 500, -30)] == [("A", 30, 9500), ("B", 10, 500)]


def test_posts_alone_make_a_line(tmp_path):
    posts = [point(north, 0, name=f"KP {7 + north // 1000}") for north in (2000, 0, 1000)]
    assert chainages(tmp_path, posts, 1500) == [8500]


@pytest.mark.parametrize(
    ("text", "metres"),
    [("KP31", 31_000), ("kp-31,2", 31_200), ("PK 31+020.5", 31_020.5), ("31.2 km", 31_200), ("-0+050", -50)],
)
def test_ways_to_write_chainage(text, metres):
    measure = read_measure(text)
    assert measure.explicit
    assert measure.number * measure.unit_m == pytest.approx(metres)
