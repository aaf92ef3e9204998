"""Finds the same spots of ground in two photos."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from PIL import ImageOps

from lowsky.core.framing import USUAL_GROUND_M
from lowsky.core.messages import Floats, Pixels
from lowsky.telemetry.photo import Photo
from lowsky.telemetry.tags import opened
from lowsky.video.still import JPEGS, Still

LONG_SIDE = 500  # JPEG decodes straight to an eighth of its size
FEATURES = 1500
CLEARLY_NEAREST = 0.85  # of the distance to the second nearest descriptor
PLANE_TOLERANCE_PX = 4.0  # treetops are no plane
LEAST_MATCHES = 12  # unrelated pictures give 5 or 6
SAMPLING, AMPLE_MATCHES = 4, 40  # photos that overlap well need only a sample of their features compared


@dataclass(frozen=True, slots=True)
class Features:
    pixels_xy: Floats  # of the full-size picture, as displayed
    descriptors: Pixels
    step: float  # full-size pixels per pixel searched


def find_features(path: Path, photo: Photo, read: Callable[[Path], Still] = Still.read) -> Features | None:
    """None for a picture that shows too little, such as open water."""
    step = max(max(photo.size_wh) / LONG_SIDE, 1)
    grey = _grey(path, photo, step, read)
    small_wh = [max(round(side / step), 1) for side in photo.size_wh]
    small = cv2.resize(grey, small_wh, interpolation=cv2.INTER_AREA)
    small = cv2.normalize(small, small, 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)
    is_mirrored = photo.pose.lens is not None and photo.pose.lens.fx < 0  # descriptors don't survive that
    finder = cv2.ORB.create(FEATURES, nlevels=3, edgeThreshold=16, fastThreshold=7)
    points, descriptors = finder.detectAndCompute(cv2.flip(small, 1) if is_mirrored else small, None)
    if len(points) < LEAST_MATCHES:
        return None
    pixels = (np.array([point.pt for point in points]) + 0.5) * np.divide(photo.size_wh, small_wh)
    if is_mirrored:
        pixels[:, 0] = photo.size_wh[0] - pixels[:, 0]
    return Features(pixels, descriptors, step)


def _grey(path: Path, photo: Photo, step: float, read: Callable[[Path], Still]) -> Pixels:
    """Where it can be, a JPEG is decoded at the size that a patrol will search, so one decode serves both."""
    pose = photo.pose
    height = pose.above_ground_m or pose.above_take_off_m
    searched = USUAL_GROUND_M * abs(pose.lens.fx) * photo.size_wh[0] / height if pose.lens and height else 1
    with opened(path) as image:
        if image.format in JPEGS and min(searched, step) >= 2:
            return cv2.cvtColor(read(path).bgr(min(searched, step)), cv2.COLOR_BGR2GRAY)
        image.draft("L", (int(image.width / step), int(image.height / step)))
        shown = ImageOps.exif_transpose(image)
        return np.asarray(shown if shown.mode in ("L", "I;16", "F") else shown.convert("L"))


def match(one: Features, other: Features) -> tuple[Floats, Floats] | None:
    """Pixels in each photo that show the same spots, on the plane that holds the most."""
    sampled = np.arange(len(one.descriptors)) % SAMPLING == 0
    partners = np.full(len(sampled), -1)
    partners[sampled] = _partners(one.descriptors[sampled], other.descriptors)
    if (pixels := _on_one_plane(one, other, partners)) and len(pixels[0]) >= AMPLE_MATCHES:
        return pixels
    partners[~sampled] = _partners(one.descriptors[~sampled], other.descriptors)
    return _on_one_plane(one, other, partners)


def _partners(ours: Pixels, theirs: Pixels) -> Pixels:
    """For each of our descriptors, the number of theirs that is clearly the nearest, or -1."""
    distances, nearest = cv2.batchDistance(ours, theirs, cv2.CV_32S, normType=cv2.NORM_HAMMING, K=2)
    return np.where(distances[:, 0] < CLEARLY_NEAREST * distances[:, 1], nearest[:, 0], -1)


def _on_one_plane(one: Features, other: Features, partners: Pixels) -> tuple[Floats, Floats] | None:
    clear = {theirs: ours for ours, theirs in enumerate(partners.tolist()) if theirs >= 0}
    if len(clear) < LEAST_MATCHES:
        return None
    here, there = one.pixels_xy[list(clear.values())], other.pixels_xy[list(clear)]
    plane, fits = cv2.findHomography(here, there, cv2.USAC_DEFAULT, PLANE_TOLERANCE_PX * other.step)
    if plane is None or fits.sum() < LEAST_MATCHES:
        return None
    return here[fits.ravel() > 0], there[fits.ravel() > 0]
