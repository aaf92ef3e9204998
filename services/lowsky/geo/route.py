"""Distance to a route and chainage along it, on the WGS 84 ellipsoid. Segments are geodesics."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pyproj import Geod, Transformer

from lowsky.core.errors import LowskyError
from lowsky.core.messages import Floats
from lowsky.geo.strips import Indices, StripTree

GEOD = Geod(ellps="WGS84")
LONGEST_PIECE_M = 500.0  # a chord this long dips 5 mm below the ground
STRAIGHT_WITHIN_M = 10_000.0  # and one this long is 1 mm shorter than its geodesic
LONGEST_ROUTE_KM = 1_000_000

# For one point, PROJ is much quicker than the many numpy calls of earth.to_ecef.
_TO_ECEF = Transformer.from_pipeline("+proj=cart +ellps=WGS84")


@dataclass(frozen=True, eq=False)
class Line:
    """Chainage is linear between vertices. It may fall, and it jumps where a vertex is repeated."""

    name: str | None
    lats: Floats
    lons: Floats
    chainages_m: Floats


class Nearest(NamedTuple):
    line: list[str | None]
    distance_m: Floats
    chainage_m: Floats


def lengths_along(lats: Floats, lons: Floats) -> Floats:
    """Metres from the first vertex to each."""
    return np.concatenate([[0.0], np.cumsum(GEOD.line_lengths(lons, lats))])


def points_along(lats: Floats, lons: Floats, segments: Indices, shares: Floats) -> tuple[Floats, Floats]:
    """The places that lie these shares of the way from the segments' first vertices to the next ones."""
    found_lats, found_lons = lats[segments], lons[segments]
    inner = shares > 0
    starts = segments[inner]
    bearings, _, lengths = GEOD.inv(lons[starts], lats[starts], lons[starts + 1], lats[starts + 1])
    found_lons[inner], found_lats[inner], _ = GEOD.fwd(
        lons[starts], lats[starts], bearings, lengths * shares[inner]
    )
    return found_lats, found_lons


class Route:
    def __init__(self, lines: Sequence[Line]) -> None:
        self.lines = tuple(lines)
        order = _neighbours_together(self.lines)
        ordered = [self.lines[number] for number in order]
        owners = order.repeat([len(line.lats) for line in ordered])
        lats = np.concatenate([line.lats for line in ordered], dtype=float)
        lons = np.concatenate([line.lons for line in ordered], dtype=float)
        chainages = np.concatenate([line.chainages_m for line in ordered], dtype=float)

        segments, shares = _cuts(lats, lons, joined=np.diff(owners) == 0)
        points = _ecef(*points_along(lats, lons, segments, shares))
        owners, chainages = owners[segments], np.interp(segments + shares, np.arange(len(lats)), chainages)
        lengths = np.linalg.norm(np.diff(points), axis=0)
        pieces = np.flatnonzero((np.diff(owners) == 0) & (lengths > 0))
        if not len(pieces):
            raise LowskyError("its lines have no length")
        self._tree = StripTree(points[:, pieces], points[:, pieces + 1])
        self._owners, self._chainages = owners[pieces], chainages[pieces]
        self._lengths = lengths[pieces]
        self._rates = np.diff(chainages)[pieces] / self._lengths

    def pieces(self) -> tuple[Floats, Floats, Indices, Floats, Floats]:
        """Each straight piece's start and end in ECEF, its line, its chainage, and that chainage's rate."""
        every = np.arange(len(self._lengths))
        starts, ends = (self._tree.points_at(every, along).T for along in (0 * self._lengths, self._lengths))
        return starts, ends, self._owners, self._chainages, self._rates

    def nearest(self, lats: ArrayLike, lons: ArrayLike) -> Nearest:
        numbers, distances, chainages = self.nearest_numbered(lats, lons)
        return Nearest([self.lines[number].name for number in numbers.tolist()], distances, chainages)

    def nearest_numbered(self, lats: ArrayLike, lons: ArrayLike) -> tuple[Indices, Floats, Floats]:
        """As `nearest`, but gives each line's index in `lines`."""
        lats, lons = np.asarray(lats, float).ravel(), np.asarray(lons, float).ravel()
        if len(lats) != 1:
            pieces, along, distances = self._tree.nearest(_ecef(lats, lons))
        else:
            point = _ecef(lats.item(), lons.item())[:, None]
            piece, share, distance = self._tree.nearest_one(point)
            pieces, along, distances = np.array([piece]), np.array([share]), np.array([distance])
        if np.count_nonzero(far := distances > STRAIGHT_WITHIN_M):
            x, y, z = self._tree.points_at(pieces[far], along[far])
            foot_lons, foot_lats, _ = _TO_ECEF.transform(x, y, z, direction="INVERSE")
            distances[far] = GEOD.inv(lons[far], lats[far], foot_lons, foot_lats)[2]
        return self._owners[pieces], distances, self._chainages[pieces] + along * self._rates[pieces]


def _ecef(lats: Floats | float, lons: Floats | float) -> Floats:
    """(3, ...)"""
    points = np.array(_TO_ECEF.transform(lons, lats, 0.0 * lats))
    if np.count_nonzero(np.isfinite(points)) < points.size:
        raise ValueError("latitudes and longitudes should be finite, and on the globe")
    return points


def _cuts(lats: Floats, lons: Floats, joined: NDArray[np.bool]) -> tuple[Indices, Floats]:
    """Every vertex, and places between them so that no piece is too long, as `points_along` takes them."""
    chords = np.linalg.norm(np.diff(_ecef(lats, lons)), axis=0) * joined
    if chords.sum() > LONGEST_ROUTE_KM * 1000:
        raise LowskyError(f"its lines are over {LONGEST_ROUTE_KM:,} km long in all; check the coordinates")
    counts = np.r_[chords // LONGEST_PIECE_M + 1, 1].astype(np.intp)
    segments = np.arange(len(lats)).repeat(counts)
    return segments, (np.arange(len(segments)) - (counts.cumsum() - counts)[segments]) / counts[segments]


def _neighbours_together(lines: Sequence[Line]) -> Indices:
    """The lines in Z-order, since the tree groups consecutive pieces."""
    starts = np.array([(line.lats[0] + 90, line.lons[0] % 360) for line in lines])
    rows, columns = (starts / 360 * 2**24).astype(np.int64).T
    codes = sum(((rows >> bit & 1) * 2 + (columns >> bit & 1)) << 2 * bit for bit in range(24))
    return np.argsort(codes, kind="stable")
