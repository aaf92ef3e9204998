"""Puts one picture's detections on the ground."""

import math
from dataclasses import dataclass, replace

import numpy as np

from lowsky.core.messages import Detection, Floats
from lowsky.core.place import Place
from lowsky.core.pose import Pose
from lowsky.geo.camera import missing_from
from lowsky.geo.earth import to_ecef
from lowsky.geo.ground import Ground

CENTRE_ERROR = 0.25  # of an object's size; twice that if the picture's edge cuts it


@dataclass(frozen=True, slots=True)
class Spot:
    detection: Detection
    place: Place
    point: Floats | None = None  # ECEF, at height 0; None unless the place is the object's own
    size_m: float = 0.0
    edge: Floats | None = None  # the same of the picture's nearest edge; NaN if that shows no ground
    length_m: float = 0.0  # of the box's longer side, at the object's distance; no slant stretches it
    is_cut: bool = False  # by the picture's edge

    @property
    def error_m(self) -> float:
        return math.inf if self.place.error_m is None else self.place.error_m

    @property
    def pixel(self) -> complex:
        x, y, width, height = self.detection.box
        return complex(x + width / 2, y + height / 2)


def spots_of(detections: list[Detection], pose: Pose, size_wh: tuple[int, int], ground: Ground) -> list[Spot]:
    if not detections:
        return []
    corners, sides = np.hsplit(np.array([each.box for each in detections], float), 2)
    centres = corners + sides / 2
    to_edges = np.where(2 * centres < size_wh, -centres, size_wh - centres)
    to_edges[np.arange(len(centres)), abs(to_edges).argmax(1)] = 0
    pixels = np.stack(
        [centres, centres + sides * (0.25, 0), centres + sides * (0, 0.25), centres + to_edges], 1
    )
    places = ground.locate(pose, size_wh, pixels)
    points = to_ecef(*np.array([(place.lat, place.lon) for place in places], float).T).reshape(-1, 4, 3)
    spans = 4 * np.nan_to_num(np.linalg.norm(points[:, 1:3] - points[:, :1], axis=2))
    lengths = (spans / np.maximum(sides, 1e-6)).min(1) * sides.max(1)
    cut = ((corners < 1) | (corners + sides > np.subtract(size_wh, 1))).any(1)

    spots, is_aimed = [], not missing_from(pose)
    for number, (detection, place, near) in enumerate(zip(detections, places[::4], points, strict=True)):
        if place.error_m is None or not is_aimed:
            spots.append(Spot(detection, place))
        else:
            size, length, is_cut = float(spans[number].max()), float(lengths[number]), bool(cut[number])
            error_m = round(math.hypot(place.error_m, CENTRE_ERROR * size * (1 + is_cut)), 2)
            spots.append(
                Spot(detection, replace(place, error_m=error_m), near[0], size, near[3], length, is_cut)
            )
    return spots
