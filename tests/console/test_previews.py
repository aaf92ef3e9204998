import time

import cv2
import numpy as np
import pytest

from lowsky.bus.previews import Previews
from lowsky.core.messages import Frame, Sighting
from lowsky.decoder.previewer import Previewer
from lowsky.v1.bus_pb2 import Stamp

SIGHTING = Sighting(0, 0.0, "drone", 0.9, (10, 20, 8, 6), 1)


@pytest.fixture(autouse=True)
def lasting(monkeypatch):
    for name in "KEPT_S", "WANTED_S":
        monkeypatch.setattr(f"lowsky.bus.previews.{name}", 600)


def stamp_at(utc):
    return Stamp(width=1920, height=1080, arrival_utc=utc)


def test_a_frame_is_touched_only_while_someone_looks(bus):
    previews, converted = Previews(bus), []
    previewer, stamp = Previewer(previews, "uid"), stamp_at(time.time())
    pixels = np.zeros((1080, 1920, 3), np.uint8)
    frame = Frame(0, 0.0, pixels[..., 0], bgr=lambda: converted.append(1) or pixels)
    previewer.offer(frame, stamp)
    assert (converted, stamp.previewed, bus.media.keys()) == ([], False, [])

    assert previews.ask("uid") is None
    assert previews.wanted(["other", "uid"]) == [False, True]
    previewer.is_wanted = True
    previewer.offer(frame, stamp)
    preview = previews.ask("uid")
    assert stamp.previewed and (preview.width, preview.height) == (1920, 1080)
    assert cv2.imdecode(np.frombuffer(preview.jpeg, np.uint8), cv2.IMREAD_COLOR).shape == (540, 960, 3)
    assert -1 not in map(bus.media.ttl, bus.media.keys())


def test_boxes_come_only_with_their_own_picture(bus):
    previews = Previews(bus)
    previews.put_picture("uid", stamp_at(100), b"fused")
    previews.put_sightings("uid", stamp_at(100), [SIGHTING])
    previews.put_picture("uid", stamp_at(100.25), b"on its way")
    preview = previews.ask("uid")
    assert (preview.jpeg, preview.tracked[0].box.y) == (b"fused", 20)

    previews.put_picture("uid", stamp_at(103), b"fusion has stalled")
    preview = previews.ask("uid")
    assert (preview.jpeg, len(preview.tracked)) == (b"fusion has stalled", 0)
