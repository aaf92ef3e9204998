"""Cameras that share a clock and a kind of height, and which of their trails meet."""

import math

from lowsky.core.place import HeightKind
from lowsky.fusion.site.flying_thing import FlyingThing
from lowsky.fusion.site.identities import Identities
from lowsky.fusion.site.joining import Joining
from lowsky.fusion.site.meeting import Meeting
from lowsky.fusion.site.observer import Observer
from lowsky.fusion.site.pairing import Pairing
from lowsky.fusion.site.rays import Ray
from lowsky.fusion.site.trail import Trail

ROUND_S = 0.19
HEARD_LATELY_S = 5.0


class Scene:
    def __init__(self, height_kind: HeightKind, now: float, changed: dict[FlyingThing, None]) -> None:
        self.height_kind = height_kind
        self.now = now  # the UTC of its newest view
        self.observers: list[Observer] = []
        self.meeting_of: dict[Trail, Meeting] = {}
        self._meetings: list[Meeting] = []
        self._pairing = Pairing()
        self._identities = Identities(changed)
        self._joining = Joining()
        self._judged = self._tried = -math.inf

    def advance(self, utc: float) -> None:
        """A few times a second, judge all trails at the latest time that every camera has reached."""
        self.now = max(self.now, utc)
        if self.now - self._tried < ROUND_S or len(self.observers) < 2:
            return
        self._tried = self.now
        heard = [each for each in self.observers if self.now - each.utc < HEARD_LATELY_S]
        utc = self.now - max((each.lag_s for each in heard if each.in_view), default=0)
        if utc > self._judged:
            trails = (trail for each in heard for trail in each.trails.values())
            self._judge({trail: ray for trail in trails if (ray := trail.ray(utc))}, utc)
            self._judged = utc

    def _judge(self, rays: dict[Trail, Ray], utc: float) -> None:
        # A meeting that isn't proven has to win against its rivals anew in each round.
        self._meetings = [each for each in self._meetings if each.proven and each.follow(rays, utc)]
        self._meetings = self._joining.update(self._meetings, rays, utc)
        taken = {trail for meeting in self._meetings for trail in meeting.rays}
        free = {trail: ray for trail, ray in rays.items() if trail not in taken}
        self._meetings += self._pairing.meetings(free, {trail for _, trail in self._joining.on}, utc)
        self.meeting_of = {trail: meeting for meeting in self._meetings for trail in meeting.rays}
        self._identities.update(self._meetings, self._joining.near, rays, utc)
