"""Checks pushed frames, and hands them to the decoder."""

import math
import secrets
import time
from collections.abc import Iterator
from itertools import chain

from grpc import StatusCode

from lowsky.bus.connection import Bus
from lowsky.bus.feeds import FeedRegistry, NoSuchFeedError
from lowsky.bus.pushed import PushedFrames
from lowsky.core.errors import LowskyError
from lowsky.gateway.pictures import as_file
from lowsky.gateway.poses import checked_pose
from lowsky.gateway.refusals import RefusedError
from lowsky.v1.bus_pb2 import FeedRecord, PushedFrame
from lowsky.v1.feeds_pb2 import FEED_KIND_PUSHED, PushFramesRequest, PushFramesResponse

RECHECK_S = 0.5  # how often to see that the feed is still there
LATEST_UTC = 32_503_680_000  # the year 3000. Milliseconds, sent as seconds, lie beyond it.


class Pushes:
    def __init__(self, bus: Bus, max_pixels: int) -> None:
        self._bus = bus
        self._registry = FeedRegistry(bus)
        self._max_pixels = max_pixels

    def receive(self, requests: Iterator[PushFramesRequest]) -> PushFramesResponse:
        first = next(requests, PushFramesRequest())
        if not first.feed:
            raise LowskyError("the first message should name the feed")
        record = self._registry.get(first.feed)
        if record.feed.kind != FEED_KIND_PUSHED:
            message = f"{first.feed!r} has its own video; frames go to a feed that was added without a url"
            raise RefusedError(StatusCode.FAILED_PRECONDITION, message)
        frames, session = PushedFrames(self._bus, record.uid), secrets.token_hex(8)
        totals, checked = PushFramesResponse(), -math.inf
        for request in chain([first] if first.HasField("picture") else [], requests):
            if request.feed not in ("", first.feed):
                raise LowskyError("a stream carries one feed's frames")
            if time.monotonic() - checked >= RECHECK_S:
                self._check_present(record)
                checked = time.monotonic()
            totals.frames_shed += frames.put(self._frame(request, session))
            totals.frames_received += 1
        self._check_present(record)
        return totals

    def _frame(self, request: PushFramesRequest, session: str) -> PushedFrame:
        frame = PushedFrame(utc=time.time(), session=session, untimed=not request.HasField("captured_at"))
        if request.HasField("captured_at"):
            frame.utc = request.captured_at.seconds + request.captured_at.nanos / 1e9
            if not 0 <= frame.utc < LATEST_UTC:
                raise LowskyError("captured_at: should be between the years 1970 and 3000")
        if request.HasField("pose"):
            frame.pose.CopyFrom(checked_pose(request.pose))
        frame.picture = as_file(request.picture, self._max_pixels)
        return frame

    def _check_present(self, record: FeedRecord) -> None:
        if all(found.removed for found in self._registry.records([record.uid])):
            raise NoSuchFeedError(f"the feed {record.feed.id!r} was removed")
