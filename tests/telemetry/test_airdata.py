import math

import pytest
from pytest import approx

from lowsky.telemetry.files import read_log
from lowsky.telemetry.log import TelemetryError
from tests.telemetry.writing import UTC, airdata


def read(tmp_path, text):
    (tmp_path / "log.csv").write_text(text)
    return read_log(tmp_path / "log.csv")


@pytest.mark.parametrize(
    "save",
    [
        str,
        lambda text: "\ufeffFlight 12\n\n" + text.replace("\n", "\r\n") + ",,,\n",
        lambda text: text.replace(",", ";").replace(".", ","),
        lambda text: text.replace(",", "\t"),
    ],
)
def test_a_log_however_it_was_saved(tmp_path, save):
    log = read(tmp_path, save(airdata()))
    expected = {"time": 100.3, "utc": UTC + 0.3, "lat": 47, "lon": 8.25, "yaw": 30, "pitch": -45.5}
    expected |= {"above_take_off_m": 30.48, "above_sea_m": 304.8, "above_ground_m": math.nan}
    assert {name: log.table[name][0] for name in expected} == approx(expected, abs=1e-5, nan_ok=True)
    assert (len(log.table), log.recordings, log.skipped, log.notes) == (200, [(105.3, 107.3)], {}, ())


def test_metres(tmp_path):
    assert read(tmp_path, airdata().replace("feet", "meters")).table["above_take_off_m"][0] == 100


def test_dates_in_an_unknown_order_give_no_utc(tmp_path):
    log = read(tmp_path, airdata().replace("2023-11-14", "01/02/2023"))
    assert math.isnan(log.table["utc"][0]) and "its dates" in log.notes[0]


def test_a_last_row_that_is_cut_off_is_skipped(tmp_path):
    text = airdata()
    log = read(tmp_path, text[: text.rindex("-45.5") + 2])
    assert set(log.table["pitch"]) == {-45.5}
    assert log.skipped.total() == 1


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("takeoff(feet)", "takeoff", "line 1: height_above_takeoff should name its unit"),
        ("message", "latitude", "two columns named latitude"),
        ("100400,", '"100,400",', "line 3: the time '100,400'"),
        (",100,", ",100 ft,", "200 readings with a height_above_takeoff that is not a plain number"),
        ('"Low, slow"', '"', 'line 2: not valid CSV: a " at the start'),
        ("latitude", "y", "not an Airdata log"),
    ],
)
def test_refusals(tmp_path, old, new, cause):
    with pytest.raises(TelemetryError, match=cause):
        read(tmp_path, airdata().replace(old, new))


def test_the_real_log(shared):
    log = read_log(shared / "data/telemetry/airdata-folsom.csv")
    first = log.table[["time", "utc", "lat", "above_take_off_m", "above_sea_m", "yaw", "pitch"]][0].tolist()
    assert first == approx((207.9, 1703275200, 38.722377, 0.4, 142.466502, 349.6, -6.1), abs=1e-5)
    assert (len(log.table), log.recordings) == (900, [(228.3, 268.2)])
    assert "26° from the compass" in log.notes[0]
    assert log.table["yaw_error"][0] > 26
