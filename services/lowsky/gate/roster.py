"""The bounded set of candidates: who joins, who stays and who is named next."""

import itertools

from lowsky.core.messages import Pixels
from lowsky.gate import outline
from lowsky.gate.candidate import Candidate
from lowsky.gate.follower import first_velocity, follow
from lowsky.gate.pyramid import Pyramid

REGIONS_PER_BEAT = 4
HITS_BEFORE_NAMING = 3

type Spot = tuple[float, float, int]  # x, y, level


class Roster:
    def __init__(self, places: int, pace: float) -> None:
        self.candidates: list[Candidate] = []  # oldest first
        self._places = places
        self._pace = pace
        self._ids = itertools.count(1)

    def admit(self, spots: list[Spot], now: Pyramid, previous: Pyramid, reference: Pyramid) -> None:
        """Start following the spots that are new and stand out. With no place left, the least worthy go."""
        born = [candidate for spot in spots if (candidate := self._new_candidate(spot, now))]
        if not born:
            return
        if previous is not now:
            for c in born:
                c.vx, c.vy = first_velocity(c.x, c.y, c.level, now, previous)
        follow(born, now, reference, now.time - previous.time)
        for c in born:
            if c.in_view and not _is_followed(self.candidates, (c.x, c.y, c.level)):
                self.candidates.append(c)
        if len(self.candidates) > self._places:
            kept = sorted(self.candidates, key=lambda c: -c.worth)[: self._places]
            self.candidates = sorted(kept, key=lambda c: c.id)

    def drop_lost(self, now: Pyramid, watched: Pixels | None) -> None:
        height, width = now.levels[0].shape
        self.candidates = [
            c
            for c in self.candidates
            if not c.is_lost(now.time)
            and 0 <= c.x < width
            and 0 <= c.y < height
            and (watched is None or watched[int(c.y), int(c.x)])
        ]

    def merge_twins(self, time: float) -> None:
        """Of two candidates that have come to follow one spot, keep the older."""
        kept: list[Candidate] = []
        for c in self.candidates:
            if c.seen < time or not _is_followed(kept, (c.x, c.y, c.level)):
                kept.append(c)
        self.candidates = kept

    def take_due(self, now: Pyramid, sheet: int = 0) -> list[Candidate]:
        """The few that most need naming, each at the level that now fits it.

        A model that names a sheet of crops for the price of one gets a full sheet, once any is due.
        """
        ready = [c for c in self.candidates if c.in_view and c.hits >= HITS_BEFORE_NAMING]
        due = [c for c in ready if c.lateness(now.time) * self._pace >= 1]
        due = sorted(ready if due and sheet else due, key=lambda c: -c.lateness(now.time) * c.worth)
        due = due[: sheet or REGIONS_PER_BEAT]
        for c in due:
            c.named = now.time
            if fitted := outline.fit(now, c.x, c.y, c.level, climb=1):
                c.level, c.radius, c.size_wh = fitted.level, fitted.radius, fitted.size_wh
        return due

    def _new_candidate(self, spot: Spot, now: Pyramid) -> Candidate | None:
        if _is_followed(self.candidates, spot):
            return None
        level, radius = spot[2], 0.0
        x, y = outline.sharpest_near(now, *spot)
        if fitted := outline.fit(now, x, y, level, climb=3):
            x, y, level, radius = fitted.x, fitted.y, fitted.level, fitted.radius
        if _is_followed(self.candidates, (x, y, level)):
            return None
        return Candidate(next(self._ids), x, y, level, now.time, radius=radius)


def _is_followed(candidates: list[Candidate], spot: Spot) -> bool:
    return any(c.in_view and c.overlaps(*spot) for c in candidates)
