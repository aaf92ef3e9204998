import json
import zipfile

import pytest
import shapely
from pyproj import Transformer

from lowsky.core.errors import LowskyError
from lowsky.maps import files
from lowsky.maps.reading import read_route, read_zones
from tests.maps.drawing import GEOD, at, by_gdal, feature, geojson, line, look_up, point, written

pytestmark = pytest.mark.filterwarnings("error")

POINTS = [at(0), at(1000), at(3000)]
SQUARE = [at(0), at(0, 100), at(100, 100), at(100), at(0)]
EXPECTED = ("Süd", 30, 1500)
FEET = "+proj=utm +zone=32 +datum=WGS84 +units=us-ft"


def on_grid(points, crs="EPSG:32632"):
    return list(Transformer.from_crs(4326, crs, always_xy=True).itransform(points))


def coordinates(points):
    return "<coordinates>" + "\n".join(f"{lon}, {lat},0" for lon, lat in points) + "</coordinates>"


def kml(body):
    return f'<kml xmlns="http://earth.google.com/kml/2.1"><Document>{body}</Document></kml>'


def zipped(path, members):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


@pytest.mark.parametrize("suffix", [".shp", ".gpkg", ".geojson"])
@pytest.mark.parametrize("crs", ["EPSG:4326", "EPSG:32632", "EPSG:31467", "EPSG:2263"])
def test_declared_systems(tmp_path, suffix, crs):
    shapes = [None, shapely.LineString(on_grid(POINTS, crs))]
    path = by_gdal(
        tmp_path / f"a{suffix}", shapes, crs, "LineString", OPERNAME=["x", "y"], PIPENAME=["", "Süd"]
    )
    path = path.rename(tmp_path / "odd! #name.gpkg") if suffix == ".gpkg" else path
    assert look_up(read_route(path, crs="EPSG:3857"), 1500) == EXPECTED


@pytest.mark.parametrize("suffix", [".shp", ".gpkg", ".geojson"])
def test_a_file_that_declares_no_system(tmp_path, suffix):
    path = by_gdal(tmp_path / f"a{suffix}", [shapely.LineString(on_grid(POINTS, FEET))], None, name=["Süd"])
    with pytest.raises(LowskyError, match=r"declares no coordinate system.*map\.crs"):
        read_route(path)
    with pytest.raises(LowskyError, match=r"map\.crs: 'UTM' isn't a known"):
        read_route(path, "UTM")
    assert look_up(read_route(path, FEET), 1500) == EXPECTED


def test_a_projected_crs_leaves_degrees_alone(tmp_path):
    assert look_up(read_route(geojson(tmp_path, line(0, 3000, name="Süd")), FEET), 1500) == EXPECTED


def test_zipped_shapefiles(tmp_path):
    by_gdal(tmp_path / "a.shp", [shapely.LineString(on_grid(POINTS))], "EPSG:32632", name=["Süd"])
    members = {f"export/{part.name.upper()}": part.read_bytes() for part in tmp_path.iterdir()}
    path = zipped(tmp_path / "a.zip", members | {"__MACOSX/export/._A.SHP": b"x", "readme.txt": b"x"})
    assert look_up(read_route(path), 1500) == EXPECTED
    (tmp_path / "a.shp").write_bytes(members["export/A.SHP"][:-20])
    with pytest.raises(LowskyError, match="cut short"):
        read_route(tmp_path / "a.shp")
    (tmp_path / "a.shx").unlink()
    with pytest.raises(LowskyError, match=r"\.shx file is missing"):
        read_route(tmp_path / "a.shp")


def test_every_layer_of_a_geopackage(tmp_path):
    path = by_gdal(tmp_path / "a.gpkg", [shapely.Polygon(on_grid(SQUARE))], "EPSG:32632", name=["yard"])
    by_gdal(path, [shapely.MultiLineString([POINTS[1:], POINTS[:2]])], layer='the "main"', name=["Süd"])
    by_gdal(path, shapely.points([at(0), at(2000)]), layer="posts", KP=[12, 10])
    by_gdal(path, [], layer="empty", kind="LineString")
    assert look_up(read_route(path), 1500) == ("Süd", 30, 10_500)
    assert read_zones(path).at(*at(50, 50)[::-1]) == ["yard"]


