"""Picks, from the pairs of rays that agree, those that have no rival and that chance doesn't explain."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lowsky.core.messages import Floats
from lowsky.fusion.site.meeting import FITS
from lowsky.fusion.site.rays import misfits

type Indices = NDArray[np.intp]

AGREED_TO_FIX_S = 0.55
LEAD_OVER_RIVAL_S = 1.0
FLUKES_AT_EASE = 0.2  # a ray that expects more chance agreements than this has to wait longer
BACKER_SHARE = 0.3  # of the chance that two rays agree: the chance that a third which agrees also backs them


class Pairs(NamedTuple):
    ends: Indices  # (n, 2)
    points: Floats
    errors_m: Floats
    agreed_s: Floats
    chances: Floats  # that two unrelated rays would agree as well
    flukes: Floats  # the sum of such chances, over all that one of its rays was compared with


class Group(NamedTuple):
    pair: int
    rays: list[int]  # the pair's, and those that back it
    caution: float  # how many times the usual evidence it needs


class Choice:
    def __init__(self, rays: Floats, cameras: Indices, pairs: Pairs) -> None:
        self._rays, self._cameras, self._pairs = rays, cameras, pairs
        self._free = np.ones(len(rays), bool)
        first, second = pairs.ends.T
        between_s = np.full((len(rays), len(rays)), -1.0)
        between_s[first, second] = between_s[second, first] = pairs.agreed_s
        # A third ray backs a pair for as long as it has agreed with both, if it is on their crossing.
        self._backed_s = np.minimum(between_s[first], between_s[second])
        rows, thirds = np.nonzero(self._backed_s >= 0)
        beside = ~self._is_on(rows, thirds)
        self._backed_s[rows[beside], thirds[beside]] = -1

    def groups(self) -> list[Group]:
        groups = []
        for pair in np.argsort(-(self._backed_s >= 0).sum(1), kind="stable").tolist():
            ends, agreed_s = self._pairs.ends[pair], self._pairs.agreed_s[pair]
            if agreed_s < AGREED_TO_FIX_S or not self._free[ends].all():
                continue
            backers = np.flatnonzero((self._backed_s[pair] >= 0) & self._free)
            alone = np.bincount(self._cameras[backers])[self._cameras[backers]] == 1
            lasting = backers[alone & (self._backed_s[pair, backers] >= AGREED_TO_FIX_S)]
            caution = self._caution(pair, len(lasting), len(backers))
            if agreed_s >= caution * AGREED_TO_FIX_S and not self._has_rival(pair, len(backers)):
                lasting = lasting[self._backed_s[pair, lasting] >= caution * AGREED_TO_FIX_S]
                self._free[ends] = self._free[backers] = False
                groups.append(Group(pair, [*ends.tolist(), *lasting.tolist()], caution))
        return groups

    def _caution(self, pair: int, lasting: int, backers: int) -> float:
        """Among many rays, some agree by chance. Those that last get fewer with about the square of time."""
        chance = float(self._pairs.chances[pair])
        flukes = max(float(self._pairs.flukes[pair]) - (1 + backers) * chance, 0)
        as_well_backed = min((flukes * chance * BACKER_SHARE) ** lasting / math.factorial(lasting), 1)
        return math.sqrt(max(flukes * as_well_backed / FLUKES_AT_EASE, 1))

    def _has_rival(self, pair: int, support: int) -> bool:
        """Whether one of its rays agrees about as well with a ray that isn't on the same point."""
        ends, agreed_s = self._pairs.ends, self._pairs.agreed_s
        a, b = ends[pair]
        shared = (ends == a) | (ends == b)
        others = np.flatnonzero((shared.sum(1) == 1) & self._free[ends].all(1))
        thirds = ends[others][~shared[others]]
        same_camera = (self._cameras[thirds, None] == self._cameras[[a, b]]).any(1)
        others = others[same_camera | ~self._is_on(np.full(len(thirds), pair), thirds)]
        backed = ((self._backed_s[others] >= 0) & self._free).sum(1)
        as_long = agreed_s[others] > min(agreed_s[pair] - LEAD_OVER_RIVAL_S, agreed_s[pair] / 2)
        return bool(((backed > support) | ((backed == support) & as_long)).any())

    def _is_on(self, pairs: Indices, rays: Indices) -> NDArray[np.bool_]:
        return misfits(self._rays[rays], self._pairs.points[pairs], self._pairs.errors_m[pairs]) <= FITS
