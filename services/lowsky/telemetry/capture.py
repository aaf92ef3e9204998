"""Estimates when a live stream's frames were taken."""

import math
from collections import deque

MEMORY_S = 20.0  # longer than an HLS segment, and short enough that a drifting clock moves it by milliseconds


class CaptureClock:
    """The network only ever delays a packet, so the one that came soonest for its time is the truest."""

    def __init__(self) -> None:
        self.offset = math.inf  # from source time to the clock of the arrivals
        self._soonest: deque[tuple[float, float]] = deque()  # arrivals and their offsets, both rising

    def hear(self, time: float, arrival: float) -> None:
        soonest, offset = self._soonest, arrival - time
        while soonest and soonest[-1][1] >= offset:
            soonest.pop()
        soonest.append((arrival, offset))
        while soonest[0][0] < arrival - MEMORY_S:
            soonest.popleft()
        self.offset = soonest[0][1]
