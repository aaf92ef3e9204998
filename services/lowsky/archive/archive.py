"""Gathers the evidence of one source's events.

Footage is written in parts, along one timeline, and events that overlap share them.
"""

import errno
import math
import os
from collections import defaultdict, deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from lowsky.archive.clip import Clip, write_clip
from lowsky.archive.dossier import MARGIN, Dossier
from lowsky.archive.snapshot import draw_snapshot, draw_whole_and_close, key_before, merit
from lowsky.core.footage import Footage
from lowsky.core.logs import logger
from lowsky.core.messages import OPENING_DELAY_S, Event, Sighting, Update

PART = 20.0  # seconds
LONGEST_PART = PART + MARGIN  # the last part may run over, so that no sliver follows it
LONGEST_WAIT = 35.0  # from a part's start; a feed keeps its footage for a minute
BETTER = 1.3  # how much more merit it takes to replace a snapshot
NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


@dataclass(frozen=True, slots=True)
class Part:
    start: float
    end: float
    clips: list[Clip]  # several when the video's form changes, none when writing failed


class Archive:
    """After a full disk has raised its `OSError`, nothing more is written, and `finish` gives the events."""

    def __init__(self, out: Path, footage: Footage, close_ups: bool = False) -> None:
        self._out, self._close_ups = out, close_ups
        self._footage = footage
        self._recent: deque[Update] = deque()
        self._dossiers: dict[str, Dossier] = {}
        self._open: dict[int, Dossier] = {}  # by track
        self._parts: deque[Part] = deque(maxlen=8)
        self._worker = ThreadPoolExecutor(1, "archive")  # its thread starts only for a live feed
        self._cutting: Future[Part] | None = None
        self._clip_count = 0
        self._next_look = 0.0
        self._full = False

    def process(self, update: Update) -> list[Event]:
        """The closed events whose evidence is now complete."""
        if update.sightings:
            self._remember(update)
        for event in update.opened:
            self.dossier(event)
        for event in update.closed:
            self.dossier(event).close(event)
            self._open.pop(event.track, None)
        if not self._dossiers or (update.time < self._next_look and not update.closed):
            return []
        self._next_look = update.time + 0.25
        return self._work(update.time)

    def finish(self) -> list[Event]:
        """The remaining events, with whatever footage there is after them."""
        for dossier in self._dossiers.values():
            dossier.closed = True
        self._open.clear()
        return self._work(math.inf)

    def _remember(self, update: Update) -> None:
        self._recent.append(update)
        while self._recent[0].time < update.time - OPENING_DELAY_S:
            self._recent.popleft()
        for sighting in update.sightings:
            if dossier := self._open.get(sighting.track):
                dossier.see(sighting)

    def dossier(self, event: Event) -> Dossier:
        """What has been gathered for the event so far. Asking for a new one opens it."""
        if event.id not in self._dossiers:
            dossier = self._dossiers[event.id] = self._open[event.track] = Dossier(self._out, event)
            for update in self._recent:
                for sighting in update.sightings:
                    if sighting.track == event.track and sighting.time >= event.start:
                        dossier.see(sighting)
        return self._dossiers[event.id]

    def _work(self, now: float) -> list[Event]:
        if self._cutting and (self._cutting.done() or now == math.inf):
            cutting, self._cutting = self._cutting, None
            self._parts.append(cutting.result())
        for part in self._parts:
            self._share(part)
        while not self._cutting and (span := self._due_span(now)):
            event = self._waiting()[0].event
            if self._footage.live and now < math.inf:
                # Encoding a part takes seconds, and a feed would go unwatched in the meantime.
                self._cutting = self._worker.submit(self._cut, *span, event)
            else:
                self._parts.append(self._cut(*span, event))
                self._share(self._parts[-1])

        done = [d for d in self._dossiers.values() if d.closed and d.covered >= d.wanted]
        for dossier in done:
            if not self._full:
                with self._guard("manifest", dossier.event):
                    dossier.write_manifest()
        return [self._dossiers.pop(dossier.event.id).event_with_evidence() for dossier in done]

    def _waiting(self) -> list[Dossier]:
        return sorted((d for d in self._dossiers.values() if d.covered < d.wanted), key=lambda d: d.covered)

    def _due_span(self, now: float) -> tuple[float, float] | None:
        """The earliest footage that is still needed, if it is time to write it."""
        waiting = self._waiting()
        if not waiting:
            return None
        start = end = waiting[0].covered
        settled = True
        for dossier in waiting:
            if dossier.covered <= end:
                end, settled = max(end, dossier.wanted), settled and dossier.closed
        if min(end, now) >= start + LONGEST_PART:
            # Ending on a key frame lets the next part start exactly where this one ends.
            key = key_before(start + PART, self._footage.key_times())
            return start, key if key > start + MARGIN else start + PART
        if now >= end and (settled or now >= start + LONGEST_WAIT):
            return start, end
        return None

    def _cut(self, start: float, end: float, event: Event) -> Part:
        clips = []
        for stretch in [] if self._full else self._footage.stretches(start, end):
            self._clip_count += 1
            path = f"evidence/clips/{event.id}-{self._clip_count}.mp4"
            with self._guard("clip", event):
                clips.append(write_clip(self._out, path, self._footage, stretch))
        return Part(start, end, clips)

    def _share(self, part: Part) -> None:
        takers = [dossier for dossier in self._waiting() if part.start <= dossier.covered < part.end]
        if takers and not self._full:
            self._take_snapshots(takers, part.end)
        for dossier in takers:
            for clip in part.clips:
                if clip.end > dossier.covered and not self._full:
                    with self._guard("boxes", dossier.event):
                        dossier.add_clip(clip)
            dossier.cover(part.end)

    def _take_snapshots(self, dossiers: list[Dossier], end: float) -> None:
        keys = self._footage.key_times()
        groups: defaultdict[float, list[tuple[Sighting, Dossier]]] = defaultdict(list)
        for dossier in dossiers:
            fresh = (sighting for sighting in dossier.sightings if dossier.covered <= sighting.time < end)
            best = max(fresh, key=lambda sighting: merit(sighting, keys), default=None)
            if best and merit(best, keys) > BETTER * dossier.snapshot_merit:
                groups[key_before(best.time, keys)].append((best, dossier))

        for key in sorted(groups):  # one run of the decoder serves all that follow one key frame
            group = deque(sorted(groups[key], key=lambda pair: pair[0].time))
            with self._guard("snapshot", group[0][1].event):
                for picture in self._footage.pictures(group[0][0].time, math.inf):
                    while group and group[0][0].time <= picture.time:
                        sighting, dossier = group.popleft()
                        bgr, worth = picture.bgr(), merit(sighting, keys)
                        if self._close_ups:
                            dossier.set_whole_and_close(*draw_whole_and_close(bgr, sighting.box), worth)
                        else:
                            dossier.set_snapshot(draw_snapshot(bgr, sighting.box), worth)
                    if not group:
                        break

    @contextmanager
    def _guard(self, what: str, event: Event) -> Iterator[None]:
        """Only a full disk stops the run. Any other failure costs one file, never the event."""
        try:
            yield
        except Exception as error:
            code = getattr(error, "errno", None)
            if code in NO_ROOM:
                self._full = True
                raise OSError(code, os.strerror(code), str(self._out / "evidence")) from error
            logger().warning("evidence incomplete", missing=what, event_id=event.id, reason=repr(error))
