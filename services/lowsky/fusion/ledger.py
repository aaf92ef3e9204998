"""Turns one `Fusion`'s updates into what is stored, carrying on from the last checkpoint.

Events that were open at the checkpoint are orphans until a track takes them up: by position in a live feed,
and by id in a file, which is replayed from its start and gives the same tracks again.
"""

from collections import deque
from copy import deepcopy
from dataclasses import dataclass, field

from google.protobuf.timestamp_pb2 import Timestamp

from lowsky.core import messages
from lowsky.fusion.reattach import carried_on
from lowsky.v1.bus_pb2 import Checkpoint, LogEntry, Run, Sighting, Stamp, Trail
from lowsky.v1.common_pb2 import Box
from lowsky.v1.events_pb2 import Event

ENTRY_S = 1.0  # while events are open
ORPHAN_S = 10.0  # from the first frame after a break
LATELY = 15  # sightings, which give an orphan's speed


@dataclass
class _Open:
    event: Event
    lately: deque[Sighting] = field(default_factory=lambda: deque(maxlen=LATELY))
    unlogged: list[Sighting] = field(default_factory=list)


class Ledger:
    def __init__(self, feed: str, prefix: str, run: Run, saved: Checkpoint) -> None:
        self.time = saved.time
        self._feed, self._prefix, self._run = feed, prefix, run
        self._recorded = saved.time if saved.epoch else -1.0  # frames up to here have had their say
        self._epoch = max(run.epoch, saved.epoch)
        self._logged = saved.time
        self._count = saved.events
        self._orphans = list(map(deepcopy, saved.open))
        self._orphans_until: float | None = None
        self._open: dict[int, _Open] = {}  # by track
        self._closed: list[_Open] = []
        self._revisions: list[Event] = []
        self._recent: deque[tuple[messages.Sighting, Stamp]] = deque()

    @property
    def has_open(self) -> bool:
        return bool(self._open or self._orphans)

    @property
    def is_due(self) -> bool:
        return bool(self._revisions) or (self.has_open and self.time - self._logged >= ENTRY_S)

    def has_recorded(self, time: float) -> bool:
        return time <= self._recorded

    def note(self, update: messages.Update, stamp: Stamp) -> None:
        replaying = self.has_recorded(update.time)
        if not replaying and self._orphans_until is None:
            self._orphans_until = update.time + ORPHAN_S
            for orphan in self._orphans:
                orphan.unwatched += update.time - self.time
        self.time = max(self.time, update.time)
        for sighting in update.sightings:
            self._recent.append((sighting, stamp))
            if known := self._open.get(sighting.track):
                _see(known, sighting, stamp)
        while self._recent and self._recent[0][0].time < update.time - messages.OPENING_DELAY_S:
            self._recent.popleft()
        for event in update.opened:
            self._take_up(event, stamp, replaying)
        for event in update.alerted:
            if (known := self._take_up(event, stamp, replaying)) and not known.event.HasField("alert_time"):
                known.event.alert_time, known.event.label, known.event.score = (
                    update.time,
                    event.label,
                    event.score,
                )
                _set_time(known.event.alerted_at, stamp)
                self._revise(known.event)
        for event in update.closed:
            if self._take_up(event, stamp, replaying):
                self._close(self._open.pop(event.track), event)
        if self._orphans_until and update.time > self._orphans_until:
            self._close_orphans()

    def close_all(self, verdicts: list[messages.Event]) -> None:
        by_track = {event.track: event for event in verdicts}
        while self._open:
            track, known = self._open.popitem()
            self._close(known, None if self.has_recorded(self.time) else by_track.get(track))
        self._close_orphans()

    def take(self) -> tuple[list[Event], LogEntry, Checkpoint]:
        """What to store, in one step."""
        known = [*self._open.values(), *self._closed]
        trails = [Trail(event=each.event, sightings=each.unlogged) for each in known]
        entry = LogEntry(time=self.time, finite=self._run.finite, trails=trails)
        entry.trails.extend(Trail(event=orphan.event) for orphan in self._orphans)
        still_open = [Trail(event=each.event, sightings=each.lately) for each in self._open.values()]
        checkpoint = Checkpoint(
            epoch=self._epoch, time=self.time, events=self._count, open=still_open + self._orphans
        )
        for each in known:
            each.unlogged.clear()
        revisions, self._revisions, self._closed, self._logged = self._revisions, [], [], self.time
        return revisions, entry, checkpoint

    def _take_up(self, event: messages.Event, stamp: Stamp, replaying: bool) -> _Open | None:
        """The record of the event's track. None if the event had closed before the checkpoint."""
        if event.track in self._open:
            return self._open[event.track]
        past = [(sighting, at) for sighting, at in self._recent if sighting.track == event.track]
        if self._run.finite:
            orphan = next((o for o in self._orphans if o.event.id == f"{self._prefix}-{event.track}"), None)
        else:
            orphan = (
                carried_on(self._orphans, event.label, _packed(past[0][0]), stamp.width) if past else None
            )
        if orphan is not None:
            self._orphans.remove(orphan)
            known = _Open(orphan.event)
            known.lately.extend(orphan.sightings)
        elif replaying:
            return None
        else:
            self._count += 1
            known = _Open(self._new_event(event, past[0][1] if past else stamp))
        for sighting, at in past:
            _see(known, sighting, at)
        if orphan is None:
            self._revise(known.event)
        self._open[event.track] = known
        return known

    def _new_event(self, event: messages.Event, first: Stamp) -> Event:
        number = event.track if self._run.finite else self._count
        new = Event(id=f"{self._prefix}-{number}", feed=self._feed, model=self._run.model, end=-1)
        new.label, new.score, new.start = event.label, event.score, event.start
        _set_time(new.started_at, first)
        return new

    def _close(self, known: _Open, verdict: messages.Event | None) -> None:
        event = known.event
        if verdict and not event.HasField("alert_time"):
            event.label, event.score = verdict.label, verdict.score
        elif verdict and verdict.label == event.label:
            event.score = max(event.score, verdict.score)
        event.closed, event.end = True, max(event.start, event.end)
        self._revise(event)
        self._closed.append(known)

    def _close_orphans(self) -> None:
        while self._orphans:
            self._close(_Open(self._orphans.pop().event), None)

    def _revise(self, event: Event) -> None:
        event.recorded_at.GetCurrentTime()
        self._revisions.append(deepcopy(event))


def _see(known: _Open, sighting: messages.Sighting, stamp: Stamp) -> None:
    event = known.event
    if sighting.time <= event.end:  # a replay
        return
    packed = _packed(sighting)
    known.lately.append(packed)
    known.unlogged.append(packed)
    event.end = sighting.time
    event.box.CopyFrom(packed.box)
    _set_time(event.ended_at, stamp)
    if stamp.HasField("pose"):
        event.camera_pose.CopyFrom(stamp.pose)


def _packed(sighting: messages.Sighting) -> Sighting:
    x, y, width, height = sighting.box
    return Sighting(time=sighting.time, score=sighting.score, box=Box(x=x, y=y, width=width, height=height))


def _set_time(timestamp: Timestamp, stamp: Stamp) -> None:
    timestamp.FromMicroseconds(round(stamp.utc * 1e6))
