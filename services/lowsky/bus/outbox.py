"""Each outlet's alerts that have yet to be delivered.

lua/outlets.lua fills an outbox in the step that stores the alert, so no gateway need be running then.
"""

import json
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from lowsky.bus.connection import Bus, BusError
from lowsky.bus.facets import wanted_facets
from lowsky.bus.leases import LEASE_S
from lowsky.core.outlet_settings import Outlet
from lowsky.v1.events_pb2 import Event, EventFilter

FILTERS, UNDECLARED = "lowsky:outlets", "lowsky:outlets-undeclared"
MOST_WAITING = 100_000  # as in lua/outlets.lua
UNDECLARED_KEPT_S = 3600.0  # gateways differ during an upgrade, and an edit may be a slip


class Waiting(NamedTuple):
    place: bytes
    event: Event
    is_escalation: bool  # the outlet has had this event at a lower severity


def declare_outlets(bus: Bus, outlets: Sequence[Outlet]) -> list[str]:
    """Writes only what has changed. Returns the outlets that it forgot, since no gateway has had them."""
    redis, now = bus.durable, time.time()
    stored, undeclared = redis.hgetall(FILTERS), redis.hgetall(UNDECLARED)
    wanted = {outlet.name.encode(): _filter(outlet) for outlet in outlets}
    pipe, forgotten = redis.pipeline(), []
    for name, wish in wanted.items():
        if stored.get(name) != wish or name in undeclared:
            pipe.hset(FILTERS, name, wish).hdel(UNDECLARED, name)
    for name in stored.keys() - wanted.keys():
        if name not in undeclared:
            pipe.hset(UNDECLARED, name, now)
        elif now - float(undeclared[name]) > UNDECLARED_KEPT_S:
            pipe.hdel(FILTERS, name).hdel(UNDECLARED, name).delete(_stream(name.decode()))
            forgotten.append(name.decode())
    pipe.execute()
    return forgotten


class Outbox:
    """Its lease needs no fence: a holder that has lost it can only remove what it has dealt with."""

    def __init__(self, bus: Bus, name: str) -> None:
        self._redis, self._stream = bus.durable, _stream(name)
        self._lease = self._redis.lock(f"lowsky:outbox-lease:{name}", timeout=LEASE_S, thread_local=False)

    def hold(self) -> None:
        """Renews the lease, or takes it if it is free."""
        if self.is_held():
            self._lease.reacquire()
        else:
            self._lease.acquire(blocking=False)

    def is_held(self) -> bool:
        return bool(self._lease.owned())

    def release(self) -> None:
        with suppress(BusError):  # which includes not holding it
            self._lease.release()

    def first(self, after: bytes = b"0", wait_s: float = 0) -> Waiting | None:
        if not (reply := self._redis.xread({self._stream: after}, 1, round(wait_s * 1000) or None)):
            return None
        [(place, fields)] = reply[0][1]
        return Waiting(place, Event.FromString(fields[b"seen"]), fields[b"again"] == b"1")

    def remove(self, waiting: Waiting) -> None:
        self._redis.xdel(self._stream, waiting.place)

    def count(self) -> int:
        return int(self._redis.xlen(self._stream))


def _stream(name: str) -> str:
    return f"lowsky:outbox:{name}"


def _filter(outlet: Outlet) -> bytes:
    """Groups of facets. An event must have one from each."""
    all_of = wanted_facets(EventFilter(only_alerts=True, severity=outlet.severity or ""))
    any_of = (
        [EventFilter(feed=feed, with_merged=True) for feed in outlet.feeds or ()],
        [EventFilter(label=label, with_merged=True) for label in outlet.labels or ()],
        [EventFilter(zone=zone, with_merged=True) for zone in outlet.zones or ()],
    )
    choices = [[facet for each in group for facet in wanted_facets(each)] for group in any_of if group]
    return json.dumps([*([facet] for facet in all_of), *choices]).encode()
