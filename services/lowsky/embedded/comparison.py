"""Compares a patrol's findings with an earlier run's."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from lowsky.core.messages import UNKNOWN, Event, Floats
from lowsky.core.patrol import GONE, NEW, NOT_SEEN_AGAIN, STILL_THERE, Absence, Look
from lowsky.embedded.earlier import Earlier
from lowsky.embedded.records import News
from lowsky.geo.matching import Circles, Likeness, Matcher
from lowsky.geo.outlines import Outlines
from lowsky.geo.route import GEOD
from lowsky.geo.strips import Indices

STRUCTURES = {"structure", "building", "house", "roof", "shed"}
ANY_MACHINE = "machine"


class _Flight:
    """The placed findings of one earlier flight. They share its bias, and no two are the same thing."""

    def __init__(self, findings: list[Absence], is_carried: bool) -> None:
        self.findings, self.is_carried = findings, is_carried
        self.matcher = Matcher(_circles(findings))
        self.found_again: set[int] = set()
        self.shifts: list[complex] = []
        self._labels, self._kinds = np.unique([each.label for each in findings], return_inverse=True)

    def likeness(self, events: Sequence[Event], taken: Sequence[int] = ()) -> Likeness:
        labels, kinds = np.unique([event.label for event in events], return_inverse=True)
        table = np.array([[_likeness(label, other) for other in self._labels] for label in labels])

        def of(present: Indices, earlier: Indices) -> Floats:
            return np.asarray(table[kinds[present], self._kinds[earlier]] * ~np.isin(earlier, taken))

        return of


class Comparison:
    def __init__(self, earlier: Earlier) -> None:
        self._unplaced = [each for each in (*earlier.found, *earlier.carried) if each.lat is None]
        flights = defaultdict(list)
        for is_carried, findings in enumerate((earlier.found, earlier.carried)):
            for each in findings:
                if each.lat is not None:
                    flights[bool(is_carried), each.last_seen, each.id.rpartition("-")[0]].append(each)
        self._flights = [_Flight(findings, is_carried) for (is_carried, *_), findings in flights.items()]

    def sieve(self, live: bool) -> Sieve:
        return Sieve(self._flights, live)

    def absent(self, looks: Sequence[Look]) -> list[Absence]:
        """The earlier findings that this run didn't find. One is gone if all of its circle was searched."""
        missed, circles = [], []
        for flight in self._flights:
            if left := [each for at, each in enumerate(flight.findings) if at not in flight.found_again]:
                missed += left
                circles.append(_shifted(_circles(left), max(flight.shifts, key=abs, default=0j)))
        searched = Outlines([look.footprint.searched for look in looks])
        gone = searched.hold(*np.concatenate(circles, axis=1)).tolist() if missed else []
        fates = zip([*missed, *self._unplaced], gone + [False] * len(self._unplaced), strict=True)
        return [replace(each, change=GONE if is_gone else NOT_SEEN_AGAIN) for each, is_gone in fates]


class Sieve:
    """Marks one flight's findings, and keeps back the alerts of structures that may be known.

    Pairs are surest when all the findings are in, so a recorded flight's events wait for its end.
    """

    def __init__(self, flights: list[_Flight], live: bool) -> None:
        self._flights, self._live = flights, live
        self._taken: dict[_Flight, list[int]] = defaultdict(list)
        self._alerts: dict[str, Event] = {}
        self._events: dict[str, Event] = {}

    def sift(self, news: News) -> News:
        self._alerts |= {alert.id: alert for alert in news.alerts if self._may_be_known(alert)}
        alerts = [alert for alert in news.alerts if alert.id not in self._alerts]
        for event in news.events:
            self._events.setdefault(event.id, event)  # a crash reports the alerts once more
        late, events = self._settle() if self._live else ([], [])
        return replace(news, alerts=alerts + late, events=events)

    def close(self) -> tuple[list[Event], list[Event]]:
        """The alerts and the events that are left. After a crash, an alert stands in for its event."""
        self._events |= {id: alert for id, alert in self._alerts.items() if id not in self._events}
        return self._settle()

    def _may_be_known(self, alert: Event) -> bool:
        if alert.lat is None or not _is_structure(alert.label):
            return False
        links = (each.matcher.links(_circles([alert]), each.likeness([alert])) for each in self._flights)
        return any(len(each.gaps) for each in links)

    def _settle(self) -> tuple[list[Event], list[Event]]:
        closed, self._events = sorted(self._events.values(), key=lambda event: event.track), {}
        known, alerts, events = self._recognise(closed), [], []
        for event in closed:
            before, alert = known.get(event.id), self._alerts.pop(event.id, None)
            change, first_seen = (STILL_THERE, before.first_seen) if before else (NEW, None)
            is_silent = alert and before and _is_structure(before.label)
            alert_time = None if is_silent else event.alert_time
            events.append(replace(event, change=change, first_seen=first_seen, alert_time=alert_time))
            if alert and not is_silent:
                alerts.append(replace(alert, change=change, first_seen=first_seen))
        return alerts, events

    def _recognise(self, events: list[Event]) -> dict[str, Absence]:
        """Two flights of the last run may both have seen a thing. What it carried forward, neither did."""
        known: dict[str, Absence] = {}
        for flight in self._flights:
            placed = [e for e in events if e.lat is not None and not (flight.is_carried and e.id in known)]
            if not placed:
                continue
            pairs, shift = flight.matcher.match(
                _circles(placed), flight.likeness(placed, self._taken[flight])
            )
            self._taken[flight] += pairs.values()
            flight.found_again.update(pairs.values())
            flight.shifts.append(shift)
            known = {placed[one].id: flight.findings[other] for one, other in pairs.items()} | known
        return known


def _is_structure(label: str) -> bool:
    return label.lower() in STRUCTURES


def _likeness(label: str, other: str) -> float:
    """A machine where a house stood is news, and so is an excavator where a truck did."""
    if label == other:
        return 1.0
    structures = _is_structure(label) + _is_structure(other)
    is_vague = UNKNOWN in (label, other) or (ANY_MACHINE in (label, other) and not structures)
    return 0.5 if is_vague or structures == 2 else 0.0


def _circles(events: Sequence[Event]) -> Circles:
    return Circles(*np.array([(event.lat, event.lon, event.error_m or 0) for event in events], float).T)


def _shifted(circles: Circles, shift: complex) -> Circles:
    bearings = np.full(len(circles.lats), 90 - np.angle(shift, deg=True))
    lons, lats, _ = GEOD.fwd(circles.lons, circles.lats, bearings, np.full_like(bearings, abs(shift)))
    return Circles(np.atleast_1d(lats), np.atleast_1d(lons), circles.errors_m)
