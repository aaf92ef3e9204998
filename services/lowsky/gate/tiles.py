"""Cuts a picture into overlapping tiles of one size, at scales from its own to that which fits a tile."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from lowsky.core.bundle import Manifest
from lowsky.core.framing import round_up
from lowsky.core.messages import Pixels, Regions
from lowsky.gate.windows import Window, scales

LONGEST_SIDE = 1024  # for a network that was trained on crops, and takes any size
LEAST_SIDE, WIDEST_SIDE = 160, 2048  # for one that has a ground resolution
OVERLAP = 128  # a smaller thing is whole in some tile
LARGEST_RATIO = 4  # between scales, so that a thing too large for one scale's overlap is 32 px in the next
LEAST_SHRINKING = 2  # a picture that fits the model with less than this isn't tiled
LOT_PIXELS = 2**21
LETTERBOX = (114, 114, 114)  # what Ultralytics pads with


class Tile(NamedTuple):
    left: int  # in the picture's pixels
    top: int
    step: float  # picture pixels per tile pixel


type Plan = tuple[tuple[int, int], list[Tile]]  # the tiles' one size, and the tiles, the finest first


def cut_tiles(bgr: Pixels, model: Manifest) -> Iterator[Regions]:
    """Of a picture that has no pose."""
    size_wh = bgr.shape[1], bgr.shape[0]
    return cut_planned(bgr, size_wh, plan_tiles(size_wh, model), model)


def cut_planned(bgr: Pixels, size_wh: tuple[int, int], plan: Plan, model: Manifest) -> Iterator[Regions]:
    """A few at a time, so that a huge picture is never copied whole. `bgr` may be smaller than `size_wh`."""
    (tile_wh, tiles), shrunk = plan, shrinking(bgr, size_wh)
    count = max(LOT_PIXELS // math.prod(tile_wh), 1)
    for first in range(0, len(tiles), count):
        lot = tiles[first : first + count]
        within = [Tile(round(x / shrunk), round(y / shrunk), step / shrunk) for x, y, step in lot]
        crops = np.array([_cut(bgr, tile, tile_wh, model) for tile in within])
        lot = [Tile(x * shrunk, y * shrunk, step * shrunk) for x, y, step in within]
        centres = [(x + step * tile_wh[0] / 2, y + step * tile_wh[1] / 2) for x, y, step in lot]
        yield Regions.of_tiles(crops, centres, [tile.step for tile in lot])


def shrinking(bgr: Pixels, size_wh: tuple[int, int]) -> int:
    """The whole factor by which the picture was reduced as it was decoded."""
    return round(max(size_wh) / int(max(bgr.shape[:2])))


def plan_windows(windows: list[Window], model: Manifest) -> Plan:
    """Covers the windows with tiles of whichever size costs the fewest pixels."""
    sides = np.arange(round_up(LEAST_SIDE, stride := model.input["stride"]), WIDEST_SIDE + 1, stride)
    widths, heights = np.array(model.fixed_wh)[:, None] if model.fixed_wh else (sides, sides)
    overlap = min(OVERLAP, min(model.fixed_wh) // 4) if model.fixed_wh else OVERLAP
    counts = sum(
        np.outer(
            [_count(window.width, side * window.step, overlap * window.step) for side in widths],
            [_count(window.height, side * window.step, overlap * window.step) for side in heights],
        )
        for window in windows
    )
    areas = np.outer(widths, heights)
    costs = np.where(areas <= LOT_PIXELS, counts * areas, np.inf)
    across, down = np.unravel_index(costs.argmin(), costs.shape)
    width, height = int(widths[across]), int(heights[down])
    return (width, height), [
        Tile(window.left + left, window.top + top, step)
        for window in sorted(windows, key=lambda window: window.step)
        for step in [window.step]
        for top in _starts(window.height, height * step, overlap * step)
        for left in _starts(window.width, width * step, overlap * step)
    ]


def plan_tiles(size_wh: tuple[int, int], model: Manifest) -> Plan:
    if model.ground_m:
        return plan_windows(scales(size_wh), model)
    size, stride, fit = model.input["size"], model.input["stride"], model.input.get("fit")
    largest = model.fixed_wh or (round_up(size if fit else max(size, LONGEST_SIDE), stride),) * 2
    overlap = min(OVERLAP, min(largest) // 4)
    whole = _step_to_fit(size_wh, largest)
    finest = whole if fit and whole < LEAST_SHRINKING else 1.0
    if model.fixed_wh:
        width, height = largest
    elif fit:
        width, height = (min(round_up(length / finest, stride), largest[0]) for length in size_wh)
    else:  # the smallest that needs no more tiles
        counts = ((length, _count(length, largest[0], overlap)) for length in size_wh)
        width, height = (
            round_up(math.ceil((length - overlap) / n) + overlap, stride) for length, n in counts
        )
    ratio = max(_step_to_fit(size_wh, (width, height)) / finest, 1)
    coarser = math.ceil(math.log(ratio, LARGEST_RATIO) - 1e-9)
    steps = [finest * ratio ** (n / (coarser or 1)) for n in range(coarser + 1)]
    return (width, height), [
        Tile(left, top, step)
        for step in steps
        for top in _starts(size_wh[1], height * step, overlap * step)
        for left in _starts(size_wh[0], width * step, overlap * step)
    ]


def resized(pixels: Pixels, size_wh: Sequence[int], step: float, quick: bool = True) -> Pixels:
    """Averaging costs seven times as much as interpolating, which misses no pixel up to a step of 2."""
    averaged = step > (2 if quick else 1)
    return cv2.resize(pixels, size_wh, interpolation=cv2.INTER_AREA if averaged else cv2.INTER_LINEAR)


def _step_to_fit(size_wh: tuple[int, ...], tile_wh: tuple[int, ...]) -> float:
    return max(size_wh[0] / tile_wh[0], size_wh[1] / tile_wh[1])


def _count(length: int, span: float, overlap: float) -> int:
    return max(math.ceil((length - overlap) / (span - overlap) - 1e-9), 1) if span > overlap else 1


def _starts(length: int, span: float, overlap: float) -> list[int]:
    return [round(start) for start in np.linspace(0, length - span, _count(length, span, overlap))]


def _cut(bgr: Pixels, tile: Tile, tile_wh: tuple[int, int], model: Manifest) -> Pixels:
    (left, top, step), (width, height) = tile, tile_wh
    pixels = bgr[top : top + round(height * step), left : left + round(width * step)]
    if step != 1:
        lengths = zip(pixels.shape[1::-1], tile_wh, strict=True)
        size = [min(max(round(length / step), 1), most) for length, most in lengths]
        pixels = resized(pixels, size, step, quick=bool(model.ground_m))
    below, after = height - pixels.shape[0], width - pixels.shape[1]
    border = cv2.BORDER_CONSTANT if model.fixed_wh else cv2.BORDER_REPLICATE  # as each was trained
    return cv2.copyMakeBorder(pixels, 0, below, 0, after, border, value=LETTERBOX)
