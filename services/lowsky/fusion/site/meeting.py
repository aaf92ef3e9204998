"""Trails from different cameras that meet at one point, and keep doing so as it moves."""

import math
from typing import NamedTuple

from lowsky.core.place import Vector
from lowsky.fusion.site.flying_thing import FlyingThing
from lowsky.fusion.site.rays import Ray, Spot, drift, meet
from lowsky.fusion.site.trail import Trail

FITS = 1.3  # the most misfit with which a ray may join
MOST_MISFIT = 1.5  # and with which it may stay
SHORTEST_SPAN_S, LONGEST_SPAN_S = 0.5, 2.0  # of a velocity; it is longer where the position is noisy
SPEED_ERROR_M_S = 1.0


class Motion(NamedTuple):
    velocity: Vector
    drifts: list[float]  # how far each ray's miss has changed, as a share of what its errors explain


class Meeting:
    def __init__(
        self, rays: dict[Trail, Ray], spot: Spot, utc: float, *, settled: bool, proven: bool
    ) -> None:
        self.rays = rays
        self.spot, self.utc = spot, utc
        self.settled = settled  # enough to merge events, which can be undone
        self.proven = proven  # enough to hold back an alert
        self.thing: FlyingThing | None = None
        motion = self._motion(rays, spot, utc, SHORTEST_SPAN_S)
        self.velocity = motion.velocity if motion else None

    def expected(self, utc: float) -> Vector:
        (x, y, z), (vx, vy, vz), ahead = self.spot.point, self.velocity or (0, 0, 0), utc - self.utc
        return x + vx * ahead, y + vy * ahead, z + vz * ahead

    def locate(self, trail: Trail, utc: float) -> Spot | None:
        """Where the trail's ray of that time meets the others, if it still does."""
        rays = {each: ray for each in self.rays if each.clear_since <= self.utc and (ray := each.ray(utc))}
        spot = meet(list(rays.values()), self.expected(utc)) if trail in rays else None
        return spot if spot and max(spot.misfits) <= MOST_MISFIT else None

    def follow(self, rays: dict[Trail, Ray], utc: float) -> bool:
        """Move on to that time without the trails that no longer fit, and say whether two are left."""
        kept = {trail: rays[trail] for trail in self.rays if trail in rays and trail.clear_since <= self.utc}
        while True:
            spot, motion, misfit = self._fit(kept, utc)
            if spot and misfit <= MOST_MISFIT:
                break
            if len(kept) <= 2:
                for trail in kept if spot else ():
                    trail.expel(utc)
                return False
            stray = min(kept, key=lambda trail: self._cost_without(trail, kept, utc))
            stray.expel(utc)
            del kept[stray]
        self.rays, self.spot, self.utc = kept, spot, utc
        self.velocity = motion.velocity if motion else self.velocity
        return True

    def admits(self, trail: Trail, ray: Ray) -> bool:
        """Whether one more ray adds little to the misfit, both of the position and of the motion."""
        rays = self.rays | {trail: ray}
        spot = meet(list(rays.values()), self.spot.point)
        if not spot or _squares(spot.misfits) - _squares(self.spot.misfits) > FITS**2:
            return False
        if not trail.ray(self.utc - SHORTEST_SPAN_S):
            return True
        joined = self._motion(rays, spot, self.utc, SHORTEST_SPAN_S)
        alone = self._motion(self.rays, self.spot, self.utc, SHORTEST_SPAN_S)
        return not (joined and alone) or _squares(joined.drifts) - _squares(alone.drifts) <= FITS**2

    def _fit(self, rays: dict[Trail, Ray], utc: float) -> tuple[Spot | None, Motion | None, float]:
        if not (spot := meet(list(rays.values()), self.expected(utc))):
            return None, None, math.inf
        noise_m = min(t.rays[-1].noise_angle * math.dist(spot.point, ray[:3]) for t, ray in rays.items())
        watched_s = utc - sorted(trail.clear_since for trail in rays)[1] - 1e-3
        span = max(min(noise_m / SPEED_ERROR_M_S, LONGEST_SPAN_S, watched_s), SHORTEST_SPAN_S)
        motion = self._motion(rays, spot, utc, span)
        return spot, motion, max(spot.misfits + (motion.drifts if motion else []))

    def _cost_without(self, left_out: Trail, rays: dict[Trail, Ray], utc: float) -> float:
        spot, _, misfit = self._fit({trail: ray for trail, ray in rays.items() if trail is not left_out}, utc)
        if not spot:
            return math.inf
        return misfit + math.dist(spot.point, self.expected(utc)) / (spot.error_m + self.spot.error_m)

    @staticmethod
    def _motion(rays: dict[Trail, Ray], spot: Spot, utc: float, span: float) -> Motion | None:
        """From the same cameras at both ends of the span, so that their poses' errors cancel."""
        pairs = [(past, ray) for trail, ray in rays.items() if (past := trail.ray(utc - span))]
        start = meet([past for past, _ in pairs], spot.point)
        end = spot if len(pairs) == len(rays) else meet([ray for _, ray in pairs], spot.point)
        if not (start and end):
            return None
        x, y, z = ((b - a) / span for a, b in zip(start.point, end.point, strict=True))
        return Motion((x, y, z), [drift(past, start.point, ray, end.point) for past, ray in pairs])


def _squares(misfits: list[float]) -> float:
    return sum(misfit**2 for misfit in misfits)
