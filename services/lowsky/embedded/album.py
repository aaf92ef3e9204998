"""Takes a still picture of the sky through the stages, and words any picture's news."""

from dataclasses import replace
from pathlib import Path

from lowsky.archive.portraits import Portraits
from lowsky.core.errors import SourceError
from lowsky.core.messages import Event, Scan, Update
from lowsky.embedded.finder import Finder
from lowsky.embedded.records import DetectionRecord, Job, News, Outcome
from lowsky.fusion.glance import glance
from lowsky.telemetry.photo import read_photo
from lowsky.video.sources import Source
from lowsky.video.still import Still


def look_at_sky(job: Job, finder: Finder) -> News:
    source, path = job.source, Path(job.source.addresses[0])
    try:
        photo, still = read_photo(path), Still.read(path, source.name)
        bgr = still.bgr()
    except SourceError as error:
        return News(outcome_of(source, error))
    scan = Scan(0, 0.0, still.size_wh, None, {}, None, photo.utc, photo.pose)
    update = glance(source.name, job.settings, finder.manifest, scan, finder.find(bgr))
    portraits = Portraits(job.evidence_in)
    portraits.see(source.name, still.bgr, update)
    return news_of(outcome_of(source), update, portraits)


def outcome_of(source: Source, error: SourceError | None = None) -> Outcome:
    outcome = Outcome(source.name, live=False, photo=True, frame_count=1)
    if error:
        return replace(outcome, status="failed", error=str(error))
    return replace(outcome, status="finished", frames=1)


def news_of(outcome: Outcome, update: Update, portraits: Portraits) -> News:
    seen = [DetectionRecord.of(outcome.source, replace(s, frame=0, time=0.0)) for s in update.sightings]
    alerts = [_timeless(replace(event, source=outcome.source)) for event in update.alerted]
    return News(outcome, seen, alerts, [portraits.close(_timeless(event)) for event in update.closed])


def _timeless(event: Event) -> Event:
    """Its source is one picture, in which no time passes."""
    return replace(event, start=0.0, end=0.0, alert_time=None if event.alert_time is None else 0.0)
