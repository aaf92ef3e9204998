"""A sky event as clips, each beside a CSV of its boxes.

In that format, whatever has no box is background. So a clip shows only the event's part of the picture, and
only the frames in which each known thing there either has a box or was dismissed.
"""

import csv
import itertools
import math
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from lowsky.client.dataset.lessons import Fetch, UnusableError, is_real, overlaps, scene_of
from lowsky.client.dataset.trail import LONGEST_GAP_S, MARGIN_S, Trail, span_of
from lowsky.core.bundle import SHIPPED, Manifest
from lowsky.core.messages import Frame, Pixels
from lowsky.decoder.decoder import Decoder
from lowsky.sketch.clip import Encoding, write_frames
from lowsky.sketch.scene import Label
from lowsky.v1.events_pb2 import VERDICT_DISMISSED, Clip, Event
from lowsky.video.sources import find_sources

LONGEST_S, SHORTEST_S = 20.0, 1.0  # of one event's footage, and of a clip
LEAST_WINDOW_WH = 640, 512
WINDOW_MARGIN = 96  # pixels
ENCODING = Encoding(crf=12, preset="veryfast")  # a second compression mustn't blur a speck

type Window = tuple[int, int, int, int]


class SkySet:
    def __init__(self, folder: Path, fetch: Fetch) -> None:
        self._folder, self._fetch = folder, fetch
        self._classes = Manifest.load(SHIPPED).classes
        self._listed: list[tuple[str, str, str]] = []

    def add(self, event: Event, others: Sequence[Event]) -> None:
        """`others` are the events of its scene."""
        if is_real(event) and event.label not in self._classes:
            raise UnusableError(f"a sky model knows {', '.join(self._classes)}, and not {event.label!r}")
        own = Trail(event, self._fetch)
        if not len(own.times):
            raise UnusableError("it has no clip" + " yet" * (not event.evidence.complete))
        start = own.times[0] - MARGIN_S * (not is_real(event))
        end = min(own.times[-1] + MARGIN_S, start + LONGEST_S)
        trails = [Trail(other, self._fetch) for other in others if _is_in_the_way(other, event, start, end)]
        cutting = _Cutting(own, trails, self._classes, self._fetch, start, end)
        if not (names := cutting.write(self._folder)):
            if cutting.in_the_way:
                raise UnusableError(f"it shares its footage with {', '.join(sorted(cutting.in_the_way))}")
            raise UnusableError(f"it was followed for less than {SHORTEST_S:g} s")
        self._listed += [(name, scene_of(event), event.id) for name in names]

    def close(self) -> None:
        if self._listed:
            with (self._folder / "clips.csv").open("w", newline="") as table:
                csv.writer(table).writerows([("clip", "scene", "event"), *self._listed])
        elif self._folder.exists():
            self._folder.rmdir()


class _Cutting:
    """Of one event's footage."""

    def __init__(
        self, own: Trail, others: list[Trail], classes: Sequence[str], fetch: Fetch, start: float, end: float
    ) -> None:
        self.in_the_way: set[str] = set()
        self._own, self._others, self._classes, self._fetch = own, others, classes, fetch
        self._start, self._end = start, end
        clips = [clip for clip in own.event.evidence.clips if clip.end > start and clip.start < end]
        size = clips[0].width, clips[0].height
        self._clips = list(itertools.takewhile(lambda clip: (clip.width, clip.height) == size, clips))
        self._window = _window_around(own.boxes[own.times <= end], size)
        self._rate = 0
        self._written = 0

    def write(self, folder: Path) -> list[str]:
        """Writes each unbroken run of usable frames, and returns their names."""
        folder.mkdir(parents=True, exist_ok=True)
        names: list[str] = []
        for _, run in itertools.groupby(self._usable(), key=lambda numbered: numbered[0]):
            path, self._written = folder / f"{self._own.event.id}-{len(names) + 1}.mp4", 0
            frames = (self._cut(frame, labels) for _, frame, labels in run)
            write_frames(path, frames, self._rate, ENCODING)
            if self._written >= SHORTEST_S * self._rate:
                names.append(path.name)
            else:
                path.unlink()
                path.with_suffix(".csv").unlink()
        return names

    def _usable(self) -> Iterator[tuple[int, Frame, list[Label]]]:
        """Each with the number of its run."""
        run, last = 0, -math.inf
        for clip in self._clips:
            for time, frame in self._frames(clip):
                if time > self._end:
                    return
                if time >= self._start - 0.002 and time > last + 0.002:
                    labels = self._labels(time)
                    run, last = run + (labels is None or time - last > LONGEST_GAP_S), time
                    if labels is not None:
                        yield run, frame, labels

    def _frames(self, clip: Clip) -> Iterator[tuple[float, Frame]]:
        with self._fetch(self._own.event, clip.video) as path, Decoder(find_sources([path])[0]) as decoder:
            self._rate = max(round((decoder.frame_count or 0) / (clip.end - clip.start)), 1)
            yield from ((clip.start + frame.time, frame) for frame in decoder)

    def _labels(self, time: float) -> list[Label] | None:
        """None if something may be in the window that can't be labelled."""
        labels = []
        for trail in (self._own, *self._others):
            event, place = trail.event, trail.whereabouts(time)
            if event.verdict == VERDICT_DISMISSED:
                continue
            if trail is self._own or (place and overlaps(place, self._window)):
                box = trail.box_at(time)
                if not (box and is_real(event) and event.label in self._classes):
                    self.in_the_way |= {event.id} - {self._own.event.id}
                    return None
                x, y, width, height = box
                inside = x + 1, y + 1, width - 2, height - 2  # or rounding could put a sliver outside
                if overlaps(inside, self._window):
                    labels.append(
                        Label(event.label, (x - self._window[0], y - self._window[1], width, height))
                    )
        return labels

    def _cut(self, frame: Frame, labels: list[Label]) -> tuple[Pixels, list[Label]]:
        assert frame.bgr
        left, top, width, height = self._window
        self._written += 1
        return frame.bgr()[top : top + height, left : left + width], labels


def _is_in_the_way(other: Event, event: Event, start: float, end: float) -> bool:
    first, last = span_of(other)
    return first <= end and start <= last and other.id != event.id and other.verdict != VERDICT_DISMISSED


def _window_around(boxes: Pixels, size_wh: tuple[int, int]) -> Window:
    """With even sides, as H.264 needs."""
    low, high = boxes[:, :2].min(0), (boxes[:, :2] + boxes[:, 2:]).max(0)
    sides = np.minimum(np.maximum(high - low + 2 * WINDOW_MARGIN, LEAST_WINDOW_WH), size_wh) // 2 * 2
    corner = np.clip((low + high - sides) / 2, 0, size_wh - sides)
    left, top, width, height = map(int, (*corner, *sides))
    return left, top, width, height
