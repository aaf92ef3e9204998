"""What every call passes through: its token, its role, its share of the threads, and its status."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import grpc
from grpc import StatusCode
from prometheus_client import Counter

from lowsky.gateway.refusals import RefusedError, status_of
from lowsky.rpc.tokens import Caller, Tokens

CALLS = Counter("lowsky_gateway_calls", "Calls that have ended.", ["method", "code"])
CALLER: ContextVar[str] = ContextVar("caller")  # the token's name

_FEEDS, _EVENTS, _HEALTH = "/lowsky.v1.FeedService/", "/lowsky.v1.EventService/", "/grpc.health.v1.Health/"
FOR_ANYONE = {_HEALTH + "Check", _HEALTH + "Watch"}
FOR_VIEWERS = {
    *(_FEEDS + name for name in ("GetFeed", "ListFeeds", "GetCoverage")),
    *(_FEEDS + name for name in ("DescribeFeed", "GetPreview", "GetMap")),
    *(_EVENTS + name for name in ("WatchEvents", "ListEvents", "GetEvent")),
    *(_EVENTS + name for name in ("DownloadEvidence", "VerifyEvent")),
    "/lowsky.v1.PictureService/Detect",
    "/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo",
}

# How many calls of each method may be open. The server has a thread for every one, so none waits for another.
USUAL_LIMIT = 64
LIMITS = {
    "WatchEvents": 256,
    "PushFrames": 256,
    "UploadFile": 8,
    "OfferUpload": 8,
    "UploadPiece": 32,
    "DownloadEvidence": 32,
    "VerifyEvent": 16,
    "Detect": 4,
    "GetCoverage": 4,
    "GetMap": 8,
    "RebuildIndex": 1,
}
THREADS = sum(LIMITS.values()) + 20 * USUAL_LIMIT  # each is started when it is first needed

type Handler = Any  # grpc.RpcMethodHandler, of any request and reply


class Door(grpc.ServerInterceptor):
    def __init__(self, tokens: Tokens) -> None:
        self._tokens = tokens
        self._places: dict[str, threading.Semaphore] = {}

    def intercept_service(
        self, continuation: Callable[[grpc.HandlerCallDetails], Handler], details: grpc.HandlerCallDetails
    ) -> Handler:
        if (handler := continuation(details)) is None:
            return None
        name = details.method.rpartition("/")[2]
        authorization = str(dict(details.invocation_metadata).get("authorization", ""))

        def call(requests: Iterator[Any], context: grpc.ServicerContext) -> Iterator[Any]:
            code = StatusCode.OK
            try:
                if details.method not in FOR_ANYONE:
                    CALLER.set(_allowed(self._tokens.caller(authorization), details.method).name)
                with self.place(name):
                    replies = _replies(handler, requests, context)
                    if handler.response_streaming:
                        yield from replies
                if not handler.response_streaming:  # the place is free before the caller can ask again
                    yield replies
            except Exception as error:
                code, message = status_of(error)
                context.set_code(code)
                context.set_details(message)
            finally:
                if not context.is_active():
                    late = context.time_remaining() <= 0
                    code = StatusCode.DEADLINE_EXCEEDED if late else StatusCode.CANCELLED
                CALLS.labels(name, code.name).inc()

        # On the wire all calls are streams. Served as one, a call is refused before its request is read.
        return grpc.stream_stream_rpc_method_handler(
            call, handler.request_deserializer, handler.response_serializer
        )

    @contextmanager
    def admitted(self, caller: Caller, method: str, is_active: Callable[[], bool]) -> Iterator[None]:
        """The same for a call that the console makes. Whatever goes wrong becomes a `RefusedError`."""
        name, code = method.rpartition("/")[2], StatusCode.OK
        try:
            CALLER.set(_allowed(caller, method).name)
            with self.place(name):
                yield
        except Exception as error:
            code, message = status_of(error)
            raise RefusedError(code, message) from None
        finally:
            CALLS.labels(name, (code if is_active() else StatusCode.CANCELLED).name).inc()

    @contextmanager
    def place(self, name: str) -> Iterator[None]:
        limit = LIMITS.get(name, USUAL_LIMIT)
        places = self._places.setdefault(name, threading.Semaphore(limit))
        if not places.acquire(blocking=False):
            message = f"the limit of {limit} open {name} calls is reached; try again later"
            raise RefusedError(StatusCode.RESOURCE_EXHAUSTED, message)
        try:
            yield
        finally:
            places.release()


def _allowed(caller: Caller | None, method: str) -> Caller:
    if not caller:
        message = "the token is missing or unknown; send `authorization: Bearer TOKEN`"
        raise RefusedError(StatusCode.UNAUTHENTICATED, message)
    if caller.role != "operator" and method not in FOR_VIEWERS:
        message = f"{method.rpartition('/')[2]} needs an operator's token, and this is a viewer's"
        raise RefusedError(StatusCode.PERMISSION_DENIED, message)
    return caller


def _replies(handler: Handler, requests: Iterator[Any], context: grpc.ServicerContext) -> Any:
    method = handler.unary_unary or handler.unary_stream or handler.stream_unary or handler.stream_stream
    if handler.request_streaming:
        return method(requests, context)
    if (request := next(requests, None)) is None:
        raise RefusedError(StatusCode.INVALID_ARGUMENT, "the call has no request")
    return method(request, context)
