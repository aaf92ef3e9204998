"""Takes an uploaded file into the bucket, and only then adds its feed."""

import hashlib
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import IO

from grpc import ServicerContext, StatusCode

from lowsky.bus.connection import BusError
from lowsky.bus.feeds import FeedRegistry
from lowsky.core.deployment import Deployment
from lowsky.core.errors import AwayError, LowskyError
from lowsky.gateway.checks import FeedChecks
from lowsky.gateway.refusals import RefusedError, check_wanted
from lowsky.store.bucket import Bucket
from lowsky.store.records import upload_key
from lowsky.v1.bus_pb2 import FeedRecord
from lowsky.v1.feeds_pb2 import FEED_KIND_UPLOADED, UploadFileRequest


class Uploads:
    def __init__(
        self, deployment: Deployment, registry: FeedRegistry, checks: FeedChecks, bucket: Bucket
    ) -> None:
        self._deployment = deployment
        self._registry = registry
        self._checks = checks
        self._bucket = bucket

    def receive(self, requests: Iterator[UploadFileRequest], context: ServicerContext) -> FeedRecord:
        first = next(requests, UploadFileRequest())
        if first.feed.url:
            raise LowskyError("an uploaded file's feed has no url")
        record = self._checks.record(first.feed)
        record.feed.kind = FEED_KIND_UPLOADED
        self._registry.check_room(record.feed.id, self._deployment.max_feeds)
        self._check_size(first.size)
        try:
            with self._scratch() as file:
                chunks = (request.chunk for request in chain([first], requests))
                record.sha256 = self._spool(chunks, file, first.size)
                # A cancelled stream can look like one that ended. By the time this is sent, gRPC knows.
                context.send_initial_metadata(())
                check_wanted(context)
                self._bucket.put(upload_key(record.uid), file)
        except OSError as error:
            message = f"the gateway can't spool the file: {error.strerror}"
            raise RefusedError(StatusCode.RESOURCE_EXHAUSTED, message) from None
        self._add(record, context)
        return record

    def _scratch(self) -> IO[bytes]:
        """It has no name, so a gateway that is killed leaves nothing behind."""
        folder: Path | None = self._deployment.spool_dir
        if folder:
            folder.mkdir(parents=True, exist_ok=True)
        return tempfile.TemporaryFile(dir=folder)

    def _spool(self, chunks: Iterable[bytes], file: IO[bytes], promised: int) -> str:
        digest, size = hashlib.sha256(), 0
        for chunk in chunks:
            size += len(chunk)
            self._check_size(size)
            if 0 < promised < size:
                raise LowskyError(f"the file has more than the {promised:,} bytes that were announced")
            digest.update(chunk)
            file.write(chunk)
        if size < promised:
            raise LowskyError(f"the file ended after {size:,} of {promised:,} bytes")
        if not size:
            raise LowskyError("the file is empty")
        return digest.hexdigest()

    def _check_size(self, size: int) -> None:
        if size > (most := self._deployment.max_upload_bytes):
            raise RefusedError(StatusCode.RESOURCE_EXHAUSTED, f"the file is over the limit of {most:,} bytes")

    def _add(self, record: FeedRecord, context: ServicerContext) -> None:
        try:
            check_wanted(context)
            self._registry.add(record, self._deployment.max_feeds)
        except (LowskyError, BusError):
            with suppress(AwayError):
                if not self._was_added(record):
                    self._bucket.delete(upload_key(record.uid))
            raise

    def _was_added(self, record: FeedRecord) -> bool:
        """Redis may have made the change and lost only its reply."""
        try:
            return bool(self._registry.records([record.uid]))
        except BusError:
            return False
