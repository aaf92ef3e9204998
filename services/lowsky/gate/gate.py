"""The gate stage: looks at every pixel once, and passes on only a few small crops."""

import math
from collections import deque

import cv2
import numpy as np

from lowsky.core.bundle import Manifest
from lowsky.core.crops import BEAT_S, CLOSE_PLANES
from lowsky.core.messages import Floats, Frame, Pixels, Regions, Scan
from lowsky.core.settings import GateSettings
from lowsky.gate.camera import CameraMotion, slide_of
from lowsky.gate.candidate import Candidate
from lowsky.gate.change import CELL, ChangeMap, largest_difference
from lowsky.gate.colour import ColourCrops
from lowsky.gate.follower import follow
from lowsky.gate.grain import Calmer
from lowsky.gate.haar import feature_distance
from lowsky.gate.pyramid import Pyramid, cell_centres, strongest_cells
from lowsky.gate.regions import cut_regions
from lowsky.gate.roster import Roster, Spot
from lowsky.gate.sweep import lone_spots

SWEEP_S = 1.0
RECHECK_S = 0.5  # how often a resting candidate is looked for while nothing near it changes
REFERENCE_BEATS = 3  # change is measured against the frame this many beats ago, so that slow things show
TRIES_PER_S = 12  # changed spots tried as candidates
TRIES_SAVED = 12
TRIES_PER_FRAME = 3
LONGEST_GAP_S = 2.0  # after a longer break in the video, the picture is new
SMALLEST_SIDE = 32


class Gate:
    """One feed's gate. Its work per frame is bounded, whatever the picture holds."""

    def __init__(self, settings: GateSettings, pace: float = 1.0, model: Manifest | None = None) -> None:
        """`pace` multiplies how often candidates are named. Training raises it, to get more from a clip."""
        self._colour = ColourCrops(model) if model and model.kind != "region" else None
        self._settings = settings
        self._roster = Roster(settings.max_candidates, pace)
        self._calmer = Calmer()
        self._previous: Pyramid | None = None
        self._swept = -math.inf

    def process(self, frame: Frame) -> Scan:
        height, width = frame.luma.shape
        if min(height, width) < SMALLEST_SIDE:
            return Scan(frame.index, frame.time, (width, height), None, {}, None, frame.utc, frame.pose)
        now, previous = Pyramid.of(self._calmer.process(frame.luma, frame.time), frame.time), self._previous
        if previous and _continues(now, previous):
            camera = self._cancel_camera_motion(now, previous)
            spots = self._advance(now, previous)
        else:
            camera = _stretch(previous, now) if previous else None
            self._start(now)
            spots, previous = [], now
        if now.time - self._swept >= SWEEP_S:
            self._swept = now.time
            spots += lone_spots(now, self._watched)[: self._settings.max_candidates]
        self._roster.admit(spots, now, previous, self._reference())
        self._roster.drop_lost(now, self._watched)
        self._previous = now
        regions = self._beat(now, frame) if now.time - self._beats[-1].time >= BEAT_S else None
        in_view = {c.id: (c.x, c.y) for c in self._roster.candidates if c.in_view}
        return Scan(frame.index, frame.time, (width, height), camera, in_view, regions, frame.utc, frame.pose)

    def _start(self, now: Pyramid) -> None:
        shape = now.levels[0].shape
        measure = feature_distance if self._settings.method == "haar" else largest_difference
        self._camera = CameraMotion()
        self._camera.measure(now)
        self._change = ChangeMap(measure, shape)
        self._watched = _watched_pixels(self._settings, shape)
        self._beats = deque([now], maxlen=CLOSE_PLANES)
        self._roster.candidates.clear()
        self._swept = -math.inf
        self._tries = float(TRIES_SAVED)

    def _reference(self) -> Pyramid:
        return self._beats[-min(REFERENCE_BEATS, len(self._beats))]

    def _cancel_camera_motion(self, now: Pyramid, previous: Pyramid) -> Floats | None:
        now.pan_xy = previous.pan_xy
        camera = self._camera.measure(now)
        if camera is not None:
            x, y = (slide_of(camera, now.levels[0]) + previous.pan_xy).tolist()
            now.pan_xy = x, y
            for candidate in self._roster.candidates:
                candidate.carry(camera)
        return camera

    def _advance(self, now: Pyramid, previous: Pyramid) -> list[Spot]:
        """Follow the candidates, and return the changed spots that none of them explains."""
        elapsed, reference = now.time - previous.time, self._reference()
        scores = self._change.score(now, previous if self._settings.method == "haar" else reference)
        if self._watched is not None:
            scores *= cell_centres(self._watched, CELL, scores.shape)
        changed = scores > 1
        active = [c for c in self._roster.candidates if _may_have_moved(c, now.time, changed)]
        for c in active:
            c.move(c.vx * elapsed, c.vy * elapsed)
        if active:
            follow(active, now, reference, elapsed)
        for c in active:
            if c.in_view:
                _around(scores, c)[:] = 0
                _around(scores, c, seconds_ago=now.time - reference.time)[:] = 0  # the hole that it left

        # Rain and wind use up the tries, and then only ever stronger change gets one.
        self._tries = min(self._tries + TRIES_PER_S * elapsed, TRIES_SAVED)
        least = 2 - self._tries / TRIES_SAVED
        cells = strongest_cells(scores, least, min(int(self._tries), TRIES_PER_FRAME))
        self._tries -= len(cells)
        return [((column + 0.5) * CELL, (row + 0.5) * CELL, 0) for _, column, row in cells]

    def _beat(self, now: Pyramid, frame: Frame) -> Regions | None:
        """Keep this frame as recent past, and cut the regions that are due."""
        self._beats.append(now)
        self._roster.merge_twins(now.time)
        for c in self._roster.candidates:
            c.trail.append((now.time, c.x, c.y, c.travel_x, c.travel_y, c.contrast, c.clutter))
        if self._colour:
            return self._colour.cut_due(self._roster, now, frame)
        due = self._roster.take_due(now)
        return cut_regions(due, self._beats) if due else None


def _continues(now: Pyramid, previous: Pyramid) -> bool:
    return now.levels[0].shape == previous.levels[0].shape and 0 < now.time - previous.time < LONGEST_GAP_S


def _may_have_moved(c: Candidate, time: float, changed: Pixels) -> bool:
    is_due = not c.is_resting(time) or time - c.seen >= RECHECK_S
    return is_due or bool(np.count_nonzero(_around(changed, c)))


def _around(scores: Pixels, c: Candidate, seconds_ago: float = 0.0) -> Pixels:
    reach = max(c.radius, 4 * c.step)
    x, y = c.x - c.vx * seconds_ago, c.y - c.vy * seconds_ago
    return scores[
        max(int(y - reach) // CELL, 0) : max(int(y + reach) // CELL + 1, 0),
        max(int(x - reach) // CELL, 0) : max(int(x + reach) // CELL + 1, 0),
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
