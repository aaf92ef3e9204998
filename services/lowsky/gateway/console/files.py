"""An event's files over HTTP. No part of one is sent until the whole has matched its sum."""

import asyncio
import mimetypes
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryFile

from aiohttp import web

from lowsky.gateway.console.calls import Calls
from lowsky.gateway.console.guard import SIGNED_IN
from lowsky.store.bucket import CHUNK_BYTES
from lowsky.v1.events_pb2 import DownloadEvidenceRequest, DownloadEvidenceResponse

KINDS = ("video/mp4", "image/jpeg", "image/png", "application/json")
KEPT_S = 3600


async def send_file(calls: Calls, spool: Path | None, request: web.Request) -> web.StreamResponse:
    wanted = DownloadEvidenceRequest(id=request.query.get("event", ""), name=request.query.get("name", ""))
    if spool:
        spool.mkdir(parents=True, exist_ok=True)
    # On disk, so that a paused player holds neither memory nor a connection to the store.
    with calls.door.place("evidence"), TemporaryFile(dir=spool) as file:

        def save(replies: Iterator[DownloadEvidenceResponse]) -> None:
            for reply in replies:
                if file.closed:  # the browser has left
                    return
                file.write(reply.chunk)

        await calls.call(request[SIGNED_IN], "DownloadEvidence", wanted, save)
        response, first, end = _response_for(request, file.tell())
        kind = mimetypes.guess_file_type(wanted.name)[0]
        response.content_type = kind if kind in KINDS else "application/octet-stream"
        await response.prepare(request)
        file.seek(first)
        while chunk := await asyncio.to_thread(file.read, min(CHUNK_BYTES, end - file.tell())):
            try:
                await response.write(chunk)
            except ConnectionError:  # a player drops its request at every seek
                break
        return response


def _response_for(request: web.Request, size: int) -> tuple[web.StreamResponse, int, int]:
    """With the span of bytes to send."""
    response, first, end = web.StreamResponse(headers={"Accept-Ranges": "bytes"}), 0, size
    if "sum" in request.query:  # the page puts it there, so that a new file has a new address
        response.headers["Cache-Control"] = f"private, max-age={KEPT_S}"
    if "Range" in request.headers:
        try:
            first, end, _ = request.http_range.indices(size)
        except ValueError:
            first = end = 0
        if first >= end:
            raise web.HTTPRequestRangeNotSatisfiable(headers={"Content-Range": f"bytes */{size}"})
        response.set_status(206)
        response.headers["Content-Range"] = f"bytes {first}-{end - 1}/{size}"
    response.content_length = end - first
    return response, first, end
