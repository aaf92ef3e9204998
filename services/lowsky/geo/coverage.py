"""The stretches of a route that a flight didn't see, and why."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise

import numpy as np

from lowsky.core.messages import Floats, Footprint, Point
from lowsky.core.patrol import NO_POSITION, NOT_FLOWN, PARTLY_SEEN, Look, Stretch
from lowsky.geo.corridor import CUT, INSIDE, Corridor, Cover
from lowsky.geo.earth import LocalFrame, from_ecef
from lowsky.geo.outlines import Outlines
from lowsky.geo.route import Route

SEEN = ""
FARTHEST_STEP_M = 300.0  # between pictures that are taken to be of one pass
ASTRAY_M = 30.0  # how far from the way between its neighbours a picture without a position may show


@dataclass
class _Span:
    start: float
    end: float
    reason: str
    is_fringe: bool  # pictures reach into the corridor here, but not across it


def unseen_stretches(route: Route, looks: Sequence[Look], half_width_m: float) -> tuple[float, list[Stretch]]:
    """The route's length, and its stretches by line. Each flight's looks are in the order of flying."""
    corridor = Corridor(route, half_width_m)
    spans = [span for span in _spans(corridor, looks) if span.reason != SEEN]
    spans.sort(key=lambda span: corridor.lines[corridor.pieces_at(np.array((span.start + span.end) / 2))])
    shared = {span.start for span in spans} & {span.end for span in spans}
    return float(corridor.posts[-1]), [_stretch(route, corridor, span, shared) for span in spans]


def _spans(corridor: Corridor, looks: Sequence[Look]) -> Iterator[_Span]:
    covers = _covers(corridor, [look.footprint for look in looks])
    lacks = Counter(look.footprint.flaw or NO_POSITION for look in looks if not look.footprint.shown)
    astray = {lack: corridor.cover(Outlines(list(_astray(looks, lack)))) for lack, _ in lacks.most_common()}
    starts = (cover.starts for cover in (*covers.values(), *astray.values()))
    places = np.unique(np.concatenate([corridor.breaks, *starts]))
    middles = (places[:-1] + places[1:]) / 2
    states = {reason: cover.at(middles) for reason, cover in covers.items()}
    is_lost = not any(map(_whereabouts, looks))
    cases = [
        *((reason, False, state == INSIDE) for reason, state in states.items()),
        *((lack, False, (cover.at(middles) >= CUT) | is_lost) for lack, cover in astray.items()),
        *((reason or PARTLY_SEEN, True, state == CUT) for reason, state in states.items()),
        (NOT_FLOWN, False, np.ones(len(middles), bool)),
    ]
    chosen = np.argmax([holds for *_, holds in cases], axis=0).tolist()
    spans = [_Span(*ends, *cases[case][:2]) for ends, case in zip(pairwise(places), chosen, strict=True)]
    for first, end in pairwise(np.searchsorted(places, corridor.breaks)):
        yield from _tidied(spans[first:end], 2 * corridor.half_width_m)


def _covers(corridor: Corridor, footprints: list[Footprint]) -> dict[str, Cover]:
    """What was searched, and then what would have been but for each flaw in turn."""
    outlines = [footprint.searched for footprint in footprints]
    covers = {SEEN: corridor.cover(Outlines(outlines))}
    for flaw in sorted({each.flaw for each in footprints if each.flaw and each.shown}):
        outlines += [footprint.shown for footprint in footprints if footprint.flaw == flaw]
        covers[flaw] = corridor.cover(Outlines(outlines))
    return covers


def _tidied(spans: list[_Span], fringe_m: float) -> list[_Span]:
    """A picture's slanting edge is part of the gap beside it, and no stretch of its own."""
    spans = _merged(spans)
    for number, span in enumerate(spans):
        if span.is_fringe and span.end - span.start <= 2 * fringe_m:
            beside = spans[max(number - 1, 0) : number + 2]
            gaps = (each.reason for each in beside if each.reason != SEEN and not each.is_fringe)
            span.reason = next(gaps, span.reason)
    return _merged([_Span(span.start, span.end, span.reason, False) for span in spans])


def _merged(spans: list[_Span]) -> list[_Span]:
    runs = (list(run) for _, run in groupby(spans, lambda span: (span.reason, span.is_fringe)))
    return [_Span(run[0].start, run[-1].end, run[0].reason, run[0].is_fringe) for run in runs]


def _whereabouts(look: Look) -> Point | None:
    return look.aircraft or next(iter(look.footprint.shown), None)


def _astray(looks: Sequence[Look], lack: str) -> Iterator[list[Point]]:
    """Outlines of where the pictures that have this flaw and no footprint were taken, by their neighbours."""
    last, steps, has_strayed = None, 0, False
    for look in looks:
        here = _whereabouts(look)
        is_astray = not look.footprint.shown and (look.footprint.flaw or NO_POSITION) == lack
        steps, has_strayed = steps + 1, has_strayed or is_astray
        if here and has_strayed:
            frame = LocalFrame(*here)
            back = complex(*frame.to_local(*(last or here))[:2])
            if abs(back) <= steps * FARTHEST_STEP_M and (back or is_astray):
                side = ASTRAY_M * 1j * (back / abs(back) if back else 1)
                near, far = (1j * side, back - 1j * side) if is_astray else (0, back)
                corners = np.array([near + side, near - side, far - side, far + side])
                lats, lons, _ = frame.to_geodetic(np.stack([corners.real, corners.imag, np.zeros(4)], 1))
                yield list(zip(lats, lons, strict=True))
        if here:
            last, steps, has_strayed = here, 0, is_astray


def _stretch(route: Route, corridor: Corridor, span: _Span, shared: set[float]) -> Stretch:
    """Its ends are rounded outwards, but for those that it shares with another stretch."""
    first = int(corridor.pieces_at(np.array(span.start)))
    last = max(int(np.searchsorted(corridor.posts, span.end)) - 1, first)
    pieces = np.r_[first : last + 1, last]
    places: Floats = np.concatenate([[span.start], corridor.posts[first + 1 : last + 1], [span.end]])
    ends = zip(corridor.chainages(pieces, places)[[0, -1]].round(1), (span.start, span.end), strict=True)
    low, high = sorted(round(chainage) if place in shared else chainage for chainage, place in ends)
    path = np.stack(from_ecef(corridor.points(pieces, places))[:2], 1).round(7)
    return Stretch(
        line=route.lines[corridor.lines[first]].name,
        from_m=math.floor(low),
        to_m=math.ceil(high),
        length_m=round(float(span.end - span.start), 2),
        reason=span.reason,
        path=tuple(map(tuple, path.tolist())),
    )
