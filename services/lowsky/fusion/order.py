"""Puts a run's parcels back in order, since several preprocess workers may have carried them."""

import math
from collections.abc import Iterator

from lowsky.v1.bus_pb2 import Parcel

LIVE_PATIENCE_S = 0.1


class Order:
    def __init__(self, finite: bool) -> None:
        """A file waits for a missing parcel however long it takes."""
        self._patience = math.inf if finite else LIVE_PATIENCE_S
        self._next = 0
        self._early: dict[int, tuple[float, Parcel]] = {}

    @property
    def has_gap(self) -> bool:
        return bool(self._early)

    def add(self, parcel: Parcel, now: float) -> None:
        """Repeats, and parcels that were given up on, are dropped."""
        if parcel.sequence >= self._next:
            self._early.setdefault(parcel.sequence, (now, parcel))

    def take(self, now: float) -> Iterator[Parcel]:
        while self._early:
            if self._next not in self._early:
                if now - min(came for came, _ in self._early.values()) < self._patience:
                    return
                self._next = min(self._early)
            self._next += 1
            yield self._early.pop(self._next - 1)[1]
