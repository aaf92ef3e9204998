"""Things that have lately lost their position, and the new things that carry on from them.

This is a likely guess and no proof, so it joins events but holds back no alert.
"""

import math
from collections import Counter
from collections.abc import Collection

import numpy as np

from lowsky.core.messages import UNKNOWN
from lowsky.fusion.site.choice import AGREED_TO_FIX_S
from lowsky.fusion.site.flying_thing import FlyingThing
from lowsky.fusion.site.meeting import FITS, Meeting
from lowsky.fusion.site.rays import Ray, misfits
from lowsky.fusion.site.trail import ACCELERATION_M_S2, Trail

LOST_FOR_S = 12.0
SWERVE_M_S = 4.0  # how fast a lost thing may leave its course
COAST_S = 2.0  # how long its course is good enough to test a single ray against


class Losses:
    def __init__(self) -> None:
        self._last: dict[FlyingThing, Meeting] = {}  # of things that are placed or lost
        self._on_course: dict[tuple[FlyingThing, Trail], float] = {}  # since when

    def detour(self, thing: FlyingThing, meeting: Meeting) -> float | None:
        """How far a meeting is from a lost thing, as a share of the farthest that it could be.

        Out of sight it may have flown on or stopped, so the distance is to the line between those two.
        """
        if not (last := self._last.get(thing)):
            return None
        flown = np.subtract(last.expected(meeting.utc), last.spot.point)
        offset = np.subtract(meeting.spot.point, last.spot.point)
        along = min(max(offset @ flown / (flown @ flown + 1e-9), 0), 1)
        reach_m = last.spot.error_m + meeting.spot.error_m + SWERVE_M_S * (meeting.utc - last.utc)
        return math.dist(offset, along * flown) / reach_m

    def update(
        self, held: dict[FlyingThing, Meeting], unmet: Collection[Trail], rays: dict[Trail, Ray], utc: float
    ) -> list[FlyingThing]:
        """Join lost things with their successors, and return those that remain of each pair."""
        newly_placed = [thing for thing in held if thing not in self._last]
        self._last |= held
        for thing, last in list(self._last.items()):
            is_over = utc - last.utc > LOST_FOR_S or not (thing.parts or thing.trails)
            is_lost = thing not in held and not is_over
            thing.awaited = [trail for trail in rays if trail.born > last.utc - COAST_S] if is_lost else []
            if is_over:
                del self._last[thing]
        lost = [thing for thing in self._last if thing not in held]

        joined = []
        lone = [trail for trail in unmet if trail.thing not in self._last]
        claims = self._coasting(lost, lone, rays, utc)
        counts = Counter(thing for claim in claims for thing in claim)
        for old, new in claims:
            if counts[old] == counts[new] == 1:
                old.discount_alerts()
                old.absorb(new)
                joined.append(old)
        for new in newly_placed:
            unseen = [old for old in lost if not any(t.vouched and t in rays for t in old.trails)]
            detours = {old: self.detour(old, held[new]) or 0 for old in unseen if self._may_be(old, new)}
            if min(detours.values(), default=1) < 1:
                old = min(detours, key=detours.__getitem__)
                old.discount_alerts()
                new.absorb(old)
                lost.remove(old)
                joined.append(new)
        return joined

    def _may_be(self, old: FlyingThing, new: FlyingThing) -> bool:
        labels = [{part.event.label for part in thing.parts} - {UNKNOWN} for thing in (old, new)]
        alike = not all(labels) or bool(labels[0] & labels[1])
        return alike and new.born > self._last[old].utc - COAST_S and not old.is_apart_from(new)

    def _coasting(
        self, lost: list[FlyingThing], lone: list[Trail], rays: dict[Trail, Ray], utc: float
    ) -> list[tuple[FlyingThing, FlyingThing]]:
        """A camera may pick a thing up just as the others lose it."""
        before, self._on_course = self._on_course, {}
        for old in lost:
            last = self._last[old]
            trails = [trail for trail in lone if self._may_be(old, trail.thing)]
            if trails and utc - last.utc <= COAST_S:
                error_m = last.spot.error_m + ACCELERATION_M_S2 / 2 * (utc - last.utc) ** 2
                passed = misfits(np.array([rays[t] for t in trails]), np.array(last.expected(utc)), error_m)
                for trail, misfit in zip(trails, passed, strict=True):
                    is_first_chance = utc - max(trail.born, last.utc) < AGREED_TO_FIX_S
                    if misfit <= FITS and (is_first_chance or (old, trail) in before):
                        self._on_course[old, trail] = before.get((old, trail), utc)
        lasting = (key for key, since in self._on_course.items() if utc - since >= AGREED_TO_FIX_S)
        return list(dict.fromkeys((old, trail.thing) for old, trail in lasting))
