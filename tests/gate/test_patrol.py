"""The patrol's gate, with a stand-in for a network that boxes paint of the sizes that it learned."""

import io
import math
from dataclasses import replace

import cv2
import numpy as np
import pytest
import shapely
from PIL import Image, ImageOps

from lowsky.core.bundle import Manifest, Thresholds
from lowsky.core.errors import SourceError
from lowsky.core.messages import Regions, detections_of
from lowsky.core.pose import Lens, Pose
from lowsky.core.settings import GateSettings, Settings
from lowsky.fusion.survey import Survey
from lowsky.gate.blur import is_blurred
from lowsky.gate.patrol import PatrolGate
from lowsky.gate.windows import scales
from lowsky.geo.camera import Camera
from lowsky.preprocess.seams import Seams
from lowsky.preprocess.search import search
from lowsky.telemetry.photo import read_photo
from lowsky.video.still import Still
from tests.telemetry import photos
from tests.telemetry.photos import HOME

CLASSES = ("excavator", "truck", "structure")
MODEL = Manifest(CLASSES, {"size": 320, "stride": 32, "ground_mm": 125}, None, Thresholds(), (), {}, "boxes")
PATROL = Settings(profile="patrol")
SIZE = (2001, 1499)
LENS = Lens.from_focal_35mm(24)


def pose_at(height, pitch=-90, roll=0):
    return Pose(48, 11, above_take_off_m=height, yaw=0, pitch=pitch, roll=roll, lens=LENS)


def photo(*boxes, size=SIZE):
    bgr = np.full((size[1], size[0], 3), 120, np.uint8)
    for box in boxes:
        cv2.rectangle(bgr, np.round(box).astype(int).tolist(), (0, 0, 220), cv2.FILLED)
    return Still(cv2.imencode(".jpg", bgr)[1].tobytes(), "photo")


def box_of(pose, east, north, metres=9):
    """Of a machine that stands there, from a camera above (0, 0)."""
    camera, way = Camera.of(pose, SIZE), np.array([east, north, -pose.above_take_off_m])
    sides = np.array([metres, metres / 2]) * camera.focal_px / (way @ camera.axes[2])
    return (*(camera.project(way)[0] - sides / 2), *sides)


def network(tiles):
    answers = np.zeros((len(tiles.steps), 20, 8), np.float32)
    for rows, crop, centre, step in zip(answers, tiles.crops, tiles.centres_xy, tiles.steps, strict=True):
        stats = cv2.connectedComponentsWithStats(cv2.inRange(crop, (0, 0, 170), (60, 60, 255)))[2][1:, :4]
        corner = centre - np.array(crop.shape[1::-1]) * step / 2
        for row, box in zip(rows, (box for box in stats if 20 <= max(box[2:]) <= 200), strict=False):
            row[:] = 0.9, 1, 0, 0, *(corner + box[:2] * step), *box[2:] * step
    return answers


def look(picture, pose, settings=PATROL):
    scan = PatrolGate(settings, MODEL).look(0, 0.0, picture, pose=pose)
    scan = replace(scan, tiles=list(scan.tiles))
    return scan, search(scan.tiles, scan.size_wh, MODEL, network)


def assert_boxes(rows, boxes, share=0.08):
    assert len(rows) == len(boxes)
    for box in boxes:
        assert abs(rows[:, -4:] - box).max(1).min() <= share * max(box[2:]), (box, rows[:, -4:])


def on_ground(outline):
    return shapely.Polygon(HOME.to_local(*np.array(outline).T)[:, :2])


@pytest.mark.parametrize("height", [18, 40, 75, 130])
def test_from_above_the_ground_is_searched_once_at_the_models_resolution(height):
    pose = pose_at(height)
    boxes = [box_of(pose, east * height, 0.2 * height) for east in (-0.4, 0.3)]
    scan, rows = look(photo(*boxes), pose)
    assert_boxes(rows, boxes)
    metres_per_px = height / Camera.of(pose, SIZE).focal_px
    tiles = Regions.joined(scan.tiles)
    assert tiles.steps * metres_per_px == pytest.approx(0.125, rel=0.01)
    area = math.prod(SIZE) * metres_per_px**2
    assert tiles.crops[..., 0].size < 1.3 * area / 0.125**2
    assert on_ground(scan.footprint.searched).area == pytest.approx(area, rel=0.01)
    assert (scan.footprint.shown, scan.footprint.flaw) == (scan.footprint.searched, None)


@pytest.mark.parametrize("tagged", [30, 120, 5, -20, None])
def test_a_wrong_height_hides_no_machine(tagged):
    boxes = [box_of(pose_at(60), -20, 5, metres=6), box_of(pose_at(60), 20, -5, metres=12)]
    scan, rows = look(photo(*boxes), pose_at(tagged))
    assert_boxes(rows, boxes)
    assert len(Survey("f", PATROL, MODEL).process(scan, detections_of([range(2)], rows)[0]).opened) == 2


