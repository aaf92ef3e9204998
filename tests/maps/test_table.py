import pytest

from lowsky.core.errors import LowskyError
from lowsky.maps.reading import read_route, read_zones
from tests.maps.drawing import written


def lines(folder, text, crs=None):
    return read_route(written(folder / "a.csv", text), crs).lines


@pytest.mark.parametrize(
    "text",
    [
        "lat,lon\n52.5,-3.25\n52.51,-3.25",
        "\ufeffLongitude (°), Latitude (°)\r\n-3.25, 52.5\r\n,\r\n-3.25, 52.51\r\n\r\n",
        "sep=;\nRoute survey 2024;;\n\nLAT;LONG;\n52,5;-3,25;\nLAT;LONG;\n52,51;\u22123,25;\nChecked 3 May;;",
        'POINT_X,POINT_Y\r"-3,25","52,5"\r"-3,25","52,51"',
        "lat_deg\tlon_deg\n52°30'00\"N\t3°15'W\nN 52 30.6\tW 3.25",
        "name,seq,lat,lng\nEnd,2,52.51,-3.25\nStart,1,52.5,-3.25",
        'lat,lon,note\n52.5,-3.25,"Valve, 12"" pipe,\nchecked"\n52.51,-3.25,12" pipe',
        "lat lon\n# 2 points\n52.5   -3.25\n52.51  -3.25",
        "id,lat,lon\n1,52.5,-3.25\n2,52.51,-3.25\nTotal,105.01,-6.5",
        'id,WKT\n1,"LINESTRING (-3.25 52.5, -3.25 52.51)"\n2,',
    ],
)
def test_one_line_saved_in_many_ways(tmp_path, text):
    (line,) = lines(tmp_path, text)
    assert (line.name, *line.lats, *line.lons) == pytest.approx((None, 52.5, 52.51, -3.25, -3.25))


@pytest.mark.parametrize(
    "rows",
    [
        "500000;5500000\n500000;5501000.5",
        "500.000;5.500.000\n500.000;5.501.000,5",
        "500,000;5,500,000\n500,000;5,501,000.5",
        "500 000;5\u00a0500\u00a0000\n500'000;5 501 000,5",
    ],
)
def test_projected_numbers(tmp_path, rows):
    (line,) = lines(tmp_path, f"Easting (m);Northing (m)\n{rows}", "EPSG:32632")
    assert (line.lons[0], line.chainages_m[-1]) == pytest.approx((9, 1000.5 / 0.9996))


@pytest.mark.parametrize(
    ("column", "cells"),
    [
        ("KP", ("31", "32", "33")),
        ("KP", ("31000", "32000", "33000")),
        ("Chainage (km)", ("31,000", "32,000", "33,000")),
        ("chainage", ("31+000", "32+000", "33+000")),
        ("chainage", ("31", "", "33")),
        ("name", ("KP 31", "Valve", "KP 33")),
    ],
)
def test_a_chainage_column(tmp_path, column, cells):
    rows = [f"{lat};0,5;{cell}" for lat, cell in zip(("0", "0,009", "0,018"), cells, strict=True)]
    route = read_route(written(tmp_path / "a.csv", "\n".join([f"lat;lon;{column}", *rows])))
    assert route.nearest([0.0045], [0.5]).chainage_m == pytest.approx([31_500])


@pytest.mark.parametrize(
    ("column", "cells", "expected"),
    [
        ("Line", "A,A,B,B", ["A", "B"]),
        ("Pipeline name", "A,,B,", ["A", "B"]),
        ("name", "A,B,A,B", ["A", "B"]),
        ("name", "A,,,", ["A"]),
        ("name", "Süd,SU\u0308D,Spur,spur", ["Süd", "Spur"]),
        ("line", "Su\u0308d,,,", ["Süd"]),
        ("name", "P1,P2,P3,P4", [None]),
        ("name", "start,bend,bend,end", [None]),
    ],
)
def test_names_of_lines_and_of_points(tmp_path, column, cells, expected):
    rows = [f"{cell},50.{number},10" for number, cell in enumerate(cells.split(","))]
    assert [line.name for line in lines(tmp_path, "\n".join([f"{column},lat,lon", *rows]))] == expected


def test_rows_are_a_zones_corners(tmp_path):
    zones = read_zones(written(tmp_path / "a.csv", "zone,lat,lon\nA,1,1\nA,1,2\nA,2,2\nB,5,5\nB,5,6\nB,6,6"))
    assert (zones.at(1.2, 1.8), zones.at(5.2, 5.8), zones.at(3, 3)) == (["A"], ["B"], [])


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("52.5,3.2\n52.6,3.2", "needs a header row"),
        ("lat,lon\n-113.5,53\n-113.6,53", "line 2: -113.5 is no latitude; swap"),
        ("lat,lon\n3.2 E,52 N", "line 2: lon: 52 N should be E or W"),
        ("lat,lon,Latitude\n1,2,3", "'lat' and 'Latitude' both"),
        ("lat,lon\n52.5,3\n52.6,", "line 3: lon: should be a number"),
        ("lat,lon\n52.5,3\nNaN,3", "line 3: lat: should be a number"),
        ("line,lat,lon\nMain,1,1\nMian,2,1\nMain,3,1", "line 3: is the only row of 'Mian'"),
        ("lat,lon\n52.5,3\n0,0", "line 3: 0, 0"),
        ("lat,lon\n52,5,3,2", "line 2: has more cells"),
        ("x,y\n500000,5500000\n500000,5501000", "map.crs"),
        ("easting,northing\n10,20\n30,40", "map.crs"),
        ("x;y\n512,345;181,234", "decimal or a thousands mark"),
        ("lat,lon,KP\n52.5,3,1\n52.6,3,soon", "line 3: KP: should be a number"),
        ("name,lat,lon\nA,1,1\n,2,1\nB,3,1\n,4,1", "call the column line, zone or point"),
        ("name,lat,lon\nA,1,1\nA,2,1\nAA,3,1\nB,4,1\nB,5,1", "line 4: no other row has its name"),
        ('lat,lon,note\n1,1,clay\n2,1,"\n3,1,"\n4,1,sand', 'line 3: not valid CSV: a " at the start'),
        ('lat,lon,note\n1,1,clay\n2,1,"wet\n3,1,sand', 'line 3: not valid CSV: a " at the start'),
        ("seq,lat,lon" + ",a" * 1000, "over 1,000 columns"),
        ('from_km,wkt\nabout 3,"LINESTRING (1 2, 1 3)"', "from_km: should be a chainage"),
        ('from_ch,to_ch,wkt\n3 km,114,"LINESTRING (1 2, 1 3)"', "to_ch: 114 has no unit"),
        ("wkt\nLINESTRING (1 2", "line 2: should hold a point, line or polygon"),
    ],
)
def test_what_is_unclear_is_refused_with_the_fix(tmp_path, text, problem):
    with pytest.raises(LowskyError, match=problem):
        lines(tmp_path, text)


def test_a_northing_with_a_digit_too_many_is_refused(tmp_path):
    with pytest.raises(LowskyError, match="500000, 55010000 is no place"):
        lines(tmp_path, "easting,northing\n500000,5500000\n500000,55010000", "EPSG:25832")


def test_another_encoding_is_refused(tmp_path):
    (tmp_path / "a.csv").write_text("line,lat,lon\nSüd,1,1\nSüd,2,2", encoding="cp1252")
    with pytest.raises(LowskyError, match="save it as UTF-8"):
        read_route(tmp_path / "a.csv")
