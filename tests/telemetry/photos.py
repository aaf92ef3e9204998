"""Tagged photos, and flights of them over drawn ground."""

from functools import cache

import cv2
import numpy as np
from PIL import ExifTags, Image, PngImagePlugin

from lowsky.core.pose import Lens
from lowsky.geo.camera import Camera
from lowsky.geo.earth import LocalFrame

HOME = LocalFrame(48.0, 11.0)
SIZE = (480, 360)
GROUND_M, TEXELS = 300, 1500
RDF = '<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'


def xmp(tags, *, elements=False, inner=""):
    attributes = "" if elements else " ".join(f'maker:{name}="{value}"' for name, value in tags.items())
    if elements:
        inner += "".join(f"<maker:{name}>{value}</maker:{name}>" for name, value in tags.items())
    description = f'<rdf:Description xmlns:maker="urn:maker" {attributes}>{inner}</rdf:Description>'
    return f"{RDF}{description}</rdf:RDF></x:xmpmeta>\0\0".encode()


def save(path, packet=b"", *, pixels=None, size=SIZE, gps=None, **tags):
    exif = Image.Exif()
    for name, value in ({"FocalLengthIn35mmFilm": 24} | tags).items():
        number = ExifTags.Base[name].value
        if value is not None:
            (exif if number < 0x8000 else exif.get_ifd(ExifTags.IFD.Exif))[number] = value
    for name, value in (gps or {}).items():
        exif.get_ifd(ExifTags.IFD.GPSInfo)[ExifTags.GPS[name].value] = value
    image = Image.new("L", size) if pixels is None else Image.fromarray(np.ascontiguousarray(pixels))
    text = PngImagePlugin.PngInfo()
    text.add_itxt("XML:com.adobe.xmp", packet.decode())
    image.save(path, exif=exif.tobytes(), xmp=packet, pnginfo=text, quality=90)
    return path


def dji(east=0, north=0, yaw=30, pitch=-90, roll=0, climb=40, **more):
    lat, lon, _ = HOME.to_geodetic([east, north, 0])
    where = {
        "GpsLatitude": lat,
        "GpsLongtitude": lon,
        "AbsoluteAltitude": "+540.0",
        "RelativeAltitude": climb,
    }
    return where | {"GimbalYawDegree": yaw, "GimbalPitchDegree": pitch, "GimbalRollDegree": roll} | more


@cache
def _ground():
    random = np.random.default_rng(3)
    layers = (cv2.resize(random.random((side, side)), (TEXELS, TEXELS)) for side in (150, 400))
    return (127 * sum(layers)).astype(np.uint8)


def ground_points(pixels, east, north, yaw, pitch, height=40):
    rays = Camera(Lens.from_focal_35mm(24), SIZE, yaw, pitch, 0).rays(pixels)
    return (east, north) + rays[:, :2] * height / np.maximum(-rays[:, 2:], 1e-3)


def view(east, north, yaw, pitch, height=40):
    pixels = np.dstack(np.meshgrid(np.arange(SIZE[0]), np.arange(SIZE[1]))) + 0.5
    points = ground_points(pixels, east, north, yaw, pitch, height).reshape(SIZE[1], SIZE[0], 2)
    texels = (points * (1, -1) / GROUND_M + 0.5) * TEXELS
    return cv2.remap(_ground(), texels.astype(np.float32), None, cv2.INTER_LINEAR)
