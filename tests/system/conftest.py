import os

import pytest

from tests.camera import Camera
from tests.media import ffmpeg
from tests.runs import clip  # noqa: F401
from tests.system.faults import embedded_events, write_circling_drone

PASSWORD = "p@ss#w/rd"


@pytest.fixture(scope="package", autouse=True)
def isolated():
    if not os.environ.get("LOWSKY_TESTS_ISOLATED"):
        pytest.skip("starts Ray, so it runs only under tests/isolated")


@pytest.fixture(scope="package")
def video(clip):  # noqa: F811
    """Long enough to be interrupted."""
    path = clip.with_name("twice.mp4")
    ffmpeg("-stream_loop", 1, "-i", clip, "-c", "copy", "-movflags", "+faststart", path)
    return path


@pytest.fixture(scope="package")
def expected(video):
    events = embedded_events(video)
    assert len(events) >= 4 and any(event.alert_time for event in events)
    return events


@pytest.fixture(scope="package")
def camera(tmp_path_factory):
    folder = tmp_path_factory.mktemp("camera")
    with Camera(folder, write_circling_drone(folder / "circling.mp4"), PASSWORD) as camera:
        camera.address = camera.url(PASSWORD)
        yield camera
