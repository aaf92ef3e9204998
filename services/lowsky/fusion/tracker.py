"""Keeps one track on each object, through the gate's lost, swapped and doubled candidates."""

import itertools
from collections.abc import Callable

from lowsky.core.bundle import Thresholds
from lowsky.core.messages import Box, Detection, Point, Scan
from lowsky.fusion.track import Track

COAST_S = 0.15  # a track is still reported this long after its candidate was missed
FORGET_UNOPENED_S = 1.0
FORGET_MOVING_S = 5.0
FORGET_STILL_S = 25.0
PART_SIZE = 0.7  # a box inside another, and under this share of its size, is a part of the same object
KEPT_SHARE = 0.3  # of the threshold, for a thing that has flown: hovering, it looks much like a lamp
SAME_PLACE = 0.2  # of the size


class Tracker:
    def __init__(self, thresholds: Thresholds) -> None:
        self.tracks: list[Track] = []  # oldest first
        self._least_flying = thresholds.flying
        self._least_unmoved = thresholds.flying_unmoved
        self._ids = itertools.count(1)

    def update(
        self, scan: Scan, detections: list[Detection], hides: Callable[[Track, Scan], bool]
    ) -> list[Track]:
        """Take in one frame, and return the tracks that are in view."""
        followed = {track.candidate for track in self.tracks}
        answers = {detection.candidate: detection for detection in detections}
        for track in self.tracks:
            if scan.camera is not None:
                track.carry(scan.camera)
            place, answer = scan.candidates.get(track.candidate), answers.get(track.candidate)
            # A candidate that has slipped onto the background mustn't drag its track along.
            if place and max(track.flying, answer.flying if answer else 0) >= self._least_for(track):
                track.move_to(place, scan.time)
            if answer:
                track.look(answer, scan.time)
        for detection in sorted(detections, key=lambda d: -max(d.box[2:])):
            if detection.candidate not in followed and detection.flying >= self._least_flying:
                self._place(detection, scan.candidates[detection.candidate], scan.time)
        # Hidden tracks go first, or an old one would cover a drone that comes to its spot.
        shown = [
            track for track in self.tracks if self._is_shown(track, scan.time) and not hides(track, scan)
        ]
        return _one_each(shown, scan.time)

    def take_ended(self, time: float) -> list[Track]:
        # A track that has yet to show itself is kept while it is followed, to see whether it moves.
        ended = [t for t in self.tracks if time - (t.reported if t.opened else t.placed) > _patience(t)]
        self.tracks = [track for track in self.tracks if track not in ended]
        return ended

    def _least_for(self, track: Track) -> float:
        return self._least_flying * (KEPT_SHARE if track.has_flown and track.is_still else 1)

    def _is_live(self, track: Track, time: float) -> bool:
        return track.flying >= self._least_for(track) and time - track.placed <= COAST_S

    def _is_shown(self, track: Track, time: float) -> bool:
        proven = track.moved or track.alert is not None or track.flying >= self._least_unmoved
        return proven and self._is_live(track, time)

    def _place(self, detection: Detection, place: Point, time: float) -> None:
        """Give a candidate to the track that it continues, or to a new one."""
        lost = []
        for track in self.tracks:
            if track.placed < time or not self._is_live(track, time):
                lost.append(track)
            elif _holds(track.box(time), detection.box):
                return
            elif _holds(detection.box, track.box(time)):
                track.switch_to(detection, place, time)
                return
        nearest = min(lost, key=lambda track: track.distance(place, time), default=None)
        if nearest and nearest.distance(place, time) <= 1:
            nearest.switch_to(detection, place, time)
        else:
            self.tracks.append(Track(next(self._ids), detection, place, time))


def _holds(whole: Box, part: Box) -> bool:
    """Whether the second box shows a part of what the first shows, or the same thing again."""
    dx = abs(part[0] + part[2] / 2 - whole[0] - whole[2] / 2) / whole[2]
    dy = abs(part[1] + part[3] / 2 - whole[1] - whole[3] / 2) / whole[3]
    return max(dx, dy) < (0.5 if max(part[2:]) < PART_SIZE * max(whole[2:]) else SAME_PLACE)


def _one_each(tracks: list[Track], time: float) -> list[Track]:
    """Of two tracks on one object, the older is the one that is reported."""
    kept: dict[Track, Box] = {}
    for track in tracks:
        box = track.box(time)
        if not any(_holds(older, box) or _holds(box, older) for older in kept.values()):
            kept[track] = box
    return list(kept)


def _patience(track: Track) -> float:
    if not track.opened:
        return FORGET_UNOPENED_S
    return FORGET_STILL_S if track.is_still else FORGET_MOVING_S
