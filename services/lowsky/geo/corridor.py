"""Which parts of a route's corridor lie within some outlines.

A place on the route is a distance along all of its pieces, laid end to end. Its cross-section runs from one
side of the corridor to the other. That is wholly inside the outlines or wholly outside, unless an edge of
theirs cuts it, so the answer is exact and nothing is sampled.
"""

from dataclasses import dataclass

import numpy as np
import shapely

from lowsky.core.messages import Floats
from lowsky.geo.outlines import Outlines, cells, level
from lowsky.geo.route import LONGEST_PIECE_M, Route
from lowsky.geo.strips import Indices

OUTSIDE, CUT, INSIDE = 0, 1, 2
JOINED_M = 0.01


@dataclass(frozen=True)
class Cover:
    """From each of `starts` to the next, the cross-sections are OUTSIDE, CUT or INSIDE."""

    starts: Floats
    states: Indices

    def at(self, places: Floats) -> Indices:
        return self.states[np.searchsorted(self.starts, places, "right") - 1]


class Corridor:
    def __init__(self, route: Route, half_width_m: float) -> None:
        self.half_width_m = half_width_m
        self.starts, self.ends, self.lines, self._chainages, self._rates = route.pieces()
        self._lengths = np.linalg.norm(self.ends - self.starts, axis=1)
        self.posts = np.r_[0, self._lengths.cumsum()]  # where each piece starts, and the last ends
        self._directions = (self.ends - self.starts) / self._lengths[:, None]

        joined = (np.diff(self.lines) == 0) & (abs(self.starts[1:] - self.ends[:-1]).max(1) < JOINED_M)
        jumps = abs(self._chainages[1:] - (self._chainages + self._rates * self._lengths)[:-1]) > JOINED_M
        self.breaks = self.posts[np.r_[True, ~joined | jumps, True]]  # no stretch spans one
        # At a bend, both pieces reach on far enough to take in the wedge between their cross-sections.
        cosines = (self._directions[1:] * self._directions[:-1]).sum(1).clip(0, 1)
        self._mitres = np.pad(joined * half_width_m * np.sqrt((1 - cosines) / (1 + cosines)), 1)

    def pieces_at(self, places: Floats) -> Indices:
        return np.searchsorted(self.posts[1:-1], places, "right")

    def chainages(self, pieces: Indices, places: Floats) -> Floats:
        return np.asarray(self._chainages[pieces] + self._rates[pieces] * (places - self.posts[pieces]))

    def points(self, pieces: Indices, places: Floats) -> Floats:
        """ECEF"""
        along = places - self.posts[pieces]
        return np.asarray(self.starts[pieces] + self._directions[pieces] * along[:, None])

    def cover(self, outlines: Outlines) -> Cover:
        reach_m = LONGEST_PIECE_M + 2 * self.half_width_m
        is_near = outlines.may_be_within(self.starts, reach_m)
        near = np.flatnonzero(is_near)
        starts, states = [self.posts[:-1][~is_near]], [np.full(len(is_near) - len(near), OUTSIDE)]
        for frame, members, radius_m in cells(self.starts[near]):
            pieces, union = near[members], outlines.union_near(frame, radius_m + reach_m)
            one, other = (level(frame, points[pieces]) @ [1, 1j] for points in (self.starts, self.ends))
            firsts, lasts = self._cuts(pieces, one, other, union)
            places = np.unique(np.concatenate([self.posts[pieces], self.posts[pieces + 1], firsts, lasts]))
            middles = (places[:-1] + places[1:]) / 2
            is_own = np.isin(self.pieces_at(middles), pieces)
            places, middles = places[:-1][is_own], middles[is_own]
            is_cut = np.searchsorted(np.sort(firsts), middles) > np.searchsorted(np.sort(lasts), middles)
            centres = level(frame, self.points(self.pieces_at(middles), middles))
            starts.append(places)
            states.append(np.where(is_cut, CUT, INSIDE * shapely.contains_xy(union, *centres.T)))
        order = np.argsort(np.concatenate(starts))
        all_starts, all_states = np.concatenate(starts)[order], np.concatenate(states)[order]
        changes = np.diff(all_states, prepend=-1) != 0
        return Cover(all_starts[changes], all_states[changes])

    def _cuts(
        self, pieces: Indices, starts: np.ndarray, ends: np.ndarray, union: shapely.Geometry
    ) -> tuple[Floats, Floats]:
        """The first and last place that each edge of the union cuts. Points are east + north i."""
        corners, rings = shapely.get_coordinates(
            shapely.get_rings(shapely.get_parts(union)), return_index=True
        )
        edges = np.stack([corners[:-1], corners[1:]], 1)[np.diff(rings) == 0]
        width = self.half_width_m
        reach = width + np.maximum(self._mitres[pieces], self._mitres[pieces + 1])
        low, high = (
            [pick(starts.real, ends.real) + margin, pick(starts.imag, ends.imag) + margin]
            for pick, margin in ((np.minimum, -reach), (np.maximum, reach))
        )
        near, which = shapely.STRtree(np.asarray(shapely.linestrings(edges))).query(shapely.box(*low, *high))

        # Each edge's two ends, along its piece and across it.
        turns = np.exp(-1j * np.angle(ends - starts))[near]
        one, other = ((edges[which] @ [1, 1j]).T - starts[near]) * turns
        step = other - one
        rise = np.where(abs(step.imag) < 1e-9, 1e-9, step.imag)
        enters, leaves = np.sort([(-width - one.imag) / rise, (width - one.imag) / rise], axis=0)
        first, last = np.sort(one.real + step.real * np.clip([enters, leaves], 0, 1), axis=0)

        own, length = pieces[near], self._lengths[pieces[near]]
        cuts = (enters < 1) & (leaves > 0) & (last >= -self._mitres[own])
        cuts &= first <= length + self._mitres[own + 1]
        # One that is only in a wedge still needs a length of its own.
        first, last = np.minimum(first, length - JOINED_M), np.maximum(last, JOINED_M)
        firsts, lasts = np.clip(self.posts[own] + [first, last], self.posts[own], self.posts[own + 1])
        return firsts[cuts], lasts[cuts]
