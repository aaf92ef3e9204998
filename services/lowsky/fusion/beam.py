"""Everywhere that a thing may be when one camera alone sees it."""

import itertools
import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from lowsky.core.place import Sightline, View
from lowsky.geo.earth import LocalFrame

if TYPE_CHECKING:
    from lowsky.geo.zones import Zones

RANGES_M = (0, 30, 100, 300, 1000, 3000, 8000, 20_000)  # it is taken piece by piece, since it widens


@dataclass(frozen=True, slots=True)
class Beam:
    view: View
    line: Sightline
    above_ground_m: float | None  # the camera's; the ground is taken to be level with that under it

    def span(self, band: tuple[float, float] | None) -> tuple[float, float] | None:
        """The nearest and farthest ranges at which it may be within a band of heights, if there are any."""
        near, far = 0.0, float(RANGES_M[-1])
        if band is None or self.above_ground_m is None:
            return near, far
        rise, slack = self.line.direction[2], self.view.position_error_m
        up_to_top, down_to_bottom = band[1] - self.above_ground_m, self.above_ground_m - band[0]
        # Its lower edge must be under the band's top, and its upper edge over the band's bottom.
        for slope, room in ((rise - self._spread, up_to_top), (-rise - self._spread, down_to_bottom)):
            if slope > 0:
                far = min(far, (room + slack) / slope)
            elif room + slack < 0:
                near = max(near, (room + slack) / slope if slope else math.inf)
        return (near, far) if near <= far else None

    def crossed(self, zones: Zones, span: tuple[float, float]) -> set[str]:
        ranges = [span[0], *(stop for stop in RANGES_M if span[0] < stop < span[1]), span[1]]
        frame = LocalFrame(self.view.lat, self.view.lon)
        lats, lons, _ = frame.to_geodetic(np.outer(ranges, self.line.direction))
        widths = (self.view.position_error_m + self._spread * far for far in ranges[1:])
        pieces = zip(itertools.pairwise(lats), itertools.pairwise(lons), widths, strict=True)
        return {name for piece in pieces for name in zones.crossed(*piece)}

    @property
    def _spread(self) -> float:
        return math.radians(math.hypot(self.view.angle_error, self.line.error))
