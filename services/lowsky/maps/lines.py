"""Turns a file's features into the operator's lines, with their names, direction and chainage."""

from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np

from lowsky.core.errors import LowskyError
from lowsky.core.messages import Floats
from lowsky.geo.route import Line, lengths_along
from lowsky.maps.cells import decimal_mark
from lowsky.maps.chains import chains
from lowsky.maps.features import Feature
from lowsky.maps.measures import IN_METRES, Measure, measure_key, read_attribute, unit_of
from lowsky.maps.posts import counted_from, find_posts, marks_by_line


@dataclass
class _Part:
    vertices: Floats
    name: str | None
    feature: int


def lines_of(features: list[Feature]) -> list[Line]:
    for feature in features:
        feature.lines = [line for line in feature.lines if (line[1:, :2] != line[:1, :2]).any()]
    drawn = [feature for feature in features if feature.lines] or _through_posts(features)
    _measures_to_metres([feature for feature in drawn if _has_measures(feature)])
    unmeasured = [feature for feature in drawn if not _has_measures(feature)]
    for feature in unmeasured:
        _spread_ends(feature)
    _measures_to_metres([feature for feature in unmeasured if _has_measures(feature)])

    parts = _joined(drawn)
    plain = [Line(part.name, *_lats_lons(part.vertices), _lengths(part.vertices)) for part in parts]
    marks = marks_by_line(plain, find_posts(features, {part.name for part in parts if part.name}))
    lines, counted = [], defaultdict[str | int, float](float)
    for number, (part, line) in enumerate(zip(parts, plain, strict=True)):
        measures = part.vertices[:, 2]
        known = np.isfinite(measures)
        if known.all():
            way = slice(None, None, -1 if np.sign(np.diff(measures)) @ np.diff(line.chainages_m) < 0 else 1)
            line = Line(line.name, line.lats[way], line.lons[way], measures[way])
        elif known.any():
            line = counted_from(line, line.chainages_m[known], measures[known])
        elif number in marks:
            line = counted_from(line, *marks[number])
        else:  # the count runs on across a gap, so that a name and a chainage are one place
            line = replace(line, chainages_m=line.chainages_m + counted[part.name or part.feature])
        counted[part.name or part.feature] = line.chainages_m[-1]
        lines.append(line)
    return lines


def _through_posts(features: list[Feature]) -> list[Feature]:
    """Some operators have only the posts."""
    posts = sorted((post.number * post.unit_m, post) for post in find_posts(features, set()) if post.unit_m)
    values = [value for value, _ in posts]
    if len(posts) < 2 or len(set(values)) < len(values):
        raise LowskyError("holds no lines, only " + _contents(features))
    line = np.array([(post.lon, post.lat, value) for value, post in posts])
    return [Feature({}, lines=[line], measure_key=IN_METRES)]


def _contents(features: list[Feature]) -> str:
    if any(feature.polygons for feature in features):
        return "polygons; if those are zones, name the file in map.zones"
    if any(feature.points for feature in features):
        return "points; join them into a line, or save them in order as a CSV"
    return "empty shapes or links to other files"


def _has_measures(feature: Feature) -> bool:
    return any(np.isfinite(line[:, 2]).any() for line in feature.lines)


def _measures_to_metres(features: list[Feature]) -> None:
    """Each layer has one unit. Measures that fit none are dropped, unless they are plainly chainage."""
    groups: dict[tuple[str, str], list[Floats]] = defaultdict(list)
    for feature in features:
        groups[feature.layer, feature.measure_key] += feature.lines
    for (_, name), lines in groups.items():
        key = measure_key(name)
        known = [np.isfinite(line[:, 2]) for line in lines]
        steps = [np.diff(line[at, 2]) for line, at in zip(lines, known, strict=True)]
        lengths = [np.diff(_lengths(line)[at]) for line, at in zip(lines, known, strict=True)]
        unit_m = unit_of(np.concatenate(steps), np.concatenate(lengths), key.unit_m if key else None)
        if unit_m is None and key and not key.vague and any(np.nansum(line[:, 2]) for line in lines):
            raise LowskyError(
                f"{name}: its unit can't be told from the line's length; end its name in _m, _km, _ft or _mi"
            )
        for line, step in zip(lines, steps, strict=True):
            unfilled = len(step) and not step.any()  # programs fill missing measures with 0
            line[:, 2] *= unit_m if unit_m and not unfilled else np.nan


def _spread_ends(feature: Feature) -> None:
    """Takes a feature's measures from its attributes for start and end."""
    if not (ends := _stated_ends(feature)):
        return
    feature.lines = [part.vertices for part in _joined([feature])]
    feature.measure_key = next(iter(ends.values()))[1]
    if len(ends) == 1:
        at = 0 if "start" in ends else -1
        feature.lines[at][at, 2] = next(iter(ends.values()))[0]
        return
    lengths = [_lengths(line) for line in feature.lines]
    offsets = np.cumsum([0, *(along[-1] for along in lengths)])
    for line, along, offset in zip(feature.lines, lengths, offsets, strict=False):
        line[:, 2] = np.interp(along + offset, [0, offsets[-1]], [ends["start"][0], ends["end"][0]])


def _stated_ends(feature: Feature) -> dict[str, tuple[float, str]]:
    """By role: the number, and a name that tells its unit. Both ends are in one unit."""
    keys = {name: key for name in feature.attributes if (key := measure_key(name)) and key.role != "at"}
    texts = {name: value for name in keys if isinstance(value := feature.attributes[name], str)}
    mark, stated = decimal_mark(texts.values()), dict[str, tuple[str, Measure]]()
    for name, key in keys.items():
        if measure := read_attribute(feature.attributes[name], mark):
            stated.setdefault(key.role, (name, measure))
        elif not key.vague and any(map(str.isdigit, texts.get(name, ""))):
            raise LowskyError(f"{name}: should be a chainage, such as 31.2 (found {texts[name][:40]!r})")
    if not any(measure.unit_m for _, measure in stated.values()):  # as 31+200 has
        return {role: (measure.number, name) for role, (name, measure) in stated.items()}
    ends = {}
    for role, (name, measure) in stated.items():
        unit_m = measure.unit_m or keys[name].unit_m
        if measure.number and not unit_m:
            raise LowskyError(f"{name}: {measure.number:g} has no unit, unlike the line's other end")
        ends[role] = (measure.number * (unit_m or 1), IN_METRES)
    return ends


def _joined(features: list[Feature]) -> list[_Part]:
    by_name: dict[str | None, list[_Part]] = defaultdict(list)
    for number, feature in enumerate(features):
        name = feature.name
        by_name[name] += [_Part(line, name, number) for line in feature.lines]
    return [
        replace(
            parts[chain[0][0]],
            vertices=np.vstack([parts[index].vertices[:: -1 if back else 1] for index, back in chain]),
        )
        for parts in by_name.values()
        for chain in chains([part.vertices for part in parts])
    ]


def _lats_lons(vertices: Floats) -> tuple[Floats, Floats]:
    return vertices[:, 1], vertices[:, 0]


def _lengths(vertices: Floats) -> Floats:
    return lengths_along(*_lats_lons(vertices))
