"""Says which thing each meeting is, and so which events are views of one thing."""

import math
from collections import Counter

import numpy as np

from lowsky.fusion.site.flying_thing import FlyingThing
from lowsky.fusion.site.joining import NEAR
from lowsky.fusion.site.leanings import Leanings
from lowsky.fusion.site.losses import Losses
from lowsky.fusion.site.meeting import MOST_MISFIT, Meeting
from lowsky.fusion.site.rays import Ray, crossings, misfits
from lowsky.fusion.site.trail import Trail

SIDE_BY_SIDE_S = 1.0  # two tracks in one picture for this long are two things
STRAY_S = 4.0


class Identities:
    def __init__(self, changed: dict[FlyingThing, None]) -> None:
        self._changed = changed  # the things whose events may have to be published again
        self._losses = Losses()
        self._astray_since: dict[Trail, float] = {}
        self._leanings = Leanings()
        self._compared = -math.inf

    def update(
        self, meetings: list[Meeting], near: dict[Trail, list[Meeting]], rays: dict[Trail, Ray], utc: float
    ) -> None:
        settled = [meeting for meeting in meetings if meeting.settled]
        held = {meeting.thing: meeting for meeting in settled if meeting.thing}
        met = {trail for meeting in settled for trail in meeting.rays}
        for meeting in settled:
            if not meeting.thing:
                meeting.thing = self._recognise(meeting, held)
                held[meeting.thing] = meeting
        for thing, meeting in held.items():
            for trail in meeting.rays:
                if trail.thing is not thing:
                    self._assign(trail, thing, held, [each for each in thing.trails if each not in met])
                trail.vouch(utc, meeting.proven)
        unmet = [trail for trail in rays if trail not in met]
        self._changed |= dict.fromkeys(self._losses.update(held, unmet, rays, utc))
        tentative = {
            trail: [meeting] for meeting in meetings if not meeting.settled for trail in meeting.rays
        }
        beside = {trail: tentative.get(trail) or near.get(trail, []) for trail in unmet}
        self._changed |= dict.fromkeys(self._leanings.update(beside, rays, utc))
        if utc - self._compared >= SIDE_BY_SIDE_S:
            self._compared = utc
            _tell_apart([t for t in rays if t.vouched and utc - t.clear_since >= SIDE_BY_SIDE_S])
            self._part_strays(unmet, rays, held, utc)

    def _recognise(self, meeting: Meeting, held: dict[FlyingThing, Meeting]) -> FlyingThing:
        """What most of its trails were on. A thing that can't have come this far counts for less."""
        votes: Counter[FlyingThing] = Counter()
        for trail in sorted(meeting.rays, key=lambda trail: trail.number):
            if trail.thing not in held:
                votes[trail.thing] += 1 + 2 * trail.vouched + self._is_in_reach(trail.thing, meeting)
        return votes.most_common(1)[0][0] if votes else FlyingThing()

    def _is_in_reach(self, thing: FlyingThing, meeting: Meeting) -> bool:
        return (self._losses.detour(thing, meeting) or 0) < 1

    def _assign(
        self, trail: Trail, thing: FlyingThing, held: dict[FlyingThing, Meeting], unmet: list[Trail]
    ) -> None:
        former = trail.thing
        self._changed |= {former: None, thing: None}
        is_free = former not in held and not former.is_apart_from(thing)
        if is_free and (trail.vouched or self._is_in_reach(former, held[thing])):
            if not trail.vouched:
                former.discount_alerts()
            thing.absorb(former)
            return
        thing.take(trail)
        if trail.part and trail.part.thing is former and trail.only_brushed:
            thing.take_part(trail.part)
        # The track that this one has replaced has most likely swapped with it.
        for other in unmet:
            if other.camera == trail.camera and other.times[-1] == trail.times[-1]:
                former.take(other)

    def _part_strays(
        self, unmet: list[Trail], rays: dict[Trail, Ray], held: dict[FlyingThing, Meeting], utc: float
    ) -> None:
        """A track that keeps contradicting the other views of its thing becomes a thing of its own."""
        strays = [trail for trail in unmet if _is_astray(trail, rays, held.get(trail.thing))]
        self._astray_since = {trail: self._astray_since.get(trail, utc) for trail in strays}
        for trail, since in self._astray_since.items():
            if utc - since >= STRAY_S:
                former, own = trail.thing, FlyingThing()
                own.take(trail)
                self._changed |= {former: None, own: None}


def _tell_apart(trails: list[Trail]) -> None:
    pictures: dict[str, list[FlyingThing]] = {}
    for trail in trails:
        pictures.setdefault(trail.camera, []).append(trail.thing)
    for things in {frozenset(things) for things in pictures.values() if len(things) > 1}:
        for thing in things:
            thing.apart |= things - {thing}


def _is_astray(trail: Trail, rays: dict[Trail, Ray], meeting: Meeting | None) -> bool:
    """Of two tracks that contradict each other, the stray is the doubted one, or else the later."""
    if meeting:
        misfit = misfits(np.array([rays[trail]]), np.array(meeting.spot.point), meeting.spot.error_m)
        return bool(misfit[0] > NEAR)
    rank = not trail.vouched, trail.number
    others = [each for each in trail.thing.trails if each in rays and (not each.vouched, each.number) < rank]
    if not others:
        return False
    if any(each.camera == trail.camera for each in others):
        return True
    crossed = crossings(np.array([rays[trail]] * len(others)), np.array([rays[each] for each in others]))
    return bool((abs(crossed.misses_m) > MOST_MISFIT * crossed.errors_m).all())
