"""Finds new meetings among the trails that belong to none.

Any two rays that lie in one plane with both cameras cross, so one crossing proves little. A pair has to
agree for a while, with a steady miss, and neither ray may agree as well with something elsewhere.
"""

from collections.abc import Collection

import numpy as np
from numpy.typing import NDArray

from lowsky.core.messages import Floats
from lowsky.fusion.site.choice import AGREED_TO_FIX_S, Choice, Indices, Pairs
from lowsky.fusion.site.meeting import FITS, MOST_MISFIT, Meeting
from lowsky.fusion.site.rays import Crossings, Ray, crossings, dot, meet
from lowsky.fusion.site.trail import Trail

FARTHEST_APART_M = 5000.0  # of two cameras that are compared
USUAL_MISS_MEMORY_S = 1.0
AGREED_TO_SETTLE_S = 3.0
DISAGREEMENT_WEIGHT, MOST_OWED_S = 2.0, 1.5  # time spent disagreeing has to be made up for
SWEEP_TO_PROVE = 5.0  # how far a pair's plane has to turn, in drifts of its miss
SKY_SPAN = 0.7  # radians: the spread of the planes that unrelated rays lie in
MOST_PAIRS = 2000  # weighed in a round


class Pairing:
    def __init__(self) -> None:
        self._keys = np.zeros(0, np.int64)  # rising
        self._records = np.zeros((0, 5))  # seconds agreed, the usual miss, and the plane's first normal
        self._utc = -np.inf

    def meetings(self, rays: dict[Trail, Ray], spoken_for: Collection[Trail], utc: float) -> list[Meeting]:
        trails = sorted(rays, key=lambda trail: trail.number)
        last_utc, self._utc = self._utc, utc
        if len({trail.camera for trail in trails}) < 2:
            self._keys = self._keys[:0]
            return []
        table = np.array([rays[trail] for trail in trails])
        cameras = np.unique([trail.camera for trail in trails], return_inverse=True)[1]
        first, second = _comparable(table, cameras)
        crossed = crossings(table[first], table[second])
        numbers = np.array([trail.number for trail in trails])
        unbroken = np.array([trail.clear_since <= last_utc for trail in trails])
        keys = numbers[first] << 32 | numbers[second]
        agreed_s, sweeps = self._weigh(keys, unbroken[first] & unbroken[second], crossed, utc - last_utc)

        free = np.array([trail not in spoken_for for trail in trails])
        pairs = np.flatnonzero((agreed_s >= 0) & free[first] & free[second])
        if not len(pairs) or agreed_s[pairs].max() < AGREED_TO_FIX_S:
            return []
        pairs = pairs[np.argsort(-agreed_s[pairs], kind="stable")[:MOST_PAIRS]]
        ends = np.stack([first, second], 1)
        meetings = []
        for pair, members, caution in Choice(table, cameras, _pairs(pairs, ends, crossed, agreed_s)).groups():
            met = {trails[member]: rays[trails[member]] for member in members}
            spot = meet(list(met.values()), tuple(crossed.points[pairs[pair]].tolist()))
            if spot and max(spot.misfits) <= MOST_MISFIT:
                proven = len(members) > 2 or bool(sweeps[pairs[pair]] >= caution * SWEEP_TO_PROVE)
                settled = proven or bool(agreed_s[pairs[pair]] >= caution * AGREED_TO_SETTLE_S)
                if settled or not _are_told_apart(met):
                    meetings.append(Meeting(met, spot, utc, settled=settled, proven=proven))
        return meetings

    def _weigh(
        self, keys: NDArray[np.int64], unbroken: NDArray[np.bool_], crossed: Crossings, elapsed: float
    ) -> tuple[Floats, Floats]:
        """How long each pair has agreed (below 0 if it doesn't), and how far its plane has turned since."""
        records = np.column_stack([np.zeros(len(keys)), crossed.misses_m, crossed.normals])
        known = np.zeros(len(keys), bool)
        if len(self._keys):
            rows = np.minimum(np.searchsorted(self._keys, keys), len(self._keys) - 1)
            known = unbroken & (self._keys[rows] == keys)
            records[known] = self._records[rows[known]]
        self._keys, self._records = keys, records
        agreed_s, usual_m, normals = records[:, 0], records[:, 1], records[:, 2:]

        step = known * min(elapsed, 1.0)
        change_m = crossed.misses_m - usual_m
        steady = abs(change_m) <= FITS * crossed.drifts_m
        agree = steady & (abs(crossed.misses_m) <= FITS * crossed.errors_m) & (crossed.reaches_m > 0)
        owed_s = np.maximum(np.minimum(agreed_s, 0) - DISAGREEMENT_WEIGHT * step, -MOST_OWED_S)
        agreed_s[:] = np.where(agree, agreed_s + step, owed_s)
        usual_m += change_m * step / USUAL_MISS_MEMORY_S
        normals[agreed_s <= 0] = crossed.normals[agreed_s <= 0]
        turned = np.sqrt(np.maximum(1 - dot(normals, crossed.normals) ** 2, 0))
        return np.where(agree, agreed_s, -1), turned * crossed.reaches_m / crossed.drifts_m


def _are_told_apart(trails: Collection[Trail]) -> bool:
    """Whether some camera has seen their things side by side."""
    things = [trail.thing for trail in trails if trail.vouched]
    return any(one.is_apart_from(other) for one in things for other in things)


def _pairs(chosen: Indices, ends: Indices, crossed: Crossings, agreed_s: Floats) -> Pairs:
    spans_m = SKY_SPAN * crossed.reaches_m
    chances = (spans_m > 0) * np.minimum(2 * FITS * crossed.errors_m / (spans_m + 1e-9), 1)
    flukes = np.bincount(ends.ravel(), chances.repeat(2))[ends].min(1)
    errors_m = crossed.errors_m / crossed.sines
    columns = crossed.points, errors_m, agreed_s, chances, flukes
    return Pairs(ends[chosen], *(column[chosen] for column in columns))


def _comparable(rays: Floats, cameras: Indices) -> tuple[Indices, Indices]:
    origins = rays[np.unique(cameras, return_index=True)[1], :3]
    near = np.linalg.norm(origins[:, None] - origins, axis=2) < FARTHEST_APART_M
    np.fill_diagonal(near, False)
    first, second = np.nonzero(np.triu(near[cameras][:, cameras]))
    return first, second
