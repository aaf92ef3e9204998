import csv

from pyproj import Geod

from tests.closed import trying_no_other_address
from tests.runs import alerts_among, lowsky, whole_events


def metres_apart(event, row):
    return Geod(ellps="WGS84").inv(event["lon"], event["lat"], float(row["lon"]), float(row["lat"]))[2]


def test_each_object_of_the_patrol_demo_is_one_alert_where_it_was_placed(tmp_path):
    with trying_no_other_address():
        result = lowsky("demo", "--profile", "patrol", "--out", tmp_path)
    assert result.returncode == 0, result.stderr
    events = whole_events(tmp_path)
    placed = list(csv.DictReader((tmp_path / "placed.csv").read_text().splitlines()))
    assert len(alerts_among(events)) == len(placed)
    for row in placed:
        [event] = [event for event in events if metres_apart(event, row) < 10]
        assert event["label"] == row["label"] and event["alert_time"] is not None
        assert metres_apart(event, row) <= 2
    assert "not flown" in result.stdout
