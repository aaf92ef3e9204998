"""The gate stage: looks at every pixel once, and passes on only a few small crops."""

import itertools
import math
from collections import deque

import cv2
import numpy as np

from lowsky.core.crops import BEAT_S, CLOSE_PLANES
from lowsky.core.messages import Floats, Frame, Pixels, Regions, Scan
from lowsky.core.settings import GateSettings
from lowsky.gate import outline
from lowsky.gate.camera import CameraMotion
from lowsky.gate.candidate import Candidate
from lowsky.gate.change import CELL, ChangeMap, largest_difference
from lowsky.gate.follower import first_velocity, follow
from lowsky.gate.haar import feature_distance
from lowsky.gate.pyramid import Pyramid, strongest_cells
from lowsky.gate.regions import cut_regions
from lowsky.gate.sweep import lone_spots

SWEEP_S = 0.5
RECHECK_S = 0.25  # how often a resting candidate is looked for while nothing near it changes
BIRTHS_PER_FRAME = 3
REGIONS_PER_BEAT = 5
HITS_BEFORE_NAMING = 3
LONGEST_GAP_S = 2.0  # after a longer break in the video, the picture is new
SMALLEST_SIDE = 32


class Gate:
    """One feed's gate. Its work per frame is bounded, whatever the picture holds."""

    def __init__(self, settings: GateSettings) -> None:
        self._settings = settings
        self._ids = itertools.count(1)
        self._previous: Pyramid | None = None

    def process(self, frame: Frame) -> Scan:
        height, width = frame.luma.shape
        if min(height, width) < SMALLEST_SIDE:
            return Scan(frame.index, frame.time, (width, height), None, {}, None)
        now, previous = Pyramid.of(frame.luma, frame.time), self._previous
        if (
            previous
            and previous.levels[0].shape == (height, width)
            and now.time - previous.time < LONGEST_GAP_S
        ):
            camera = self._cancel_camera_motion(now, previous)
            self._advance(now, previous)
        else:
            camera = _stretch(previous, now) if previous else None
            self._start(now)
        if now.time - self._swept >= SWEEP_S:
            self._sweep(now)
        self._previous = now
        regions = self._beat(now) if not self._beats or now.time - self._beats[-1].time >= BEAT_S else None
        in_view = {c.id: (c.x, c.y) for c in self._candidates if c.in_view}
        return Scan(frame.index, frame.time, (width, height), camera, in_view, regions)

    def _start(self, now: Pyramid) -> None:
        shape = now.levels[0].shape
        self._camera = CameraMotion()
        self._camera.measure(now)
        self._change = ChangeMap(
            feature_distance if self._settings.method == "haar" else largest_difference, shape
        )
        self._watched = _watched_pixels(self._settings, shape)
        self._beats: deque[Pyramid] = deque(maxlen=CLOSE_PLANES)
        self._candidates: list[Candidate] = []
        self._swept = -math.inf

    def _cancel_camera_motion(self, now: Pyramid, previous: Pyramid) -> Floats | None:
        now.pan_xy = previous.pan_xy
        camera = self._camera.measure(now)
        if camera is not None:
            middle = np.array(now.levels[0].shape[::-1]) / 2
            x, y = (camera[:, :2] @ middle + camera[:, 2] - middle + previous.pan_xy).tolist()
            now.pan_xy = x, y
            for candidate in self._candidates:
                candidate.carry(camera)
        return camera

    def _advance(self, now: Pyramid, previous: Pyramid) -> None:
        reference = self._beats[-min(3, len(self._beats))]
        scores = self._change.score(now, previous if self._settings.method == "haar" else reference)
        if self._watched is not None:
            scores *= self._watched[CELL // 2 :: CELL, CELL // 2 :: CELL][
                : scores.shape[0], : scores.shape[1]
            ]
        elapsed = now.time - previous.time
        active = []
        for c in self._candidates:
            if (
                not c.is_resting(now.time)
                or now.time - c.seen >= RECHECK_S
                or _around(scores, c).max(initial=0) > 1
            ):
                c.move(c.vx * elapsed, c.vy * elapsed)
                active.append(c)
        if active:
            follow(active, now, reference, elapsed)
        self._drop_lost(now)
        for candidate in self._candidates:
            if candidate.in_view:
                _around(scores, candidate)[:] = 0
        changed = [
            self._spot_in(column, row, now, previous)
            for _, column, row in strongest_cells(scores, 1.0, BIRTHS_PER_FRAME)
        ]
        self._admit([born for born in changed if born], now, reference, elapsed)

    def _spot_in(self, column: int, row: int, now: Pyramid, previous: Pyramid) -> Candidate | None:
        born = self._candidate_at((column + 0.5) * CELL, (row + 0.5) * CELL, 0, now)
        if born:
            born.vx, born.vy = first_velocity(born.x, born.y, born.level, now, previous)
        return born

    def _sweep(self, now: Pyramid) -> None:
        self._swept = now.time
        spots = lone_spots(now, self._watched)[: self._settings.max_candidates]
        found = [self._candidate_at(x, y, level, now) for _, x, y, level in spots]
        self._admit([born for born in found if born], now, now, BEAT_S)

    def _candidate_at(self, x: float, y: float, level: int, now: Pyramid) -> Candidate | None:
        if self._is_followed(x, y, level):
            return None
        x, y = outline.sharpest_near(now, x, y, level)
        x, y, level, size = outline.fit(now, x, y, level) or (x, y, level, 0)
        if self._is_followed(x, y, level):
            return None
        return Candidate(next(self._ids), x, y, level, now.time, radius=(size << level) / 2)

    def _is_followed(self, x: float, y: float, level: int) -> bool:
        return any(c.in_view and c.overlaps(x, y, level) for c in self._candidates)

    def _admit(self, born: list[Candidate], now: Pyramid, reference: Pyramid, elapsed: float) -> None:
        if not born:
            return
        follow(born, now, reference, elapsed)
        for candidate in born:
            if candidate.in_view and not self._is_followed(candidate.x, candidate.y, candidate.level):
                self._candidates.append(candidate)
        self._drop_lost(now)
        if len(self._candidates) > self._settings.max_candidates:
            kept = sorted(self._candidates, key=lambda c: -c.worth)[: self._settings.max_candidates]
            self._candidates = sorted(kept, key=lambda c: c.id)

    def _drop_lost(self, now: Pyramid) -> None:
        height, width = now.levels[0].shape
        self._candidates = [
            c
            for c in self._candidates
            if not c.is_lost(now.time)
            and 0 <= c.x < width
            and 0 <= c.y < height
            and (self._watched is None or self._watched[int(c.y), int(c.x)])
        ]

    def _beat(self, now: Pyramid) -> Regions | None:
        """Keep this frame as recent past, and cut the regions that are most overdue."""
        self._beats.append(now)
        self._merge_twins()
        for c in self._candidates:
            c.trail.append((now.time, c.x, c.y, c.travel_x, c.travel_y))
        due = [
            c
            for c in self._candidates
            if c.in_view and c.hits >= HITS_BEFORE_NAMING and c.lateness(now.time) >= 1
        ]
        due = sorted(due, key=lambda c: -c.lateness(now.time) * c.worth)[:REGIONS_PER_BEAT]
        for c in due:
            c.named = now.time
            if fitted := outline.fit(now, c.x, c.y, c.level):
                c.level, c.radius = fitted.level, (fitted.size << fitted.level) / 2
        return cut_regions(due, self._beats) if due else None

    def _merge_twins(self) -> None:
        """Of two candidates that have come to follow one spot, keep the older."""
        kept: list[Candidate] = []
        for c in self._candidates:
            if c.seen < self._beats[-1].time or not any(
                k.in_view and k.overlaps(c.x, c.y, c.level) for k in kept
            ):
                kept.append(c)
        self._candidates = kept


def _around(scores: Pixels, c: Candidate) -> Pixels:
    reach = max(c.radius, 4 * c.step)
    return scores[
        max(int(c.y - reach) // CELL, 0) : int(c.y + reach) // CELL + 1,
        max(int(c.x - reach) // CELL, 0) : int(c.x + reach) // CELL + 1,
    ]


def _stretch(before: Pyramid, after: Pyramid) -> Floats:
    """The motion that a change of resolution amounts to."""
    (old_height, old_width), (height, width) = before.levels[0].shape, after.levels[0].shape
    return np.array([[width / old_width, 0, 0], [0, height / old_height, 0]])


def _watched_pixels(settings: GateSettings, shape: tuple[int, int]) -> Pixels | None:
    if not settings.ignore:
        return None
    watched = np.ones(shape, np.uint8)
    for polygon in settings.ignore:
        cv2.fillPoly(watched, [np.round(polygon).astype(np.int32)], 0)
    return watched
