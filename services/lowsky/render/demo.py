"""A tagged flight along a pipeline, over things whose places are known."""

import csv
import json
import math
from datetime import datetime, timedelta
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator
from PIL import ExifTags, Image

from lowsky.core.messages import Floats, Pixels
from lowsky.core.pose import Lens
from lowsky.geo.camera import Camera
from lowsky.geo.earth import LocalFrame
from lowsky.render import texture
from lowsky.render.cast import cast
from lowsky.render.ground import Ground
from lowsky.render.light import Daylight, Outlook
from lowsky.render.paint import Setting, grain_of
from lowsky.render.scene import Prop, compose
from lowsky.render.shapes import KINDS

HOME = LocalFrame(52.41, -1.12)
# Places are metres east and north of HOME.
LINE, FIRST_KM = ((0, -40), (0, 110), (12, 330)), 31.1
THINGS = (  # kind, place, heading
    ("crawler-excavator", (14, 60), 160),
    ("tipper", (25, 44), 92),
    ("bulldozer", (-27, 118), 35),
    ("shed", (36, 150), 10),
)
SCENERY = (("pickup", (25, 20), 88), ("spoil-heap", (6, 70), 20), ("pipe-stack", (-14, 20), 80))
TREES = ((-38, 5), (-33, 52), (-41, 63), (-36, 170), (42, 98), (-15, 185), (44, 8))
NORTHS = range(0, 181, 20)  # of the photos. The rest of the line isn't flown.
TRACK_EAST, TRACK_HALF_WIDTH = 25, 2.2
HEIGHT_M, FOCAL_35MM, PHOTO_WH = 70, 24, (1280, 960)
CORNER, MAP_WH = (-62, 230), (1550, 3500)
OUTLOOK = Outlook(0.08, tilt=0, azimuth=0, sun_tilt=42, sun_azimuth=40)
SOIL, GRASS = np.array([0.38, 0.48, 0.57], np.float32), np.array([0.27, 0.46, 0.38], np.float32)
XMP = (
    '<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
    '<rdf:Description xmlns:drone-dji="http://www.dji.com/drone-dji/1.0/" {}/></rdf:RDF></x:xmpmeta>'
)


def write_flight(folder: Path, seed: int = 0) -> None:
    """The tags err a little, as a real aircraft's do."""
    rng = np.random.default_rng(seed)
    land = _land(rng)
    folder.mkdir()
    for number, north in enumerate(NORTHS):
        east, yaw = rng.normal(0, 1.5), rng.normal(0, 2)
        lat, lon = _degrees(np.array([east, north]) + rng.normal(0, 0.3, 2))
        tags = {
            "GpsLatitude": lat,
            "GpsLongitude": lon,
            "RelativeAltitude": round(HEIGHT_M + rng.normal(0, 0.3), 1),
            "GimbalYawDegree": round(yaw + rng.normal(0, 0.5), 1),
            "GimbalPitchDegree": -90,
            "GimbalRollDegree": 0,
        }
        exif, taken = Image.Exif(), datetime(2026, 6, 1, 10) + timedelta(seconds=2 * number)
        exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.FocalLengthIn35mmFilm] = FOCAL_35MM
        exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = f"{taken:%Y:%m:%d %H:%M:%S}"
        xmp = XMP.format(" ".join(f'drone-dji:{name}="{value}"' for name, value in tags.items())).encode()
        photo = Image.fromarray(cv2.cvtColor(_photo(land, east, north, yaw), cv2.COLOR_BGR2RGB))
        photo.save(folder / f"photo-{number + 1:02}.jpg", exif=exif.tobytes(), xmp=xmp, quality=90)


def write_route(path: Path) -> None:
    lengths = np.cumsum([0, *map(math.dist, LINE[:-1], LINE[1:], strict=True)])
    vertices = [[*_degrees(at)[::-1], 0, FIRST_KM + m / 1000] for at, m in zip(LINE, lengths, strict=True)]
    geometry = {"type": "LineString", "coordinates": vertices}
    path.write_text(
        json.dumps({"type": "Feature", "properties": {"name": "Demo line"}, "geometry": geometry})
    )


def write_truth(path: Path) -> None:
    with path.open("w", newline="") as file:
        rows = [(KINDS[kind].label, *_degrees(place)) for kind, place, _ in THINGS]
        csv.writer(file).writerows([("label", "lat", "lon"), *rows])


def _degrees(east_north: tuple[float, float] | Floats) -> tuple[float, float]:
    lat, lon, _ = HOME.to_geodetic([*east_north, 0])
    return round(float(lat), 8), round(float(lon), 8)


def _on_map(east_north: Floats) -> Floats:
    return OUTLOOK.pixels_of(east_north - np.array(CORNER))


def _land(rng: Generator) -> Pixels:
    shape = MAP_WH[::-1]
    east = CORNER[0] + OUTLOOK.metres_per_pixel * np.arange(MAP_WH[0], dtype=np.float32)
    track = (TRACK_HALF_WIDTH - np.abs(east - TRACK_EAST) + 0.3 * texture.noise(rng, shape, 30)).clip(0, 1)
    grass, soil = (texture.mottled(rng, shape, bgr, 0.06) for bgr in (GRASS, SOIL))
    ground = Ground(texture.blend(grass, soil, np.maximum(texture.blotches(rng, shape), track)), [])
    placed = []
    for kind, place, heading in (*THINGS, *SCENERY, *(("tree", place, 0) for place in TREES)):
        figure = cast(KINDS[kind].make(rng), heading, OUTLOOK)
        middle = (figure.base_xy.min(0) + figure.base_xy.max(0)) / 2
        placed.append(
            (Prop(KINDS[kind].label, figure), np.rint(_on_map(np.array(place)) - middle).astype(int))
        )
    setting = Setting(OUTLOOK, Daylight.of(0.7, 0.2, OUTLOOK), SOIL, grain_of(ground.pixels[:512, :512]))
    return cv2.convertScaleAbs(compose(placed, ground, setting, rng)[0], alpha=255)


def _photo(land: Pixels, east: float, north: float, yaw: float) -> Pixels:
    corners = np.array([(0, 0), (1, 0), (0, 1)], np.float32) * np.array(PHOTO_WH, np.float32)
    rays = Camera(Lens.from_focal_35mm(FOCAL_35MM), PHOTO_WH, yaw, -90, 0).rays(corners)
    shown = _on_map((east, north) + rays[:, :2] * HEIGHT_M / -rays[:, 2:])
    return cv2.warpAffine(land, cv2.getAffineTransform(shown.astype(np.float32), corners), PHOTO_WH)
