"""One camera: turns its views into trails, and notices where a track may have changed its object."""

import math
from collections.abc import Iterator

import numpy as np

from lowsky.core.place import Vector, View
from lowsky.fusion.site.rays import Ray
from lowsky.fusion.site.trail import Trail
from lowsky.geo.earth import LocalFrame

MOST_LAG_S = 2.5
LAG_MEMORY_S = 10.0
GAP_S, GAP_FRAMES = 0.5, 2.5  # a track that is missed for longer than both has to prove itself again
LOST_REACH_S = 0.2
TOUCHING = 2.0  # times the sum of two boxes' errors
ENDED_S = 5.0  # after this long unseen, and with no event open, a track's number is another's
LONGEST_TICK_S = 5.0  # so that a date that jumps can't age the whole site


class Observer:
    def __init__(self, view: View, clock: float, numbers: Iterator[int]) -> None:
        self.name = view.camera
        self.utc = view.utc
        self.epoch = view.utc - view.time  # the UTC of its own time 0
        self.clock = clock  # the site's, at its latest view
        self.lag_s = 0.0  # how far its views have lately been behind those of the others
        self.trails: dict[int, Trail] = {}  # by track
        self.in_view: dict[int, Trail] = {}
        self._numbers = numbers
        self._period_s = 0.0
        self._stand(view)

    def take(self, view: View, now: float) -> None:
        elapsed = view.utc - self.utc
        if self.in_view and view.sightlines:
            self._period_s = max(min(elapsed, 2 * self._period_s + GAP_S), 0.9 * self._period_s)
        self.lag_s = min(max(now - view.utc, self.lag_s * math.exp(-elapsed / LAG_MEMORY_S)), MOST_LAG_S)
        self.utc, self.epoch = view.utc, view.utc - view.time
        self.clock += min(elapsed, LONGEST_TICK_S)
        if (view.lat, view.lon, view.height_m) != self._place:
            self._stand(view)
        for seen_before in self.in_view.values():
            seen_before.reach_s = LOST_REACH_S
        self.in_view = {}
        gap_s = max(GAP_S, GAP_FRAMES * self._period_s)
        errors = math.radians(view.angle_error), view.position_error_m
        for line in view.sightlines:
            ray = Ray(*self.origin, *self._turned(line.direction), *errors, math.radians(line.error), 0.0)
            trail = self.trails.get(line.track)
            if not trail or (not trail.part and view.utc - trail.times[-1] > ENDED_S):
                trail = self.trails[line.track] = Trail(next(self._numbers), self.name, view.utc)
            elif view.utc - trail.times[-1] > gap_s:
                trail.doubt(view.utc)
            trail.reach_s = gap_s + self.lag_s
            trail.add(view.utc, ray)
            self.in_view[line.track] = trail
        if len(self.in_view) > 1:
            self._doubt_touching()

    def east_and_north(self, vector: Vector) -> tuple[float, float]:
        east, north, _ = (x * vector[0] + y * vector[1] + z * vector[2] for x, y, z in self._axes)
        return east, north

    def _stand(self, view: View) -> None:
        self._place = view.lat, view.lon, view.height_m
        frame = LocalFrame(*self._place)
        self.origin: Vector = tuple(frame.origin.tolist())
        self._axes: list[Vector] = [(x, y, z) for x, y, z in frame.axes.tolist()]

    def _turned(self, direction: Vector) -> Vector:
        (east, north, up), (e, n, u) = direction, self._axes
        return (
            east * e[0] + north * n[0] + up * u[0],
            east * e[1] + north * n[1] + up * u[1],
            east * e[2] + north * n[2] + up * u[2],
        )

    def _doubt_touching(self) -> None:
        """Tracks that touch, now or between this frame and the last, may have swapped."""
        trails = list(self.in_view.values())
        now = np.array([trail.rays[-1] for trail in trails])
        before = np.array([trail.rays[-2:][0][3:6] for trail in trails])
        apart, was_apart = now[:, None, 3:6] - now[:, 3:6], before[:, None] - before
        near = TOUCHING * (now[:, None, 8] + now[:, 8])
        touching = ((apart**2).sum(2) < near**2) | ((apart * was_apart).sum(2) < 0)
        for index in np.flatnonzero(touching.sum(1) > 1):  # each touches itself
            trails[index].doubt(self.utc + 1e-6)
