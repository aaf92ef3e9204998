"""Joins the parts of a line end to end, whatever their order and direction."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import combinations

import numpy as np
import shapely

from lowsky.core.messages import Floats
from lowsky.geo.earth import to_ecef

TOUCHING_M = 1.0
MOST_ENDS = 16  # where more meet in one place, only the first are joined

type Chain = list[tuple[int, bool]]  # each part's index, and whether it runs backwards


def chains(parts: Sequence[Floats]) -> list[Chain]:
    """Each runs the way that most of its length was drawn. They come in the order of their first parts."""
    if len(parts) == 1:
        return [[(0, False)]]
    points = [to_ecef(part[:, 1], part[:, 0]) for part in parts]
    lengths = [float(np.linalg.norm(np.diff(part, axis=0), axis=1).sum()) for part in points]
    partners = _partners(points)
    found, used = [], set[int]()
    for first in range(len(parts)):
        if first in used:
            continue
        used.add(first)
        ahead = _walk(2 * first + 1, partners, used)
        chain = [*_reversed(_walk(2 * first, partners, used)), (first, False), *ahead]
        against = sum(lengths[part] * (1 if backwards else -1) for part, backwards in chain)
        found.append(_reversed(chain) if against > 0 else chain)
    return found


def _walk(end: int, partners: dict[int, int], used: set[int]) -> Chain:
    """Part n has the ends 2n and 2n + 1."""
    chain = []
    while end in partners and (part := partners[end] // 2) not in used:
        used.add(part)
        chain.append((part, partners[end] % 2 == 1))
        end = partners[end] ^ 1
    return chain


def _reversed(chain: Chain) -> Chain:
    return [(part, not backwards) for part, backwards in reversed(chain)]


def _partners(parts: list[Floats]) -> dict[int, int]:
    """Pairs the ends that touch. At a junction, the straightest way through is the line."""
    ends = np.array([end for part in parts for end in (part[0], part[-1])])
    inward = np.array([_direction(run) for part in parts for run in (part, part[::-1])])
    partners: dict[int, int] = {}
    for junction in _junctions(ends):
        pairs = [pair for pair in combinations(junction[:MOST_ENDS], 2) if pair[0] // 2 != pair[1] // 2]
        for one, other in sorted(pairs, key=lambda pair: inward[pair[0]] @ inward[pair[1]]):
            if one not in partners and other not in partners:
                partners |= {one: other, other: one}
    return partners


def _direction(points: Floats) -> Floats:
    offset = points[(points != points[0]).any(axis=1).argmax()] - points[0]
    return np.asarray(offset / (np.linalg.norm(offset) or 1))


def _junctions(ends: Floats) -> list[list[int]]:
    """Groups of ends that touch."""
    places, place_of = np.unique(ends.round(1), axis=0, return_inverse=True)
    upward = abs(places).mean(axis=0).argmax()  # shapely searches in two dimensions
    plan = np.asarray(shapely.points(np.delete(places, upward, axis=1)))
    ones, others = shapely.STRtree(plan).query(plan, "dwithin", TOUCHING_M)
    touching = np.linalg.norm(places[ones] - places[others], axis=1) <= TOUCHING_M
    leaders = np.arange(len(places))
    np.minimum.at(leaders, ones[touching], others[touching])
    groups = defaultdict(list)
    for end, leader in enumerate(leaders[place_of].tolist()):
        groups[leader].append(end)
    return [group for group in groups.values() if len(group) > 1]
