"""The feeds of one site in the fusion service. They share a `Site`, and commit together."""

import math
from copy import deepcopy
from dataclasses import replace
from datetime import timedelta
from typing import Protocol

from lowsky.bus.connection import Command
from lowsky.bus.leases import Lease, Leases
from lowsky.core import messages
from lowsky.core.place import PLACE_FIELDS, Fix, View
from lowsky.fusion.bulletin import Bulletin, Item
from lowsky.fusion.resuming import Inherited, ResumingSite
from lowsky.fusion.site.site import Revision
from lowsky.rpc.places import VERDICT_FIELDS, copy_fields, unpack_event
from lowsky.v1.events_pb2 import Event

JOINED_FIELDS = (*PLACE_FIELDS, *VERDICT_FIELDS, "start", "end", "merged_into")


class Member(Protocol):
    lease: Lease
    bulletin: Bulletin

    @property
    def time(self) -> float: ...

    @property
    def turn(self) -> float:
        """The UTC before which its recording has nothing more to give. Infinite once that has ended."""

    def take_commands(self) -> list[Command]: ...


class Crew:
    """A feed without a site is a crew of one, and its events are published as they are."""

    def __init__(self, leases: Leases, name: str) -> None:
        self.name = name
        self.members: dict[str, Member] = {}  # by uid, which is also the camera's name in the site
        self.fenced = False  # a commit was refused, so what its members remember was never stored
        self._leases = leases
        self._site = ResumingSite()
        self._has_changed = False

    def join(self, member: Member) -> None:
        self.members[member.lease.uid] = member
        self._has_changed |= bool(member.bulletin.items)

    def leave(self, member: Member) -> None:
        del self.members[member.lease.uid]
        self.start_afresh()

    def start_afresh(self) -> None:
        """The site forgets all but the events."""
        self._has_changed = True

    def see(self, camera: str, first_track: int, view: View) -> dict[int, Fix]:
        """Each `Fusion` counts its tracks from the start, so the site gets them from `first_track` on."""
        self._regroup()
        lines = tuple(replace(line, track=first_track + line.track) for line in view.sightlines)
        fixes = self._site.see(replace(view, camera=camera, sightlines=lines))
        return {track - first_track: fix for track, fix in fixes.items()}

    def tell(self, member: Member, own: Event, track: int, shared: bool) -> None:
        self._regroup()
        item = member.bulletin.note(own, track)
        if shared:
            self._apply(self._site.revise(member.lease.uid, unpack_event(own, track), own.closed))
            self._review()
        else:  # a patrol may close thousands at once, so the others aren't looked at
            item.latest = own
            member.bulletin.review_alone(item, member.time)

    def whose_turn(self) -> str:
        """Recordings are fused in order of their frames' times, as they are embedded."""
        places = {
            uid: (m.turn, m.lease.record.feed.added_at.ToNanoseconds()) for uid, m in self.members.items()
        }
        return min(places, key=places.__getitem__)

    def finish(self) -> bool:
        """Once all the recordings have ended, closes what they hold open for each other."""
        if any(member.turn < math.inf for member in self.members.values()):
            return False
        self._regroup()
        self._apply(self._site.finish())
        self._review()
        return True

    def commit(self, member: Member, *also: Command, even_if_quiet: bool = False) -> None:
        """Stores this member's state, and that of any other whose events have changed, in one step."""
        self._regroup()
        if news := self._site.news():
            self._apply(news)
            self._review()
        member.bulletin.review(member.time)
        due = [m for m in self.members.values() if m.bulletin.is_due or (m is member and even_if_quiet)]
        if commands := [*(command for each in due for command in each.take_commands()), *also]:
            self._leases.commit_for([each.lease for each in (member, *due)], commands)

    def _regroup(self) -> None:
        """A new site starts from what was published, just as after a failover."""
        if not self._has_changed:
            return
        self._has_changed, self._site = False, ResumingSite()
        things: dict[str, list[tuple[str, Item]]] = {}
        for camera, member in self.members.items():
            for event_id, item in member.bulletin.items.items():
                things.setdefault(item.latest.merged_into or event_id, []).append((camera, item))
        for main, views in things.items():
            views.sort(key=lambda view: view[1].own.id != main)
            if views[0][1].own.id != main:  # it has left: those still in view must not stay hidden behind it
                views = [(camera, item) for camera, item in views if not item.own.closed]
            if views:
                inherited = [_inherited(camera, item) for camera, item in views]
                self._apply(self._site.resume(inherited, unpack_event(views[0][1].latest)))
        self._review()

    def _apply(self, revisions: list[Revision]) -> None:
        for camera, event, closed in revisions:
            if item := self.members[camera].bulletin.items.get(event.id):
                item.latest = _joined(item, event, closed)

    def _review(self) -> None:
        events = [item.latest for member in self.members.values() for item in member.bulletin.items.values()]
        views: dict[str, list[str]] = {}
        for event in events:
            views.setdefault(event.merged_into, []).append(event.id)
        for event in events:
            event.merged[:] = sorted(views.get(event.id, ()))
        for member in self.members.values():
            member.bulletin.review(member.time)
            member.bulletin.forget_all_but(event.id for event in events if not event.closed)


def _inherited(camera: str, item: Item) -> Inherited:
    epoch = item.own.ended_at.ToMicroseconds() / 1e6 - item.own.end
    return Inherited(camera, unpack_event(item.own, item.track), item.own.closed, epoch)


def _joined(item: Item, told: messages.Event, closed: bool) -> Event:
    own, event = item.own, deepcopy(item.own)
    copy_fields(told, event, JOINED_FIELDS)
    event.closed = closed
    event.started_at.FromDatetime(own.started_at + timedelta(seconds=event.start - own.start))
    event.ended_at.FromDatetime(own.ended_at + timedelta(seconds=event.end - own.end))
    is_held_back = told.alert_time is None or event.merged_into  # the thing has had its alert
    if is_held_back and not item.latest.HasField("alert_time"):
        event.ClearField("alert_time")
        event.ClearField("alerted_at")
    return event
