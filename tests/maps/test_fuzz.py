import io
import json
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

import numpy as np
import pytest

from lowsky.maps.landmarks import read_landmarks
from lowsky.maps.reading import read_route, read_zones
from tests.fuzzing import assert_read_or_refused

RING = [[8.1, 47.1], [8.2, 47.1], [8.2, 47.2], [8.1, 47.1]]
LINE = "<coordinates>8.1,47.1,0 8.1,47.109,0 8.1,47.118,0</coordinates>"
KML = f"""<kml><Folder><name>Kilometre posts</name>
<Placemark><name>Main</name><LineString>{LINE}</LineString></Placemark>
<Placemark><name>31</name><Point><coordinates>8.1,47.1</coordinates></Point></Placemark>
<Placemark><name>KP 32</name><Point><coordinates>8.1,47.109</coordinates></Point></Placemark>
<Placemark><Data name="start_km"><value>3</value></Data><Track><coord>8 47 0</coord><coord>8 48 0</coord>
</Track></Placemark><Placemark><Polygon><outerBoundaryIs><LinearRing>
<coordinates>8,47 9,47 9,48 8,47</coordinates></LinearRing></outerBoundaryIs></Polygon></Placemark>
</Folder></kml>"""


def feature(kind, coordinates, **properties):
    geometry = {"type": kind, "coordinates": coordinates}
    return {"type": "Feature", "properties": properties, "geometry": geometry}


def zipped(text):
    with ZipFile(content := io.BytesIO(), "w") as archive:
        archive.writestr(ZipInfo("doc.kml"), text, ZIP_DEFLATED)
    return content.getvalue()


FEATURES = [
    feature("MultiLineString", [RING[:2], RING[1:3]], name="Main", start_km=3, end_km=21.7),
    feature("LineString", [[8, 47, 0, 0], [8, 47.009, 0, 1000]]),
    feature("Point", [8, 47], KP=31),
    feature("Polygon", [RING]),
]
FILES = {
    "degrees.csv": "line;seq;lat;lon;KP\nA;1;47,1;8°6'E;31\nA;2;47,109;8,1;32\nA;3;47,109;8,2;39+600\n",
    "grid.csv": "name,easting,northing\nKP 1,500000,5500000\nbend,500000,5501000\nKP 3,501000,5501000\n",
    "shapes.csv": 'name,from_m,to_m,wkt\nA,0,1000,"SRID=4326;LINESTRING M (8 47 0, 8 47.009 1)"\n'
    'B,1+000,2+000,"LINESTRING (9 47, 9 47.009)"\nC,,,"POLYGON ((8 47, 9 47, 9 48, 8 47))"\n',
    "a.geojson": json.dumps({"type": "FeatureCollection", "crs": "EPSG:4326", "features": FEATURES}),
    "a.kml": KML,
    "a.kmz": zipped(KML),
    "a.gpx": '<gpx><wpt lat="47" lon="8"><name>KP 1</name></wpt><rte><rtept lat="47" lon="8"/>'
    '<rtept lat="47.1" lon="8"/><rtept lat="47.1" lon="8.1"/><rtept lat="47" lon="8"/></rte></gpx>',
}


def read_usable_route(path):
    found = read_route(path, "EPSG:25832").nearest([47.05], [8.1])
    assert np.isfinite([found.distance_m, found.chainage_m]).all()


def read_usable_zones(path):
    zones = read_zones(path, "EPSG:25832")
    assert set(zones.at(47.12, 8.18)) <= set(zones.names)


@pytest.mark.parametrize("read", [read_usable_route, read_usable_zones])
@pytest.mark.parametrize("name", FILES)
def test_a_damaged_map_is_usable_or_refused(tmp_path, name, read):
    assert_read_or_refused(read, tmp_path / name, FILES[name], 60)


def test_damaged_landmarks_are_on_the_globe_or_refused(tmp_path):
    def read(path):
        for landmark in read_landmarks(path):
            assert abs(landmark.lat) <= 90 and np.isfinite([landmark.lon, *landmark.pixel]).all()

    sound = "name,x,y,lat,lon,above_sea_m\nMast,99,601,51.9964,12.9996,38.0\nGate,898,898,51.9993,12.9993,\n"
    assert_read_or_refused(read, tmp_path / "a.csv", sound, 200)
