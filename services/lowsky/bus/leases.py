"""Shares the feeds among a stage's workers. A lease's fencing token shuts its earlier holders out."""

import secrets
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from prometheus_client import Gauge

from lowsky.bus.connection import Bus, BusError, Command
from lowsky.bus.feeds import FeedRegistry, resurvey
from lowsky.monitor.endpoint import pulse
from lowsky.v1.bus_pb2 import FeedRecord

LEASE_S = 4.0
RENEW_S = 0.5
LEASED = Gauge("lowsky_feeds_leased", "Feeds that this worker holds.", ["stage"])


class FencedError(Exception):
    """The lease has gone to another worker, and nothing was written."""


@dataclass
class Lease:
    record: FeedRecord  # replaced when the feed is updated
    holder: bytes  # the worker and the fencing token
    lost: bool = False

    @property
    def uid(self) -> str:
        return self.record.uid


class Leases:
    def __init__(self, bus: Bus, stage: str, lease_s: float = LEASE_S) -> None:
        self.held: dict[str, Lease] = {}
        self._bus = bus
        self._stage = stage
        self._lease_ms = round(lease_s * 1000)
        self._worker = secrets.token_hex(6)
        self._feeds = FeedRegistry(bus)
        self._renew = bus.script("survey", "leases")
        self._commit = bus.script("index", "outlets", "commit")
        self._version = b""
        self._renewed = 0.0

    @property
    def due(self) -> bool:
        return time.monotonic() - self._renewed >= RENEW_S

    def renew(self, pinned: Iterable[str] = ()) -> None:
        """Call it from the loop that does the work, so that a worker that hangs loses its leases."""
        self._renewed = time.monotonic()
        version, *flat = self._renew(args=[self._stage, self._worker, self._lease_ms, *pinned])
        holders = {uid.decode(): holder for uid, holder in zip(flat[::2], flat[1::2], strict=True)}
        for uid, lease in list(self.held.items()):
            if holders.get(uid) != lease.holder:
                self.held.pop(uid).lost = True
        stale = [uid for uid in holders if uid not in self.held or version != self._version]
        for record in self._feeds.records(stale):
            self.held.setdefault(record.uid, Lease(record, holders[record.uid])).record = record
        self._version = version
        LEASED.labels(self._stage).set(len(self.held))
        pulse()

    def commit(self, lease: Lease, commands: Iterable[Command]) -> list[Any]:
        return self.commit_for([lease], commands)

    def commit_for(self, leases: Sequence[Lease], commands: Iterable[Command]) -> list[Any]:
        """Checks the fences and runs the commands, in one atomic step."""
        replies: list[Any] | None = self._commit(args=self._words(leases, commands))
        if replies is None:
            raise FencedError(leases[0].uid)
        return replies

    def report(self, reports: Iterable[tuple[Lease, list[Command]]]) -> None:
        """Many commits in one trip to the disk. Those that are fenced out are dropped."""
        pipe = self._bus.durable.pipeline(transaction=False)
        for lease, commands in reports:
            self._commit(args=self._words([lease], commands), client=pipe)
        pipe.execute()

    def leave(self) -> None:
        """Lets the others take over now, without waiting for the leases to run out."""
        while self.held:
            self.held.popitem()[1].lost = True
        LEASED.labels(self._stage).set(0)
        pipe = self._bus.durable.pipeline()
        pipe.zrem(f"lowsky:workers:{self._stage}", self._worker)
        pipe.execute_command(*resurvey(self._stage))
        with suppress(BusError):
            pipe.execute()
        self._worker = secrets.token_hex(6)

    def _words(self, leases: Sequence[Lease], commands: Iterable[Command]) -> list[object]:
        words = [word for command in commands for word in (len(command), *command)]
        fences = [word for lease in leases for word in (lease.uid, lease.holder)]
        return [self._stage, len(leases), *fences, *words]
