import math

import pytest

from lowsky.telemetry.photo import read_photo
from tests.fuzzing import assert_read_or_refused
from tests.telemetry import photos
from tests.telemetry.test_srt import P4
from tests.telemetry.writing import (
    KEY,
    airdata,
    attitude,
    bracketed,
    klv,
    position,
    sealed,
    subtitles,
    track_of,
)

GIMBAL = "[rel_alt: 50.0 abs_alt: 500.0] [focal_len: 240] [dzoom_ratio: 1.00] [gb_yaw: 9 gb_pitch: -80]"
ITEMS = position(47) | attitude() | {16: b"\x20\0", 104: b"\1\2\3", 113: b"\1\2", 200: b"?"}
FILES = {
    "bracketed.srt": subtitles(bracketed(47 + n / 1e4, more=GIMBAL) for n in range(4)),
    "listed.srt": subtitles([P4] * 3),
    "a.csv": "\n".join(airdata(filming=[(0, 1)]).splitlines()[:21:4]),
    "a.klv": b"".join(klv(n, ITEMS) for n in range(3)),
}


def assert_usable(pose):
    if pose and pose.lat is not None:
        assert abs(pose.lat) <= 90 and abs(pose.lon) <= 180 and 0 < pose.position_error_m < math.inf
    if pose:
        assert all(math.isfinite(angle or 0) for angle in (pose.yaw, pose.pitch, pose.roll, pose.course))
        assert not pose.lens or 0 < pose.lens.fx < math.inf


def read_poses(path):
    track = track_of(path)
    for time in (0, 0.5, 1.5, 100.5):
        assert_usable(track.at(time)[1])


@pytest.mark.parametrize("name", FILES)
def test_damaged_telemetry_gives_usable_poses_or_is_refused(tmp_path, name):
    assert_read_or_refused(read_poses, tmp_path / name, FILES[name], 200)


def test_damaged_klv_items_behind_a_sound_checksum(tmp_path):
    def read(path):
        path.write_bytes(klv(-1, ITEMS) + sealed(path.read_bytes()[:60_000]))
        read_poses(path)

    assert_read_or_refused(read, tmp_path / "a.klv", klv(0, ITEMS)[len(KEY) + 3 : -4], 200)


def test_damaged_xmp(tmp_path):
    def read(path):
        packet = path.read_bytes()[:60_000].decode(errors="ignore")
        assert_usable(read_photo(photos.save(path.with_suffix(".jpg"), packet.encode(), size=(32, 24))).pose)

    accuracy = {
        "RtkFlag": 50,
        "RtkStdLat": 0.01,
        "FlightYawDegree": 31,
        "UTCAtExposure": "2024:05:01 10:00:00",
    }
    lens = {"CalibratedFocalLength": 30, "DewarpData": "2020-01-01;30,30,1,1,-0.2,0.1,0,0,0", "DewarpFlag": 0}
    assert_read_or_refused(read, tmp_path / "a.xmp", photos.xmp(photos.dji(**accuracy, **lens)), 200)


def test_damaged_exif(tmp_path):
    gps = {
        "GPSLatitude": (48, 1, 2),
        "GPSLatitudeRef": "N",
        "GPSLongitude": (11, 0, 0),
        "GPSLongitudeRef": "E",
    }
    tags = {"Orientation": 6, "DateTimeOriginal": "2024:05:01 10:00:00", "OffsetTimeOriginal": "+02:00"}
    path = photos.save(tmp_path / "a.jpg", size=(16, 8), gps=gps, FocalLength=4.5, **tags)
    assert_read_or_refused(lambda path: assert_usable(read_photo(path).pose), path, path.read_bytes(), 200)
