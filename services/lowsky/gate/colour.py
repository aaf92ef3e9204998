"""Cuts colour crops around candidates, for a model of patches or boxes."""

import math

import cv2
import numpy as np

from lowsky.core.bundle import Manifest
from lowsky.core.crops import PATH_SHAPE
from lowsky.core.framing import crop_side, sheet_grid
from lowsky.core.messages import Frame, Pixels, Regions
from lowsky.gate.pyramid import Pyramid
from lowsky.gate.roster import Roster

FULLEST = 0.75  # a candidate that would span more of its crop is halved until it doesn't
SHEET_PIXELS_PER_S = 5 * 640 * 640
LONGEST_REST_S = 0.5


class ColourCrops:
    def __init__(self, model: Manifest) -> None:
        self._side = crop_side(model)
        self._sheet = math.prod(sheet_grid(model) or [0])
        self._rest_s = min(math.prod(model.fixed_wh or [0]) / SHEET_PIXELS_PER_S, LONGEST_REST_S)
        self._last = -math.inf

    def cut_due(self, roster: Roster, now: Pyramid, frame: Frame) -> Regions | None:
        if 0 <= now.time - self._last < self._rest_s or not (due := roster.take_due(now, self._sheet)):
            return None
        self._last, bgr, side = now.time, colour_of(frame), self._side
        steps = np.array([_step(2 * c.radius / (FULLEST * side)) for c in due])
        corners = np.rint(np.array([(c.x, c.y) for c in due]) - side * steps[:, None] / 2).astype(int)
        return Regions(
            candidates=[c.id for c in due],
            crops=np.array(
                [
                    _cut(bgr, x, y, side, step)
                    for (x, y), step in zip(corners.tolist(), steps.tolist(), strict=True)
                ]
            ),
            paths=np.zeros((len(due), *PATH_SHAPE), np.float32),
            centres_xy=(corners + side * steps[:, None] / 2).astype(np.float32),
            steps=steps.astype(np.float32),
            sizes_wh=np.array([c.size_wh for c in due], np.float32),
            slots=np.arange(len(due), dtype=np.int32),
        )


def colour_of(frame: Frame) -> Pixels:
    return frame.bgr() if frame.bgr else cv2.cvtColor(frame.luma, cv2.COLOR_GRAY2BGR)


def _step(overflow: float) -> int:
    return 1 << math.ceil(math.log2(max(overflow, 1)))


def _cut(bgr: Pixels, left: int, top: int, side: int, step: int) -> Pixels:
    """Past the picture's edge, that is repeated."""
    (height, width), span = bgr.shape[:2], side * step
    inside = bgr[max(top, 0) : top + span, max(left, 0) : left + span]
    beyond = (max(excess, 0) for excess in (-top, top + span - height, -left, left + span - width))
    above, below, before, after = beyond
    whole = cv2.copyMakeBorder(inside, above, below, before, after, cv2.BORDER_REPLICATE)
    return cv2.resize(whole, (side, side), interpolation=cv2.INTER_AREA)
