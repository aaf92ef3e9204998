"""The fusion stage of a patrol: one event for each object on the ground, however many pictures show it."""

import math
from collections import deque
from dataclasses import replace
from itertools import count

from lowsky.core.bundle import Manifest
from lowsky.core.messages import UNKNOWN, Detection, Event, Scan, Sighting, Update
from lowsky.core.ranges import holds
from lowsky.core.settings import Settings
from lowsky.fusion.atlas import Atlas
from lowsky.fusion.fusion import id_prefix
from lowsky.fusion.recognition import pair_by_pixels, recognise
from lowsky.fusion.rules import Rules
from lowsky.fusion.sizes import is_possible
from lowsky.fusion.spot import Spot, spots_of
from lowsky.fusion.standing import NEWS_S
from lowsky.fusion.thing import Thing
from lowsky.fusion.track import Alert

MEMORY_S = 1800.0  # about one battery: until then, another pass may find the object again
UNPLACED_MEMORY_S, UNPLACED_MEMORY_LOOKS = 3.0, 2  # whichever is longer
MOST_THINGS = 2000
NEWS_M = 2.0


class Survey:
    """One feed's survey. What it says of a picture rests on that picture and earlier ones alone."""

    def __init__(self, source: str, settings: Settings, model: Manifest, atlas: Atlas | None = None) -> None:
        self._atlas = atlas or Atlas(settings)
        self._rules = Rules(settings, model.classes, self._atlas)
        self._source, self._id_prefix = source, id_prefix(source, source)
        self._camera, self._model = settings.camera, model
        self._things: dict[int, Thing] = {}  # by track, the longest unseen first
        self._unplaced: list[Thing] = []
        self._tracks = count(1)
        self._time = 0.0
        self._look_times: deque[float] = deque(maxlen=UNPLACED_MEMORY_LOOKS + 1)
        self._least_sure = model.thresholds.at(settings.fusion.sensitivity).alert
        self._ignored = settings.gate.ignore
        self._is_video = False

    def process(self, scan: Scan, detections: list[Detection]) -> Update:
        self._time = scan.time
        update = Update(scan.time)
        if not scan.looked:
            self._is_video = True
            return update
        self._look_times.append(scan.time)
        spots = self._spots(scan, detections)
        placed = [spot for spot in spots if spot.point is not None]
        unplaced = [spot for spot in spots if spot.point is None]
        for group, known in (
            (placed, recognise(placed, self._things.values(), scan.time)),
            (unplaced, self._in_picture(unplaced, scan)),
        ):
            for number, spot in enumerate(group):
                self._see(known.get(number), spot, scan, update)
        update.closed.extend(map(self._event, self._forget()))
        return update

    def finish(self) -> Update:
        """Close every open event."""
        things, self._things, self._unplaced = self._things, {}, []
        return Update(self._time, closed=[self._event(things[track]) for track in sorted(things)])

    def _spots(self, scan: Scan, detections: list[Detection]) -> list[Spot]:
        found = [each for each in detections if each.flying >= self._model.thresholds.box]
        pose, classes = self._camera.complete(scan.pose), self._model.classes
        return [
            spot
            for spot in spots_of(found, pose, scan.size_wh, self._atlas.ground)
            if not any(holds(polygon, spot.pixel.real, spot.pixel.imag) for polygon in self._ignored)
            and (
                not self._model.ground_m or is_possible(classes[spot.detection.classes.argmax()], spot, pose)
            )
        ]

    def _is_remembered(self, unplaced: Thing) -> bool:
        return unplaced.seen >= min(self._time - UNPLACED_MEMORY_S, self._look_times[0])

    def _in_picture(self, spots: list[Spot], scan: Scan) -> dict[int, Thing]:
        """Without places, only a video's frames can be joined: two photos may show anything."""
        things = [thing for thing in self._unplaced if self._is_remembered(thing)]
        return pair_by_pixels(spots, things, scan.size_wh[0]) if self._is_video else {}

    def _see(self, known: Thing | None, spot: Spot, scan: Scan, update: Update) -> None:
        thing = known or Thing(next(self._tracks), spot, scan.time, self._rules.watch())
        self._things[thing.track] = self._things.pop(thing.track, thing)
        if not known and spot.point is None:
            self._unplaced.append(thing)
        thing.see(spot, scan.time)
        thing.place = self._atlas.place(thing.place)
        x, y, width, height = (round(float(value), 1) for value in spot.detection.box)
        box, place = (x, y, width, height), thing.place
        if not place.zone and (zones := self._rules.picture_zones_at(box)):
            place = thing.place = replace(place, zone=zones[0])
        label = self._label(thing)
        sighting = Sighting(scan.frame, scan.time, label, thing.score, box, thing.track, place, spot.length_m)
        update.sightings.append(sighting)

        verdict = thing.watch.judge(sighting, scan.utc)
        is_sure = thing.looks > 1 or thing.score >= self._least_sure
        if verdict and is_sure and (not thing.verdict or verdict.rank >= thing.verdict.rank):
            thing.verdict = verdict
        if not known:
            update.opened.append(self._event(thing))
        if thing.verdict and not thing.alert:
            thing.alert = Alert(scan.time, sighting.label, sighting.score)
            update.alerted.append(self._event(thing))
        elif known and self._is_news(thing):
            update.moved.append(self._event(thing))

    def _is_news(self, thing: Thing) -> bool:
        time, point, verdict = thing.told
        has_moved = point is not None and thing.point is not None and math.dist(point, thing.point) > NEWS_M
        return verdict != thing.verdict or (has_moved and self._time - time >= NEWS_S)

    def _forget(self) -> list[Thing]:
        gone = [thing for thing in self._unplaced if not self._is_remembered(thing)]
        self._unplaced = [thing for thing in self._unplaced if self._is_remembered(thing)]
        for thing in gone:
            del self._things[thing.track]
        for thing in list(self._things.values()):
            if len(self._things) <= MOST_THINGS and self._time - thing.seen <= MEMORY_S:
                break
            if thing.point is not None:
                gone.append(self._things.pop(thing.track))
        return gone

    def _label(self, thing: Thing) -> str:
        shares = thing.shares
        return (
            self._model.classes[shares.argmax()] if shares.max() >= self._model.thresholds.named else UNKNOWN
        )

    def _event(self, thing: Thing) -> Event:
        thing.told = self._time, thing.point, thing.verdict
        alert, verdict = thing.alert, thing.verdict
        label, score = self._label(thing), thing.score
        if alert and alert.label != label:
            label, score = alert.label, alert.score
        place = replace(thing.place, zone=verdict.zone) if verdict and verdict.zone else thing.place
        return Event(
            id=f"{self._id_prefix}-{thing.track}",
            source=self._source,
            track=thing.track,
            label=label,
            score=score,
            start=thing.start,
            end=thing.end,
            alert_time=alert.time if alert else None,
            rule=verdict.rule if verdict else None,
            severity=verdict.severity if verdict else None,
            **place.place_fields(),
        )
