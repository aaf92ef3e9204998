"""Turns what went wrong into a status code and one line."""

import grpc
from grpc import StatusCode

from lowsky.bus.connection import BusError
from lowsky.bus.events import CursorGoneError
from lowsky.bus.feeds import FeedChangedError, FeedExistsError, NoSuchFeedError, TooManyFeedsError
from lowsky.core.errors import AwayError, LowskyError
from lowsky.core.logs import logger
from lowsky.core.wording import printable
from lowsky.store.bucket import MissingError

LONGEST_MESSAGE = 500  # clients drop a status whose headers pass 8 KiB

_CODES = {
    AwayError: StatusCode.UNAVAILABLE,
    CursorGoneError: StatusCode.OUT_OF_RANGE,
    FeedChangedError: StatusCode.ABORTED,
    FeedExistsError: StatusCode.ALREADY_EXISTS,
    MissingError: StatusCode.NOT_FOUND,
    NoSuchFeedError: StatusCode.NOT_FOUND,
    TooManyFeedsError: StatusCode.RESOURCE_EXHAUSTED,
    LowskyError: StatusCode.INVALID_ARGUMENT,
}


class RefusedError(LowskyError):
    def __init__(self, code: StatusCode, message: str) -> None:
        super().__init__(message)
        self.code = code


def status_of(error: Exception) -> tuple[StatusCode, str]:
    if isinstance(error, BusError):
        return StatusCode.UNAVAILABLE, f"Redis can't be used just now ({type(error).__name__})"
    if isinstance(error, LowskyError):
        usual = next(code for kind, code in _CODES.items() if isinstance(error, kind))
        code = error.code if isinstance(error, RefusedError) else usual
        return code, printable(str(error)[:LONGEST_MESSAGE])[:LONGEST_MESSAGE]
    if isinstance(error, grpc.RpcError):  # from reading a request
        return StatusCode.CANCELLED, "the request could not be read"
    logger().error("a call failed", exc_info=error)
    return StatusCode.INTERNAL, "the gateway failed; its log has the cause"


def check_wanted(context: grpc.ServicerContext) -> None:
    """Call it before a change, and between the steps of long work."""
    if not context.is_active():
        raise RefusedError(StatusCode.CANCELLED, "the caller has left")


def patience(context: grpc.ServicerContext, most_s: float) -> float:
    """How long to wait for another server, leaving time to reply before the caller's deadline."""
    return min(most_s, 0.8 * context.time_remaining())  # which is huge when there is no deadline
