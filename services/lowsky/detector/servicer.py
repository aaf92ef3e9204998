"""Takes gRPC calls, checks them, and hands them to a model's replicas."""

import asyncio
import hmac
import time
from collections import Counter
from typing import Any, NoReturn

import grpc
from grpc import StatusCode
from ray.exceptions import RayError, RayTaskError
from ray.serve.exceptions import RayServeException
from ray.serve.handle import DeploymentHandle

from lowsky.core.logs import logger
from lowsky.core.messages import Regions
from lowsky.core.wording import printable
from lowsky.detector.metrics import BATCH_REGIONS, CALL_SECONDS, QUEUED_CALLS, REFUSALS
from lowsky.detector.models import Models
from lowsky.detector.replica import weight
from lowsky.rpc.regions import in_parts, pack_regions, unpack_regions
from lowsky.v1.detector_pb2 import NameRegionsRequest, NameRegionsResponse
from lowsky.v1.detector_pb2_grpc import DetectorServiceServicer

# For each model, counting what is being answered.
MAX_QUEUED_CALLS = 128
MAX_QUEUED_REGIONS = 4096  # by weight
type Context = grpc.aio.ServicerContext[Any, Any]


class TokenCheck(grpc.aio.ServerInterceptor):
    """Refuses a call before its message is read. Health is no exception."""

    def __init__(self, token: str) -> None:
        self._expected = f"Bearer {token}".encode()

    async def intercept_service(self, continuation: Any, details: Any) -> Any:
        given = dict(details.invocation_metadata or ()).get("authorization", "")
        if hmac.compare_digest(given.encode(), self._expected):
            return await continuation(details)
        return grpc.stream_stream_rpc_method_handler(self._refuse)

    async def _refuse(self, _: object, context: Any) -> NoReturn:
        await _refuse(context, StatusCode.UNAUTHENTICATED, "the detector's token is missing or wrong")


class Servicer(DetectorServiceServicer):
    def __init__(self, models: Models) -> None:
        self._models = models
        self._calls: Counter[str] = Counter()
        self._regions: Counter[str] = Counter()

    async def NameRegions(self, request: NameRegionsRequest, context: Context) -> NameRegionsResponse:  # noqa: N802
        began, name = time.monotonic(), request.model
        try:
            regions = unpack_regions(request.regions)
        except ValueError:
            await _refuse(context, StatusCode.INVALID_ARGUMENT, "the regions' arrays don't fit together")
        handle = await self._handle(name, context)
        if self._calls[name] >= MAX_QUEUED_CALLS or self._regions[name] >= MAX_QUEUED_REGIONS:
            await _refuse(context, StatusCode.RESOURCE_EXHAUSTED, f"the queue for {name!r} is full")
        self._count(name, 1, weight(regions))
        try:
            rows = [await _ask(handle, part) for part in in_parts(regions)]
        except Exception as error:  # over gRPC, Serve raises a replica's own error as it is
            said = error.details() if isinstance(error, grpc.aio.AioRpcError) else error
            reason = printable(str(said).strip().rpartition("\n")[2][:300])
            logger().warning("call failed", model=printable(name), reason=reason)
            cause = error.cause if isinstance(error, RayTaskError) else error
            if not isinstance(cause, RayError | RayServeException | grpc.RpcError):
                await _refuse(context, StatusCode.FAILED_PRECONDITION, f"the model {name!r} failed: {reason}")
            await _refuse(context, StatusCode.UNAVAILABLE, f"a replica of {name!r} was lost")
        finally:
            self._count(name, -1, -weight(regions))
        CALL_SECONDS.observe(time.monotonic() - began)
        return NameRegionsResponse(answers=b"".join(rows))

    async def _handle(self, name: str, context: Context) -> DeploymentHandle[Any]:
        model = self._models.find(name)
        if model is None:
            await _refuse(context, StatusCode.NOT_FOUND, f"there is no model named {name[:100]!r}")
        if model.fault:
            await _refuse(context, StatusCode.FAILED_PRECONDITION, f"the model is broken: {model.fault}")
        if not model.ready or model.handle is None:
            await _refuse(context, StatusCode.UNAVAILABLE, f"the model {name!r} is starting")
        return model.handle

    def _count(self, name: str, calls: int, regions: int) -> None:
        self._calls[name] += calls
        self._regions[name] += regions
        QUEUED_CALLS.labels(name).set(self._calls[name])


async def _ask(handle: DeploymentHandle[Any], regions: Regions) -> bytes:
    response: Any = handle.remote(pack_regions(regions).SerializeToString())
    try:
        rows, batch_regions = await response
    except asyncio.CancelledError:  # the caller has gone, or its deadline has passed
        response.cancel()
        raise
    if batch_regions:
        BATCH_REGIONS.observe(batch_regions)
    return bytes(rows)


async def _refuse(context: Context, code: StatusCode, reason: str) -> NoReturn:
    REFUSALS.labels(code.name).inc()
    await context.abort(code, reason)
