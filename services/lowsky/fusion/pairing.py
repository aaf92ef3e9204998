"""Pairs what one picture shows with what is known already.

A pose's error moves neighbours alike, and often by more than they are apart. So each cluster's common offset
is found first, and pairs are made by what is left. Points are complex numbers, in any unit.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from lowsky.core.messages import Floats

type Points = NDArray[np.complex128]

PAIR_WORTH = 4.0  # in log odds, against the cost of the offset that a pair needs
COST_AT_BOUND = 3.0  # of an offset at its 95% bound
STRETCH = 0.06  # an offset holds less well farther away, by errors of yaw and height
MOST_GUESSES = 64


@dataclass(frozen=True, slots=True)
class Odds:
    """For each of n spots and m known things: (n, m)."""

    gaps: Points  # from the thing to the spot
    reaches: Floats  # the 95% bound on the common offset
    slacks: Floats  # the same on what is left
    favours: Floats  # what else speaks for or against each pair, in log odds


def pair(odds: Odds) -> dict[int, int]:
    """The thing for each spot that has one. No two spots get the same."""
    is_near = abs(odds.gaps) < 1.2 * np.hypot(odds.reaches, odds.slacks)
    spots, things = np.nonzero(is_near)
    count, size = len(is_near), sum(is_near.shape)
    links = coo_array((np.ones(len(spots)), (spots, count + things)), (size, size))
    clusters = connected_components(links, directed=False)[1][spots]
    pairs: dict[int, int] = {}
    for cluster in np.unique(clusters):
        links_in = spots[clusters == cluster], things[clusters == cluster]
        pairs |= _pair_cluster(odds, *links_in)
    return pairs


def _pair_cluster(odds: Odds, spots: NDArray[np.intp], things: NDArray[np.intp]) -> dict[int, int]:
    """Tries each link's gap as the common offset."""
    gaps, slacks = odds.gaps[spots, things], odds.slacks[spots, things]
    costs = COST_AT_BOUND * (np.maximum(abs(gaps) - slacks / 2, 0) / odds.reaches[spots, things]) ** 2
    worths = PAIR_WORTH + odds.favours[spots, things]
    places = odds.gaps[spots, 0]
    (spot_ids, rows), (thing_ids, columns) = (np.unique(ids, return_inverse=True) for ids in (spots, things))
    best, pairs = 0.0, {}
    for guess in np.argsort(costs)[:MOST_GUESSES]:
        give = 1.5 * np.hypot(slacks, STRETCH * abs(places - places[guess]))
        gains = np.zeros((len(spot_ids), len(thing_ids)))
        gains[rows, columns] = worths * np.maximum(1 - (abs(gaps - gaps[guess]) / give) ** 2, 0)
        chosen = linear_sum_assignment(gains, maximize=True)
        if (score := gains[chosen].sum() - costs[guess]) > best:
            kept = gains[chosen] > 0
            best = score
            pairs = dict(
                zip(spot_ids[chosen[0][kept]].tolist(), thing_ids[chosen[1][kept]].tolist(), strict=True)
            )
    return pairs
