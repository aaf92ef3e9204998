"""Adds trails to the meetings that they pass through."""

import math
from collections import Counter

import numpy as np

from lowsky.fusion.site.choice import AGREED_TO_FIX_S
from lowsky.fusion.site.meeting import Meeting
from lowsky.fusion.site.pairing import FARTHEST_APART_M
from lowsky.fusion.site.rays import Ray, misfits
from lowsky.fusion.site.trail import Trail

NEAR = 2.5  # a misfit that is too much to join with, but seldom comes by chance


class Joining:
    def __init__(self) -> None:
        self.near: dict[Trail, list[Meeting]] = {}  # those with no other trail of its camera, nearest first
        self.on: dict[tuple[Meeting, Trail], float] = {}  # since when

    def update(self, meetings: list[Meeting], rays: dict[Trail, Ray], utc: float) -> list[Meeting]:
        """Returns the meetings that remain."""
        self.near = _near(meetings, rays)
        remaining: list[Meeting] = []
        for meeting in sorted(meetings, key=lambda each: len(each.rays), reverse=True):
            # It is a ghost or a double if others, no smaller, account for every one of its trails.
            if not all(self._homes(trail, rays, remaining) for trail in meeting.rays):
                remaining.append(meeting)
        taken = {trail for meeting in remaining for trail in meeting.rays}
        self.on = {
            (meeting, trail): max(self.on.get((meeting, trail), utc), trail.clear_since)
            for trail in self.near
            if trail not in taken
            for meeting in self._homes(trail, rays, remaining)
        }
        claims = Counter(claim for meeting, trail in self.on for claim in (trail, (meeting, trail.camera)))
        # The more trails pass near a meeting without being on it, the more are on it by chance.
        crowd = Counter(each for trail, near in self.near.items() if trail not in taken for each in near)
        crowd.subtract(meeting for meeting, _ in self.on)
        for (meeting, trail), since in self.on.items():
            is_only = claims[trail] == claims[meeting, trail.camera] == 1
            if is_only and utc - since >= AGREED_TO_FIX_S * math.sqrt(1 + crowd[meeting]):
                meeting.rays[trail] = rays[trail]
        return remaining

    def _homes(self, trail: Trail, rays: dict[Trail, Ray], among: list[Meeting]) -> list[Meeting]:
        return [
            each for each in self.near.get(trail, ()) if each in among and each.admits(trail, rays[trail])
        ]


def _near(meetings: list[Meeting], rays: dict[Trail, Ray]) -> dict[Trail, list[Meeting]]:
    near: dict[Trail, list[Meeting]] = {}
    if not meetings or len(meetings[0].rays) == len(rays):
        return near
    trails, table = list(rays), np.array(list(rays.values()))
    points = np.array([[meeting.spot.point] for meeting in meetings])
    errors_m = np.array([[meeting.spot.error_m] for meeting in meetings])
    offsets = points - table[:, :3]
    in_range = np.linalg.norm(offsets, axis=2) < 2 * FARTHEST_APART_M
    cameras = [{trail.camera for trail in meeting.rays} for meeting in meetings]
    passed = misfits(table, points, errors_m)
    is_near = in_range & (passed <= NEAR)
    for row, column in np.argwhere(is_near)[np.argsort(passed[is_near])].tolist():
        if trails[column].camera not in cameras[row]:
            near.setdefault(trails[column], []).append(meetings[row])
    return near
