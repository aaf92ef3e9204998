"""Where rays from one camera first meet the ground.

A ray is a bearing and an elevation, in radians. Its range is horizontal, in the plane that is level at the
camera, and is NaN if it meets nothing.
"""

from typing import TYPE_CHECKING

import numpy as np

from lowsky.core.messages import Floats
from lowsky.geo.earth import LocalFrame

if TYPE_CHECKING:
    from lowsky.geo.terrain import Terrain

EARTH_RADIUS_M = 6_371_000.0
STEEPEST = np.pi / 2 - 1e-9
FARTHEST_M = 100_000.0
LEAST_STEP_M = 0.25
STEP_SHARE = 0.001  # of the range: far away, no pose is sure enough to need every cell
FIRST_STEPS, MOST_STEPS = 32, 512  # taken at once


def flat_ranges(heights_m: Floats, elevations: Floats) -> Floats:
    """To level ground, which curves away with the Earth."""
    fall = -np.tan(elevations.clip(-STEEPEST, STEEPEST))
    heights_m = np.maximum(heights_m, 0)
    room = fall**2 - 2 * heights_m / EARTH_RADIUS_M
    return 2 * heights_m / (fall + np.sqrt(np.where((fall > 0) & (room >= 0), room, np.nan)))  # type: ignore[no-any-return]


def terrain_ranges(
    terrain: Terrain, frame: LocalFrame, bearings: Floats, altitudes_m: Floats, elevations: Floats
) -> Floats:
    """The altitudes and elevations are (k, n): k rays share each of n bearings, and so one profile."""
    rises = np.tan(elevations.clip(-STEEPEST, STEEPEST))
    ranges = np.full(rises.shape, np.nan)
    flying = np.ones(rises.shape, bool)
    lat, lon, _ = frame.to_geodetic(np.zeros(3))
    reach = min(terrain.reach_m(float(lat), float(lon)), FARTHEST_M)
    start, count = 0.0, FIRST_STEPS
    while start < reach and len(live := np.flatnonzero(flying.any(0))):
        step = max(terrain.cell_m / 2, LEAST_STEP_M, STEP_SHARE * start)
        along = start + step * np.arange(count + 1)
        drop = along**2 / (2 * EARTH_RADIUS_M)
        levels = terrain.heights(*frame.to_geodetic(offsets(bearings[live, None], along, -drop))[:2])
        clearance = altitudes_m[:, live, None] + rises[:, live, None] * along + drop - levels
        under = clearance <= 0
        ray, line = np.nonzero(flying[:, live] & under.any(2))
        first = under.argmax(2)[ray, line]
        # A ray that comes out of a void already under the ground has NaN before it, and so no range.
        before, after = clearance[ray, line, np.maximum(first - 1, 0)], clearance[ray, line, first]
        back = step * after / np.minimum(after - before, -1e-12)
        ranges[ray, live[line]] = np.where(first > 0, along[first] - back, 0)
        flying[ray, live[line]] = False
        start, count = along[-1], min(2 * count, MOST_STEPS)
    return ranges


def offsets(bearings: Floats, ranges: Floats, ups: Floats) -> Floats:
    """(..., 3): east, north and up."""
    return np.stack(np.broadcast_arrays(ranges * np.sin(bearings), ranges * np.cos(bearings), ups), -1)
