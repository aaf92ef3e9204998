"""Applies a feed's rules. A condition that can't be ruled out holds, so doubt never silences an alert."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import TYPE_CHECKING

from lowsky.core.messages import Box, Sighting
from lowsky.core.place import Place
from lowsky.core.ranges import holds
from lowsky.core.rule_settings import DAYS, SEVERITIES, Hours, Rule, Severity
from lowsky.core.settings import Settings
from lowsky.fusion.atlas import Atlas

if TYPE_CHECKING:
    from lowsky.fusion.beam import Beam

NOWHERE = Place()
PATROL_BANDS_M: dict[Severity, float] = {"high": 15, "medium": 50, "low": 200}
RECHECK_S = 0.2  # of the map, which costs far more than the rest
LEAVING_S = 1.0  # a shorter slip over a zone's edge doesn't restart the dwell time


@dataclass(frozen=True, slots=True)
class Verdict:
    rule: str | None
    severity: Severity | None
    zone: str | None  # of the rule's zones, the one that it is known to be in

    @property
    def rank(self) -> int:
        return SEVERITIES.index(self.severity) if self.severity else -1


@dataclass(slots=True)
class _Stay:
    """One object within one rule's zones and heights."""

    checked: float = -math.inf
    inside: bool = False
    zone: str | None = None
    since: float | None = None
    left: float | None = None


class Rules:
    def __init__(self, settings: Settings, classes: Sequence[str], atlas: Atlas) -> None:
        settings.check_classes(classes)
        self.atlas = atlas
        self._picture_zones = settings.picture_zones
        self._time_zone = settings.time_zone
        usual = settings.fusion.alert_on
        if usual is None:
            drones = [name for name in classes if name.lower() == "drone" and settings.profile == "sky"]
            usual = tuple(drones or classes)
        bands = PATROL_BANDS_M if settings.profile == "patrol" and atlas.route else {}
        stated = [
            replace(rule, severity=None if rule.bands else rule.severity or "medium")
            for rule in settings.rules
        ]
        rules = stated or [Rule(severity_within_m=bands)]
        self.each = [(rule, frozenset(rule.classes or usual)) for rule in rules]

    def watch(self) -> Watch:
        return Watch(self)

    def placed(self, sighting: Sighting, place: Place) -> Sighting:
        """The sighting with its place, if anything is known of that, and with the picture's zone."""
        if not place.zone and (zones := self.picture_zones_at(sighting.box)):
            place = replace(place, zone=zones[0])
        return replace(sighting, place=place) if place.bearing is not None or place.zone else sighting

    def picture_zones_at(self, box: Box) -> list[str]:
        centre = box[0] + box[2] / 2, box[1] + box[3] / 2
        return [name for name, polygon in self._picture_zones.items() if holds(polygon, *centre)]

    def is_scheduled(self, rule: Rule, utc: float | None) -> bool:
        if not rule.schedule or utc is None or not self._time_zone:
            return True
        from zoneinfo import ZoneInfo

        local = datetime.fromtimestamp(utc, ZoneInfo(self._time_zone))
        return any(_includes(hours, local) for hours in rule.schedule)

    def may_be_within(self, rule: Rule, sighting: Sighting, beam: Beam | None) -> tuple[bool, str | None]:
        """Whether it may be within the rule's heights and zones, and the zone that it is known to be in."""
        place, band = sighting.place or NOWHERE, rule.above_ground_m
        error, height = place.error_m or 0, place.above_ground_m
        if band and height is not None and not band[0] - error <= height <= band[1] + error:
            return False, None
        span = beam.span(band) if beam else None
        if beam and not span:
            return False, None
        if not rule.zones:
            return True, None
        if pictured := [name for name in self.picture_zones_at(sighting.box) if name in rule.zones]:
            return True, pictured[0]
        zones, mapped = self.atlas.zones, set(rule.zones) - set(self._picture_zones)
        if not (zones and mapped):
            return False, None
        if place.lat is not None and place.lon is not None:
            held = next((name for name in zones.at(place.lat, place.lon) if name in mapped), None)
            return held is not None or not mapped.isdisjoint(zones.at(place.lat, place.lon, error)), held
        return not (beam and span) or not mapped.isdisjoint(beam.crossed(zones, span)), None


class Watch:
    """The rules, for one object."""

    def __init__(self, rules: Rules) -> None:
        self._rules = rules
        self._stays = [_Stay() for _ in rules.each]

    def judge(self, sighting: Sighting, utc: float | None, beam: Beam | None = None) -> Verdict | None:
        """The worst of the rules that hold. `beam` is for a sighting that has a bearing and no position."""
        verdicts = []
        for (rule, classes), stay in zip(self._rules.each, self._stays, strict=True):
            wanted = sighting.label in classes
            # The dwell time runs while the class is still in doubt.
            has_dwelt = (wanted or rule.dwell_s > 0) and self._has_dwelt(rule, stay, sighting, beam)
            if wanted and has_dwelt and self._rules.is_scheduled(rule, utc):
                severity = _by_distance(rule, sighting.place or NOWHERE) if rule.bands else rule.severity
                if severity or not rule.bands:
                    verdicts.append(Verdict(rule.name or None, severity, stay.zone))
        return max(verdicts, key=lambda verdict: verdict.rank, default=None)

    def _has_dwelt(self, rule: Rule, stay: _Stay, sighting: Sighting, beam: Beam | None) -> bool:
        now = sighting.time
        if not 0 < now - stay.checked < RECHECK_S:
            stay.checked = now
            stay.inside, stay.zone = self._rules.may_be_within(rule, sighting, beam)
        if stay.inside:
            stay.since, stay.left = now if stay.since is None else stay.since, None
            return now - stay.since >= rule.dwell_s
        stay.left = now if stay.left is None else stay.left
        if now - stay.left >= LEAVING_S:
            stay.since = None
        return False


def _by_distance(rule: Rule, place: Place) -> Severity | None:
    nearest_m = (place.distance_m or 0) - (place.error_m or 0)
    return next((severity for severity, within_m in rule.bands if nearest_m <= within_m), None)


def _includes(hours: Hours, local: datetime) -> bool:
    (start, end), day = hours.seconds, local.weekday()
    second = local.hour * 3600 + local.minute * 60 + local.second
    if start < end:
        return DAYS[day] in hours.days and start <= second < end
    return (DAYS[day] in hours.days and second >= start) or (DAYS[day - 1] in hours.days and second < end)
