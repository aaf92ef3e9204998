"""A route as plain numbers. The client reads the file, so that no service parses a caller's map."""

from collections.abc import Sequence

import numpy as np

from lowsky.core.errors import LowskyError
from lowsky.geo.route import Line, Route, lengths_along
from lowsky.v1.feeds_pb2 import RouteLine

MOST_VERTICES, MOST_LINES = 500_000, 50_000
LONGEST_NAME = 255


def pack_route(route: Route) -> list[RouteLine]:
    return [
        RouteLine(
            name=(line.name or "")[:LONGEST_NAME],
            lats=line.lats,
            lons=line.lons,
            chainages_m=line.chainages_m,
        )
        for line in route.lines
    ]


def unpack_route(lines: Sequence[RouteLine]) -> Route:
    try:
        if len(lines) > MOST_LINES or sum(len(line.lats) for line in lines) > MOST_VERTICES:
            limit = f"{MOST_VERTICES:,} vertices or {MOST_LINES:,} lines"
            raise LowskyError(f"is over the limit of {limit}; send only the part that was flown")
        return Route([_line(line) for line in lines])
    except LowskyError as error:
        raise LowskyError(f"route: {error}") from None


def _line(packed: RouteLine) -> Line:
    lats, lons, chainages = (np.array(values[:]) for values in (packed.lats, packed.lons, packed.chainages_m))
    if len(lats) < 2 or len(lons) != len(lats) or len(chainages) not in (0, len(lats)):
        raise LowskyError("each line needs two or more lats, as many lons, and as many chainages_m or none")
    if not ((abs(lats) <= 90).all() and (abs(lons) <= 360).all() and np.isfinite(chainages).all()):
        raise LowskyError("lats and lons should be degrees, and chainages_m finite")
    if len(packed.name) > LONGEST_NAME:
        raise LowskyError(f"a line's name should have at most {LONGEST_NAME} characters")
    return Line(packed.name or None, lats, lons, chainages if len(chainages) else lengths_along(lats, lons))
