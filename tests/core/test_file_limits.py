"""Each limit that the manual states for a file, passed with too little memory to read the file."""

import math
import os
import resource
import struct
import zipfile
import zlib
from contextlib import contextmanager

import psutil
import pytest

from lowsky.core.errors import LowskyError
from lowsky.core.site import load_site
from lowsky.maps.landmarks import read_landmarks
from lowsky.maps.reading import read_route, read_zones
from lowsky.maps.sent import unpack_route
from lowsky.telemetry.files import read_log
from lowsky.telemetry.photo import read_photo
from lowsky.training.data import read_dataset
from lowsky.v1.feeds_pb2 import RouteLine
from lowsky.video.still import Still
from tests.decoder.test_streams import served
from tests.training.data.sets import YOLO_BOX, write
from tests.video.reading import count_frames

MIB = 2**20


@contextmanager
def refused_in_little_memory(message):
    before = resource.getrlimit(resource.RLIMIT_AS)
    resource.setrlimit(resource.RLIMIT_AS, (psutil.Process().memory_info().vms + 128 * MIB, before[1]))
    try:
        with pytest.raises(LowskyError, match=message):
            yield
    finally:
        resource.setrlimit(resource.RLIMIT_AS, before)


def read_site(path):
    return load_site(path, str)


def read_its_folder(path):
    return read_dataset(path.parent)


@pytest.mark.parametrize(
    ("read", "name", "start", "mib", "message"),
    [
        (read_route, "a.kml", "<kml>", 256, "over 256 MB"),
        (read_landmarks, "a.csv", "x,y,lat,lon\n", 1, "over 1 MB"),
        (read_log, "a.srt", "1\n00:00:00,000 --> 00:00:01,000\n" * 50, 512, "512 MiB"),
        (read_dataset, "a.json", '{"images": [', 1024, "over 1 GiB"),
        (read_its_folder, "a.json", '{"annotations": [', 1024, "over 1 GiB"),
        (read_dataset, "data.yaml", "names: [a]", 1, "over 1 MiB"),
        (read_site, "a.mp4", "\0\0\0\x20ftyp", 1024, "not UTF-8 text"),
    ],
    ids=lambda value: str(getattr(value, "__name__", value))[:20],
)
def test_a_file_that_is_a_byte_too_long(tmp_path, read, name, start, mib, message):
    (tmp_path / name).write_text(start)
    os.truncate(tmp_path / name, mib * MIB + 1)
    with refused_in_little_memory(message):
        read(tmp_path / name)


def shuffled_corners():
    return "".join(f"{math.sin(2.4 * n):.6f},{math.cos(2.4 * n):.6f}\n" for n in range(5000))


def aliases_of_aliases():
    return "a0: &a0 [1]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 20}]\n" for n in range(9))


@pytest.mark.parametrize(
    ("read", "name", "text", "message"),
    [
        (read_route, "a.csv", "lat,lon\n" + "1,1\n1,170\n" * 5000, "over 1,000,000 km"),
        (read_route, "a.kml", "<Placemark>" * 5000 + "</Placemark>" * 5000, "nested too deeply"),
        (read_route, "a.csv", "wkt\n" + "GEOMETRYCOLLECTION(" * 80_000 + "POINT(1 1)", "nested too deeply"),
        (read_landmarks, "a.csv", "x,y,lat,lon\n" + "1,1,1,1\n" * 1001, "over 1,000 landmarks"),
        (read_zones, "a.csv", "lat,lon\n" + shuffled_corners(), "put its corners in order"),
        (read_site, "a.yaml", aliases_of_aliases(), "over 500,000 values"),
        (read_site, "a.yaml", "- " * 5000, "nested too deeply"),
    ],
    ids=lambda value: str(getattr(value, "__name__", value))[:20],
)
def test_a_small_file_that_holds_too_much(tmp_path, read, name, text, message):
    (tmp_path / name).write_text(text)
    with refused_in_little_memory(message):
        read(tmp_path / name)


@pytest.mark.parametrize(
    ("method", "stated", "message"),
    [
        (zipfile.ZIP_DEFLATED, 256 * MIB + 1, "over 256 MB"),
        (zipfile.ZIP_DEFLATED, 100, "can't be unzipped"),
        (zipfile.ZIP_BZIP2, 100, "Deflate"),
    ],
)
def test_a_zip_is_held_to_the_size_that_it_states(tmp_path, method, stated, message):
    with zipfile.ZipFile(tmp_path / "a.kmz", "w", method) as archive:
        archive.writestr("doc.kml", " " * MIB)
        archive.getinfo("doc.kml").file_size = stated
    with refused_in_little_memory(message):
        read_route(tmp_path / "a.kmz")


@pytest.mark.parametrize("read", [read_photo, Still.read, read_its_folder])
def test_a_picture_of_over_178_million_pixels(tmp_path, read):
    write(tmp_path, {"a.png": None, "a.txt": f"0 {YOLO_BOX}"})
    sound = (tmp_path / "a.png").read_bytes()
    header = b"IHDR" + struct.pack(">II", 13_400, 13_400) + sound[24:29]
    (tmp_path / "a.png").write_bytes(sound[:12] + header + zlib.crc32(header).to_bytes(4) + sound[33:])
    with refused_in_little_memory("exceeds limit of 178"):
        read(tmp_path / "a.png")


def test_a_clients_playlist(tmp_path):
    (tmp_path / "a.m3u8").write_text("#EXTM3U\n#EXT-X-TARGETDURATION:1\n")
    os.truncate(tmp_path / "a.m3u8", 1024 * MIB)
    with served(tmp_path) as address, refused_in_little_memory("limit is 16 MiB"):
        count_frames(f"{address}/a.m3u8")


@pytest.mark.parametrize(("vertices", "lines"), [(500_001, 1), (2, 50_001)])
def test_a_clients_route(vertices, lines):
    with refused_in_little_memory("over the limit of 500,000 vertices or 50,000 lines"):
        unpack_route([RouteLine(lats=[1] * vertices, lons=[1] * vertices)] * lines)


def test_too_many_classes(tmp_path):
    names = "\n".join(f"kind {number}" for number in range(2001))
    write(tmp_path, {"a.png": None, "a.txt": f"0 {YOLO_BOX}", "classes.txt": names})
    with refused_in_little_memory("limit is 2,000"):
        read_dataset(tmp_path)


def test_too_many_files(tmp_path, monkeypatch):
    names = [f"{number}.jpg" for number in range(1000)]
    monkeypatch.setattr(os, "walk", lambda *_, **__: ((f"/{n}", [], names) for n in range(2001)))
    with refused_in_little_memory("more than 2,000,000 files"):
        read_dataset(tmp_path)
