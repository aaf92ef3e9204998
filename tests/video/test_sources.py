import os
import pickle
from urllib.parse import quote, unquote, urlsplit

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lowsky.video.sources import find_sources


def test_a_folder_gives_its_videos_once_and_in_order(tmp_path):
    kept = ["a/2.MP4", "b.mkv", "evidence/mine.mp4"]
    skipped = ["._b.mkv", ".cache/c.mp4", "b.srt", "run/events.jsonl", "run/evidence/clips/e-1.mp4"]
    for name in kept + skipped:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "a" / "loop").symlink_to(tmp_path)

    sources = find_sources([tmp_path, tmp_path / "a" / ".." / "b.mkv"])

    assert [source.name for source in sources] == [str(tmp_path / name) for name in kept]
    assert not any(source.live for source in sources)


@pytest.mark.parametrize(
    ("typed", "shown"),
    [
        ("rtsp://10.0.0.2/live", "rtsp://10.0.0.2/live"),
        ("RTSP://admin:p@ss#%/:w@10.0.0.2:554/live", "rtsp://10.0.0.2:554/live"),
        ("rtsp://admin:1234/x@camera/live", "rtsp://camera/live"),
        ("rtsp://me@site.example:pw@[::1]:554/live", "rtsp://[::1]:554/live"),
        ("http://admin:pw@10.0.0.2/sky@2x.mp4", "http://10.0.0.2/sky@2x.mp4"),
        ("http://10.0.0.2:80/sky@2x.mp4", "http://10.0.0.2:80/sky@2x.mp4"),
        ("http://cam/v?channel=1&Token=abc&pwd=a#b", "http://cam/v?channel=1&Token=***&pwd=***"),
        ("http://cam:81?pwd=a@b", "http://cam:81?pwd=***"),
        ("http://cam:81/v?pwd=a@b", "http://cam:81/v?pwd=***"),
        ("rtsp://cam/user=admin&password=abc&channel=1", "rtsp://cam/user=***&password=***&channel=1"),
        ("ftp://admin:pw@cam/a.mp4", "ftp://cam/a.mp4"),
    ],
)
def test_names_hold_no_secrets(typed, shown):
    (source,) = find_sources([typed])

    assert source.name == shown
    assert source.live
    assert pickle.loads(pickle.dumps(source)) == source


@settings(derandomize=True, max_examples=300)
@given(st.text("@#%/:?&=. 4aé", min_size=1, max_size=12), st.booleans())
def test_any_password_reaches_the_camera_and_nothing_else(password, encoded):
    typed = quote(password, safe="") if encoded else password
    (source,) = find_sources([f"rtsp://admin:{typed}@10.0.0.2:554/live"])

    assert source.name == "rtsp://10.0.0.2:554/live"
    assert "admin" not in repr(source)
    assert {urlsplit(address).hostname for address in source.addresses} == {"10.0.0.2"}
    assert password in [unquote(urlsplit(address).password) for address in source.addresses]


def test_addresses_that_differ_in_their_secrets_get_different_names():
    sources = find_sources(["http://cam/v?key=1", "http://cam/v?key=2", "http://cam/v?key=1"])

    assert [source.name for source in sources] == ["http://cam/v?key=***", "http://cam/v?key=*** (2)"]


def test_a_name_that_is_not_utf8_can_be_stored():
    (source,) = find_sources([os.fsdecode(b"caf\xe9.mp4")])

    assert source.name.encode() == rb"caf\xe9.mp4"


@pytest.mark.parametrize("name", ["/dev/video0", "camera:0"])
def test_local_cameras_are_live(name):
    assert [(source.kind, source.live) for source in find_sources([name])] == [("camera", True)]
