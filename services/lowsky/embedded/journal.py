"""Gathers one source's results and sends them a few times a second, so that a frame costs no message."""

import time
from collections.abc import Callable
from dataclasses import replace
from datetime import UTC, datetime

from lowsky.core.messages import Event, Update
from lowsky.embedded.records import DetectionRecord, News, Outcome

NEWS_INTERVAL_S = 0.2  # alerts, and results of live feeds, don't wait for it
GAP_S = 2.0  # a live feed that is silent for longer was not being watched


class Journal:
    def __init__(self, outcome: Outcome, tell: Callable[[News], None]) -> None:
        self.outcome = outcome
        self._tell = tell
        self._unsent = News(outcome)
        self._due = 0.0
        self._last_time = 0.0
        self._last_arrival = time.monotonic()

    def add_frame(self, frame_time: float, shed: int) -> None:
        outcome = self.outcome
        if not outcome.frames:
            outcome.started = datetime.now(UTC).isoformat(timespec="milliseconds")
        step = frame_time - self._last_time
        if outcome.live and step > GAP_S:
            outcome.missed_seconds = round(outcome.missed_seconds + step, 3)
        # A frame stays on show for about as long as the one before it did.
        outcome.seconds = round(frame_time - outcome.missed_seconds + min(step, 0.1), 3)
        outcome.frames += 1
        outcome.shed = shed
        self._last_time, self._last_arrival = frame_time, time.monotonic()

    def end_frames(self) -> None:
        silence = time.monotonic() - self._last_arrival
        if self.outcome.live and silence > GAP_S:
            self.outcome.missed_seconds = round(self.outcome.missed_seconds + silence, 3)

    def add_update(self, update: Update) -> None:
        source = self.outcome.source
        self._unsent.detections.extend(DetectionRecord.of(source, seen) for seen in update.sightings)
        if update.alerted:
            self._unsent.alerts.extend(update.alerted)
            self.send()  # before any time goes into evidence

    def add_events(self, events: list[Event]) -> None:
        self._unsent.events.extend(events)

    def send_if_due(self) -> None:
        urgent = self.outcome.live and (self._unsent.detections or self._unsent.events)
        if urgent or time.monotonic() >= self._due:
            self.send()

    def send(self) -> None:
        news, self._unsent = self._unsent, News(self.outcome)
        self._tell(replace(news, outcome=replace(self.outcome)))
        self._due = time.monotonic() + NEWS_INTERVAL_S
