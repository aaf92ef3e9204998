"""Which of the known things each of a picture's spots is."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from lowsky.core.messages import Floats
from lowsky.fusion.pairing import Odds, Points, pair
from lowsky.fusion.spot import Spot
from lowsky.fusion.thing import Thing
from lowsky.geo.earth import LocalFrame

RECENT_S = 15.0  # pictures this close in time share most of their error
UNSHARED_ERROR = 0.45  # the share that they don't
SLACK_ERROR, SLACK_SIZE, SLACK_M = 0.25, 0.25, 1.0  # between neighbours in one picture
IN_VIEW_FAVOUR = 3.0  # in log odds: a thing in plain view is seldom missed
PICTURE_REACH, PICTURE_SLACK = 0.4, 0.01  # of the picture's width, between two looks at a video


def recognise(spots: list[Spot], known: Iterable[Thing], time: float) -> dict[int, Thing]:
    """First by where the last pictures put things, and then by their refined places."""
    things = _near(spots, known)
    recent = [thing for thing in things if time - thing.seen <= RECENT_S]
    found = _by_latest(spots, recent)
    if len(found) == min(len(spots), len(things)):
        return found
    again = _by_refined(spots, things)
    taken, retaken = set(found.values()), set(again.values())
    # Evenly spaced things can be paired one place out when a new pass first meets them.
    if retaken > taken and not retaken <= set(recent):
        found = again
    else:
        found = {spot: thing for spot, thing in again.items() if thing not in taken} | found
    # What this pass hasn't met yet still has the last pass's offset, which its neighbours have partly lost.
    left, unmet = sorted(set(range(len(spots))) - set(found)), set(things) - {*recent, *found.values()}
    last = _by_refined([spots[number] for number in left], [thing for thing in things if thing in unmet])
    return found | {left[number]: thing for number, thing in last.items()}


def _near(spots: list[Spot], things: Iterable[Thing]) -> list[Thing]:
    if not spots or not (placed := [thing for thing in things if thing.point is not None]):
        return []
    points = np.array([spot.point for spot in spots])
    reach = np.ptp(points, axis=0).sum() + 2 * max(spot.error_m + spot.size_m for spot in spots)
    distances = np.linalg.norm(np.array([thing.point for thing in placed]) - points[0], axis=1)
    errors = np.array([thing.place.error_m for thing in placed])
    return [placed[at] for at in np.flatnonzero(distances < reach + 2 * errors)]


def _by_latest(spots: list[Spot], things: list[Thing]) -> dict[int, Thing]:
    """By where the last pictures put them, which err much as this one does."""
    if not things:
        return {}
    odds = _odds(spots, things, [(each.latest.point, each.latest.error_m) for each in things])
    return _named(replace(odds, reaches=UNSHARED_ERROR * odds.reaches), things)


def _by_refined(spots: list[Spot], things: list[Thing]) -> dict[int, Thing]:
    """Of two things that a spot at the picture's edge could be, it is more likely the one farther inside."""
    if not (spots and things):
        return {}
    odds = _odds(spots, things, [(each.point, each.place.error_m) for each in things])
    edges = _level(
        np.array([spot.edge for spot in spots]) - np.array([spot.point for spot in spots]), spots[0]
    )
    turns = np.exp(-1j * np.angle(edges))
    insides = abs(edges)[:, None] + (odds.gaps * turns[:, None]).real
    in_view = np.nan_to_num(0.5 + insides / (2 * odds.reaches), nan=1).clip(0, 1)
    return _named(replace(odds, favours=odds.favours + IN_VIEW_FAVOUR * in_view), things)


def pair_by_pixels(spots: list[Spot], things: list[Thing], width: int) -> dict[int, Thing]:
    if not (spots and things):
        return {}
    gaps = np.subtract.outer([spot.pixel for spot in spots], [thing.latest.pixel for thing in things])
    slacks = [[max(spot.detection.box[2:]) / 2 + PICTURE_SLACK * width] for spot in spots] + np.zeros(
        gaps.shape
    )
    return _named(
        Odds(gaps, np.full(gaps.shape, PICTURE_REACH * width), slacks, _by_class(spots, things)), things
    )


def _odds(spots: list[Spot], things: list[Thing], where: list[tuple[Floats | None, float | None]]) -> Odds:
    """`where` is each thing's point and its error."""
    gaps = np.array([spot.point for spot in spots])[:, None] - np.array([point for point, _ in where])
    errors = np.hypot.outer([spot.error_m for spot in spots], np.array([error for _, error in where]))
    sizes = np.maximum.outer([spot.size_m for spot in spots], [thing.latest.size_m for thing in things])
    slacks = np.sqrt(SLACK_M**2 + (SLACK_SIZE * sizes) ** 2 + (SLACK_ERROR * errors) ** 2)
    return Odds(_level(gaps, spots[0]), errors, slacks, _by_class(spots, things))


def _level(vectors: Floats, at: Spot) -> Points:
    """ECEF vectors as east + north i."""
    assert at.place.lat is not None and at.place.lon is not None
    east, north, _ = LocalFrame(at.place.lat, at.place.lon).axes
    return np.asarray(vectors @ (east + 1j * north))


def _by_class(spots: list[Spot], things: list[Thing]) -> Floats:
    """Another class counts for little, since one picture often names a thing wrongly."""
    classes, shares = [spot.detection.classes for spot in spots], [thing.shares for thing in things]
    return np.asarray(np.inner(classes, shares) - 1)


def _named(odds: Odds, things: list[Thing]) -> dict[int, Thing]:
    return {spot: things[thing] for spot, thing in pair(odds).items()}
