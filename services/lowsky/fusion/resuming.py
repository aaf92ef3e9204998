"""A site that can take over another's joined events, and follow an event from one track to the next."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from lowsky.core.messages import Event
from lowsky.core.place import Fix, View
from lowsky.fusion.site.flying_thing import FlyingThing, Part
from lowsky.fusion.site.site import Revision, Site
from lowsky.fusion.site.trail import Trail


class Inherited(NamedTuple):
    camera: str
    own: Event  # as its camera last told it
    closed: bool
    epoch: float  # the UTC of the camera's time 0


class ResumingSite(Site):
    def __init__(self) -> None:
        super().__init__()
        self._trackless: set[tuple[str, str]] = set()  # by camera and event
        self._carried_on: set[tuple[str, str]] = set()  # by another track than the one that was joined

    def resume(self, views: Sequence[Inherited], published: Event) -> list[Revision]:
        """Takes the events of one thing. The first is the one that was `published` for them all."""
        thing = FlyingThing()
        for camera, event, closed, epoch in views:
            rank = None if event.alert_time is None else next(self._numbers)
            thing.parts.append(part := Part(camera, event, thing, epoch, closed, rank))
            if not closed:
                stand_in = Trail(next(self._numbers), camera, epoch + event.end)
                stand_in.part = part
                self._open[camera, event.id] = part, stand_in
                self._trackless.add((camera, event.id))
        thing.place(views[0].epoch + published.end, published)
        return thing.revisions()

    def news(self) -> list[Revision]:
        """What the views alone have changed since the last revision."""
        return self._publish()

    def see(self, view: View) -> dict[int, Fix]:
        fixes = super().see(view)
        for camera, event_id in [key for key in self._trackless if key[0] == view.camera]:
            self._follow(camera, self._open[camera, event_id][0].event)
        return fixes

    def revise(self, camera: str, event: Event, closed: bool) -> list[Revision]:
        key = camera, event.id
        if key in self._open:
            self._follow(camera, event)
            part = self._open[key][0]
            has_alerted = any(other.alert_rank is not None for other in part.thing.parts)
            if key in self._carried_on and part.alert_rank is None and has_alerted:
                event = replace(event, alert_time=None)  # the new track needn't prove the join again
        if closed:
            self._trackless.discard(key)
            self._carried_on.discard(key)
        return super().revise(camera, event, closed)

    def _follow(self, camera: str, event: Event) -> None:
        """Ties an open event to the track that it now names, once that has been seen."""
        part, before = self._open[camera, event.id]
        observer = self._observers.get(camera)
        trail = observer.trails.get(event.track) if observer else None
        if trail is None or trail is before:
            return
        self._trackless.discard((camera, event.id))
        self._carried_on.add((camera, event.id))
        self._open[camera, event.id] = part, trail
        before.part, trail.part = None, part
        self._changed |= {before.thing: None, part.thing: None}
        if trail.thing is not part.thing and not part.thing.is_apart_from(trail.thing):
            part.thing.absorb(trail.thing)
