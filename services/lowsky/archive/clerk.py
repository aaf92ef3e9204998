"""Keeps a desk supplied: reads its log, spools its footage, and runs its slow work in a thread."""

import errno
import math
import threading
import time
from collections import deque

from google.protobuf.message import DecodeError

from lowsky.archive.desk import Desk, Workplace
from lowsky.archive.dossier import MARGIN
from lowsky.bus import log
from lowsky.bus.connection import BusError
from lowsky.bus.leases import FencedError, Lease
from lowsky.bus.worker import bury
from lowsky.core.cores import give_way
from lowsky.core.logs import logger
from lowsky.v1.bus_pb2 import LogEntry

FOOTAGE_DELAY_S = 1.5  # a live feed's packets reach the bus up to this long after its frames
MOST_WAITING = 1000  # entries in memory; the rest wait in Redis
NICENESS = 10


class Clerk:
    def __init__(self, place: Workplace, lease: Lease) -> None:
        self.lease = lease
        self.cursor = b"0"
        self.spent = False  # it has finished or failed, and another may take its place
        self.waiting: deque[tuple[float, bytes, LogEntry]] = deque()
        self._place = place
        self._desk = Desk(place, lease)
        self._thread: threading.Thread | None = None
        self._spool_from: float | None = None
        self._spooled = True  # an earlier process may have left some

    @property
    def busy(self) -> bool:
        return bool(self._thread and self._thread.is_alive())

    @property
    def has_work(self) -> bool:
        return self.busy or bool(self.waiting or self._desk.cases)

    @property
    def backlog(self) -> int:
        """Events whose evidence is not complete."""
        return len(
            {*self._desk.cases, *(t.event.id for _, _, entry in list(self.waiting) for t in entry.trails)}
        )

    def receive(self, cursor: bytes, message: bytes) -> None:
        self.cursor = cursor
        try:
            entry = LogEntry.FromString(message)
        except DecodeError as error:
            self._bury(cursor, message, error)
            return
        self.waiting.append((time.monotonic() + FOOTAGE_DELAY_S * (not entry.finite), cursor, entry))
        if not entry.finite and entry.trails:
            needed = min(trail.event.start for trail in entry.trails) - MARGIN
            self._spool_from = min(needed, needed if self._spool_from is None else self._spool_from)

    def step(self, log_ended: bool) -> None:
        if self.has_work and self._spool_from is not None:
            self._spooled = True
            try:
                self._desk.spool.fetch(self._spool_from)
            except BusError:
                pass  # what it held is lost, or will still be there
            except Exception as error:  # one feed's fault must not reach the others
                logger().warning("footage not spooled", feed=self.lease.record.feed.id, reason=repr(error))
        elif not self.has_work and self._spooled and not self.spent:
            self._desk.spool.forget(math.inf)
            self._spool_from, self._spooled = None, False
        ready = self.waiting[0][0] <= time.monotonic() if self.waiting else log_ended
        if ready and not self.busy and not self.spent:
            self._thread = threading.Thread(
                target=self._work, args=(time.monotonic(),), name="desk", daemon=True
            )
            self._thread.start()

    def close(self) -> None:
        self._desk.close()

    def _work(self, spooled: float) -> None:
        give_way(NICENESS)
        self._desk.expect_entries()
        try:
            if not self.waiting:
                self._desk.finish()
                self.spent = True
            while self.waiting and self.waiting[0][0] <= spooled and not self.lease.lost:
                self._take(*self.waiting[0][1:])
                self.waiting.popleft()
        except Exception as error:
            if not isinstance(error, FencedError):
                logger().warning(
                    "archive starts the feed afresh", feed=self.lease.record.feed.id, reason=repr(error)
                )
                time.sleep(1)
            self.spent = True

    def _take(self, cursor: bytes, entry: LogEntry) -> None:
        try:
            self._desk.take(cursor, entry)
        except BusError, FencedError:
            raise
        except Exception as error:
            if getattr(error, "errno", None) not in (errno.ENOSPC, errno.EDQUOT, errno.ENOENT):
                self._bury(cursor, entry.SerializeToString(), error)
            raise

    def _bury(self, cursor: bytes, message: bytes, error: Exception) -> None:
        bury(self._place.bus, "archive", message, repr(error), self.lease.record.feed.id)
        self._place.leases.report([(self.lease, [log.drop(self.lease.uid, cursor)])])
