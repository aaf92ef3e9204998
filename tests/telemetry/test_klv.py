import json
import math
import random
import runpy
from collections import Counter
from datetime import datetime
from pathlib import Path

import numpy as np
import pytest
from pytest import approx
from scipy.spatial.transform import Rotation

from lowsky.geo.camera import axes
from lowsky.telemetry.files import read_log
from lowsky.telemetry.klv import KlvReader, read_klv
from lowsky.telemetry.log import TelemetryError
from tests.telemetry.writing import UTC, attitude, klv, position, unsigned, write_ts

TAGS = {5: "heading", 6: "platform_pitch", 7: "platform_roll", 13: "lat", 14: "lon", 15: "above_sea_m"}
TAGS |= {16: "horizontal_fov", 18: "azimuth", 19: "elevation", 23: "centre_lat", 25: "centre_above_sea_m"}


def test_the_sensor_turns_within_the_platform():
    chance = random.Random(1)
    for _ in range(50):
        platform = chance.uniform(0, 360), chance.uniform(-20, 20), chance.uniform(-50, 50)
        sensor = chance.uniform(0, 360), chance.uniform(-180, 180), chance.uniform(0, 360)
        items = position(47) | attitude(*platform, *sensor[:2]) | {20: unsigned(sensor[2], 0, 360, 4)}
        (row,) = read_klv([klv(0, items)]).table

        first, second = (Rotation.from_euler("ZYX", each, degrees=True) for each in (platform, sensor))
        north_east_down = (first * second).apply([[0, 1, 0], [0, 0, 1], [1, 0, 0]])
        expected = north_east_down[:, [1, 0, 2]] * [1, 1, -1]
        assert axes(row["yaw"], row["pitch"], row["roll"]) == approx(expected, abs=1e-3)


def test_pieces_of_any_size_and_damage_cost_only_the_damaged_packets():
    packets = [klv(second, position(47 + second) | {200: b"new"}) for second in range(6)]
    packets[1] = packets[1][:30]
    packets[3] = packets[3][:-8] + b"\xff" + packets[3][-7:]
    data = b"noise" + b"".join(packets)[:-3]
    for size in (1, 7, 50, len(data)):
        log = read_klv(data[start : start + size] for start in range(0, len(data), size))
        assert log.table["lat"] == approx([47, 49, 51])
        assert log.table["time"].tolist() == [0, 2, 4]
        assert log.skipped == {"its end cut off": 2, "a wrong checksum": 1}


def test_items_hold_until_they_are_withdrawn_or_30_s_old():
    height = {15: unsigned(1000, -900, 19_000, 2)}
    changes = {0: height, 1: {}, 2: {15: b""}, 3: height, 40: {}}
    log = read_klv(klv(second, position(47) | items) for second, items in changes.items())
    assert log.table["above_sea_m"] == approx([1000, 1000, math.nan, 1000, math.nan], abs=0.2, nan_ok=True)


def test_the_reserved_value_is_not_a_number():
    (row,) = read_klv([klv(0, position(47) | attitude() | {7: b"\x80\x00"})]).table
    assert row["roll"] == approx(0)
    assert row["tilt_error"] > 20
    with pytest.raises(TelemetryError, match="no GPS fix"):
        read_klv([klv(0, position(47) | {13: b"\x80\0\0\0"})])


def test_items_of_any_length():
    items = {104: bytes.fromhex("2f921e"), 112: bytes.fromhex("1f40"), 113: bytes.fromhex("05f500")}
    (row,) = read_klv([klv(0, position(47) | items)]).table
    assert row[["above_ellipsoid_m", "course", "above_ground_m"]].tolist() == approx((23456.234, 125, 2150))


@pytest.mark.parametrize("video", [True, False])
def test_a_transport_stream(tmp_path, video):
    table = read_log(write_ts(tmp_path / "flight.ts", video=video)).table
    assert table["time"] == approx(np.arange(6) * 0.2, abs=1e-4)
    assert table["utc"] - UTC == approx(table["time"], abs=1e-4)


@pytest.mark.parametrize("name", ["Truck.klv", "DynamicOnlyMISMMSPacketData.bin"])
def test_real_packets_agree_with_another_reader(shared, name):
    path = shared / "data/telemetry/klv" / name
    expected = json.loads(Path(f"{path}.expected.json").read_text())
    packets = list(KlvReader(Counter()).feed(path.read_bytes()))
    assert len(packets) == len(read_log(path).table) == expected["checksum_ok"]
    for items, tags in ((packets[0], expected["first"]), (packets[-1], expected["last"])):
        assert items["utc"] == approx(datetime.fromisoformat(tags["2"]).timestamp(), abs=1e-6)
        assert [items[name] for name in TAGS.values()] == approx([tags[str(tag)] for tag in TAGS], abs=1e-9)


def test_a_real_packet_with_a_wrong_checksum(shared):
    with pytest.raises(TelemetryError, match="wrong checksum"):
        read_log(shared / "data/telemetry/klv/DynamicConstantMISMMSPacketData.bin")


@pytest.mark.parametrize("name", ["h264_klv.ts", "h265_klv.ts"])
def test_real_streams_whose_packets_have_no_pts(shared, name):
    table = read_log(shared / "data/telemetry/klv" / name).table
    assert table["time"] == approx(np.arange(30) / 30, abs=1e-3)
    first = table[["utc", "lat", "above_ellipsoid_m"]][0].tolist()
    assert first == approx((1224807209.913, 60.176823, 14190.719463), abs=1e-5)


def test_the_truck_s_frame_centre_is_reproduced(shared):
    misses = runpy.run_path(Path(__file__).parents[2] / "benchmarks/klv.py")["misses"]
    assert np.median(list(misses(shared / "data/telemetry/klv/Truck.klv"))) <= 6