@pytest.mark.parametrize("roll", [0, 12, 90, 180])
def test_an_oblique_view_is_searched_near_and_far_and_not_in_the_sky(roll):
    pose = pose_at(40, -15, roll)
    boxes = [
        box_of(pose, north * (0.1 if n % 2 else -0.1), north) for n, north in enumerate(range(60, 330, 45))
    ]
    scan, rows = look(photo(*boxes), pose)
    assert_boxes(rows, boxes)
    tiles = Regions.joined(scan.tiles)
    assert len(set(tiles.steps)) > 2 and tiles.steps.min() >= 0.8
    sky = box_of(replace(pose, above_take_off_m=-50), 0, 300)
    assert not len(look(photo(sky), pose)[1]) or roll
    shown, searched = on_ground(scan.footprint.shown), on_ground(scan.footprint.searched)
    assert scan.footprint.flaw == "too coarse" and shown.buffer(1).contains(searched)
    assert searched.contains(shapely.Point(0, 150)) and searched.bounds[3] < 240 < shown.bounds[3]


@pytest.mark.parametrize(
    ("pose", "flaw", "shown", "tiled"),
    [
        (None, "no position", False, True),
        (replace(pose_at(60), yaw=None), "no heading", False, True),
        (replace(pose_at(60), pitch=None), "no gimbal angle", False, True),
        (pose_at(None), "no height", False, True),
        (pose_at(60, 40), "no ground in view", False, False),
        (pose_at(500), "too coarse", True, True),
        (pose_at(3000), "too coarse", True, False),
    ],
)
def test_what_isnt_searched_says_why(pose, flaw, shown, tiled):
    scan, _ = look(photo(), pose)
    assert (scan.footprint.flaw, bool(scan.footprint.shown), scan.footprint.searched) == (flaw, shown, ())
    assert scan.looked and bool(scan.tiles) == tiled


def test_without_a_pose_things_of_any_size_are_one_finding_each():
    size = 1920, 1080
    assert [round(window.step, 1) for window in scales(size)] == [1, 2, 4, 8, 12.8]
    assert scales((5472, 3648))[0].step == pytest.approx(3.1, abs=0.05) and len(scales((100, 60))) == 1
    rng = np.random.default_rng(0)
    for length in np.geomspace(24, 1700, 9):
        large = rng.uniform(70, 1900 - length), rng.uniform(70, 1060 - length / 2), length, length / 2
        boxes = [large, (10, 10, 26, 14)]
        assert_boxes(look(photo(*boxes, size=size), None)[1], boxes)


