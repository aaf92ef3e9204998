"""Finds kilometre posts and mileposts among a file's points, and counts a line's chainage from them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lowsky.core.messages import Floats
from lowsky.geo.route import Line, Route, points_along
from lowsky.maps.features import Feature, name_rank
from lowsky.maps.measures import measure_key, read_attribute, read_measure, unit_of

FARTHEST_POST_M = 200.0
SLACK, SLACK_M = 0.2, 20.0  # by which the posts' distance may differ from the map's without a break


class Post(NamedTuple):
    lon: float
    lat: float
    number: float
    unit_m: float | None
    line: str | None  # if it says which it belongs to


def find_posts(features: Sequence[Feature], line_names: set[str]) -> list[Post]:
    posts = []
    for feature in (feature for feature in features if len(feature.points) == 1):
        texts = [value.strip() for value in feature.attributes.values() if isinstance(value, str)]
        for number, unit_m, line in _readings(feature, line_names):
            line = line or next((text for text in texts if text in line_names), None)
            posts.append(Post(feature.points[0][0, 0], feature.points[0][0, 1], number, unit_m, line))
            break
    return posts


def _readings(feature: Feature, line_names: set[str]) -> Iterator[tuple[float, float | None, str | None]]:
    for name, value in feature.attributes.items():
        key = measure_key(name)
        measure = read_attribute(value) if key and key.role == "at" else None
        if key and measure and (not key.vague or key.unit_m or measure.explicit):
            yield measure.number, measure.unit_m or key.unit_m, None
    layer = measure_key(feature.layer)  # a folder named "Kilometre posts" may hold bare numbers
    for name, value in feature.attributes.items():
        if name_rank(name) is None:
            continue
        if (measure := read_measure(value)) and (measure.explicit or (layer and not layer.vague)):
            yield measure.number, measure.unit_m or (layer.unit_m if layer else None), None
        words = str(value).split()[:20]
        for count in range(1, len(words)):  # "North loop KP 31"
            if (line := " ".join(words[:count])) in line_names:
                measure = read_measure(" ".join(words[count:]).lstrip("-: "))
                if measure and measure.explicit:
                    yield measure.number, measure.unit_m, line


def marks_by_line(lines: Sequence[Line], posts: Sequence[Post]) -> dict[int, tuple[Floats, Floats]]:
    """For lines whose chainage is their plain length: how far along the posts stand, and what they say."""
    by_name, numbers_of = defaultdict(list), defaultdict(list)
    for post in posts:
        by_name[post.line].append(post)
    for number, line in enumerate(lines):
        numbers_of[line.name].append(number)
    beside = defaultdict(list)
    for name, group in by_name.items():
        numbers = numbers_of[name] if name else list(range(len(lines)))
        route = Route([lines[number] for number in numbers])
        nearest = route.nearest_numbered([post.lat for post in group], [post.lon for post in group])
        for post, which, distance, along in zip(group, *nearest, strict=True):
            if distance <= FARTHEST_POST_M:
                beside[numbers[which]].append((along, post.number, post.unit_m or np.nan))
    marks = {number: _marks(*np.array(sorted(rows)).T) for number, rows in beside.items()}
    return {number: found for number, found in marks.items() if len(found[0])}


def _marks(along: Floats, numbers: Floats, units_m: Floats) -> tuple[Floats, Floats]:
    bare = np.isnan(units_m)
    units_m[bare] = unit_of(np.diff(numbers[bare]), np.diff(along[bare]), None) or np.nan
    known = np.isfinite(units_m)
    along, values = along[known], (numbers * units_m)[known]
    if len(along) < 2:
        return along, values
    for first in np.flatnonzero(np.diff(along)[1:] < SLACK_M) + 1:  # two posts at a break, in either order
        pair = values[first : first + 2]
        rises = abs(pair - values[first - 1])
        misfits = abs(rises - (along[first] - along[first - 1]))
        if not _agree(abs(np.diff(pair)), np.diff(along[first : first + 2])).all():
            pair[:] = pair[misfits.argsort()]
    # A post counts if one of the two before or after it bears it out. That drops a slip of the pen, a
    # crossing line's post, and "MP 1, MP 2" that are monitoring points.
    sign, borne_out = _direction(along, values), np.zeros(len(along), bool)
    for gap in (1, 2):
        agree = _agree(sign * (values[gap:] - values[:-gap]), along[gap:] - along[:-gap])
        borne_out[gap:] |= agree
        borne_out[:-gap] |= agree
    return along[borne_out], values[borne_out]


def counted_from(line: Line, along: Floats, values: Floats) -> Line:
    """Takes a line whose chainage is its plain length, and marks on it in order."""
    lengths, lats, lons = line.chainages_m, line.lats, line.lons
    # One mark shows no direction, unless counting as drawn would go below zero and the other way wouldn't.
    only_back = len(along) == 1 and lengths[-1] - along[0] <= values[0] + SLACK_M < along[0]
    if only_back or _direction(along, values) < 0:
        along, values = lengths[-1] - along[::-1], values[::-1]
        lengths, lats, lons = lengths[-1] - lengths[::-1], lats[::-1], lons[::-1]
    along, values = _knots(along, values, lengths[-1])
    places = np.interp(along, lengths, np.arange(len(lengths)))
    knot_lats, knot_lons = points_along(lats, lons, places.astype(np.intp), places % 1)
    others = ~np.isin(lengths, along)
    order = np.argsort(np.append(along, lengths[others]), kind="stable")
    return Line(
        line.name,
        np.append(knot_lats, lats[others])[order],
        np.append(knot_lons, lons[others])[order],
        np.append(values, np.interp(lengths[others], along, values))[order],
    )


def _knots(along: Floats, values: Floats, length_m: float) -> tuple[Floats, Floats]:
    """Where marks disagree with the map, the count runs on from the lower and jumps at the next."""
    breaks = np.flatnonzero(~_agree(np.diff(values), np.diff(along)))
    values = np.insert(values, breaks + 1, values[breaks] + np.diff(along)[breaks])
    along = np.insert(along, breaks + 1, along[breaks + 1])
    ends = values[0] - along[0], values[-1] + length_m - along[-1]
    return np.r_[0, along, length_m], np.r_[ends[0], values, ends[1]]


def _direction(along: Floats, values: Floats) -> int:
    steps, lengths = np.diff(values), np.diff(along)
    agree = _agree(abs(steps), lengths)
    votes = np.sign(steps) * lengths
    return -1 if (votes[agree].sum() or votes.sum()) < 0 else 1


def _agree(steps: Floats, lengths: Floats) -> NDArray[np.bool_]:
    return abs(steps - lengths) <= SLACK * lengths + SLACK_M
