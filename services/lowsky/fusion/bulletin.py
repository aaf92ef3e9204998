"""What has been published of one feed's events, and which changes are worth another revision."""

from collections.abc import Iterable
from copy import deepcopy
from dataclasses import dataclass

from lowsky.bus.connection import Command
from lowsky.bus.events import revise
from lowsky.fusion.counts import count_revision
from lowsky.fusion.ledger import NO_TRACK
from lowsky.v1.bus_pb2 import Checkpoint
from lowsky.v1.events_pb2 import Event

ALERT_MOVE_S, OTHER_MOVE_S = 2.0, 10.0  # the least time between revisions that only move an event


@dataclass
class Item:
    own: Event  # as this feed alone knows it
    latest: Event  # with what the site's other cameras add
    track: int = NO_TRACK
    published: Event | None = None
    published_time: float = 0.0


class Bulletin:
    def __init__(self, saved: Checkpoint) -> None:
        self.items: dict[str, Item] = {}  # by id
        self._revisions: list[Command] = []
        still_seen = {trail.event.id: trail.event for trail in saved.open}
        for event in saved.published:
            own = deepcopy(still_seen.get(event.id, event))
            if event.id not in still_seen:
                own.closed = True
                own.ClearField("merged_into")
                own.ClearField("merged")
            self.items[event.id] = Item(own, deepcopy(event), NO_TRACK, event, saved.time)

    @property
    def is_due(self) -> bool:
        return bool(self._revisions)

    def note(self, own: Event, track: int) -> Item:
        item = self.items.setdefault(own.id, Item(own, own))
        item.own, item.track = own, track
        return item

    def review(self, time: float) -> None:
        """Publishes what is news. A move that comes too soon waits for a later review."""
        for item in self.items.values():
            self._review(item, time)

    def review_alone(self, item: Item, time: float) -> None:
        """For an event that no other can be joined to."""
        self._review(item, time)
        if item.latest.closed:
            del self.items[item.latest.id]

    def forget_all_but(self, open_ids: Iterable[str]) -> None:
        """A closed event is kept while the one that it is merged into is open, since that may yet change."""
        kept = set(open_ids)
        self.items = {id: item for id, item in self.items.items() if {id, item.latest.merged_into} & kept}

    def take(self) -> tuple[list[Command], list[Event]]:
        """The revisions, and what the checkpoint needs."""
        revisions, self._revisions = self._revisions, []
        return revisions, [item.published for item in self.items.values() if item.published is not None]

    def _review(self, item: Item, time: float) -> None:
        event, before = item.latest, item.published
        if event == before:
            return
        now = max(time, event.end)
        only_moved = before is not None and _gist(before) == _gist(event)
        pause = ALERT_MOVE_S if event.HasField("alert_time") else OTHER_MOVE_S
        if not only_moved or (not event.merged_into and now - item.published_time >= pause):
            item.published, item.published_time = deepcopy(event), now
            stamped = deepcopy(event)
            stamped.recorded_at.GetCurrentTime()
            self._revisions.append(revise(stamped, only_moved))
            count_revision(before, event)


def _gist(event: Event) -> tuple[object, ...]:
    state = event.closed, event.HasField("alert_time"), event.merged_into, event.stationary
    if event.merged_into:
        return state
    return *state, event.label, event.severity, event.rule, event.zone, event.HasField("lat"), event.merged[:]
