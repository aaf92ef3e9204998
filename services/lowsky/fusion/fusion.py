"""The fusion stage: sightings for each frame, one event for each object, and alerts."""

import hashlib
import re
from pathlib import PurePath

from lowsky.core.bundle import Manifest
from lowsky.core.messages import UNKNOWN, Detection, Event, Scan, Sighting, Update
from lowsky.core.settings import Settings
from lowsky.fusion.atlas import Atlas
from lowsky.fusion.locator import Located, Locator, See
from lowsky.fusion.quiet import Quiet
from lowsky.fusion.rules import Rules
from lowsky.fusion.standing import Standing
from lowsky.fusion.track import Alert, Track
from lowsky.fusion.tracker import Tracker

LOOKS_TO_OPEN = 4
SECONDS_TO_OPEN = 0.4
LOOKS_TO_ALERT = 7
SECONDS_TO_ALERT = 1.0


class Fusion:
    """One feed's fusion. What it says of a frame rests on that frame and earlier ones alone."""

    def __init__(
        self,
        source: str,
        settings: Settings,
        model: Manifest,
        see: See | None = None,
        atlas: Atlas | None = None,
    ) -> None:
        """`see` joins the feed to the other cameras of its site."""
        atlas = atlas or Atlas(settings)
        self._rules = Rules(settings, model.classes, atlas)
        self._locator = Locator(source, settings.camera, atlas, see)
        self._source = source
        self._id_prefix = id_prefix(source, source)
        self._classes = model.classes
        self._thresholds = model.thresholds.at(settings.fusion.sensitivity)
        self._tracker = Tracker(self._thresholds)
        self.quiet = Quiet()
        self._standings: dict[int, Standing] = {}  # by track
        self._time = 0.0

    def process(self, scan: Scan, detections: list[Detection]) -> Update:
        self._time = scan.time
        update = Update(scan.time)
        update.closed.extend(self._closed(self.quiet.take_dismissed(self._tracker.tracks, scan)))
        tracks = self._tracker.update(scan, detections, self.quiet.hides)
        seen = {track: sighting for track in tracks if (sighting := self._sighting(track, scan))}
        for track, located in zip(seen, self._locator.locate(scan, list(seen.values())), strict=True):
            track.start, track.reported = min(track.start, scan.time), scan.time
            update.sightings.append(self._rules.placed(seen[track], located.place))
            self._confirm(track, located, scan.utc, update)
        update.closed.extend(self._closed(self._tracker.take_ended(scan.time)))
        return update

    def finish(self) -> Update:
        """Close every open event."""
        tracks, self._tracker.tracks = self._tracker.tracks, []
        return Update(self._time, closed=self._closed(tracks))

    def _sighting(self, track: Track, scan: Scan) -> Sighting | None:
        x, y, width, height = track.box(scan.time)
        left, top = round(max(x, 0), 1), round(max(y, 0), 1)
        width = round(min(x + width, scan.size_wh[0]) - left, 1)
        height = round(min(y + height, scan.size_wh[1]) - top, 1)
        if min(width, height) <= 0:
            return None
        label, score = self._label(track.best_class, track.certainty), round(track.score, 3)
        return Sighting(scan.frame, scan.time, label, score, (left, top, width, height), track.id)

    def _confirm(self, track: Track, located: Located, utc: float | None, update: Update) -> None:
        sighting, age = update.sightings[-1], update.time - track.start
        if track.id not in self._standings:
            self._standings[track.id] = Standing(self._rules.watch())
        standing = self._standings[track.id]
        sure = (
            track.looks >= LOOKS_TO_ALERT
            and age >= SECONDS_TO_ALERT
            and (sighting.score >= self._thresholds.alert or sighting.label == UNKNOWN)
        )
        breaks_a_rule = standing.see(sighting, located, utc, sure)
        if not track.opened and track.looks >= LOOKS_TO_OPEN and age >= SECONDS_TO_OPEN:
            track.opened = True
            update.opened.append(self._event(track))
        if breaks_a_rule and not track.alert and not standing.alerted_elsewhere:
            track.alert = Alert(sighting.time, sighting.label, sighting.score)
            update.alerted.append(self._event(track))
        elif track.opened and standing.is_news:
            update.moved.append(self._event(track))

    def _closed(self, ended: list[Track]) -> list[Event]:
        events = [self._event(track) for track in ended if track.opened]
        for track in ended:
            self._standings.pop(track.id, None)
        return events

    def _label(self, best_class: int, certainty: float) -> str:
        return self._classes[best_class] if certainty >= self._thresholds.named else UNKNOWN

    def _event(self, track: Track) -> Event:
        best_class, score = track.verdict()
        label, alert = self._label(best_class, score), track.alert
        if alert:
            label, score = alert.label, max(alert.score, score) if label == alert.label else alert.score
        return Event(
            id=f"{self._id_prefix}-{track.id}",
            source=self._source,
            track=track.id,
            label=label,
            score=round(score, 3),
            start=track.start,
            end=track.reported,
            alert_time=alert.time if alert else None,
            **self._standings[track.id].told(),
        )


def id_prefix(name: str, identity: str) -> str:
    """Readable, safe in a file name, and different for two identities that share a name."""
    stem = re.sub(r"[^A-Za-z0-9_]+", "-", PurePath(name).stem)[:40].strip("-") or "feed"
    return f"{stem}-{hashlib.sha256(identity.encode(errors='backslashreplace')).hexdigest()[:8]}"
