"""One thing in the sky: the tracks that are on it, and the events that are views of it."""

import math
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple
from weakref import WeakSet

from lowsky.core.messages import Event
from lowsky.core.place import PLACE_FIELDS
from lowsky.core.rule_settings import SEVERITIES

if TYPE_CHECKING:
    from lowsky.fusion.site.trail import Trail

POSITION_FIELDS = tuple(name for name in PLACE_FIELDS if name not in ("bearing", "elevation"))
MOST_PARTS = 200  # a thing that is watched for days starts a new event after this many


class Revision(NamedTuple):
    camera: str
    event: Event
    closed: bool


@dataclass(eq=False)
class Part:
    """One camera's event, as that camera tells it."""

    camera: str
    event: Event
    thing: FlyingThing
    epoch: float  # the UTC of the camera's time 0
    closed: bool = False
    alert_rank: int | None = None  # the order in which the site heard of alerts
    discounted: bool = False  # its alert may have been for another thing
    published: Revision | None = None

    def own_time(self, time: float, of: Part) -> float:
        """Another camera's time on this one's scale, in whole microseconds as frames' times are."""
        return round(time + (of.epoch - self.epoch), 6)


class FlyingThing:
    def __init__(self, born: float = -math.inf) -> None:
        self.born = born  # when it was first seen, unless it has parted from another thing
        self.trails: list[Trail] = []
        self.parts: list[Part] = []
        self.awaited: list[Trail] = []  # new tracks that may yet turn out to be on it
        self.apart: WeakSet[FlyingThing] = WeakSet()  # those that one camera saw beside it
        self._placed: tuple[float, Event] | None = None  # its newest position, and the UTC of that

    def is_apart_from(self, other: FlyingThing) -> bool:
        return other in self.apart

    @property
    def is_held_open(self) -> bool:
        return bool(self.parts) and all(part.closed for part in self.parts)

    def is_led_by(self, part: Part) -> bool:
        return part is min(self.parts, key=_precedence)

    def is_alerted(self, besides: Part | None) -> bool:
        return any(p.alert_rank is not None and not p.discounted and p is not besides for p in self.parts)

    def take(self, trail: Trail) -> None:
        """The track's event stays with the thing that it began on, unless this one would have none."""
        trail.thing.trails.remove(trail)
        trail.thing, trail.proven = self, False
        self.trails.append(trail)
        if trail.part and not self.parts:
            self.take_part(trail.part)

    def take_part(self, part: Part) -> None:
        part.thing.parts.remove(part)
        part.thing = self
        self.parts.append(part)

    def absorb(self, other: FlyingThing) -> None:
        for part in list(other.parts):
            self.take_part(part)
        for trail in list(other.trails):
            self.take(trail)
        self.born = min(self.born, other.born)
        for third in other.apart:
            third.apart.add(self)
            self.apart.add(third)
        if other._placed:
            self.place(*other._placed)

    def discount_alerts(self) -> None:
        """Before it is joined to another on a guess, which is too little to hold back an alert."""
        for part in self.parts:
            part.discounted = part.alert_rank is not None

    def place(self, utc: float, event: Event) -> None:
        """A position with a note is an old one, so it replaces only one from the same event."""
        newest_utc, newest = self._placed or (utc, event)
        if event.lat is not None and utc >= newest_utc and (not event.position_note or event.id == newest.id):
            self._placed = utc, event

    def revisions(self) -> list[Revision]:
        """What has changed since its events were last published, with the event that stands for it first."""
        if not self.parts:
            return []
        if sum(part.closed for part in self.parts) > MOST_PARTS:
            return self._start_afresh()
        lead = min(self.parts, key=_precedence)
        is_followed = any(trail.part for trail in self.trails + self.awaited * (len(self.parts) > 1))
        closed = not is_followed and all(part.closed for part in self.parts)
        revised = {lead: Revision(lead.camera, self._summary(lead), closed)}
        for part in self.parts:
            if part is not lead:
                revised[part] = Revision(
                    part.camera, replace(part.event, merged_into=lead.event.id), part.closed
                )
        news = [revision for part, revision in revised.items() if revision != part.published]
        for part, revision in revised.items():
            part.published = revision
        if closed:
            self.parts, self._placed = [], None
        return news

    def _start_afresh(self) -> list[Revision]:
        past = FlyingThing()
        for part in [part for part in self.parts if part.closed][:MOST_PARTS]:
            past.take_part(part)
        past._placed = self._placed
        return past.revisions() + self.revisions()

    def _summary(self, lead: Part) -> Event:
        events = [part.event for part in (lead, *self.parts)]
        changes: dict[str, Any] = {}
        if self._placed:
            changes |= {name: getattr(self._placed[1], name) for name in POSITION_FIELDS}
        if len(self.parts) > 1:
            worst = max(events, key=lambda event: SEVERITIES.index(event.severity) if event.severity else -1)
            changes |= {
                "start": min(lead.own_time(part.event.start, part) for part in self.parts),
                "end": max(lead.own_time(part.event.end, part) for part in self.parts),
                "severity": worst.severity,
                "rule": worst.rule,
                "evidence": tuple(dict.fromkeys(path for event in events for path in event.evidence)),
            }
        return replace(lead.event, **changes)


def _precedence(part: Part) -> tuple[bool, float]:
    if part.alert_rank is None:
        return True, part.epoch + part.event.start
    return False, part.alert_rank
