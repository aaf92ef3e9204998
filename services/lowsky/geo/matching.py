"""Pairs the findings of two flights by position, one to one.

A flight's GPS bias moves all of its findings alike, often by more than neighbours are apart. So the common
shift is found first, and pairs are made by what is left. Offsets are east + north i, in metres.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import min_weight_full_bipartite_matching
from scipy.spatial import KDTree

from lowsky.core.messages import Floats
from lowsky.geo.earth import to_ecef
from lowsky.geo.route import GEOD
from lowsky.geo.strips import Indices

SLACK_M = 1.0
LONGEST_SHIFT_M = 15.0  # beyond what the errors allow for
NEIGHBOURS = 32
MOST_GUESSES = 1000

type Likeness = Callable[[Indices, Indices], Floats]  # from 0, for what can't be one thing, to 1


class Circles(NamedTuple):
    lats: Floats
    lons: Floats
    errors_m: Floats


class Links(NamedTuple):
    """Pairs that may be one thing."""

    present: Indices
    earlier: Indices
    gaps: np.ndarray  # from the earlier to the present
    reaches: Floats
    likeness: Floats


class Match(NamedTuple):
    pairs: dict[int, int]  # the earlier finding, for each present one that has one
    shift: complex


class Matcher:
    def __init__(self, earlier: Circles) -> None:
        self._earlier = earlier
        self._tree = KDTree(to_ecef(earlier.lats, earlier.lons))

    def links(self, present: Circles, likeness: Likeness) -> Links:
        earlier, count = self._earlier, min(NEIGHBOURS, self._tree.n)
        others = self._tree.query(to_ecef(present.lats, present.lons), range(1, count + 1))[1].ravel()
        ones = np.arange(len(present.lats)).repeat(count)
        bearings, _, distances = map(
            np.asarray,
            GEOD.inv(earlier.lons[others], earlier.lats[others], present.lons[ones], present.lats[ones]),
        )
        gaps = distances * 1j * np.exp(-1j * np.radians(bearings))
        reaches = np.hypot(present.errors_m[ones], earlier.errors_m[others]) + SLACK_M
        links = Links(ones, others, gaps, reaches, likeness(ones, others))
        return _those(links, (links.likeness > 0) & (distances <= reaches + LONGEST_SHIFT_M))

    def match(self, present: Circles, likeness: Likeness) -> Match:
        links = self.links(present, likeness)
        shift = _common_shift(links)
        links = _those(links, abs(links.gaps - shift) <= links.reaches)
        # A vague position fits anywhere, and so says less than a sharp one that fits.
        gains = links.likeness * (1.1 - (abs(links.gaps - shift) / links.reaches) ** 2) / links.reaches**0.5
        # Each present finding has a column of its own, for staying unpaired.
        count, known = len(present.lats), self._tree.n
        rows = np.append(links.present, np.arange(count))
        columns = np.append(links.earlier, known + np.arange(count))
        costs = coo_array((np.append(2 - gains, np.full(count, 2.0)), (rows, columns)))
        ones, others = (each.tolist() for each in min_weight_full_bipartite_matching(costs.tocsr()))
        return Match({one: other for one, other in zip(ones, others, strict=True) if other < known}, shift)


def _those(links: Links, wanted: np.ndarray) -> Links:
    return Links(*(column[wanted] for column in links))


def _common_shift(links: Links) -> complex:
    """The gap that most findings share. Beyond their errors, it takes three of them, and a majority."""
    if not len(links.gaps):
        return 0j
    reach = float(np.median(links.reaches))
    agreement = max(1.5 * SLACK_M, reach / 4)
    gaps = np.stack([links.gaps.real, links.gaps.imag], 1)
    guesses = np.arange(0, len(gaps), len(gaps) // MOST_GUESSES + 1)
    votes = KDTree(gaps).query_ball_point(gaps[guesses], agreement, return_length=True)
    lengths = abs(links.gaps[guesses]) / (reach + LONGEST_SHIFT_M)
    best = links.gaps[guesses[np.argmax(votes - lengths.clip(0, 0.99))]]
    agreeing = _those(links, abs(links.gaps - best) <= agreement)
    shift = complex(agreeing.gaps.mean())
    least = 2 if abs(shift) <= reach else max(3, _most_pairs(links) // 2 + 1)
    return shift if _most_pairs(agreeing) >= least else 0j


def _most_pairs(links: Links) -> int:
    return min(len(np.unique(links.present)), len(np.unique(links.earlier)))
