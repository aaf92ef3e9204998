import numpy as np
import pytest

from lowsky.core.settings import MapSettings, Settings
from lowsky.geo.ground import Ground
from lowsky.telemetry import flight
from lowsky.telemetry.flight import Flight
from tests.telemetry.photos import HOME, SIZE, dji, ground_points, save, view, xmp

SPOT = (400.5, 300.5)


def fly(folder, turns, *, pitch=-90, compass=0, climb=40, names=None, **tags):
    """A line of photos 12 m apart, each with its pixels turned anticlockwise, and where SPOT then is."""
    shots = []
    for number, quarters in enumerate(turns):
        east, north = 6 * number - 10, 10.4 * number - 40
        marked = np.zeros(SIZE[::-1], bool)
        marked[int(SPOT[1]), int(SPOT[0])] = True
        path = folder / f"{names[number] if names else number + 8}.jpg"
        packet = xmp(dji(east, north, 30 + compass, pitch, climb=climb))
        save(path, packet, pixels=np.rot90(view(east, north, 30, pitch), quarters), **tags)
        pixel = np.argwhere(np.rot90(marked, quarters))[0, ::-1] + 0.5
        shots.append((path, pixel, ground_points(SPOT, east, north, 30, pitch)[0]))
    return shots


def misses(shots):
    photos = Flight(path for path, _, _ in shots)
    for path, pixel, truth in shots:
        photo = photos.photo(path)
        (place,) = Ground(MapSettings()).locate(photo.pose, photo.size_wh, [pixel])
        yield np.linalg.norm(HOME.to_local(place.lat, place.lon)[:2] - truth), place.position_note


@pytest.mark.parametrize(
    ("turns", "pitch"),
    [
        ((0, 2, 0), -90),
        ((2, 2, 2), -90),
        ((1, 3, 2, 0), -90),
        ((2, 2), -90),
        ((2, 1, 3), -80),
        ((0, 2, 2, 3), -50),
    ],
)
def test_turned_photos_are_corrected_whatever_their_neighbours_are(tmp_path, turns, pitch):
    for quarters, (miss, note) in zip(turns, misses(fly(tmp_path, turns, pitch=pitch)), strict=True):
        assert miss < 0.5
        assert (f"turned by {-90 * quarters % 360}°" in note) if quarters else ("turned" not in note)


@pytest.mark.parametrize(("compass", "pitch"), [(40, -90), (-125, -90), (180, -50)])
def test_a_wrong_compass_is_corrected(tmp_path, compass, pitch):
    for miss, note in misses(fly(tmp_path, (0, 0, 0), compass=compass, pitch=pitch)):
        assert miss < 1
        assert "out, which is corrected" in note


def test_one_neighbour_is_too_few_to_correct_a_compass(tmp_path):
    paths = [path for path, _, _ in fly(tmp_path, (0, 0), compass=45)]
    assert Flight(paths).photo(paths[0]).pose.yaw is None


def test_the_height_over_ground_that_is_not_at_take_off_height_is_measured(tmp_path):
    shots = fly(tmp_path, (0, 0, 0), climb=70)
    assert all(miss < 0.5 for miss, _ in misses(shots))
    stated = Settings(map=MapSettings(ground_above_sea_m=500))
    assert Flight((path for path, _, _ in shots), stated).photo(shots[1][0]).pose.above_ground_m is None


def test_mirrored_photos_are_checked_too(tmp_path):
    paths = [path for path, _, _ in fly(tmp_path, (0, 2, 0), Orientation=2)]
    assert "turned by 180°" in Flight(paths).photo(paths[1]).pose.notes[0]


@pytest.mark.parametrize(
    ("turns", "tags", "yaw"),
    [((0,), {}, 30), ((1,), {}, None), ((2,), {"Software": "Windows Photo Viewer"}, None)],
)
def test_a_lone_photo_says_that_it_is_unchecked_and_loses_a_doubtful_heading(tmp_path, turns, tags, yaw):
    ((path, _, _),) = fly(tmp_path, turns, **tags)
    blank, broken = save(tmp_path / "blank.jpg", xmp(dji(0, -30))), tmp_path / "broken.jpg"
    broken.write_bytes(path.read_bytes()[:3000].replace(b"47.9996", b"47.9997"))
    pose = Flight([path, blank, broken]).photo(path).pose
    assert pose.yaw == yaw
    assert "no overlapping photo could check" in pose.notes[-1]


def test_one_photo_of_a_big_folder_reads_few_others_unless_the_names_mislead(tmp_path, monkeypatch):
    others = [save(tmp_path / f"{100 + n}.jpg", xmp(dji(5000, 20 * n)), size=(8, 6)) for n in range(100)]
    read, read_photo = [], flight.read_photo
    monkeypatch.setattr(flight, "read_photo", lambda path: read.append(path) or read_photo(path))
    for names, most in (((1, 2, 3), 25), ((999, 50, 998), 103)):
        read.clear()
        paths = [path for path, _, _ in fly(tmp_path, (0, 2, 0), names=names)]
        assert "turned" in Flight([*others, *paths]).photo(paths[1]).pose.notes[0]
        assert len(read) <= most


def test_the_course_follows_each_line_to_its_end(tmp_path):
    track = [(0, 0), (0, 20), (0, 40), (30, 40), (30, 20), (30, 0)]
    paths = [save(tmp_path / f"{n + 8}.jpg", xmp(dji(*at, yaw=0, pitch=0))) for n, at in enumerate(track)]
    photos = Flight(paths[::-1])
    assert [round(photos.photo(path).pose.course) % 360 for path in paths] == [0, 0, 0, 180, 180, 180]
