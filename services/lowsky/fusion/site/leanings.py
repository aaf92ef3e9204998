"""Tracks that agree with another camera's, but are cut short before that can be settled.

This is a likely guess and no proof, so it joins events but holds back no alert.
"""

from collections.abc import Collection
from typing import NamedTuple

from lowsky.fusion.site.choice import AGREED_TO_FIX_S
from lowsky.fusion.site.flying_thing import FlyingThing
from lowsky.fusion.site.meeting import Meeting
from lowsky.fusion.site.trail import Trail


class Leaning(NamedTuple):
    witness: Trail  # another camera's track, which it has stayed by
    since: float
    is_partner: bool  # the two gave a position together


class Leanings:
    def __init__(self) -> None:
        self._of: dict[Trail, list[Leaning]] = {}

    def update(
        self, beside: dict[Trail, list[Meeting]], in_view: Collection[Trail], utc: float
    ) -> list[FlyingThing]:
        """Takes each unsettled track's meetings, the best fit first. Returns the things that gained one."""
        before = self._of
        self._of = {
            trail: [_leaning(trail, meeting, before.get(trail, []), utc) for meeting in meetings]
            for trail, meetings in beside.items()
            if trail.vouched
        }
        joined = []
        for trail, leanings in before.items():
            for leaning in leanings:
                own, other = trail.thing, leaning.witness.thing
                may_join = own.trails == [trail] and own is not other and not own.is_apart_from(other)
                if may_join and _is_cut_short(trail, leaning, in_view, utc):
                    own.discount_alerts()
                    other.absorb(own)
                    joined.append(other)
        return joined


def _leaning(trail: Trail, meeting: Meeting, earlier: list[Leaning], utc: float) -> Leaning:
    witness = next(each for each in meeting.rays if each is not trail)
    since = min((each.since for each in earlier if each.witness.thing is witness.thing), default=utc)
    return Leaning(witness, since, trail in meeting.rays)


def _is_cut_short(trail: Trail, leaning: Leaning, in_view: Collection[Trail], utc: float) -> bool:
    """Either of two partners may end. Any track may pass a thing, so a mere neighbour must have stayed."""
    witness, since, is_partner = leaning
    ending = (trail, witness) if is_partner else (trail,)
    needed_s = AGREED_TO_FIX_S if is_partner else max(AGREED_TO_FIX_S, since - trail.born)
    return utc - since >= needed_s and any(each not in in_view and each.times[-1] < utc for each in ending)
