"""A flight of photos and a flight's video, and their comparison with an embedded run."""

import cv2
import numpy as np
import pytest

from lowsky.core.place import PLACE_FIELDS
from lowsky.core.pose import Lens
from lowsky.geo.camera import Camera
from tests import painted
from tests.media import cut_short, write_video
from tests.telemetry import photos
from tests.telemetry.writing import bracketed, subtitles

THINGS = [("drone", 4, 12), ("bird", -9, 16), ("drone", -5, 60)]  # east and north; they stand in for machines
GRAIN = cv2.resize(np.random.default_rng(1).integers(0, 256, (180, 240), np.uint8), photos.SIZE)
COMPARED = ("label", "score", "rule", "severity", *PLACE_FIELDS)


def picture(north):
    """With grain, or the ground would count as blurred."""
    grey = photos.view(0, north, 30, -90)
    bgr = cv2.cvtColor(cv2.addWeighted(grey, 0.7, GRAIN, 0.3, 0), cv2.COLOR_GRAY2BGR)
    camera = Camera(Lens.from_focal_35mm(24), photos.SIZE, 30, -90, 0)
    for label, east, thing_north in THINGS:
        x, y = camera.project([east, thing_north - north, -40])[0].round().astype(int).tolist()
        cv2.rectangle(bgr, (x - 12, y - 12, 24, 24), painted.PAINT[label], cv2.FILLED)
    return bgr


def write_photos(folder):
    """Twelve, whose names don't sort in the order of taking. One is turned, and three can't be read."""
    folder.mkdir()
    for number in range(12):
        rgb = picture(7 * number)[..., ::-1]
        pixels = rgb[::-1, ::-1] if number == 1 else rgb
        photos.save(folder / f"DJI_{number}.JPG", photos.xmp(photos.dji(0, 7 * number)), pixels=pixels)
    cut_short(folder / "DJI_4.JPG")
    (folder / "DJI_5.JPG").write_text("not a picture")
    (folder / "DJI_6.JPG").write_text("")
    return folder


def write_video_and_srt(path):
    """Three seconds, at 20 m/s."""
    view = "[rel_alt: 40 abs_alt: 540] [focal_len: 24.00] [gb_yaw: 30 gb_pitch: -90 gb_roll: 0]"
    lats, lons, _ = photos.HOME.to_geodetic([[0, frame * 2 / 3, 0] for frame in range(90)])
    cues = (bracketed(lat, lon, view) for lat, lon in zip(lats, lons, strict=True))
    path.with_suffix(".SRT").write_text(subtitles(cues, step=1 / 30))
    return write_video(path, (picture(frame * 2 / 3) for frame in range(90)))


def write_route(path):
    lats, lons, _ = photos.HOME.to_geodetic([[-2, -1000, 0], [-2, 1000, 0]])
    line = f"<LineString><coordinates>{lons[0]},{lats[0]} {lons[1]},{lats[1]}</coordinates></LineString>"
    path.write_text(f"<kml><Placemark><name>Main 7</name>{line}</Placemark></kml>")
    return path


def assert_same_findings(client, feed, events, patrol):
    """Returns the embedded events, each with the services' record."""
    expected = sorted(events, key=lambda event: event.track)
    records = sorted(client.records(feed=feed), key=lambda record: record["track"])
    assert sorted(event.label for event in expected) == sorted(label for label, *_ in THINGS)
    for event, record in zip(expected, records, strict=True):
        wanted = {key: getattr(event, key) for key in COMPARED}
        assert {key: record.get(key) for key in COMPARED} == pytest.approx(wanted, abs=1e-6)
        assert record["line"] == "Main 7" and record["alert_time"] is not None
    coverage = client.coverage(feed)
    unseen = [
        [(each.from_m, each.to_m, each.reason) for each in found.unseen] for found in (coverage, patrol)
    ]
    assert coverage.ended and coverage.route_m == patrol.route_m
    assert unseen[0] == unseen[1] and 0 < patrol.seen_m < 200
    return zip(expected, records, strict=True)
