"""Keeps a sky feed quiet about the spots where an operator has dismissed a thing that never moved.

Only a track that is first seen on a spot is hidden, and only while it stays there. One that flies in is not.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from weakref import WeakKeyDictionary

from lowsky.core.messages import Box, Scan
from lowsky.core.pose import Pose
from lowsky.fusion.track import Track
from lowsky.geo.camera import turn_between

LEAST_SIZE_PX = 8.0  # a smaller box jitters as much as one of this size
LARGEST_SHARE = 2.0  # of the spot's size; a larger thing is another thing
SAME_AIM_DEGREES = 0.5
LOST_S = 0.5  # by then, a thing that only flew across a spot has been found again
MERGING_SIZES = 2.0


@dataclass(frozen=True, slots=True)
class QuietSpot:
    box: Box
    pose: Pose  # empty if the camera didn't say

    def holds(self, box: Box) -> bool:
        return sizes_apart(self.box, box) <= 1 and max(box[2:]) <= LARGEST_SHARE * _size(self.box)

    def is_in_view(self, pose: Pose | None) -> bool:
        """A camera that doesn't say where it points is taken to be fixed."""
        return not pose or all(
            then is None or now is None or abs(turn_between(then, now)) <= SAME_AIM_DEGREES
            for then, now in ((self.pose.yaw, pose.yaw), (self.pose.pitch, pose.pitch))
        )


class Quiet:
    def __init__(self) -> None:
        self._spots: frozenset[QuietSpot] = frozenset()
        self._applied = self._spots
        self._first_boxes: WeakKeyDictionary[Track, Box] = WeakKeyDictionary()

    def keep(self, spots: Iterable[QuietSpot]) -> None:
        """In place of those before."""
        self._spots = frozenset(spots)

    def take_dismissed(self, tracks: list[Track], scan: Scan) -> list[Track]:
        """Removes the tracks on a new spot, and those whose place an arrival takes over.

        Left open, a dismissed event could take in a drone, which would then raise no alert.
        """
        new, self._applied = self._spots - self._applied, self._spots
        ended = []
        for track in tracks if self._spots else ():
            if self._has_stayed(track, new, scan) or self._hand_over(track, tracks, scan):
                ended.append(track)
        for track in ended:
            tracks.remove(track)
        return ended

    def hides(self, track: Track, scan: Scan) -> bool:
        """Ask it of each track that would be shown."""
        if track not in self._first_boxes:
            self._first_boxes[track] = track.box(scan.time)
        if track.opened or not self._has_stayed(track, self._spots, scan):
            return False
        track.start = math.inf  # so that brief slips off the spot never add up to an event
        return True

    def _hand_over(self, hidden: Track, tracks: list[Track], scan: Scan) -> bool:
        """A drone that stops on a spot merges with what is there, and the gate follows only one of them."""
        if hidden.opened or hidden.candidate not in scan.candidates:
            return False
        for arrival in tracks:
            if (
                arrival.opened
                and LOST_S <= scan.time - arrival.reported < 2 * LOST_S
                and arrival.best_class == hidden.best_class  # or a bird that perches would wake the spot
                and sizes_apart(hidden.box(hidden.placed), arrival.box(arrival.placed)) <= MERGING_SIZES
                and self._has_stayed(hidden, self._spots, scan)
            ):
                arrival.candidate = hidden.candidate
                return True
        return False

    def _has_stayed(self, track: Track, spots: Iterable[QuietSpot], scan: Scan) -> bool:
        first = self._first_boxes.get(track)
        return first is not None and any(
            spot.holds(first) and spot.holds(track.box(track.placed)) and spot.is_in_view(scan.pose)
            for spot in spots
        )


def sizes_apart(one: Box, other: Box) -> float:
    """The distance between their centres, in sizes of the first."""
    across, down = (one[n] + one[n + 2] / 2 - other[n] - other[n + 2] / 2 for n in (0, 1))
    return math.hypot(across, down) / _size(one)


def _size(box: Box) -> float:
    return max(*box[2:], LEAST_SIZE_PX)
