"""Turns one `Fusion`'s updates into what is stored, carrying on from the last checkpoint.

Events that were open at the checkpoint are orphans until a track takes them up: by position in a live feed,
and by id in a file, which is replayed from its start and gives the same tracks again.
"""

from collections import deque
from collections.abc import Container
from copy import deepcopy
from dataclasses import dataclass, field

from google.protobuf.timestamp_pb2 import Timestamp

from lowsky.core import messages
from lowsky.core.place import PLACE_FIELDS
from lowsky.core.rule_settings import SEVERITIES
from lowsky.core.settings import Settings
from lowsky.fusion.quiet import sizes_apart
from lowsky.fusion.reattach import carried_on, stood_there
from lowsky.rpc.places import VERDICT_FIELDS, copy_fields, pack_box, unpack_box
from lowsky.v1.bus_pb2 import Checkpoint, LogEntry, Run, Sighting, Stamp, Trail
from lowsky.v1.events_pb2 import Event

ENTRY_S = 1.0  # while events are open
ORPHAN_S = 10.0  # from the first frame after a break
LATELY = 15  # sightings, which give an orphan's speed
STATIONARY_S, STATIONARY_SIZES = 1.0, 0.5  # for at least so long, and so near to where it was first seen
MOST_NEIGHBOURS, NEIGHBOUR_SIZES = 32, 6.0
NO_TRACK = -1
FROM_BEFORE = "its position is from before a break in the feed"
NOT_TRIANGULATED = "a file is triangulated only with the uploads of its site that start together with it"


@dataclass
class _Open:
    event: Event
    track: int = NO_TRACK
    carried_on: bool = False  # by a new track of a live feed, which knows nothing of its past
    clarity: float = 0.0  # of its best photo
    first_box: messages.Box | None = None
    has_moved: bool = False
    lately: deque[Sighting] = field(default_factory=lambda: deque(maxlen=LATELY))
    unlogged: list[Sighting] = field(default_factory=list)


