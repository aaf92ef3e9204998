"""One object: where it is, and what its looks so far say it is."""

import math
from dataclasses import dataclass

import numpy as np

from lowsky.core.messages import Box, Detection, Floats, Point

FLYING_MEMORY = 0.5  # the weight that each look leaves to those before it
CLASS_MEMORY_S = 6.0
HANDED_ON_LOOKS = 3.0  # at most, since a new candidate may be a drone where a bird was
MOVED_SHARE, FLOWN_SHARE = 0.15, 2.0  # of its box's size
STILL_PX_PER_S = 10.0
LONGEST_PREDICTION_S = 1.5
WANDER_PX_PER_S = 40.0


@dataclass(frozen=True, slots=True)
class Alert:
    time: float
    label: str
    score: float


class Track:
    def __init__(self, id: int, detection: Detection, place: Point, time: float) -> None:
        self.id = id
        self.candidate = detection.candidate
        self.x, self.y = place
        self.vx = self.vy = 0.0  # pixels a second, with the camera's motion taken out
        self.placed = time
        self.start, self.reported = math.inf, -math.inf  # its first and last sightings
        self.flying = detection.flying
        self.looks = 0
        self.moved = self.has_flown = False
        self._origin = place  # carried along with the scene
        self.opened = False
        self.alert: Alert | None = None
        self._shape = _shape_around(place, detection.box)
        self._recent_votes = np.zeros(len(detection.classes))
        self._all_votes = np.zeros(len(detection.classes))
        self._recent_looks, self._looked = 0.0, time
        self.look(detection, time)

    def look(self, detection: Detection, time: float) -> None:
        self.flying += (1 - FLYING_MEMORY) * (detection.flying - self.flying)
        votes = detection.flying * detection.classes
        kept, self._looked = math.exp((self._looked - time) / CLASS_MEMORY_S), time
        self._recent_votes = kept * self._recent_votes + votes
        self._recent_looks = kept * self._recent_looks + 1
        self._all_votes += votes
        self.best_class, self.certainty = _leader(self._recent_votes)
        # Over all its recent looks, or a stone would alert in the one moment that it seemed to fly.
        self.score = float(self._recent_votes[self.best_class] / self._recent_looks)
        if detection.flying > 0.5:
            self.looks += 1
            shape = _shape_around((self.x, self.y), detection.box)
            self._shape = [(old + new) / 2 for old, new in zip(self._shape, shape, strict=True)]

    def verdict(self) -> tuple[int, float]:
        """The class, and its share of the votes, over the track's whole life."""
        return _leader(self._all_votes)

    def carry(self, camera: Floats) -> None:
        self.x, self.y = (camera @ (self.x, self.y, 1)).tolist()
        self._origin = (camera @ (*self._origin, 1)).tolist()

    def move_to(self, place: Point, time: float) -> None:
        elapsed = time - self.placed
        if elapsed > 0:
            share = min(elapsed / 0.2, 1)
            self.vx += share * ((place[0] - self.x) / elapsed - self.vx)
            self.vy += share * ((place[1] - self.y) / elapsed - self.vy)
        (self.x, self.y), self.placed = place, time
        sizes = math.dist(place, self._origin) / self.size
        self.moved = self.moved or sizes > MOVED_SHARE
        self.has_flown = self.has_flown or (self.opened and sizes > FLOWN_SHARE)

    def switch_to(self, detection: Detection, place: Point, time: float) -> None:
        """Carry on with another of the gate's candidates."""
        self.candidate = detection.candidate
        (self.x, self.y), self.placed = place, time
        self.flying, self._origin = detection.flying, place
        self._shape = _shape_around(place, detection.box)
        kept = min(HANDED_ON_LOOKS / self._recent_looks, 1)
        self._recent_votes, self._recent_looks = kept * self._recent_votes, kept * self._recent_looks
        self.look(detection, time)

    def box(self, time: float) -> Box:
        left, top, width, height = self._shape
        ahead = min(time - self.placed, LONGEST_PREDICTION_S)
        return self.x + self.vx * ahead + left, self.y + self.vy * ahead + top, width, height

    @property
    def size(self) -> float:
        return max(self._shape[2:])

    @property
    def is_still(self) -> bool:
        return math.hypot(self.vx, self.vy) < STILL_PX_PER_S

    def distance(self, place: Point, time: float) -> float:
        """How far a place is from the track, as a share of the farthest that it could be.

        While out of sight it may have flown on or stopped, so the distance is to the line between those two.
        """
        unseen = min(time - self.placed, LONGEST_PREDICTION_S)
        dx, dy, ahead_x, ahead_y = place[0] - self.x, place[1] - self.y, self.vx * unseen, self.vy * unseen
        flown = math.hypot(ahead_x, ahead_y)
        along = min(max((dx * ahead_x + dy * ahead_y) / (flown**2 + 1e-9), 0), 1)
        reach = self.size + 0.5 * flown + WANDER_PX_PER_S * unseen
        return math.hypot(dx - along * ahead_x, dy - along * ahead_y) / reach


def _shape_around(place: Point, box: Box) -> list[float]:
    return [box[0] - place[0], box[1] - place[1], box[2], box[3]]


def _leader(votes: Floats) -> tuple[int, float]:
    best = int(votes.argmax())
    return best, float(votes[best] / (votes.sum() + 1e-9))
