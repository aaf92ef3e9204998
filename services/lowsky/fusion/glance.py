"""Fusion for one picture of the sky, in which each thing is an event of its own."""

from dataclasses import replace

from lowsky.core.bundle import Manifest
from lowsky.core.messages import Box, Event, Finding, Scan, Sighting, Update
from lowsky.core.settings import Settings
from lowsky.fusion.atlas import Atlas
from lowsky.fusion.fusion import id_prefix
from lowsky.fusion.locator import Locator
from lowsky.fusion.rules import Rules
from lowsky.fusion.standing import Standing


def glance(source: str, settings: Settings, model: Manifest, scan: Scan, findings: list[Finding]) -> Update:
    atlas = Atlas(settings)
    instant = tuple(replace(rule, dwell_s=0) for rule in settings.rules)  # a picture can't rule a stay out
    rules = Rules(replace(settings, rules=instant), model.classes, atlas)
    sightings = [
        Sighting(0, 0.0, found.label, round(found.score, 3), _rounded(found.box), track)
        for track, found in enumerate(findings, 1)
    ]
    places = Locator(source, settings.camera, atlas, None).locate(scan, sightings)
    update, prefix = Update(0.0), id_prefix(source, source)
    least_sure = model.thresholds.at(settings.fusion.sensitivity).alert
    for seen, located in zip(sightings, places, strict=True):
        standing = Standing(rules.watch())
        update.sightings.append(rules.placed(seen, located.place))
        alerts = standing.see(update.sightings[-1], located, scan.utc, seen.score >= least_sure)
        event = Event(
            f"{prefix}-{seen.track}", source, seen.track, seen.label, seen.score, 0.0, 0.0, **standing.told()
        )
        update.closed.append(replace(event, alert_time=0.0) if alerts else event)
    update.opened.extend(update.closed)
    update.alerted.extend(event for event in update.closed if event.alert_time is not None)
    return update


def _rounded(box: Box) -> Box:
    x, y, width, height = (round(value, 1) for value in box)
    return x, y, width, height
