"""A stream of events that outlives its connection."""

import random
import threading
from collections.abc import Callable, Iterator
from typing import Protocol, Self

from grpc import StatusCode

from lowsky.client.errors import CallError, explained, too_slow
from lowsky.v1.events_pb2 import Event, WatchEventsResponse

FIRST_PAUSE_S, LONGEST_PAUSE_S = 0.1, 2.0
type OutageListener = Callable[[CallError | None], None]


class Replies(Protocol):
    def __next__(self) -> WatchEventsResponse: ...
    def cancel(self) -> bool: ...


class Watch(Iterator[Event]):
    """Every revision of the matching events, once and in order. `Client.watch` makes it.

    `cursor` is the place after the last event that was handed out. Any thread may call `close`.
    """

    def __init__(
        self,
        start: Callable[[str], Replies],
        cursor: str,
        address: str,
        timeout: float,
        on_outage: OutageListener | None,
    ) -> None:
        self.cursor = cursor
        self._start, self._address, self._timeout = start, address, timeout
        self._on_outage = on_outage or (lambda _: None)
        self._closed = threading.Event()
        self._starting = threading.Lock()  # so that `close` never misses a call
        self._subscribe()

    def __next__(self) -> Event:
        while not self._closed.is_set():
            try:
                reply = self._read()
            except CallError as error:
                self._recover(error)
                continue
            self.cursor = reply.cursor
            if reply.HasField("event"):
                return reply.event
        raise StopIteration

    def close(self) -> None:
        with self._starting:
            self._closed.set()
            self._replies.cancel()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _subscribe(self) -> None:
        """The first reply has no event. It says that the server is watching, and from where."""
        with self._starting:
            if self._closed.is_set():
                return
            self._replies = self._start(self.cursor)
        deadline = threading.Timer(self._timeout, self._replies.cancel)  # gRPC's would end the whole stream
        deadline.start()
        try:
            self.cursor = self._read().cursor
        except CallError as error:
            raise (too_slow(self._address) if error.code == StatusCode.CANCELLED else error) from None
        finally:
            deadline.cancel()

    def _read(self) -> WatchEventsResponse:
        with explained(self._address):
            reply = next(self._replies, None)
        if reply is None:
            raise CallError(f"{self._address} is stopping", StatusCode.UNAVAILABLE, passing=True)
        return reply

    def _recover(self, error: CallError) -> None:
        if error.passing and not self._closed.is_set():
            self._on_outage(error)
        pause = FIRST_PAUSE_S
        while not self._closed.is_set():
            # A gateway that is full may still be counting our last connection.
            if not error.passing and error.code != StatusCode.RESOURCE_EXHAUSTED:
                raise error from None
            self._closed.wait(pause * random.uniform(0.5, 1))
            try:
                self._subscribe()
            except CallError as again:
                error, pause = again, min(2 * pause, LONGEST_PAUSE_S)
            else:
                if not self._closed.is_set():
                    self._on_outage(None)
                return
