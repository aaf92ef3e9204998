"""Finds the events that have some facets, as fast when few do as when all do.

Each event has a slot, which is used again after it. A facet's list is a bitmap of slots, and `TIMES` packs
each slot's start, in microseconds. A member is that time as text, a space and the event's id.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from lowsky.bus.connection import Client

TIMES, MEMBERS = "lowsky:event-times", "lowsky:event-members"
STRIDE = 200


def members_with(redis: Client, facets: Sequence[str], least: str, below: str) -> Iterator[str]:
    """From the highest down, between two members or times."""
    slots = _slots_with(redis, facets)
    if not len(slots):
        return
    times = np.frombuffer(redis.get(TIMES), "<f8")[slots]
    within = np.flatnonzero((_time_of(least) <= times) & (times <= _time_of(below)))
    order = within[times[within].argsort(kind="stable")]
    slots, times, end = slots[order], times[order], len(order)
    while end:
        start = int(times.searchsorted(times[max(end - STRIDE, 0)]))  # those of one time come together
        members = zip(redis.hmget(MEMBERS, slots[start:end].tolist()), times[start:end], strict=True)
        # A slot may have been given to another event since.
        found = [text for raw, time in members if raw and _time_of(text := raw.decode()) == time]
        yield from sorted((member for member in found if least <= member < below), reverse=True)
        end = start


def _slots_with(redis: Client, facets: Sequence[str]) -> NDArray[np.intp]:
    bitmaps = [bitmap or b"" for bitmap in redis.mget([f"lowsky:event-list:{facet}" for facet in facets])]
    size = min(map(len, bitmaps))
    shared = np.bitwise_and.reduce([np.frombuffer(bitmap[:size], np.uint8) for bitmap in bitmaps])
    return np.flatnonzero(np.unpackbits(shared))


def _time_of(member: str) -> float:
    return float(member.partition(" ")[0])
