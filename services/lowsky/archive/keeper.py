"""Keeps the bucket in step with the index: writes each event's newest manifest, and applies retention."""

import time
from threading import Event as Flag

from prometheus_client import Counter, Gauge

from lowsky.bus.events import EventIndex
from lowsky.core.errors import AwayError
from lowsky.core.logs import logger
from lowsky.store.records import Records
from lowsky.v1.events_pb2 import EventFilter

DAY_S = 86_400
LONGEST_SWEEP_PAUSE_S = 600
UNSAVED = Gauge("lowsky_archive_unsaved_events", "Events whose newest revision is not in the bucket yet.")
STORE_UP = Gauge("lowsky_archive_store_up", "Whether the last write to the store succeeded.")
EXPIRED = Counter("lowsky_archive_expired_events", "Events that retention deleted.")


class Keeper:
    """Any number may work at once."""

    def __init__(self, index: EventIndex, records: Records, retention_days: float) -> None:
        self._index, self._records = index, records
        self._retention_s = retention_days * DAY_S
        self._swept = -float("inf")
        self._store_up = True

    def work(self, stop: Flag) -> None:
        while not stop.wait(0.5):
            UNSAVED.set(self._index.count_unsaved())
            try:
                self.save()
                if time.monotonic() - self._swept >= min(self._retention_s / 10, LONGEST_SWEEP_PAUSE_S):
                    self.expire(time.time())
                    self._swept = time.monotonic()
                self._store_up = True
            except AwayError as error:
                if self._store_up:
                    logger().warning("the store is away; evidence waits on disk", reason=str(error))
                self._store_up = False
            STORE_UP.set(self._store_up)

    def save(self) -> None:
        while events := self._index.unsaved(100):
            for event in events:
                self._records.save(event)
                self._index.mark_saved(event)

    def expire(self, now: float) -> None:
        old, limit = EventFilter(with_merged=True), now - self._retention_s
        old.until.FromMilliseconds(round(limit * 1000))
        for event in self._index.matching(old):
            is_kept = event.held or event.silencing  # or its dismissal could never be undone
            due = event.closed and not is_kept and event.recorded_at.ToMilliseconds() / 1000 < limit
            if due and not self._records.is_held(event.id):  # the bucket has the last word on holds
                self._index.doom(event)
        for event_id, clips in self._index.doomed():
            self._records.delete(event_id, clips)
            EXPIRED.inc()
            self.save()  # a long sweep must not hold new events back
