"""A photo's lens from its tags, for the picture as the sensor took it: wider than it is high."""

import math
from dataclasses import replace

from lowsky.core.pose import Lens
from lowsky.telemetry.tags import Tags, to_numbers

POSITIVE = (1e-3, 1e6)
UNIT_MM = {2.0: 25.4, 3.0: 10.0, 4.0: 1.0, 5.0: 0.001}  # FocalPlaneResolutionUnit
CAMERA_ASPECTS = (1, 5 / 4, 4 / 3, 3 / 2, 16 / 10, 16 / 9)
THREE_BY_TWO_MODELS = ("FC6310", "L1D-20c", "FC3411")  # DJI's one-inch sensors
LARGEST_CROP_FACTOR = 8.5  # of any real sensor; beyond it, the 35 mm figure includes the digital zoom
AGREEMENT = 0.2  # between a focal length in pixels and the 35 mm figure, unless the file was resized
CALIBRATED_ERROR, DEWARPED_ERROR, ZOOMED_ERROR, CROPPED_ERROR = 0.01, 0.02, 0.1, 0.3


def read_lens(tags: Tags) -> tuple[Lens | None, tuple[str, ...]]:
    """The lens, and notes on it."""
    if tags.text("ProjectionType") == "equirectangular" or tags.text("ModelType") == "fisheye":
        return None, ("panoramas and fisheye pictures aren't supported",)
    if tags.text("HasCrop").lower() == "true":
        return None, ("the photo was cropped, so its lens tags no longer apply",)
    aspect = max(tags.size_wh) / min(tags.size_wh)
    nominal = _from_35mm(tags, aspect)
    exact = [lens for lens in (_from_dji(tags, aspect), _from_focal_plane(tags, aspect)) if lens]
    agreeing = (lens for lens in exact if not nominal or abs(math.log(lens.fx / nominal.fx)) < AGREEMENT)
    if not (lens := next(agreeing, nominal)):
        return None, ()
    if (zoom := _zoom(tags)) > 1:
        lengths = (length * zoom for length in (lens.fx, lens.fy, lens.cx, lens.cy))
        lens = Lens(*lengths, distortion=lens.distortion, error=ZOOMED_ERROR)  # type: ignore[misc,arg-type]
    if not any(math.isclose(aspect, usual, rel_tol=0.02) for usual in CAMERA_ASPECTS):
        return replace(lens, error=CROPPED_ERROR), ("the photo seems cropped, evenly it is assumed",)
    return lens, ()


def _zoom(tags: Tags) -> float:
    return tags.number("DigitalZoomRatio", within=(1, 1000)) or 1.0


def _from_35mm(tags: Tags, aspect: float) -> Lens | None:
    """Before any digital zoom."""
    if not (millimetres := tags.number("FocalLengthIn35mmFilm", within=(5, 100_000))):
        return None
    true_mm = tags.number("FocalLength", within=POSITIVE) or math.inf
    if millimetres / true_mm > LARGEST_CROP_FACTOR or tags.text("Make") == "Apple":
        millimetres /= _zoom(tags)
    if tags.text("Model").startswith(THREE_BY_TWO_MODELS):
        sensor = 3 / 2
    else:
        sensor = aspect if 1.2 < aspect < 1.55 else 4 / 3
    focal = Lens.from_focal_35mm(millimetres, sensor).fx / _width_shown(1, 1 / sensor, aspect)
    return Lens(focal, focal)


def _from_dji(tags: Tags, aspect: float) -> Lens | None:
    """These tags are in pixels of the full-size picture, and stay so when the file is resized."""
    centre = [tags.number(f"CalibratedOpticalCenter{axis}", within=POSITIVE) for axis in "XY"]
    full_wh = (2 * centre[0], 2 * centre[1]) if centre[0] and centre[1] else _tagged_size(tags)
    width = _width_shown(*full_wh, aspect)
    is_dewarped = tags.number("DewarpFlag") == 1
    numbers = to_numbers(tags.text("DewarpData").rpartition(";")[2].split(","))
    if len(numbers) == 9 and min(numbers[:2]) > 0 and not is_dewarped:
        fx, fy, cx, cy = (length / width for length in numbers[:4])
        return Lens(fx, fy, cx, cy, tuple(numbers[4:]), CALIBRATED_ERROR)
    if focal := tags.number("CalibratedFocalLength", within=POSITIVE):
        lens = Lens(focal / width, focal / width)
        return replace(lens, error=DEWARPED_ERROR) if is_dewarped else lens
    return None


def _from_focal_plane(tags: Tags, aspect: float) -> Lens | None:
    """From lengths in millimetres: EXIF's, or Pix4D's calibration."""
    per_unit = tags.number("FocalPlaneXResolution", within=POSITIVE)
    unit_mm = UNIT_MM.get(tags.number("FocalPlaneResolutionUnit") or 2)
    in_mm = tags.text("PerspectiveFocalLengthUnits") in ("", "mm")
    calibrated = tags.number("PerspectiveFocalLength", within=POSITIVE) if in_mm else None
    focal_mm = calibrated or tags.number("FocalLength", within=POSITIVE)
    if not (per_unit and unit_mm and focal_mm):
        return None
    full_width, full_height = (pixels * unit_mm / per_unit for pixels in _tagged_size(tags))
    width = _width_shown(full_width, full_height, aspect)
    centre, distortion = tags.numbers("PrincipalPoint"), tags.numbers("PerspectiveDistortion")
    if not (calibrated and len(centre) == 2 and len(distortion) == 5):
        return Lens(focal_mm / width, focal_mm / width)
    k1, k2, k3, p1, p2 = distortion
    cx, cy = (centre[0] - full_width / 2) / width, (centre[1] - full_height / 2) / width
    return Lens(focal_mm / width, focal_mm / width, cx, cy, (k1, k2, p1, p2, k3), DEWARPED_ERROR)


def _tagged_size(tags: Tags) -> tuple[float, float]:
    width, height = (tags.number(f"ExifImage{side}", within=POSITIVE) for side in ("Width", "Height"))
    sides = (width, height) if width and height else tags.size_wh
    return max(sides), min(sides)


def _width_shown(full_width: float, full_height: float, aspect: float) -> float:
    """A picture of another shape is the largest crop of that shape from the centre."""
    return min(full_width, full_height * aspect)