@pytest.mark.parametrize("suffix", [".shp", ".gpkg"])
@pytest.mark.parametrize(
    ("measures", "expected"), [((34, 33, 31), 32_500), ((0, 0, 0), 1500), ((0, 7, 21), 1500)]
)
def test_m_values(tmp_path, suffix, measures, expected):
    text = ", ".join(f"{x} {y} {m}" for (x, y), m in zip(POINTS, measures, strict=True))
    shapes = [None, shapely.from_wkt(f"LINESTRING M ({text})")]
    path = by_gdal(tmp_path / f"a{suffix}", shapes, kind="Measured LineString")
    assert look_up(read_route(path), 1500) == (None, 30, expected)


def test_kml_and_kmz(tmp_path):
    hole = [at(40, 40), at(40, 60), at(60, 60), at(60, 40), at(40, 40)]
    text = kml(
        "<NetworkLink><Link><href>other.kml</href></Link></NetworkLink><Placemark><name>empty</name></Placemark>"
        "<Folder><Folder><Placemark><name>17</name><description><![CDATA[<table><tr><td>LINE_NAME</td>"
        f"<td>S&uuml;d</td></tr></table>]]></description><MultiGeometry><LineString>{coordinates(POINTS)}"
        "</LineString></MultiGeometry></Placemark></Folder></Folder><Folder><name>Kilometre posts</name>"
        f"<Placemark><name>7</name><Point>{coordinates([at(1000)])}</Point></Placemark></Folder>"
        f"<Placemark><Polygon><outerBoundaryIs><LinearRing>{coordinates(SQUARE)}</LinearRing></outerBoundaryIs>"
        f"<innerBoundaryIs><LinearRing>{coordinates(hole)}</LinearRing></innerBoundaryIs></Polygon></Placemark>"
    )
    for path in written(tmp_path / "a.KML", text), zipped(tmp_path / "a.kmz", {"files/x.kml": text}):
        assert look_up(read_route(path), 1500) == ("Süd", 30, 7500)
        zones = read_zones(path)
        assert (zones.at(*at(10, 10)[::-1]), zones.at(*at(50, 50)[::-1])) == (["zone 1"], [])


def test_a_gpx_track_with_a_gap_counts_on(tmp_path):
    def segment(*norths):
        return "<trkseg>" + "".join('<trkpt lon="{}" lat="{}"/>'.format(*at(n)) for n in norths) + "</trkseg>"

    text = f"<gpx><trk>{segment(0, 1000)}{segment()}{segment(2000, 3000)}</trk></gpx>"
    route = read_route(written(tmp_path / "a.gpx", text))
    assert (look_up(route, 2500), look_up(route, 1400, 0)) == ((None, 30, 1500), (None, 400, 1000))


def test_geojson_as_it_comes(tmp_path):
    main = line(0, 3000, name="Süd")
    collection = {"type": "GeometryCollection", "geometries": [point(0)["geometry"], main["geometry"]]}
    litter = [main | {"geometry": None, "properties": None}, point(5), line(), line(7), line(7, 7)]
    assert look_up(read_route(geojson(tmp_path, *litter, main | {"geometry": collection})), 1500) == EXPECTED
    assert look_up(read_route(written(tmp_path / "a.json", "\ufeff" + json.dumps(main))), 1500) == EXPECTED