def merged(*found):
    """Each is a step, a label, a score and a box, in tiles that show the whole picture."""
    seams = Seams((1024, 1024), MODEL)
    for step in (1, 2, 4):
        rows = [
            (score, *(name == label for name in CLASSES), *box) for s, label, score, box in found if s == step
        ]
        tile = Regions.of_tiles(np.zeros((1, 1024 // step, 1024 // step, 3), np.uint8), [(512, 512)], [step])
        seams.add(tile, np.array([rows], np.float32))
    return sorted(CLASSES[row[1:4].argmax()] for row in seams.merged())


def test_a_part_is_no_second_finding_but_a_machine_in_a_structures_box_is():
    large, cab, bed = (100, 100, 600, 200), (110, 110, 150, 180), (300, 110, 390, 180)
    assert merged((4, "truck", 0.8, large), (1, "structure", 0.9, cab), (2, "truck", 0.7, bed)) == ["truck"]
    assert merged((4, "structure", 0.9, large), (1, "structure", 0.6, cab)) == ["structure"]
    assert merged((4, "structure", 0.9, large), (1, "excavator", 0.5, cab)) == ["excavator", "structure"]
    assert merged((4, "truck", 0.5, large), (1, "excavator", 0.95, cab)) == ["excavator", "truck"]
    assert merged((1, "truck", 0.9, large), (4, "excavator", 0.9, (800, 800, 40, 30))) == []
    assert merged((1, "structure", 0.9, large), (1, "truck", 0.9, (800, 800, 15, 9))) == [
        "structure",
        "truck",
    ]


def test_a_machine_of_an_impossible_size_is_dropped():
    pose = pose_at(60)
    scan, _ = look(photo(), pose)

    def kept(label, box):
        rows = np.array([(0.9, *(name == label for name in CLASSES), *box)])
        return bool(Survey("f", PATROL, MODEL).process(scan, detections_of([[0]], rows)[0]).opened)

    assert [kept("excavator", box_of(pose, 0, 0, m)) for m in (1, 2, 9, 40, 60)] == [0, 1, 1, 1, 0]
    assert kept("structure", box_of(pose, 0, 0, 60)) and kept("excavator", (0, 500, 20, 20))


def test_an_ignored_area_gives_no_finding_and_isnt_counted_as_searched():
    pose, ignored = pose_at(60), ((800, 550), (1200, 550), (1200, 950), (800, 950))
    settings = replace(PATROL, gate=GateSettings(ignore=(ignored,)))
    scan, rows = look(photo(box_of(pose, 0, 0), box_of(pose, 25, 0)), pose, settings)
    (event,) = Survey("f", settings, MODEL).process(scan, detections_of([range(len(rows))], rows)[0]).opened
    assert HOME.to_local(event.lat, event.lon)[0] == pytest.approx(25, abs=0.5)
    searched = on_ground(scan.footprint.searched)
    assert searched.is_valid and searched.contains(shapely.Point(25, 0))
    assert not searched.contains(shapely.Point(0, 0)) and scan.footprint.flaw == "ignored"


def rough_ground(size=SIZE):
    """With the same contrast at every scale, as real ground has."""
    rng = np.random.default_rng(1)
    layers = (
        rng.normal(0, 12, (size[1] // n, size[0] // n)).astype(np.float32) for n in (2, 4, 8, 16, 32, 64)
    )
    return (120 + sum(cv2.resize(layer, size) for layer in layers)).clip(0, 255).astype(np.uint8)


def test_blur_counts_only_at_the_resolution_that_is_searched():
    ground = rough_ground()
    for smear_px, height, flaw in [(1, 90, None), (25, 90, "blurred"), (15, 18, None)]:
        still = Still(cv2.imencode(".jpg", cv2.blur(ground, (smear_px, 1)))[1].tobytes(), "photo")
        scan = PatrolGate(PATROL, MODEL).look(0, 0.0, still, pose=pose_at(height))
        assert (scan.footprint.flaw, bool(scan.footprint.searched)) == (flaw, not flaw)
        assert scan.footprint.shown and list(scan.tiles)


def test_plain_ground_isnt_taken_for_blur():
    rng, (down, across) = np.random.default_rng(2), np.mgrid[:300, :400]
    grounds = {"water": 90 + across / 9, "dim soil": rough_ground((400, 300)) / 12}
    for turn in np.radians(range(0, 50, 4)):
        sideways = across * math.cos(turn) + down * math.sin(turn)
        grounds[f"furrows {turn}"] = 120 + 30 * np.clip(3 * np.sin(sideways / 1.5), -1, 1)
        grounds[f"road {turn}"] = 80 + 90 * np.clip(20 - abs(sideways - 200), 0, 1)
    noisy = {name: (each + rng.normal(0, 1.5, each.shape)).astype(np.uint8) for name, each in grounds.items()}
    assert [name for name, grey in noisy.items() if is_blurred(grey)] == []


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("form", ["JPEG", "PNG"])
def test_a_still_is_shown_as_a_viewer_shows_it(form, orientation):
    image, exif, file = Image.fromarray(rough_ground((131, 75))), Image.Exif(), io.BytesIO()
    exif[0x0112] = orientation
    image.save(file, form, exif=exif)
    shown = np.asarray(ImageOps.exif_transpose(Image.open(file)))
    still = Still(file.getvalue(), "photo")
    assert still.size_wh == shown.shape[::-1] and cv2.absdiff(still.bgr()[..., 1], shown).max() <= 2
    assert max(still.bgr(5).shape) == (33 if form == "JPEG" else 131)


def test_a_damaged_still_is_refused_at_every_size():
    whole = cv2.imencode(".jpg", rough_ground((400, 300)))[1].tobytes()
    for data in (b"", b"<html>", whole[:100], whole[: len(whole) // 2]):
        for step in (1, 8):
            with pytest.raises(SourceError, match=r"^photo: "):
                Still(data, "photo").bgr(step)


def test_damaged_tags_dont_keep_a_photo_from_being_searched(tmp_path):
    whole = photos.save(tmp_path / "a.jpg", photos.xmp(photos.dji())).read_bytes()
    rng, start, gate = np.random.default_rng(0), whole.index(b"Exif"), PatrolGate(PATROL, MODEL)
    for _ in range(150):
        data = np.frombuffer(whole, np.uint8).copy()
        data[rng.integers(start + 6, start + 50, 2)] = rng.integers(0, 12, 2)
        data.tofile(path := tmp_path / "b.jpg")
        assert list(gate.look(0, 0.0, Still.read(path), pose=read_photo(path).pose).tiles)
