"""What the two kinds of data set share."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path

from lowsky.core.errors import LowskyError
from lowsky.core.messages import Box
from lowsky.v1.events_pb2 import VERDICT_CONFIRMED, VERDICT_RELABELLED, Event, EvidenceFile

type Fetch = Callable[[Event, EvidenceFile], AbstractContextManager[Path]]  # a copy, for the block


class UnusableError(LowskyError):
    """Why an event is left out."""


def is_real(event: Event) -> bool:
    return event.verdict in (VERDICT_CONFIRMED, VERDICT_RELABELLED)


def scene_of(event: Event) -> str:
    """What the ids of one camera's, file's or flight's events begin with. They share a scale of time."""
    return event.id.rpartition("-")[0]


def overlaps(one: Box, other: Box) -> bool:
    return all(one[n] < other[n] + other[n + 2] and other[n] < one[n] + one[n + 2] for n in (0, 1))
