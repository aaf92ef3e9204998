"""Where an event was in its feed's pictures, as far as its evidence says."""

import json
import math

import numpy as np

from lowsky.client.dataset.lessons import Fetch
from lowsky.core.messages import Box
from lowsky.v1.events_pb2 import Event

LONGEST_GAP_S = 0.5  # between sightings, over which a box is interpolated
MARGIN_S = 1.0  # a thing is in view for a while before it is first tracked, and after
ANYWHERE: Box = 0, 0, math.inf, math.inf


class Trail:
    def __init__(self, event: Event, fetch: Fetch) -> None:
        self.event = event
        rows = []
        for clip in event.evidence.clips:
            with fetch(event, clip.boxes) as path:
                rows += json.loads(path.read_bytes())
        table = np.unique(np.array(rows, float).reshape(-1, 5), axis=0)  # clips may overlap
        self.times, self.boxes = table[:, 0], table[:, 1:]

    def box_at(self, time: float) -> Box | None:
        """None where it wasn't followed."""
        before, after = self.times.searchsorted([time + 0.002, time - 0.002]) - (1, 0)  # times are rounded
        if before < 0 or after == len(self.times) or self.times[after] - self.times[before] > LONGEST_GAP_S:
            return None
        return self._interpolated(time)

    def whereabouts(self, time: float) -> Box | None:
        """Where it may be, followed or not. None if it isn't about."""
        if not any(clip.start <= time < clip.end for clip in self.event.evidence.clips):
            start, end = span_of(self.event)
            return ANYWHERE if start <= time <= end else None
        is_about = len(self.times) and self.times[0] - MARGIN_S <= time <= self.times[-1] + MARGIN_S
        return self._interpolated(time) if is_about else None

    def _interpolated(self, time: float) -> Box:
        x, y, width, height = (float(np.interp(time, self.times, column)) for column in self.boxes.T)
        return x, y, width, height


def span_of(event: Event) -> tuple[float, float]:
    return event.start - MARGIN_S, event.end + MARGIN_S if event.closed else math.inf
