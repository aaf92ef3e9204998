"""Cuts varied crops from views."""

import math
from functools import cache
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from lowsky.core.bundle import Ace
from lowsky.core.messages import Floats, Pixels
from lowsky.preprocess.ace import enhance_picture
from lowsky.training.views import UNWANTED, View, within

# How often each augmentation is applied. As published, rotation and ACE each touch one picture in five.
CHANCES = {
    "shift": 1,
    "flip": 0.5,
    "rotate": 0.2,
    "zoom": 0.5,
    "light": 0.5,
    "ace": 0.2,
    "noise": 0.2,
    "turn": 1,
}
LURE_SHARE = 0.75  # of background crops
GRAIN_LEVELS = 32  # the standard deviation of the stock of noise
LEVELS = np.arange(256) / 255


class Spot(NamedTuple):
    view: View
    centre_xy: Floats
    side: float = 0  # of the thing that is there
    label: int | None = None  # None for background


class Crop(NamedTuple):
    pixels: Pixels
    boxes_xywh: Floats
    classes: NDArray[np.int64]


class Spots:
    """Draws places to cut at. A rare class, or a small data set, comes up more often than its share."""

    def __init__(self, views: list[View]) -> None:
        self._views = views
        self.things = sorted(things_in(views), key=lambda spot: spot.side)
        self._sides = np.array([spot.side for spot in self.things])
        kinds = [(spot.view.source, spot.label or 0) for spot in self.things]
        _, kind, counts = np.unique(kinds, axis=0, return_inverse=True, return_counts=True)
        self._ladder = np.cumsum(counts[kind] ** -0.5)

    def thing(self, rng: Generator, largest: float = math.inf) -> Spot:
        last = max(int(self._sides.searchsorted(largest, "right")) - 1, 0)
        return self.things[int(self._ladder.searchsorted(rng.random() * self._ladder[last]))]

    def background(self, rng: Generator) -> Spot:
        view = self._views[rng.integers(len(self._views))]
        unwanted = view.boxes_xywh[view.classes == UNWANTED]
        lures = (
            unwanted[:, :2] + unwanted[:, 2:] / 2 if len(unwanted) and rng.random() < 0.6 else view.lures_xy
        )
        if len(lures) and rng.random() < LURE_SHARE:
            return Spot(view, lures[rng.integers(len(lures))])
        return Spot(view, rng.random(2, np.float32) * view.pixels.shape[1::-1])


def things_in(views: list[View]) -> list[Spot]:
    return [
        Spot(view, box[:2] + box[2:] / 2, float(box[2:].max()), int(label))
        for view in views
        for box, label in zip(view.boxes_xywh, view.classes, strict=True)
        if label >= 0
    ]


class Cutter:
    """`ace` is the model's own, which every crop passes, as every picture will in use."""

    def __init__(self, augment: tuple[str, ...], ace: Ace | None) -> None:
        self._augment, self._ace = augment, ace

    def cut(self, spot: Spot, side: int, rng: Generator, reach: float | None = None) -> Crop:
        """A square with the spot within `reach` of its middle, or by default anywhere in it."""
        drawn = {name for name in self._augment if rng.random() < CHANCES.get(name, 0)}
        zoom = math.exp(rng.uniform(-0.25, 0.25)) if "zoom" in drawn else 1
        tilt = math.radians(rng.uniform(-30, 30)) if "rotate" in drawn else 0
        angle = tilt + (rng.integers(4) * math.pi / 2 if "turn" in drawn else 0)
        cos, sin, mirror = math.cos(angle) * zoom, math.sin(angle) * zoom, -1 if "flip" in drawn else 1
        turn = np.array([[cos * mirror, -sin], [sin * mirror, cos]])

        room = max(side / zoom - spot.side, side / 5) / 2 if reach is None else reach
        middle = spot.centre_xy + (rng.uniform(-room, room, 2) if "shift" in drawn else 0)
        if reach is None:  # show as little as can be from beyond the picture's edges
            size, half = np.array(spot.view.pixels.shape[1::-1]), side / zoom / 2
            low, high = np.minimum(half, size - half), np.maximum(half, size - half)
            middle = np.clip(middle, low, high)
        offset = np.rint(side / 2 - turn @ middle)
        # OpenCV counts from the middle of the first pixel, and boxes from its corner.
        matrix = np.column_stack([turn, offset + turn.sum(1) / 2 - 0.5])
        pixels = cv2.warpAffine(spot.view.pixels, matrix, (side, side), borderMode=cv2.BORDER_REPLICATE)

        boxes = spot.view.boxes_xywh
        # A turned box is that of the ellipse inside it, since few things fill their corners.
        sizes = np.sqrt(np.square(boxes[:, 2:]) @ np.square(turn).T)
        corners = (boxes[:, :2] + boxes[:, 2:] / 2) @ turn.T + offset - sizes / 2
        moved = np.concatenate([corners, sizes], 1, dtype=np.float32)
        return Crop(self._develop(pixels, drawn, rng), *within(moved, spot.view.classes, (side, side)))

    def _develop(self, pixels: Pixels, drawn: set[str], rng: Generator) -> Pixels:
        if "light" in drawn:
            pixels = _relight(pixels, rng)
        if "noise" in drawn:
            pixels = _noisy(pixels, rng)
        ace = self._ace
        if "ace" in drawn:
            ace = Ace(int(rng.integers(3, 12)), rng.uniform(0.2, 0.9), rng.uniform(1.5, 4))
        return enhance_picture(pixels, ace) if ace else pixels


def _noisy(pixels: Pixels, rng: Generator) -> Pixels:
    """Gaussian noise of up to 6 levels, cut from a stock, as drawing it would cost more than the crop."""
    first, gain = rng.integers(pixels.size), rng.uniform(0, 6) / GRAIN_LEVELS
    grain = _grain(2 * pixels.size)[first : first + pixels.size].reshape(pixels.shape)
    return cv2.addWeighted(pixels, 1, grain, gain, -128 * gain)


@cache
def _grain(count: int) -> Pixels:
    return np.random.default_rng(0).normal(128, GRAIN_LEVELS, count).round().clip(0, 255).astype(np.uint8)


def _relight(pixels: Pixels, rng: Generator) -> Pixels:
    """Exposure and saturation times 0.8 to 1.2, and brightness times 0.7 to 1.3, in HSV."""
    exposure, saturation, brightness = rng.uniform((0.8, 0.8, 0.7), (1.2, 1.2, 1.3))
    curves = np.stack([LEVELS, LEVELS * saturation, LEVELS ** (1 / exposure) * brightness], 1)
    table = np.rint(curves.clip(0, 1) * 255).astype(np.uint8)[:, None]
    return cv2.cvtColor(cv2.LUT(cv2.cvtColor(pixels, cv2.COLOR_BGR2HSV), table), cv2.COLOR_HSV2BGR)
