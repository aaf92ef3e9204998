"""The streams from the gates to preprocess's consumer group: one for live feeds and one for files."""

import secrets
import time
from collections.abc import Iterable
from dataclasses import dataclass

import redis

from lowsky.bus.connection import Bus, written_utc
from lowsky.bus.parcels import send_parcel
from lowsky.v1.bus_pb2 import Batch, Parcel

GROUP = "preprocess"
LIVE_S = 2.0  # an older live batch is shed
MOST_FILE_BATCHES = 20_000  # never reached in earnest: each file's decoder waits for fusion
RECLAIM_S = 2.0


def _stream(finite: bool) -> str:
    return f"lowsky:regions:{'file' if finite else 'live'}"


@dataclass(frozen=True, slots=True)
class Delivery:
    id: bytes
    message: bytes
    deaths: int = 0  # how many workers took it and were not heard from again


class BatchWriter:
    def __init__(self, bus: Bus) -> None:
        self._redis = bus.media
        self._clock_offset: float | None = None  # Redis's clock, less this process's monotonic one

    def send(self, batch: Batch, finite: bool) -> None:
        bound: dict[str, int] = {"maxlen": MOST_FILE_BATCHES}
        if not finite and self._clock_offset is not None:
            bound = {"minid": round((time.monotonic() + self._clock_offset - LIVE_S) * 1000)}
        entry = self._redis.xadd(
            _stream(finite), {"m": batch.SerializeToString()}, approximate=False, **bound
        )
        self._clock_offset = written_utc(entry) - time.monotonic()


class BatchReader:
    """One thread reads, and another may settle what it read."""

    def __init__(self, bus: Bus, finite: bool) -> None:
        self._redis = bus.media
        self._stream = _stream(finite)
        self._name = secrets.token_hex(6)
        self._in_hand: set[bytes] = set()
        self._reclaimed = 0.0

    def read(self, most: int, wait_s: float) -> list[Delivery]:
        """New batches, or those that a dead worker left."""
        try:
            if not (deliveries := self._reclaim(most)):
                reply = self._redis.xreadgroup(
                    GROUP, self._name, {self._stream: ">"}, most, round(wait_s * 1000)
                )
                deliveries = [Delivery(id, fields.get(b"m", b"")) for _, got in reply for id, fields in got]
        except redis.ResponseError as error:
            if "NOGROUP" not in str(error):
                raise
            self._redis.xgroup_create(self._stream, GROUP, "0", mkstream=True)
            return []
        self._in_hand.update(delivery.id for delivery in deliveries)
        return deliveries

    def settle(self, delivery: Delivery, parcels: Iterable[Parcel]) -> None:
        """Hands the parcels on and strikes the batch off, in one step."""
        self._in_hand.discard(delivery.id)
        pipe = self._redis.pipeline()
        for parcel in parcels:
            send_parcel(pipe, parcel)
        pipe.xack(self._stream, GROUP, delivery.id)
        pipe.xdel(self._stream, delivery.id)
        pipe.execute()

    def put_back(self, delivery: Delivery) -> None:
        """It will be reclaimed, and this try isn't held against it."""
        self._in_hand.discard(delivery.id)
        self._redis.xclaim(self._stream, GROUP, self._name, 0, [delivery.id], retrycount=0, justid=True)

    def backlog(self) -> int:
        return int(self._redis.xlen(self._stream))

    def _reclaim(self, most: int) -> list[Delivery]:
        if time.monotonic() - self._reclaimed < RECLAIM_S / 2:
            return []
        idle_ms = round(RECLAIM_S * 1000)
        if in_hand := list(self._in_hand):  # shows the others that this worker is only slow
            self._redis.xclaim(self._stream, GROUP, self._name, 0, in_hand, justid=True)
        left = self._redis.xpending_range(self._stream, GROUP, "-", "+", most, idle=idle_ms)
        if not left:
            self._reclaimed = time.monotonic()
            self._forget_the_dead()
            return []
        deaths = {entry["message_id"]: entry["times_delivered"] for entry in left}
        claimed = self._redis.xclaim(self._stream, GROUP, self._name, idle_ms, list(deaths))
        return [Delivery(id, fields.get(b"m", b""), deaths[id]) for id, fields in claimed if fields]

    def _forget_the_dead(self) -> None:
        for consumer in self._redis.xinfo_consumers(self._stream, GROUP):
            if consumer["idle"] > 600_000 and not consumer["pending"]:
                self._redis.xgroup_delconsumer(self._stream, GROUP, consumer["name"])
