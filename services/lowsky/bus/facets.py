"""An event's facets are the lists of the index that it is in. A filter asks for some of them.

lua/index.lua joins fusion's facets, the verdict's and the hold just as `facets_of` does.
"""

from collections.abc import Iterable
from urllib.parse import quote

from lowsky.core.rule_settings import SEVERITIES
from lowsky.v1.events_pb2 import VERDICT_UNSPECIFIED, Event, EventFilter

UNMERGED = "unmerged"


def seen_facets(event: Event) -> list[str]:
    """Those that are fusion's to say, but for the label, which an operator may overrule."""
    reached = SEVERITIES[: SEVERITIES.index(event.severity) + 1] if event.severity in SEVERITIES else ()
    named = [f"feed:{event.feed}", *(f"severity:{each}" for each in reached)]
    maybe = {"alert": event.HasField("alert_time"), UNMERGED: not event.merged_into, _zone(event): event.zone}
    return ["all", *named, *(facet for facet, value in maybe.items() if value)]


def verdict_facets(event: Event) -> list[str]:
    return [f"verdict:{event.verdict}", *["silencing"] * event.silencing]


def facets_of(event: Event) -> list[str]:
    states = [*["held"] * event.held, *["unacknowledged"] * (not event.acknowledged)]
    return [*seen_facets(event), f"label:{event.label}", *verdict_facets(event), *states]


def wanted_facets(wanted: EventFilter) -> list[str]:
    asked = [
        (f"feed:{wanted.feed}", wanted.feed),
        (f"label:{wanted.label}", wanted.label),
        (f"severity:{wanted.severity}", wanted.severity),
        (_zone(wanted), wanted.zone),
        ("alert", wanted.only_alerts),
        ("held", wanted.only_held),
        (UNMERGED, not wanted.with_merged),
        ("unacknowledged", wanted.only_unacknowledged),
        (f"verdict:{wanted.verdict}", wanted.verdict),
        (f"verdict:{VERDICT_UNSPECIFIED}", wanted.only_without_verdict),
        ("silencing", wanted.only_silencing),
    ]
    return [facet for facet, value in asked if value] or ["all"]


def matches(event: Event, wanted: EventFilter, facets: Iterable[str] | None = None) -> bool:
    started = event.started_at.ToMicroseconds()
    return (
        set(facets_of(event) if facets is None else facets).issuperset(wanted_facets(wanted))
        and (not wanted.HasField("since") or started >= wanted.since.ToMicroseconds())
        and (not wanted.HasField("until") or started < wanted.until.ToMicroseconds())
    )


def concerns(event: Event, before: list[str], wanted: EventFilter) -> bool:
    """Whether a watch hears of a revision: it matches, or it did until it was merged or reviewed."""
    is_merge = bool(event.merged_into) and UNMERGED in before
    return matches(event, wanted) or ((is_merge or bool(event.reviews)) and matches(event, wanted, before))


def _zone(of: Event | EventFilter) -> str:
    return f"zone:{quote(of.zone)}"  # a name from a map file may hold a line break, which parts facets
