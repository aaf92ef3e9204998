"""WatchEvents over a WebSocket, which doesn't use up one of a browser's six connections to a host."""

import asyncio
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import suppress

from aiohttp import web

from lowsky.gateway.console.calls import Calls, as_json
from lowsky.gateway.console.guard import SIGNED_IN, Guard
from lowsky.gateway.refusals import RefusedError
from lowsky.v1.events_pb2 import EventFilter, WatchEventsRequest, WatchEventsResponse

BEAT_S = 3.0  # a page can't see pings, so it is sent empty messages
PING_S = 30.0


async def watch(calls: Calls, guard: Guard, request: web.Request) -> web.WebSocketResponse:
    socket = web.WebSocketResponse(heartbeat=PING_S, max_msg_size=1024, compress=False)
    await socket.prepare(request)
    loop, started = asyncio.get_running_loop(), asyncio.Event()

    async def send(text: str) -> None:
        await socket.send_str(text)
        started.set()

    def forward(replies: Iterator[WatchEventsResponse]) -> None:
        with suppress(ConnectionError, TimeoutError, CancelledError):  # the page has left, or stopped reading
            for reply in replies:
                asyncio.run_coroutine_threadsafe(send(as_json(reply)), loop).result(PING_S)

    async def follow() -> None:
        everything = WatchEventsRequest(filter=EventFilter(with_merged=True))
        with suppress(RefusedError):  # the page connects again, and its next call learns the cause
            await calls.call(request[SIGNED_IN], "WatchEvents", everything, forward)

    async def beat() -> None:
        await started.wait()
        with suppress(ConnectionError):
            while guard.caller(request):
                await socket.send_str("{}")
                await asyncio.sleep(BEAT_S)

    async def listen() -> None:
        async for _ in socket:  # reading is what answers pings and notices the end
            pass

    tasks = [asyncio.create_task(job()) for job in (follow, beat, listen)]
    try:
        await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for task in tasks:
            task.cancel()
    return socket
