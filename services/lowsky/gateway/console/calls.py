"""Runs the gRPC services' own methods for the browser, through the same door."""

import asyncio
import json
import math
import threading
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from aiohttp import web
from google.protobuf import json_format
from google.protobuf.descriptor import FileDescriptor
from google.protobuf.message import Message
from google.protobuf.message_factory import GetMessageClass
from grpc import StatusCode

from lowsky.core.errors import LowskyError
from lowsky.gateway.console.guard import SIGNED_IN
from lowsky.gateway.door import THREADS, Door
from lowsky.gateway.refusals import RefusedError
from lowsky.rpc.tokens import Caller


class Context:
    """The part of grpc.ServicerContext that the services use."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._active = True
        self._callbacks: list[Callable[[], None]] = []

    def is_active(self) -> bool:
        return self._active

    def time_remaining(self) -> float:
        return math.inf

    def add_callback(self, callback: Callable[[], None]) -> None:
        with self._lock:
            self._callbacks.append(callback)

    def end(self) -> None:
        with self._lock:
            self._active = False
            for callback in self._callbacks:
                callback()


class Calls:
    def __init__(self, door: Door, servicers: Mapping[FileDescriptor, object]) -> None:
        """Each servicer is for the one service in its file."""
        self.door = door
        self._servicers = servicers
        services = [service for file in servicers for service in file.services_by_name.values()]
        self._methods = {method.name: method for service in services for method in service.methods}
        self._threads = ThreadPoolExecutor(THREADS, "console call")

    async def call(
        self, caller: Caller, name: str, request: Message, take: Callable[[Any], Any] = lambda reply: reply
    ) -> Any:
        """`take` gets the reply, or the iterator of a stream, in the call's own thread."""
        service, context = self._methods[name].containing_service, Context()
        method = getattr(self._servicers[service.file], name)

        def work() -> Any:
            with self.door.admitted(caller, f"/{service.full_name}/{name}", context.is_active):
                return take(method(request, context))

        try:
            return await asyncio.get_running_loop().run_in_executor(self._threads, work)
        finally:
            context.end()

    async def answer(self, request: web.Request) -> web.Response:
        """Any call that has one request and one reply, as JSON."""
        method = self._methods.get(request.match_info["method"])
        if method is None or method.client_streaming or method.server_streaming:
            raise RefusedError(StatusCode.NOT_FOUND, "there is no such call")
        try:
            message = json_format.Parse(await request.read(), GetMessageClass(method.input_type)())
        except (json_format.ParseError, UnicodeDecodeError) as error:
            raise LowskyError(f"the request can't be read: {error}") from None
        return web.json_response(text=await self.call(request[SIGNED_IN], method.name, message, as_json))


def as_json(message: Message) -> str:
    fields = json_format.MessageToDict(
        message, always_print_fields_with_no_presence=True, preserving_proto_field_name=True
    )
    return json.dumps(fields)
