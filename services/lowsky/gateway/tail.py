"""One thread follows the events' revisions for all the watches, which sleep until it wakes them."""

import threading
import time
from collections import OrderedDict
from collections.abc import Iterator

from grpc import ServicerContext
from prometheus_client import Gauge, Histogram

from lowsky.bus.connection import BusError
from lowsky.bus.events import Change, CursorGoneError, EventIndex
from lowsky.core.errors import AwayError
from lowsky.v1.events_pb2 import Event

WAIT_S = 1.0
RETRY_S = 0.25
RECENT_KEPT = 1000
ALERTS_KEPT = 50_000
WATCHES = Gauge("lowsky_gateway_watches", "Open WatchEvents calls.")
ALERT_LATENCY = Histogram(
    "lowsky_alert_latency_seconds",
    "From the deciding frame to the gateway reading its alert.",
    buckets=(0.025, 0.05, 0.075, 0.1, 0.15, 0.2, 0.25, 0.35, 0.5, 1, 2.5, 5, 10, 30),
)


class Tail:
    def __init__(self, index: EventIndex) -> None:
        self._index = index
        self._moved = threading.Condition()
        self._turn = 0  # rises whenever a watch should look again
        self._newest = ""  # nothing while Redis is away
        self._recent: OrderedDict[str, Change] = OrderedDict()  # by the cursor before each
        self._catching_up = threading.Semaphore(8)  # or many watches could take all of Redis's connections
        self._alerted: OrderedDict[str, None] = OrderedDict()
        self._started = time.time()
        self._closed = threading.Event()

    def run(self) -> None:
        cursor = ""
        while not self._closed.is_set():
            try:
                cursor = cursor or self._index.cursor()
                changes = self._index.changes(cursor, WAIT_S if self._newest else 0)
            except CursorGoneError:
                cursor = self._publish("", [])
            except BusError:
                self._publish("", [])
                self._closed.wait(RETRY_S)
            else:
                cursor = self._publish(cursor, changes)
                for change in changes:
                    self._time_alert(change.event)

    def close(self) -> None:
        self._closed.set()
        self._wake()

    def follow(self, cursor: str, context: ServicerContext) -> Iterator[list[Change]]:
        """The revisions after the cursor. The first batch comes at once, and only it may be empty."""
        context.add_callback(self._wake)
        with WATCHES.track_inprogress():
            changes = self._read(cursor)  # Redis, not memory, says whether the cursor is good
            yield changes
            while context.is_active():
                if self._closed.is_set():
                    raise AwayError("the gateway is stopping")
                cursor, turn = changes[-1].cursor if changes else cursor, self._turn
                if changes := self._after(cursor):
                    yield changes
                    continue
                with self._moved:
                    if turn == self._turn and context.is_active() and not self._closed.is_set():
                        self._moved.wait()

    def _after(self, cursor: str) -> list[Change]:
        changes = []
        with self._moved:
            while change := self._recent.get(cursor):
                changes.append(change)
                cursor = change.cursor
            if changes or cursor == self._newest:
                return changes
        return self._read(cursor)

    def _read(self, cursor: str) -> list[Change]:
        with self._catching_up:
            return self._index.changes(cursor)

    def _publish(self, cursor: str, changes: list[Change]) -> str:
        with self._moved:
            for change in changes:
                self._recent[cursor] = change
                cursor = change.cursor
            while len(self._recent) > (RECENT_KEPT if cursor else 0):
                self._recent.popitem(last=False)
            if cursor != self._newest or not cursor:
                self._newest = cursor
                self._wake()
        return cursor

    def _wake(self) -> None:
        with self._moved:
            self._turn += 1
            self._moved.notify_all()

    def _time_alert(self, event: Event) -> None:
        """An alert from before the gateway started, or one whose evidence is in, was first read long ago."""
        at = event.alerted_at.ToMicroseconds() / 1e6
        if at < self._started or event.evidence.complete or event.id in self._alerted:
            return
        ALERT_LATENCY.observe(max(time.time() - at, 0))
        self._alerted[event.id] = None
        if len(self._alerted) > ALERTS_KEPT:
            self._alerted.popitem(last=False)
