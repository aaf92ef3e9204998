"""Counts events and alerts for Prometheus.

Each series starts at 0 before it is needed. Otherwise its first rise, which may be the night's only alert,
would show in no rate.
"""

from collections.abc import Iterable

from prometheus_client import Counter

from lowsky.core.messages import UNKNOWN
from lowsky.core.rule_settings import SEVERITIES
from lowsky.v1.events_pb2 import Event

NO_SEVERITY = "none"
FEED_EVENTS = Counter("lowsky_feed_events", "Events that have opened.", ["feed"])
FEED_ALERTS = Counter("lowsky_feed_alerts", "Alerts that were raised.", ["feed"])
# These two have no feed, so they outlast an upload that is over between two scrapes.
ALERTS = Counter("lowsky_alerts", "Alerts, by their severity when they were raised.", ["severity"])
CLOSED = Counter("lowsky_closed_events", "Events that have closed, but for merged ones.", ["label"])


def begin_feed(feed: str) -> None:
    FEED_EVENTS.labels(feed)
    FEED_ALERTS.labels(feed)
    for severity in (NO_SEVERITY, *SEVERITIES):
        ALERTS.labels(severity)


def end_feed(feed: str) -> None:
    FEED_EVENTS.remove(feed)
    FEED_ALERTS.remove(feed)


def expect_labels(labels: Iterable[str]) -> None:
    for label in (UNKNOWN, *labels):
        CLOSED.labels(label)


def count_revision(before: Event | None, event: Event) -> None:
    if before is None:
        FEED_EVENTS.labels(event.feed).inc()
        before = Event()
    if event.HasField("alert_time") and not before.HasField("alert_time"):
        FEED_ALERTS.labels(event.feed).inc()
        ALERTS.labels(event.severity or NO_SEVERITY).inc()
    if event.closed and not before.closed and not event.merged_into:
        CLOSED.labels(event.label).inc()
