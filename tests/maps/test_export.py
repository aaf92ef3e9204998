import csv
import io
import itertools
import json
import subprocess
import sys
from dataclasses import replace
from functools import partial

import pyogrio
import pytest
import shapely

from lowsky.core.errors import LowskyError
from lowsky.core.messages import Event
from lowsky.maps.export import FORMATS, export
from tests.maps.drawing import written

pytestmark = pytest.mark.filterwarnings("error")

READ = partial(pyogrio.raw.read, datetime_as_string=True)  # or KML's empty dates make NumPy warn
SOURCE = 'Süd <b>&amp; "x",\n]]>.mp4'
UNPLACED = Event("a", SOURCE, 1, "truck", 0.9, 0, 2.5, evidence=("a.jpg", "b.json"))
PLACED = replace(UNPLACED, id="b", lat=-33.5, lon=-70.25, error_m=4, severity="high", zone="=1+1")
RECORDS = [event.record() for event in (UNPLACED, PLACED, replace(PLACED, id="c", merged_into="b"))]


def text_of(records, format):
    return "".join(export(records, format))


@pytest.mark.parametrize("format", FORMATS)
def test_gdal_reads_each_event_once_with_its_types(tmp_path, format):
    path = written(tmp_path / f"events.{format}", text_of(RECORDS, format))
    options = {"AUTODETECT_TYPE": "YES", "X_POSSIBLE_NAMES": "lon", "Y_POSSIBLE_NAMES": "lat"}
    about, _, shapes, columns = READ(path, **(options if format == "csv" else {}))
    fields = dict(zip(about["fields"], columns, strict=True))
    assert len(pyogrio.list_layers(path)) == 1
    assert list(fields["event_id" if format == "kml" else "id"]) == (["a", "b"] if format == "csv" else ["b"])
    assert shapely.from_wkb(shapes[-1]).coords[0][:2] == (-70.25, -33.5)
    assert (fields["source"][-1], fields["severity"][-1], fields["error_m"][-1]) == (SOURCE, "high", 4)
    assert fields["end_s" if format == "kml" else "end"][-1] == 2.5
    assert [fields[name].dtype.kind for name in ("error_m", "score", "track", "label")] == list("ffiO")


@pytest.mark.parametrize("format", FORMATS)
def test_no_events_and_odd_text_still_open(tmp_path, format):
    odd = RECORDS[1] | {"label": "a\0\x1b\udc80", "bearing": float("nan"), "review": {"by": "Zoë"}}
    for records in [], [odd]:
        path = written(tmp_path / f"{len(records)}.{format}", text_of(records, format))
        layers = pyogrio.list_layers(path)
        assert sum(len(READ(path, name, return_fids=True)[1]) for name, _ in layers) == len(records)
    assert "Zoë" in text_of([odd], format)
    assert "nan" not in text_of([odd], format).lower()


def test_geojson_keeps_the_record():
    (feature,) = json.loads(text_of(RECORDS, "geojson"))["features"]
    assert feature["properties"]["evidence"] == ["a.jpg", "b.json"]
    assert "alert_time" not in feature["properties"]


@pytest.mark.parametrize("name", ["=1+1", "+1", "-1", "@A1", "\t=1", " =1"])
def test_a_spreadsheet_gets_no_formulas(name):
    text = text_of([RECORDS[1] | {"zone": name}], "csv")
    (row,) = csv.DictReader(io.StringIO(text))
    assert (row["\ufeffid"], row["zone"], row["lat"]) == ("b", f"'{name}", "-33.5")


@pytest.mark.parametrize("format", FORMATS)
def test_it_streams(format):
    assert "truck" in "".join(itertools.islice(export(itertools.repeat(RECORDS[1]), format), 100))


def test_an_unknown_format():
    with pytest.raises(LowskyError, match="geojson, kml, csv"):
        export([], "shp")


def test_it_loads_no_mapping_library():
    code = "import sys, lowsky.maps.export; print({'shapely', 'pyproj', 'pyogrio'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
