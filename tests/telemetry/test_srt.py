import math

import pytest
from pytest import approx

from lowsky.core.pose import Lens
from lowsky.telemetry.files import read_log
from lowsky.telemetry.log import TelemetryError
from lowsky.telemetry.srt import read_cues
from tests.telemetry.writing import bracketed, subtitles

NAN = math.nan
P4 = (
    "F/5.6, SS 400, GPS (8.500001, 47.250001, 15), HOME (8.1, 47.1, -57.98m), D 698.70m, H 85.80m, "
    "H.S 2.00m/s, F.PRY (2.7°, -7.0°, 10.1°), G.PRY (-24.4°, 1.0°, -110.5°)"
)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (P4, {"lat": 47.250001, "lon": 8.500001, "above_take_off_m": 85.8, "yaw": 249.5, "pitch": -24.4}),
        ("HOME(1.0,2.0)\nGPS(8.5000,47.2500,19) BAROMETER:20.1\n", {"lat": 47.25, "above_take_off_m": 20.1}),
        ("GPS(47.2500,8.5000,0.0M) BAROMETER:0.3M", {"lat": 47.25, "lon": 8.5, "above_sea_m": NAN}),
        ("GPS(39.9062,116.3913,18) Hb:12.5 Hs:0.0", {"lat": 39.9062, "above_take_off_m": 12.5}),
        ("DZOOM 2.000, RTK (8.5, 47.25, 27), H -1.50m", {"digital_zoom": 2, "above_take_off_m": -1.5}),
        ("[latitude : -35.5] [longtitude : -60.25] ", {"lon": -60.25, "above_take_off_m": NAN}),
        (bracketed(47), {"above_take_off_m": 50, "above_sea_m": 500, "altitude_error_m": 130, "yaw": NAN}),
        (bracketed(47, more="[altitude: 9.5]"), {"unnamed_height_m": 9.5, "above_sea_m": NAN}),
        (bracketed(47, more="[gb_yaw: -1.0 gb_pitch: -89.1 gb_roll: 0.0]"), {"yaw": 359, "pitch": -89.1}),
        (bracketed(47, more="[focal_len : 240]"), {"focal": Lens.from_focal_35mm(24).fx}),
        (bracketed(47, more="[gb_yaw: 120 gb_pitch: -891]"), {"lat": 47, "yaw": NAN, "pitch": NAN}),
        (bracketed(47, more="[focal_len: 240.00]"), {"focal": Lens.from_focal_35mm(240).fx}),
        (bracketed(47, more="[dzoom_ratio: 20000, delta:0],"), {"digital_zoom": 2}),
    ],
)
def test_each_dialect(text, expected):
    (row,) = read_cues([(0, text)]).table
    assert {name: row[name] for name in expected} == approx(expected, nan_ok=True)


@pytest.mark.parametrize("text", [P4, bracketed(47.123456, 8.654321), "GPS(8.5,47.25,9) BAROMETER:120.1\n"])
def test_a_cue_cut_anywhere_gives_no_wrong_number(text):
    (whole,) = read_cues([(0, text)]).table
    for end in range(len(text)):
        row = read_cues([(0, text), (1, text[:end])]).table[-1]
        for name in ("lat", "lon", "above_take_off_m", "above_sea_m", "yaw"):
            assert math.isnan(row[name]) or row[name] == whole[name]


@pytest.mark.parametrize(
    "save",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\n\n"),
        lambda text: text.replace(",000", ".000").rstrip(),
    ],
)
def test_saving_a_file_otherwise_changes_nothing(tmp_path, save):
    path = tmp_path / "upload"
    path.write_bytes(save(subtitles([P4, P4])).encode())
    assert read_log(path).table[["time", "yaw"]].tolist() == [(0, 249.5), (1, 249.5)]


def test_rounded_positions_have_a_wider_error():
    coarse, fine = (
        read_cues([(0, text)]).table["position_error_m"] for text in ("GPS(8.5000,47.2500,9)", P4)
    )
    assert 7 < coarse[0] < 9
    assert fine[0] == approx(3, abs=0.01)


@pytest.mark.parametrize(
    ("texts", "cause"),
    [
        (["Hello there."], "ordinary subtitles"),
        ([bracketed(0, 0), "GPS(N/A,N/A,5) BAROMETER:0.0"], "2 readings with no GPS fix"),
        ([bracketed(95)], "an impossible position"),
    ],
)
def test_refusals(texts, cause):
    with pytest.raises(TelemetryError, match=cause):
        read_cues(enumerate(texts))


# The number of cues with a fix, and the first one's time, latitude, longitude and height above take-off.
SAMPLES = {
    "DJI_20240822074745_0002_T_point0.SRT": (455, 0, 47.774885, 14.183127, 58.277),
    "MAVIC3.srt": (517, 0, 3.41531, -3.3744, -2.4),
    "Mini5PRO_clip.SRT": (5, 0, 53.365108, 6.460719, 6),
    "air2s.srt": (17, 0, 41.424724, 2.234156, NAN),
    "air3S_clip.SRT": (5, 0, 34.270373, -84.17616, 0),
    "broken_incomplete.SRT": (19, 1, -34.7383, -58.4563, 20.1),
    "folsom.SRT": (39, 0, 38.7225, -121.1689, -1.5),
    "matrice_300.srt": (381, 0, 36.6146, -6.112, 0.3),
    "mavic_2pro_new.SRT": (545, 0, -35.080155, -60.286702, NAN),
    "mavic_air2.srt": (25, 0, 41.420684, 2.162162, NAN),
    "mavic_mini.SRT": (117, 0, 48.0771, -121.7458, 200.7),
    "mavic_pro.SRT": (468, 1, -20.2533, 149.0251, 1.9),
    "mavic_pro_buggy.SRT": (530, 1, 42.4668, -1.2218, 0),
    "neo2_clip.SRT": (5, 0, 45.607181, 13.75386, 0),
    "neo2_clip_nogps.SRT": (3, 0.099, 32.848932, -84.861966, 0.4),
    "p4_rtk.SRT": (55, 0, -34.237922, -58.851745, 85.8),
    "p4p_sample.SRT": (5, 0, 47.4692, 8.209, 45.6),
}


@pytest.mark.parametrize("name", SAMPLES)
def test_real_files(shared, name):
    table = read_log(shared / "data/telemetry/srt" / name).table
    first = table[["time", "lat", "lon", "above_take_off_m"]][0].tolist()
    assert (len(table), *first) == approx(SAMPLES[name], nan_ok=True, abs=1e-9)


@pytest.mark.parametrize(
    ("name", "cause"),
    [("broken_empty.SRT", "is empty"), ("broken_empty2.SRT", "no subtitles"), ("mavic_air.SRT", "no GPS")],
)
def test_real_files_that_hold_nothing(shared, name, cause):
    with pytest.raises(TelemetryError, match=cause):
        read_log(shared / "data/telemetry/srt" / name)
