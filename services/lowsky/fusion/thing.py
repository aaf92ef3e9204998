"""One object on the ground, and what its sightings add up to."""

import math
from dataclasses import replace

import numpy as np

from lowsky.core.messages import LONGEST_GAP_S, Floats
from lowsky.fusion.rules import Verdict, Watch
from lowsky.fusion.spot import Spot
from lowsky.fusion.track import Alert
from lowsky.geo.earth import from_ecef

KEPT_SPOTS = 12  # the surest


class Thing:
    def __init__(self, track: int, spot: Spot, time: float, watch: Watch) -> None:
        self.track, self.watch = track, watch
        self.start = self.end = time  # of the first pass, which is what the evidence shows
        self.seen = time
        self.latest = spot
        self.point, self.place = spot.point, spot.place
        self.looks = 0
        self.alert: Alert | None = None
        self.verdict: Verdict | None = None
        self.told: tuple[float, Floats | None, Verdict | None] = time, None, None
        self._votes = np.zeros(len(spot.detection.classes))
        self._objectness = 0.0
        self._surest: list[Spot] = []

    def see(self, spot: Spot, time: float) -> None:
        if time - self.end <= LONGEST_GAP_S:
            self.end = time
        self.seen, self.latest = time, spot
        self.looks += 1
        self._votes += spot.detection.flying * spot.detection.classes
        self._objectness = max(self._objectness, spot.detection.flying)
        if spot.point is not None:
            self._refine(spot)
        elif self.point is None and spot.error_m < (self.place.error_m or math.inf):
            self.place = spot.place

    @property
    def shares(self) -> Floats:
        """Of the votes, for each class."""
        return self._votes / (self._votes.sum() + 1e-9)

    @property
    def score(self) -> float:
        return round(self._objectness * float(self.shares.max()), 3)

    def _refine(self, spot: Spot) -> None:
        """One flight's pictures share the bias of its GPS, compass and barometer.

        So errors are averaged as the positions are, and never shrink with their number. A poor sighting can't
        be averaged away either, which is why the weights fall so steeply.
        """
        self._surest = sorted([*self._surest, spot], key=lambda each: each.error_m)[:KEPT_SPOTS]
        errors = np.array([each.error_m for each in self._surest])
        weights = (errors + 0.01) ** -4
        self.point = point = np.average(np.array([each.point for each in self._surest]), 0, weights)
        lat, lon = (round(float(degrees), 8) for degrees in from_ecef(point)[:2])
        error_m = round(float(np.average(errors, weights=weights)), 2)
        self.place = replace(self._surest[0].place, lat=lat, lon=lon, error_m=error_m)
