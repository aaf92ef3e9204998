"""Fuses the cameras of one site in the run's own process, while their workers do everything else.

Recordings are fused in order of their frames' times, so the result doesn't depend on which worker is faster.
Live cameras never wait for each other.
"""

import math
from collections import deque
from collections.abc import Hashable
from dataclasses import replace
from functools import partial
from threading import Condition

from lowsky.core.messages import Detection, Event, Scan, Update
from lowsky.embedded.joined import JoinedEvents
from lowsky.embedded.records import Batch, Fuse, Job, News
from lowsky.fusion.fusion import Fusion

LEAD_S = 3.0  # how far a recording may be read ahead of the slowest one


def seat_cameras(jobs: list[Job]) -> list[tuple[deque[Job], Seat]]:
    """For each camera, its jobs in order of time, and its seat at its site's hub."""
    sites: dict[Hashable, dict[Hashable, deque[Job]]] = {}
    for job in sorted(jobs, key=_start_utc):
        sites.setdefault((job.site, job.source.live), {}).setdefault(job.camera, deque()).append(job)
    seated = []
    for cameras in sites.values():
        hub = Hub()
        seated += [(queue, Seat(hub, queue[0].source.live)) for queue in cameras.values()]
    return seated


class Hub:
    def __init__(self) -> None:
        self.seats: list[Seat] = []
        self.events = JoinedEvents()
        self.changed = Condition()

    def advance(self) -> None:
        while (seat := min(self.seats, key=lambda seat: seat.turn)).waiting:
            seat.step()
        self.changed.notify_all()


class Seat:
    """One camera's end of a hub. Its thread calls `begin` and `settle` for each job, and then `leave`."""

    def __init__(self, hub: Hub, live: bool) -> None:
        hub.seats.append(self)
        self.waiting: deque[tuple[Scan, list[Detection]]] = deque()
        self._hub, self._live = hub, live
        self._reached = -math.inf  # UTC; it has nothing earlier still to give
        self._source = ""
        self._fusion: Fusion | None = None
        self._fused: list[Update] = []
        self._ending = self._gone = False

    @property
    def turn(self) -> float:
        if self.waiting:
            return self.waiting[0][0].utc or self._reached
        return math.inf if self._live or self._gone else self._reached

    def begin(self, job: Job) -> Fuse:
        with self._hub.changed:
            self._source, self._reached, self._fused = job.source.name, _start_utc(job), []
            self._hub.advance()
        return partial(self._fuse, job)

    def step(self) -> None:
        assert self._fusion
        self._share(self._fusion.process(*self.waiting.popleft()))
        if self._ending and not self.waiting:
            self._finish()

    def settle(self, news: News) -> list[Event]:
        """Takes this camera's events, which now have their evidence. Gives the site's that are complete."""
        with self._hub.changed:
            self._hub.events.add_evidence(news.events)
            if news.outcome.ended:
                self._end_source()
            return self._hub.events.take_complete()

    def leave(self) -> list[Event]:
        with self._hub.changed:
            self._end_source()
            self._gone = True
            self._hub.advance()
            if all(seat._gone for seat in self._hub.seats):
                self._hub.events.finish()
            return self._hub.events.take_complete()

    def _fuse(self, job: Job, batch: Batch) -> list[Update]:
        with self._hub.changed:
            see = self._hub.events.site.see
            self._fusion = self._fusion or Fusion(self._source, job.settings, batch.model, see)
            self.waiting.extend(batch.scans)
            self._ending = batch.last
            if batch.scans:
                self._reached = batch.scans[-1][0].utc or self._reached
            elif batch.last and not self.waiting:
                self._finish()
            self._hub.advance()
            lead_s = -math.inf if batch.last else LEAD_S
            self._hub.changed.wait_for(lambda: not self.waiting or self._reached - self.turn <= lead_s)
            fused, self._fused = self._fused, []
            return fused

    def _end_source(self) -> None:
        self.waiting.clear()  # left by a worker that died
        self._finish()
        self._hub.events.expect_no_more(self._source)

    def _finish(self) -> None:
        fusion, self._fusion = self._fusion, None
        if fusion:
            self._share(fusion.finish())

    def _share(self, update: Update) -> None:
        self._fused.append(replace(update, alerted=self._hub.events.note(self._source, update)))


def _start_utc(job: Job) -> float:
    start = job.settings.camera.start
    return start.timestamp() if start and not job.source.live else -math.inf
