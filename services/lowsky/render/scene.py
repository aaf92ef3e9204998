"""Stands things on the ground, paints them, and says where each one is."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from lowsky.core.messages import Box, Floats, Pixels
from lowsky.render.cast import Cast
from lowsky.render.ground import Ground, filled
from lowsky.render.paint import Setting, paint, shade
from lowsky.render.raster import Indices

TRIES = 8
MOSTLY = 0.35  # with less in view, a thing counts neither as one to find nor as background
BESIDE_SHARE = 0.3  # machines work in pairs
ROW_SHARES = {"truck": 0.3, "car": 0.2, "excavator": 0.05, "bulldozer": 0.05, "structure": 0.08, None: 0.05}
FLEET_SHARE = 0.6  # of a thing's twins, those that are painted as it is
SMALLEST_PX = 9


@dataclass(frozen=True)
class Prop:
    label: str | None
    cast: Cast


class Mark(NamedTuple):
    label: str
    box: Box
    doubtful: bool


def arrange(props: Iterable[Prop], ground: Ground, rng: Generator) -> Iterator[tuple[Prop, Indices]]:
    """Finds each a free place, or leaves it out. Some stand in a row with others like them."""
    taken = filled([box for _, box in ground.marks], ground.pixels.shape).astype(np.uint8)
    size, last = np.array(taken.shape[::-1]), None
    for prop in props:
        near, direction = last is not None and rng.random() < BESIDE_SHARE, rng.normal(size=2)
        direction *= np.ptp(prop.cast.base_xy, axis=0).min() / np.linalg.norm(direction)
        for attempt in range(TRIES):
            if near and last is not None:
                place = (last + direction * (0.4 + 0.2 * attempt)).astype(int)
            else:
                place = rng.integers(0, size)
            if row := [at for at in _row(prop, place, rng) if _take(taken, prop.cast.base_xy + at)]:
                yield from ((prop, at) for at in row)
                last = row[-1]
                break


def _row(prop: Prop, first: Indices, rng: Generator) -> list[Indices]:
    if rng.random() >= ROW_SHARES.get(prop.label, 0.0):
        return [first]
    ahead, aside = prop.cast.extents_xy
    step = aside * rng.uniform(1.03, 1.6) if rng.random() < 0.8 else ahead * rng.uniform(1.08, 1.5)
    step = step + ahead * rng.normal(0, 0.06)
    return [
        np.rint(first + n * step + ahead * rng.normal(0, 0.04)).astype(int) for n in range(rng.integers(2, 8))
    ]


def _take(taken: Pixels, outline_xy: Indices) -> bool:
    """Marks the ground in the outline as taken, if it was free."""
    start, extent = outline_xy.min(0), np.ptp(outline_xy, axis=0) + 1
    wanted: Pixels = cv2.fillConvexPoly(np.zeros(extent[::-1], np.uint8), outline_xy - start, 1)
    there, own = _overlap(start, wanted.shape, taken.shape)
    if not wanted[own].any() or (taken[there] & wanted[own]).sum() > 0.1 * wanted.sum():
        return False
    taken[there] |= wanted[own]
    return True


def compose(
    placed: Iterable[tuple[Prop, Indices]], ground: Ground, setting: Setting, rng: Generator
) -> tuple[Floats, list[Mark]]:
    pixels, outlook = ground.pixels.copy(), setting.outlook
    away = outlook.pixels_of(outlook.axes[2, :2])
    ordered = sorted(placed, key=lambda pair: -float(pair[1] @ away))
    windows = [_overlap(place - p.cast.origin_xy, p.cast.cover.shape, pixels.shape) for p, place in ordered]
    shadows = np.ones_like(pixels)
    for (prop, _), (there, own) in zip(ordered, windows, strict=True):
        under, shadow = shadows[there], shade(prop.cast, setting.daylight)[own]
        np.minimum(under, shadow, out=under)
    pixels *= shadows
    owners = np.full(pixels.shape[:2], -1, np.int16)
    painted: dict[int, Pixels] = {}
    for number, ((prop, _), (there, own)) in enumerate(zip(ordered, windows, strict=True)):
        cover = prop.cast.cover[own]
        if id(prop) not in painted or rng.random() > FLEET_SHARE:
            painted[id(prop)] = paint(prop.cast, prop.label, setting, rng)
        covered = pixels[there] * (1 - cover[..., None]) + painted[id(prop)][own]
        pixels[there] = covered
        owners[there][cover > 0.3] = number

    marks = [_real_mark(label, box, owners) for label, box in ground.marks]
    for number, ((prop, _), (there, own)) in enumerate(zip(ordered, windows, strict=True)):
        shown = owners[there] == number
        if prop.label and shown.any():
            whole = prop.cast.cover > 0.3
            x, y, width, height = cv2.boundingRect(whole[own].astype(np.uint8))
            least = MOSTLY / 2 if prop.label == "structure" else MOSTLY
            doubtful = bool(shown.sum() < least * whole.sum() or max(width, height) < SMALLEST_PX)
            marks.append(Mark(prop.label, (x + there[1].start, y + there[0].start, width, height), doubtful))
    return pixels, [mark for mark in marks if min(mark.box[2:]) >= 2]


def _real_mark(label: str, box: Box, owners: Pixels) -> Mark:
    x, y, width, height = map(round, box)
    (rows, columns), _ = _overlap(np.array([x, y]), (height, width), owners.shape)
    shown = (owners[rows, columns] < 0).sum()
    seen = (columns.start, rows.start, columns.stop - columns.start, rows.stop - rows.start)
    return Mark(label, seen, bool(shown < MOSTLY * width * height or max(seen[2:]) < SMALLEST_PX))


def _overlap(
    corner_xy: Indices, shape: tuple[int, ...], within: tuple[int, ...]
) -> tuple[tuple[slice, slice], tuple[slice, slice]]:
    """Where a patch meets a picture: as rows and columns of the picture, then of the patch."""
    (left, top), (x, y) = corner_xy.clip(0).tolist(), corner_xy.tolist()
    right, bottom = max(min(x + shape[1], within[1]), left), max(min(y + shape[0], within[0]), top)
    return np.s_[top:bottom, left:right], np.s_[top - y : bottom - y, left - x : right - x]
