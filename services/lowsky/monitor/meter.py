"""Counts a feed's frames, both for Prometheus and for the feed's status."""

import time
from collections import deque

from prometheus_client import Counter

WINDOW_S = 5.0


class Meter:
    """One thread may add while another reads."""

    def __init__(self, counter: Counter, feed: str, total: int = 0) -> None:
        self.total = total
        self._counter, self._feed = counter, feed
        counter.labels(feed)  # so that it shows as 0
        self._readings = deque([(time.monotonic(), 0)])
        self._added = 0

    def add(self, frames: int) -> None:
        self.total += frames
        self._added += frames
        self._counter.labels(self._feed).inc(frames)

    def rate(self) -> float:
        """Call it about once a second."""
        now, added = time.monotonic(), self._added
        while len(self._readings) > 1 and now - self._readings[1][0] >= WINDOW_S:
            self._readings.popleft()
        then, earlier = self._readings[0]
        self._readings.append((now, added))
        return round((added - earlier) / max(now - then, 0.5), 2)
