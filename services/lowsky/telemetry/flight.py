"""The photos of one flight, each checked against its neighbours."""

import cmath
import math
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import numpy as np

from lowsky.core.errors import SourceError
from lowsky.core.messages import Floats
from lowsky.core.settings import Settings
from lowsky.geo.camera import Camera, turn_between
from lowsky.geo.earth import LocalFrame, to_ecef
from lowsky.telemetry.matching import Features, find_features, match
from lowsky.telemetry.overlap import Overlap, checked
from lowsky.telemetry.photo import Photo, read_photo
from lowsky.video.still import Still

NEIGHBOURS = 4
MOST_TRIES = 6
NEAR_BY_NAME = 20  # to either side; names nearly always follow the order of taking
LEAST_BASELINE_M = 3.0
BEST_HEIGHTS, FARTHEST_HEIGHTS = 0.3, 4.0  # between two photos
LEAST_HEIGHT_M, USUAL_HEIGHT_M = 25.0, 80.0
LEG_S = 60.0  # photos farther apart in time say nothing of the course
STRAIGHT = 30.0  # degrees between two legs of one line


class Flight:
    def __init__(
        self,
        paths: Iterable[str | Path],
        settings: Settings | None = None,
        read: Callable[[Path], Still] = Still.read,
    ) -> None:
        """Reads nothing yet. Unless the settings say where the ground is, its height is measured too.

        `read` lets a caller keep the pictures that are decoded here.
        """
        self._read = read
        self._paths = sorted(map(Path, paths), key=in_counting_order)
        self._numbers = {path: number for number, path in enumerate(self._paths)}
        self._tags: dict[int, Photo] = {}
        self._is_read = np.zeros(len(self._paths), bool)
        self._places = np.full((len(self._paths), 3), np.nan)  # of those that can check another
        self._features = lru_cache(32)(self._find_features)
        self._matches = lru_cache(64)(self._match)
        site = settings or Settings()
        stated = site.map.dem, site.map.ground_above_sea_m, site.camera.above_ground_m
        self._measure_height = all(value is None for value in stated)

    def photo(self, path: str | Path) -> Photo:
        """With its course, and with its heading corrected, dropped or marked as unchecked."""
        number = self._numbers[Path(path)]
        if not (photo := self._placed(number)):
            return read_photo(path)
        pose = photo.pose
        if pose.course is None:
            photo = replace(photo, pose=replace(pose, course=self._course(number)))
        if not Camera.of(pose, photo.size_wh):
            return photo
        overlaps = self._overlaps(number, photo, NEAR_BY_NAME)
        if len(overlaps) < 2:
            overlaps = max(overlaps, self._overlaps(number, photo, len(self._paths)), key=len)
        if borne_out := checked(photo, overlaps, self._measure_height):
            return replace(photo, pose=borne_out, doubt=None)
        note = "no overlapping photo could check the heading"
        if photo.doubt:
            note, pose = (
                f"the picture may have been turned, as {photo.doubt}, and {note}",
                replace(pose, yaw=None),
            )
        return replace(photo, pose=replace(photo.pose, yaw=pose.yaw, notes=(*pose.notes, note)))

    def _placed(self, number: int) -> Photo | None:
        """A photo's tags, if it has a position. A fault in it is reported when its own turn comes."""
        if 0 <= number < len(self._paths) and not self._is_read[number]:
            self._is_read[number] = True
            with suppress(SourceError):
                photo = read_photo(self._paths[number])
                if (pose := photo.pose).lat is not None and pose.lon is not None:
                    self._tags[number] = photo
                    if pose.lens and pose.pitch is not None:
                        self._places[number] = to_ecef(pose.lat, pose.lon)
        return self._tags.get(number)

    def _overlaps(self, number: int, photo: Photo, within: int) -> list[Overlap]:
        """With the best placed photos among those that are this near by name."""
        start, end = max(number - within, 0), min(number + within + 1, len(self._paths))
        for unread in np.flatnonzero(~self._is_read[start:end]).tolist():
            self._placed(start + unread)
        distances = np.linalg.norm(self._places[start:end] - self._places[number], axis=1)
        height = max(photo.pose.above_take_off_m or USUAL_HEIGHT_M, LEAST_HEIGHT_M)
        (near,) = np.nonzero((distances > LEAST_BASELINE_M) & (distances < FARTHEST_HEIGHTS * height))
        # Too near, a photo gives no sure direction. Too far, it shares no ground.
        misfits = abs(np.log(distances[near] / (BEST_HEIGHTS * height)))
        best = near[np.argsort(misfits)[:MOST_TRIES]]
        overlaps: list[Overlap] = []
        for other in (start + best).tolist():
            if len(overlaps) < NEIGHBOURS and (pixels := self._matches(*sorted((number, other)))):
                neighbour = self._tags[other]
                assert neighbour
                here, there = pixels if number < other else pixels[::-1]
                overlaps.append(Overlap(neighbour, _baseline(photo, neighbour), here, there))
        return overlaps

    def _find_features(self, number: int) -> Features | None:
        try:
            return (
                find_features(self._paths[number], photo, self._read)
                if (photo := self._placed(number))
                else None
            )
        except SourceError:
            return None

    def _match(self, first: int, second: int) -> tuple[Floats, Floats] | None:
        one, other = self._features(first), self._features(second)
        return match(one, other) if one and other else None

    def _course(self, number: int) -> float | None:
        """At the end of a line, the photo belongs to the leg that runs straight on from the next one."""
        earlier, before, after, later = (self._leg(number + step) for step in (-2, -1, 0, 1))
        if before is None or after is None:
            return after if before is None else before
        if abs(turn := turn_between(before, after)) < STRAIGHT:
            return (before + turn / 2) % 360
        straight = [
            leg
            for leg, beyond in ((before, earlier), (after, later))
            if beyond is not None and abs(turn_between(leg, beyond)) < STRAIGHT
        ]
        return straight[0] if len(straight) == 1 else None

    def _leg(self, number: int) -> float | None:
        """The bearing from this photo to the next."""
        start, end = self._placed(number), self._placed(number + 1)
        if not (start and end) or (start.clock and end.clock and not 0 <= end.clock - start.clock <= LEG_S):
            return None
        baseline = _baseline(start, end)
        return (90 - math.degrees(cmath.phase(baseline))) % 360 if abs(baseline) > LEAST_BASELINE_M else None


def _baseline(start: Photo, end: Photo) -> complex:
    """Metres east + north i."""
    (lat, lon), (to_lat, to_lon) = np.array([(each.pose.lat, each.pose.lon) for each in (start, end)])
    return complex(*LocalFrame(lat, lon).to_local(to_lat, to_lon)[:2])


def in_counting_order(path: str | Path) -> str:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(path))
