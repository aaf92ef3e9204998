"""Routes and zones from the files that operators have."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import numpy as np
import shapely

from lowsky.core.errors import LowskyError
from lowsky.core.messages import Floats
from lowsky.core.wording import printable
from lowsky.geo.route import GEOD, Route, lengths_along
from lowsky.geo.zones import Zones
from lowsky.maps.chains import chains
from lowsky.maps.features import Feature
from lowsky.maps.files import read_features
from lowsky.maps.lines import lines_of
from lowsky.maps.projection import to_degrees

CLOSING_GAP = 0.02  # of its length: a line that ends this near its start is an outline


def read_route(path: str | Path, crs: str | None = None) -> Route:
    """`crs` is the coordinate system of a file that declares none."""
    with _naming(path):
        features = read_features(Path(path))
        to_degrees(features, crs, outlines=False)
        return Route(lines_of(features))


def read_zones(path: str | Path, crs: str | None = None) -> Zones:
    with _naming(path):
        features = read_features(Path(path))
        to_degrees(features, crs, outlines=True)
        taken = {feature.name for feature in features}
        spare_names = (name for number in count(1) if (name := f"zone {number}") not in taken)
        zones = []
        for feature in features:
            if polygons := _polygons(feature):
                name = feature.name or next(spare_names)
                zones += [(name, polygon) for polygon in polygons]
        if not zones:
            raise LowskyError("holds no polygons or closed lines")
        return Zones(zones)


@contextmanager
def _naming(path: str | Path) -> Iterator[None]:
    try:
        yield
        return
    except OSError as error:
        problem = str(error.strerror)
    except UnicodeDecodeError:
        problem = "isn't UTF-8 text; save it as UTF-8"
    except LowskyError as error:
        problem = str(error)
    raise LowskyError(printable(f"{path}: {problem}"))


def _polygons(feature: Feature) -> list[shapely.Polygon]:
    lines = [line for line in feature.lines if len(line) > 1]
    joined = [
        np.vstack([lines[index][:: -1 if back else 1] for index, back in chain])
        for chain in (chains(lines) if lines else ())
    ]
    outlines = [[line] for line in joined if len(line) > 2 and (feature.may_be_ring or _is_closed(line))]
    polygons = [rings for rings in feature.polygons if rings and len(rings[0])]
    if any(len(rings[0]) < 3 for rings in polygons):
        raise LowskyError(f"zone {feature.name or 'without a name'!r} has fewer than three corners")
    return [
        shapely.Polygon(shell[:, :2], [hole[:, :2] for hole in holes if len(hole) > 2])
        for shell, *holes in polygons + outlines
    ]


def _is_closed(line: Floats) -> bool:
    gap = GEOD.inv(*line[0, :2], *line[-1, :2])[2]
    return bool(gap < CLOSING_GAP * lengths_along(line[:, 1], line[:, 0])[-1])
