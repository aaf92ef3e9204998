"""All the cameras of one site. It reads no clock, and what it says of a view rests on views already given."""

import itertools
import math

import numpy as np

from lowsky.core.messages import Event
from lowsky.core.place import Fix, View
from lowsky.fusion.site.flying_thing import FlyingThing, Part, Revision
from lowsky.fusion.site.observer import Observer
from lowsky.fusion.site.scene import Scene
from lowsky.fusion.site.trail import Trail
from lowsky.geo.earth import from_ecef

__all__ = ["Revision", "Site"]

IN_STEP_S = 5.0  # cameras whose views are farther apart in time aren't compared
FORGET_S = 30.0
ABANDONED_S = 3600.0  # an event whose track is unheard of for this long is closed
LEAST_SPEED_FOR_HEADING_M_S = 0.5


class Site:
    def __init__(self) -> None:
        self._observers: dict[str, Observer] = {}
        self._scene_of: dict[str, Scene] = {}
        self._open: dict[tuple[str, str], tuple[Part, Trail]] = {}  # by camera and event
        self._heard: dict[Trail, float] = {}  # when each was last in view, by the site's clock
        self._changed: dict[FlyingThing, None] = {}
        self._numbers = itertools.count()
        # The seconds that the cameras have run. Unlike their UTC, no camera's wrong date can move it.
        self._clock = self._swept = 0.0

    def see(self, view: View) -> dict[int, Fix]:
        """The fixes of the view's tracks, by track."""
        observer = self._observers.get(view.camera)
        if observer and view.utc <= observer.utc:
            if view.utc > observer.utc - IN_STEP_S:
                return {}
            self._leave(observer)
            observer = None
        if not observer:
            observer = self._observers[view.camera] = Observer(view, self._clock, self._numbers)
        scene = self._scene_for(observer, view)
        observer.take(view, scene.now)
        self._clock = max(self._clock, observer.clock)
        self._heard |= dict.fromkeys(observer.in_view.values(), self._clock)
        scene.advance(view.utc)
        if self._clock - self._swept > 1:
            self._sweep()
        return _fixes(observer, scene)

    def revise(self, camera: str, event: Event, closed: bool) -> list[Revision]:
        """Takes a camera's event as it opens, alerts, moves or closes, and gives what to publish for it."""
        observer = self._observers.get(camera)
        if (camera, event.id) not in self._open:
            if not observer or event.track not in observer.trails:
                return [Revision(camera, event, closed), *self._publish()]
            self._begin(observer, event)
        part, trail = self._open[camera, event.id]
        part.event, part.published = event, None
        self._changed |= {part.thing: None, trail.thing: None}
        is_new_alert = event.alert_time is not None and part.alert_rank is None
        if is_new_alert:
            part.alert_rank = next(self._numbers)
            if part.thing is not trail.thing:  # the alert is for what the track is on now
                trail.thing.take_part(part)
        trail.thing.place(part.epoch + event.end, event)
        if is_new_alert and not closed and not trail.is_alerted_elsewhere and not part.thing.is_led_by(part):
            # A merged event's alert isn't passed on. This one must be, so the merge waits for the next call.
            return [Revision(camera, event, closed)]
        if closed:
            self._close(camera, event.id)
        return self._publish()

    def finish(self) -> list[Revision]:
        """Close whatever is still held open."""
        for camera, event_id in list(self._open):
            self._close(camera, event_id)
        return self._publish()

    def _begin(self, observer: Observer, event: Event) -> None:
        trail = observer.trails[event.track]
        if trail.part:  # the camera has started its track numbers again
            self._close(observer.name, trail.part.event.id)
            FlyingThing().take(trail)
        trail.part = Part(observer.name, event, trail.thing, observer.epoch)
        trail.thing.parts.append(trail.part)
        self._open[observer.name, event.id] = trail.part, trail

    def _close(self, camera: str, event_id: str) -> None:
        part, trail = self._open.pop((camera, event_id))
        part.closed, trail.part = True, None
        self._changed |= {part.thing: None, trail.thing: None}

    def _publish(self) -> list[Revision]:
        revisions = [revision for thing in self._changed for revision in thing.revisions()]
        held_open = [thing for thing in self._changed if thing.is_held_open]
        self._changed.clear()
        self._changed |= dict.fromkeys(held_open)
        return revisions

    def _scene_for(self, observer: Observer, view: View) -> Scene:
        def suits(scene: Scene) -> bool:
            return scene.height_kind == view.height_kind and abs(view.utc - scene.now) < IN_STEP_S

        own = self._scene_of.get(view.camera)
        if own and len(own.observers) > 1 and suits(own):
            return own
        others = (scene for scene in self._scene_of.values() if scene is not own)
        scene = next(filter(suits, others), own if own and suits(own) else None)
        scene = self._scene_of[view.camera] = scene or Scene(view.height_kind, view.utc, self._changed)
        if own:
            own.observers.remove(observer)
        scene.observers.append(observer)
        return scene

    def _leave(self, observer: Observer) -> None:
        del self._observers[observer.name]
        self._scene_of.pop(observer.name).observers.remove(observer)

    def _sweep(self) -> None:
        self._swept = self._clock
        for thing in [thing for thing in self._changed if not thing.parts]:
            del self._changed[thing]
        for trail, heard in list(self._heard.items()):
            if self._clock - heard > (ABANDONED_S if trail.part else FORGET_S):
                if trail.part:
                    self._close(trail.camera, trail.part.event.id)
                trail.thing.trails.remove(trail)
                del self._heard[trail]
        for observer in list(self._observers.values()):
            observer.trails = {track: each for track, each in observer.trails.items() if each in self._heard}
            if not observer.trails and self._clock - observer.clock > FORGET_S:
                self._leave(observer)


def _fixes(observer: Observer, scene: Scene) -> dict[int, Fix]:
    placed = [
        (track, trail, meeting, spot)
        for track, trail in observer.in_view.items()
        if (meeting := scene.meeting_of.get(trail)) and (spot := meeting.locate(trail, observer.utc))
    ]
    if not placed:
        return {}
    places = np.array(from_ecef(np.array([spot.point for *_, spot in placed]))).T.tolist()
    fixes = {}
    for (track, trail, meeting, spot), (lat, lon, height_m) in zip(placed, places, strict=True):
        speed = heading = None
        if meeting.velocity:
            east, north = observer.east_and_north(meeting.velocity)
            speed = math.hypot(east, north)
            heading = (
                math.degrees(math.atan2(east, north)) % 360 if speed >= LEAST_SPEED_FOR_HEADING_M_S else None
            )
        fixes[track] = Fix(lat, lon, height_m, spot.error_m, speed, heading, trail.is_alerted_elsewhere)
    return fixes
