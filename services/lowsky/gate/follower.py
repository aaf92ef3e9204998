"""Finds each candidate again in a new frame."""

import math

import cv2
import numpy as np

from lowsky.core.messages import Pixels, Point
from lowsky.gate.candidate import Candidate
from lowsky.gate.pyramid import Pyramid, background_levels, snap

WINDOW = 40
MIDDLE = WINDOW * (WINDOW + 1) // 2  # where a blank window has its peak
LEAST_PROMINENCE = 2.6
CLUTTER_FLOOR = 0.5  # grey levels
SKY_SLOPE = 10  # grey levels by which plain sky may vary across a window
LEAP = 40  # the farthest that a new candidate is traced back to the frame before, in level pixels

_SPOT = np.ones((11, 11), np.uint8)
_OFFSETS = np.arange(WINDOW, dtype=np.float32) - (WINDOW - 1) / 2
_SQUARED_DISTANCE = np.square(_OFFSETS) + np.square(_OFFSETS[:, None])
# The windows are filtered as one tall picture, so their edges hold their neighbours' pixels.
_SQUARED_DISTANCE[np.maximum(np.abs(_OFFSETS), np.abs(_OFFSETS[:, None])) > WINDOW / 2 - 5] = np.inf
_NEARNESS = {spread: 1 / (1 + _SQUARED_DISTANCE / spread**2) for spread in (3, 5, 8)}
_LEAP_COST = 1 + np.hypot(*np.mgrid[-LEAP : LEAP + 1, -LEAP : LEAP + 1]).astype(np.float32) / LEAP


def follow(candidates: list[Candidate], frame: Pyramid, reference: Pyramid, elapsed: float) -> None:
    """Move each candidate to the spot that stands out where it is expected, or mark it as missed."""
    centres = [snap(c.x, c.y, c.level) for c in candidates]
    response, changes = _respond(candidates, centres, frame, reference)
    nearness = np.stack([_NEARNESS[_spread(c, elapsed)] for c in candidates])
    peaks = (response * nearness).reshape(len(candidates), -1).argmax(axis=1).tolist()
    clutters = (response[:, 6:-6].mean(axis=(1, 2)) + CLUTTER_FLOOR).tolist()
    for candidate, (x, y), window, peak, clutter, change in zip(
        candidates, centres, response, peaks, clutters, changes, strict=True
    ):
        strength, column, row = _summit(window, *divmod(peak or MIDDLE, WINDOW))
        candidate.contrast, candidate.clutter = strength, clutter
        step = candidate.step
        dx, dy = x + (column - WINDOW / 2) * step - candidate.x, y + (row - WINDOW / 2) * step - candidate.y
        stands_out = strength > LEAST_PROMINENCE * clutter and strength > 0.3 * candidate.strength
        # In front of trees a hovering thing doesn't stand out, but it is where it was, and looks as it did.
        holds = candidate.travelled and strength > 0.6 * candidate.strength and math.hypot(dx, dy) < 3 * step
        candidate.in_view = stands_out or holds
        if candidate.in_view:
            _correct(candidate, dx, dy, max(frame.time - candidate.seen, elapsed))
            if change < 0.4 * strength:  # or it would slide along a mast or a wire for ever
                candidate.vx = candidate.vy = 0.0
            share = max(1 / (candidate.hits + 1), 0.15)
            candidate.strength += share * (strength - candidate.strength)
            candidate.prominence += share * (strength / clutter - candidate.prominence)
            candidate.confirm(frame.time)
        else:
            candidate.strength *= 0.9


def first_velocity(x: float, y: float, level: int, frame: Pyramid, previous: Pyramid) -> Point:
    """How fast a new spot is moving, from where the last frame looks most like it."""
    dx, dy = frame.slide_since(previous)
    spot = frame.cut(x, y, level, 10)
    unlike = cv2.matchTemplate(previous.cut(x - dx, y - dy, level, 10 + 2 * LEAP), spot, cv2.TM_SQDIFF)
    column, row = cv2.minMaxLoc((unlike + 100) * _LEAP_COST)[2]
    scale = (1 << level) / (frame.time - previous.time)
    return (LEAP - column) * scale, (LEAP - row) * scale


def _respond(
    candidates: list[Candidate], centres: list[Point], frame: Pyramid, reference: Pyramid
) -> tuple[Pixels, list[int]]:
    """How much each pixel of each window looks like its candidate, and how much each window's middle changed.

    A candidate looks like a spot and, if it is on the move, like one that wasn't there before.
    """
    dx, dy = frame.slide_since(reference)
    places = [(x, y, c.level) for c, (x, y) in zip(candidates, centres, strict=True)]
    now = np.concatenate([frame.cut(x, y, level, WINDOW) for x, y, level in places])
    before = np.concatenate([reference.cut(x - dx, y - dy, level, WINDOW) for x, y, level in places])
    smooth = cv2.GaussianBlur(now, (3, 3), 0)
    spots = cv2.max(
        cv2.morphologyEx(smooth, cv2.MORPH_TOPHAT, _SPOT), cv2.morphologyEx(smooth, cv2.MORPH_BLACKHAT, _SPOT)
    )
    # A gap of plain sky between two things is a spot too, but not a thing.
    backgrounds = (
        background_levels(now.reshape(-1, WINDOW, WINDOW)).repeat(WINDOW * WINDOW).reshape(now.shape)
    )
    spots = cv2.min(spots, cv2.convertScaleAbs(cv2.absdiff(smooth, backgrounds), beta=SKY_SLOPE))
    change = cv2.absdiff(now, before)
    new_spots = cv2.min(spots, change)
    age = frame.time - reference.time
    hastes = np.array([min(math.hypot(c.vx, c.vy) * age / c.step / 5, 0.95) for c in candidates], np.float32)
    haste = hastes.repeat(WINDOW)[:, None]
    response = spots * (1 - haste) + new_spots * haste
    changes: Pixels = change.reshape(-1, WINDOW, WINDOW)[:, 14:-14, 14:-14].max(axis=(1, 2))
    return cv2.GaussianBlur(response, (5, 5), 1.3).reshape(-1, WINDOW, WINDOW), changes.tolist()


def _spread(candidate: Candidate, elapsed: float) -> int:
    """How far from its expected place a candidate may well be, in level pixels."""
    stride = math.hypot(candidate.vx, candidate.vy) * elapsed / candidate.step
    if not candidate.in_view or stride > 4:
        return 8
    return 5 if stride > 0.7 or candidate.hits < 3 else 3


def _summit(window: Pixels, row: int, column: int) -> tuple[float, float, float]:
    """The height and sub-pixel place of the top that lies uphill from a pixel."""
    for _ in range(3):
        (_, up, _), (left, top, right), (_, down, _) = window[
            row - 1 : row + 2, column - 1 : column + 2
        ].tolist()
        across, along = (right > top) - (left > top), (down > top) - (up > top)
        if not (across or along):
            break
        row, column = row + along, column + across
    return top, column + 0.5 + _vertex(left, top, right), row + 0.5 + _vertex(up, top, down)


def _vertex(before: float, at: float, after: float) -> float:
    bend = 2 * at - before - after
    return (after - before) / (2 * bend) if at >= max(before, after) and bend > 0 else 0.0


def _correct(candidate: Candidate, dx: float, dy: float, elapsed: float) -> None:
    candidate.move(dx, dy)
    if candidate.hits:
        gain = max(1 / (candidate.hits + 1), min(9 * elapsed, 0.7)) / elapsed
        candidate.vx += gain * dx
        candidate.vy += gain * dy
