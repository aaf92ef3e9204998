"""Calls that stream their requests."""

from collections.abc import Callable, Iterable, Iterator
from queue import SimpleQueue

import grpc


def send_all[Request, Reply](
    start: Callable[[Iterator[Request]], grpc.Future[Reply]], requests: Iterable[Request]
) -> Reply:
    """An error from `requests` cancels the call, so that half a file never passes for all, and is raised.

    Left alone, gRPC would log that error, and raise one of its own that hides it.
    """
    started: SimpleQueue[grpc.Future[Reply]] = SimpleQueue()
    failures: list[BaseException] = []

    def guarded() -> Iterator[Request]:  # runs in a thread of gRPC's
        try:
            yield from requests
        except GeneratorExit:
            raise
        except BaseException as error:
            failures.append(error)
            started.get().cancel()

    call = start(guarded())
    started.put(call)
    try:
        return call.result()
    except grpc.FutureCancelledError:
        raise failures[0] from failures[0].__cause__
    finally:
        call.cancel()  # for Ctrl-C
