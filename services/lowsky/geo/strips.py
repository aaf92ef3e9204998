"""Finds the nearest of many straight pieces in space, with a strip tree.

Each node stands for a run of consecutive pieces: the chord from its first point to its last, and how far the
run strays from that chord. Lines stray little, so this prunes well however uneven the pieces' lengths are.
"""

import numpy as np
from numpy.typing import NDArray

from lowsky.core.messages import Floats

type Indices = NDArray[np.intp]

FAN = 8
MAX_PAIRS = 100_000  # of point and node, held at once
ROUNDING_M = 1e-6

# A level is a table with one column for each node.
START, DIRECTION, LENGTH, NEARER, FARTHER = slice(0, 3), slice(3, 6), 6, 7, 8
_PAST_THE_END = np.array([[1e12], *[[0.0]] * 8])
_CHILDREN, _GRANDCHILDREN = np.arange(FAN), np.arange(FAN**2)


class StripTree:
    """Points are (3, n). A search gives the piece, the distance along it, and the distance to it."""

    def __init__(self, starts: Floats, ends: Floats) -> None:
        count = starts.shape[1]
        jumps = np.r_[np.linalg.norm(starts[:, 1:] - ends[:, :-1], axis=0), 0]
        levels, run = [_chords(starts, ends)], 1
        while levels[-1].shape[1] > FAN:
            run *= FAN
            firsts = np.arange(0, count, run)
            level = _chords(starts[:, firsts], ends[:, np.minimum(firsts + run, count) - 1])
            parents = level.repeat(np.diff(firsts, append=count), axis=1)
            strays = np.maximum(_offsets(parents, starts)[1], _offsets(parents, ends)[1])
            # The run can be nearer than its chord by what it strays, and farther by half a gap in it too.
            level[NEARER] = np.maximum.reduceat(strays, firsts) + ROUNDING_M
            level[FARTHER] = level[NEARER] + np.maximum.reduceat(jumps, firsts) / 2
            levels.append(level)
        self._levels = [np.hstack([level, _PAST_THE_END]) for level in levels]

    def nearest(self, points: Floats) -> tuple[Indices, Floats, Floats]:
        count = points.shape[1]
        found = np.empty(count, np.intp), np.empty(count), np.empty(count)
        work = [(len(self._levels) - 1, np.arange(count), np.zeros(count, np.intp))] if count else []
        while work:
            height, owners, parents = work.pop()
            if len(owners) * FAN > MAX_PAIRS and owners[0] != owners[-1]:
                half = np.searchsorted(owners, (owners[0] + owners[-1]) // 2, "right")
                work += [(height, owners[:half], parents[:half]), (height, owners[half:], parents[half:])]
                continue
            nodes = parents * FAN + _CHILDREN[:, None]
            table = self._levels[height].take(nodes, axis=1, mode="clip")
            along, distances = _offsets(table, points.take(owners, axis=1)[:, None])
            firsts = np.flatnonzero(np.diff(owners, prepend=-1))
            bounds = np.minimum.reduceat((distances + table[FARTHER]).min(axis=0), firsts)
            may_win = distances - table[NEARER] <= bounds.repeat(np.diff(firsts, append=len(owners)))
            pairs, children = np.nonzero(may_win.T)
            if height:
                work.append((height - 1, owners[pairs], nodes[children, pairs]))
                continue
            answered, winners = np.unique(owners[pairs], return_index=True)
            for answers, values in zip(found, (nodes, along, distances), strict=True):
                answers[answered] = values[children[winners], pairs[winners]]
        return found

    def nearest_one(self, point: Floats) -> tuple[int, float, float]:
        """For one point, numpy's cost per call outweighs the arithmetic, so this takes two levels a step."""
        nodes = _GRANDCHILDREN
        for level in self._levels[2::2][::-1]:
            table = level.take(nodes, axis=1, mode="clip")
            distances = _offsets(table, point)[1]
            farthest = distances + table[FARTHER]
            parents = nodes[distances - table[NEARER] <= farthest[farthest.argmin()]]
            nodes = np.add.outer(parents * FAN**2, _GRANDCHILDREN).ravel()
        along, distances = _offsets(self._levels[0].take(nodes, axis=1, mode="clip"), point)
        best = distances.argmin()
        return int(nodes[best]), along[best], distances[best]

    def points_at(self, pieces: Indices, along: Floats) -> Floats:
        table = self._levels[0].take(pieces, axis=1)
        return np.asarray(table[START] + along * table[DIRECTION])


def _chords(starts: Floats, ends: Floats) -> Floats:
    lengths = np.linalg.norm(ends - starts, axis=0)
    directions = (ends - starts) / np.maximum(lengths, ROUNDING_M)
    return np.vstack([starts, directions, lengths, np.zeros((2, len(lengths)))])


def _offsets(table: Floats, points: Floats) -> tuple[Floats, Floats]:
    """How far along each chord its nearest point to the given one lies, and how far away that is."""
    offsets, directions = points - table[START], table[DIRECTION]
    along = np.add.reduce(offsets * directions)
    along = np.maximum(along, 0.0)
    along = np.minimum(along, table[LENGTH])
    offsets -= along * directions
    return along, np.sqrt(np.add.reduce(offsets * offsets))
