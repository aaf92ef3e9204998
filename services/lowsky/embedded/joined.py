"""Holds a site's events until they are final: joined across its cameras, closed, and with their evidence."""

from dataclasses import replace

from lowsky.core.messages import Event, Update
from lowsky.fusion.site.site import Revision, Site


class JoinedEvents:
    def __init__(self) -> None:
        self.site = Site()
        self._closed: dict[str, Event] = {}  # by id, as the site last told them
        self._evidence: dict[str, tuple[str, ...]] = {}
        self._ended: set[str] = set()  # sources

    def note(self, source: str, update: Update) -> list[Event]:
        """Takes one camera's update. Returns its alerts, less those for things that have alerted already."""
        for event in (*update.opened, *update.moved):
            self._keep(self.site.revise(source, event, closed=False))
        alerts = []
        for event in update.alerted:
            self._keep(revisions := self.site.revise(source, event, closed=False))
            if not any(told.id == event.id and told.merged_into for _, told, _ in revisions):
                alerts.append(event)
        for event in update.closed:
            self._keep(self.site.revise(source, event, closed=True))
        return alerts

    def add_evidence(self, events: list[Event]) -> None:
        self._evidence.update((event.id, event.evidence) for event in events)

    def expect_no_more(self, source: str) -> None:
        self._ended.add(source)

    def finish(self) -> None:
        self._keep(self.site.finish())

    def take_complete(self) -> list[Event]:
        """Each object's events come together, the main one first."""
        objects: dict[str, list[Event]] = {}
        for event in self._closed.values():
            objects.setdefault(event.merged_into or event.id, []).append(event)
        complete = []
        for main, views in objects.items():
            if main in self._closed and all(e.id in self._evidence or e.source in self._ended for e in views):
                for event in sorted(views, key=lambda event: event.id != main):
                    del self._closed[event.id]
                    complete.append(replace(event, evidence=self._evidence.pop(event.id, ())))
        return complete

    def _keep(self, revisions: list[Revision]) -> None:
        for _, event, closed in revisions:
            if closed:
                self._closed[event.id] = event
            else:
                self._closed.pop(event.id, None)