def test_zones_are_named_joined_and_closed(tmp_path):
    def square(north):
        return [at(north), at(north, 100), at(north + 100, 100), at(north + 100), at(north + 1)]

    shapes = [feature("Polygon", [square(0)], Name="zone 1"), feature("LineString", square(200))]
    shapes += [feature("MultiPolygon", [[square(400)]], Name="zone 1"), line(0, 500, 900, name="road")]
    zones = read_zones(geojson(tmp_path, *shapes))
    assert zones.names == ("zone 1", "zone 2")
    found = [zones.at(*at(north, 50)[::-1]) for north in (50, 150, 250, 450)]
    assert found == [["zone 1"], [], ["zone 2"], ["zone 1"]]


def test_a_zones_long_edge_stays_straight_on_its_grid(tmp_path):
    zones = read_zones(by_gdal(tmp_path / "a.shp", [shapely.box(45e4, 55e5, 55e4, 56e5)], "EPSG:32632"))
    inside, outside = Transformer.from_crs(32632, 4326).itransform([(5e5, 55e5 + 1), (5e5, 55e5 - 1)])
    assert (zones.at(*inside), zones.at(*outside)) == (["zone 1"], [])


@pytest.mark.parametrize(
    ("name", "text", "problem"),
    [
        ("a.dwg", "x", "should be a .geojson"),
        ("a.kml", "", "is empty"),
        ("a.geojson", '{\n"type": }', "line 2: not valid JSON"),
        ("a.geojson", '{"paths": []}', "isn't GeoJSON"),
        ("a.geojson", '{"type": "LineString", "coordinates": [1, 2]}', "feature 1"),
        ("a.geojson", '{"type": "LineString", "coordinates": [[53, -113], [54, -113]]}', "seem swapped"),
        ("a.geojson", '{"type": "LineString", "coordinates": [[NaN, 1], [5, 1]]}', "finite"),
        ("a.geojson", '{"type": "Point", "crs": {"properties": {"href": "a.prj"}}}', "links aren't followed"),
        ("a.geojson", json.dumps(feature("Polygon", [SQUARE])), "only polygons"),
        ("a.kml", "<kml><Placemark>", "not valid XML"),
        ("a.kml", '<!DOCTYPE kml [<!ENTITY a "b">]><kml>&a;</kml>', "entities"),
        ("a.kml", kml("<NetworkLink/>"), "links to other files"),
        (
            "a.kml",
            kml("<Placemark><Point><coordinates>1,5,52,5</coordinates></Point></Placemark>"),
            "placemark 1",
        ),
        ("a.gpx", '<gpx><wpt lat="1"/></gpx>', "needs numbers in lat and lon"),
        ("a.gpkg", "<OGRVRTDataSource/>", "isn't a GeoPackage"),
        ("a.shp", "<OGRVRTDataSource/>", "isn't a Shapefile"),
        ("a.kmz", "<kml/>", "can't be unzipped"),
    ],
)
def test_a_bad_file_is_named_with_its_cause(tmp_path, name, text, problem):
    with pytest.raises(LowskyError, match=f"{name}: .*{problem}"):
        read_route(written(tmp_path / name, text))


def test_missing_and_oversized_files(tmp_path, monkeypatch):
    with pytest.raises(LowskyError, match="No such file"):
        read_zones(tmp_path / "a.kml")
    monkeypatch.setattr(files, "LARGEST_MB", 1)
    with pytest.raises(LowskyError, match="over 1 MB"):
        read_zones(zipped(tmp_path / "a.kmz", {"doc.kml": " " * 2**21}))


@pytest.mark.parametrize("name", ["CrudeOil_Pipelines_US_201606.shp", "sample.kml", "route.gpx"])
def test_real_files_keep_the_length_that_gdal_reads(shared, name):
    import pyogrio

    path = shared / "data/routes" / name
    shapes = shapely.from_wkb(pyogrio.raw.read(path, layer="routes" if "gpx" in name else 0, columns=[])[2])
    length = sum(line.chainages_m[-1] - line.chainages_m[0] for line in read_route(path).lines)
    assert length == pytest.approx(sum(map(GEOD.geometry_length, shapes)), rel=1e-6)
