"""Turns gRPC's errors into one line that names the cause."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import grpc
from grpc import StatusCode

from lowsky.core.errors import LowskyError
from lowsky.core.wording import printable

# gRPC reports all of these as UNAVAILABLE, and tells them apart only in words.
_LASTING = {
    r"CERTIFICATE_VERIFY_FAILED": "the certificate of {} is not trusted: name its authority in LOWSKY_TLS_CA",
    r"Hostname Verification|Peer name .* is not in": "the certificate of {} is made out to another name",
    r"WRONG_VERSION_NUMBER": "{} doesn't speak TLS: if that is meant, set LOWSKY_PLAINTEXT=1",
}
_PASSING = {
    r"Connection refused": "no server is running at {}: start one with `lowsky up`, or check the address",
    r"DNS resolution failed|errors resolving": "can't find the host of {}",
    r"failed to connect to all": "can't connect to {}: check the address, and whether it uses TLS",
    r"Socket closed|Connection reset|Stream removed|Cancelling all calls|ping timeout|Broken pipe": (
        "the connection to {} was lost"
    ),
}


class CallError(LowskyError):
    """A call failed. `code` is its gRPC status, and `passing` says whether waiting may help."""

    def __init__(self, message: str, code: StatusCode = StatusCode.UNKNOWN, passing: bool = False) -> None:
        super().__init__(message)
        self.code = code
        self.passing = passing


@contextmanager
def explained(address: str) -> Iterator[None]:
    try:
        yield
    except grpc.RpcError as error:
        raise _explain(error.code(), printable(error.details() or ""), address) from None


def too_slow(address: str) -> CallError:
    return CallError(f"{address} didn't answer in time", StatusCode.DEADLINE_EXCEEDED, passing=True)


def _explain(code: StatusCode, details: str, address: str) -> CallError:
    if code == StatusCode.DEADLINE_EXCEEDED:
        return too_slow(address)
    if code == StatusCode.UNAUTHENTICATED:
        return CallError(f"{address} refused the token: check LOWSKY_TOKEN", code)
    if code == StatusCode.UNAVAILABLE:
        for pattern, wording in (_LASTING | _PASSING).items():
            if re.search(pattern, details):
                return CallError(wording.format(address), code, passing=pattern in _PASSING)
    passing = code in (StatusCode.UNAVAILABLE, StatusCode.CANCELLED)  # a server that stops cancels its calls
    passing |= code == StatusCode.RESOURCE_EXHAUSTED and details.endswith("try again later")
    return CallError(details or f"{address} answered {code.name}", code, passing)