class Ledger:
    def __init__(
        self, feed: str, prefix: str, run: Run, saved: Checkpoint, settings: Settings, shared: bool = False
    ) -> None:
        self.time = saved.time
        self._feed, self._prefix, self._run, self._settings = feed, prefix, run, settings
        self._is_alone = run.finite and not shared and bool(settings.site_name(live=False))
        self._recorded = saved.time if saved.epoch else -1.0  # frames up to here have had their say
        self._epoch = max(run.epoch, saved.epoch)
        self._logged = saved.time
        self._count = saved.events
        self._orphans = list(map(deepcopy, saved.open))
        self._orphans_until: float | None = None
        self._open: dict[int, _Open] = {}  # by track
        self._closed: list[_Open] = []
        self._news: list[tuple[Event, int]] = []
        self._eventful = False
        self._recent: deque[tuple[messages.Sighting, Stamp]] = deque()

    @property
    def has_open(self) -> bool:
        return bool(self._open or self._orphans)

    @property
    def is_due(self) -> bool:
        is_followed = self._orphans or any(not each.event.photo for each in self._open.values())
        return self._eventful or bool(is_followed and self.time - self._logged >= ENTRY_S)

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
        if stamp.photo:
            self._note_neighbours(update.sightings, stamp.photo)
        elif not self._run.finite and self._settings.profile == "sky":
            self._note_stationary()
        for event in update.alerted:
            if (known := self._take_up(event, stamp, replaying)) and not replaying:
                self._alert(known, event, stamp)
        for event in update.moved:
            if (known := self._take_up(event, stamp, replaying)) and not replaying:
                self._learn(known, event)
                self._tell(known, eventful=False)
        for event in update.closed:
            if self._take_up(event, stamp, replaying):
                self._close(self._open.pop(event.track), event)
        if self._orphans_until and update.time > self._orphans_until:
            self._close_orphans()

    def close_all(self, last: messages.Update) -> None:
        by_track = {event.track: event for event in last.closed}
        while self._open:
            track, known = self._open.popitem()
            self._close(known, None if self.has_recorded(self.time) else by_track.get(track))
        self._close_orphans()

    def give_up(self, ids: Container[str]) -> None:
        """Closes these orphans now, so that no track takes them up."""
        for orphan in [orphan for orphan in self._orphans if orphan.event.id in ids]:
            self._orphans.remove(orphan)
            self._close(_Open(orphan.event), None)

    def take_news(self) -> list[tuple[Event, int]]:
        """Each event as it opened, alerted, moved, closed or changed its track, with that track."""
        news, self._news = self._news, []
        return news

    def take(self) -> tuple[LogEntry, Checkpoint]:
        """What to store, in one step with the news."""
        known = [*self._open.values(), *self._closed]
        trails = [Trail(event=each.event, sightings=each.unlogged) for each in known]
        trails += [Trail(event=orphan.event) for orphan in self._orphans]
        # Which photo shows an event best is known only when it closes, and the archive needs nothing else.
        wanted = (trail for trail in trails if trail.event.closed or not trail.event.photo)
        entry = LogEntry(time=self.time, finite=self._run.finite, trails=wanted)
        still_open = [Trail(event=each.event, sightings=each.lately) for each in self._open.values()]
        checkpoint = Checkpoint(
            epoch=self._epoch, time=self.time, events=self._count, open=still_open + self._orphans
        )
        for each in known:
            each.unlogged.clear()
        self._eventful, self._closed, self._logged = False, [], self.time
        return entry, checkpoint

    def _take_up(self, event: messages.Event, stamp: Stamp, replaying: bool) -> _Open | None:
        """The record of the event's track. None if the event had closed before the checkpoint."""
        if event.track in self._open:
            return self._open[event.track]
        past = [(sighting, at) for sighting, at in self._recent if sighting.track == event.track]
        orphan = self._orphan_of(event, past[0][0] if past else None, stamp.width)
        if orphan is not None:
            self._orphans.remove(orphan)
            known = _Open(orphan.event, event.track, carried_on=not self._run.finite)
            known.lately.extend(orphan.sightings)
            known.first_box = unpack_box(orphan.event.box)
            known.has_moved = _has_lasted(orphan.event) and not orphan.event.stationary
        elif replaying:
            return None
        else:
            self._count += 1
            known = _Open(self._new_event(event, past[0][1] if past else stamp), event.track)
            self._learn(known, event)
        for sighting, at in past:
            _see(known, sighting, at)
        if not replaying:
            self._tell(known)
        self._open[event.track] = known
        return known

    def _note_stationary(self) -> None:
        for known in self._open.values():
            if (_has_lasted(known.event) and not known.has_moved) != known.event.stationary:
                known.event.stationary = not known.event.stationary
                self._tell(known, eventful=False)

    def _note_neighbours(self, sightings: list[messages.Sighting], photo: str) -> None:
        for own in sightings:
            if (known := self._open.get(own.track)) and known.event.photo == photo:
                others = sorted((_apart(own.box, s.box), s.track, s.box) for s in sightings if s is not own)
                known.event.ClearField("neighbours")
                for apart, track, box in others[:MOST_NEIGHBOURS]:
                    if apart <= NEIGHBOUR_SIZES:
                        known.event.neighbours.add(id=f"{self._prefix}-{track}", box=pack_box(box))

    def _orphan_of(self, event: messages.Event, first: messages.Sighting | None, width: int) -> Trail | None:
        if self._run.finite:
            return next((o for o in self._orphans if o.event.id == f"{self._prefix}-{event.track}"), None)
        if self._settings.profile == "patrol" and event.lat is not None:
            return stood_there(self._orphans, event)
        return carried_on(self._orphans, event.label, _packed(first), width) if first else None

    def _new_event(self, event: messages.Event, first: Stamp) -> Event:
        number = event.track if self._run.finite else self._count
        new = Event(id=f"{self._prefix}-{number}", feed=self._feed, model=self._run.model)
        new.profile, new.start, new.end = self._settings.profile, event.start, -1
        _set_time(new.started_at, first)
        return new

    def _alert(self, known: _Open, told: messages.Event, stamp: Stamp) -> None:
        self._learn(known, told)
        if not known.event.HasField("alert_time"):
            known.event.alert_time = stamp.time
            _set_time(known.event.alerted_at, stamp)
        self._tell(known)

    def _learn(self, known: _Open, told: messages.Event) -> None:
        event = known.event
        if not (known.carried_on and event.HasField("alert_time")):
            event.label, event.score = told.label, told.score
        elif told.label == event.label:
            event.score = max(event.score, told.score)
        if known.carried_on and told.lat is None and event.HasField("lat"):
            copy_fields(told, event, ("bearing", "elevation"))
            event.position_note = FROM_BEFORE
        else:
            copy_fields(told, event, PLACE_FIELDS)
        if not known.carried_on or _rank(told.severity, told.rule) >= _rank(event.severity, event.rule):
            copy_fields(told, event, VERDICT_FIELDS)
        if self._is_alone:
            event.position_note = "; ".join(filter(None, [told.position_note, NOT_TRIANGULATED]))

    def _close(self, known: _Open, verdict: messages.Event | None) -> None:
        if verdict:
            self._learn(known, verdict)
        known.event.closed = True
        self._tell(known)
        self._closed.append(known)

    def _close_orphans(self) -> None:
        while self._orphans:
            self._close(_Open(self._orphans.pop().event), None)

    def _tell(self, known: _Open, eventful: bool = True) -> None:
        known.event.end = max(known.event.start, known.event.end)
        self._news.append((deepcopy(known.event), known.track))
        self._eventful |= eventful


def _rank(severity: str | None, rule: str | None) -> tuple[int, bool]:
    return SEVERITIES.index(severity) if severity in SEVERITIES else -1, bool(rule)


def _has_lasted(event: Event) -> bool:
    return event.end - event.start >= STATIONARY_S


def _apart(one: messages.Box, other: messages.Box) -> float:
    """In sizes of the larger."""
    return min(sizes_apart(one, other), sizes_apart(other, one))


def _see(known: _Open, sighting: messages.Sighting, stamp: Stamp) -> None:
    event = known.event
    is_new = sighting.time > event.end  # or it is a replay
    if is_new:
        event.end = sighting.time
        _set_time(event.ended_at, stamp)
    if stamp.photo and sighting.clarity > known.clarity:
        event.photo, known.clarity = stamp.photo, sighting.clarity
        event.length_m = round(sighting.length_m, 2)
        _show(event, _packed(sighting), stamp)
    elif is_new and not stamp.photo:
        known.first_box = known.first_box or sighting.box
        known.has_moved |= _apart(known.first_box, sighting.box) > STATIONARY_SIZES
        known.lately.append(packed := _packed(sighting))
        known.unlogged.append(packed)
        _show(event, packed, stamp)


def _show(event: Event, sighting: Sighting, stamp: Stamp) -> None:
    event.box.CopyFrom(sighting.box)
    if stamp.HasField("pose"):
        event.camera_pose.CopyFrom(stamp.pose)
    else:
        event.ClearField("camera_pose")


def _packed(sighting: messages.Sighting) -> Sighting:
    return Sighting(time=sighting.time, score=sighting.score, box=pack_box(sighting.box))


def _set_time(timestamp: Timestamp, stamp: Stamp) -> None:
    timestamp.FromMicroseconds(round((stamp.utc if stamp.HasField("utc") else stamp.arrival_utc) * 1e6))
