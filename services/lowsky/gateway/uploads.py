"""Takes an uploaded file into the bucket, and only then adds its feed."""

import hashlib
import tempfile
from collections.abc import Iterator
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
from lowsky.gateway.contents import MAX_TELEMETRY_BYTES, check_name, check_size
from lowsky.gateway.refusals import RefusedError, check_wanted
from lowsky.store.bucket import Bucket
from lowsky.store.uploads import StoredUpload, sum_of
from lowsky.v1.bus_pb2 import FeedRecord
from lowsky.v1.feeds_pb2 import Piece, Upload, UploadFileRequest


class _Spool:
    """One file on its way in."""

    def __init__(self, what: str, file: IO[bytes], most: int, promised: int = 0) -> None:
        self.file, self.size = file, 0
        self._what, self._most, self._promised = what, most, promised
        self._digest = hashlib.sha256()
        check_size(what, promised, most)

    def write(self, chunk: bytes) -> None:
        self.size += len(chunk)
        check_size(self._what, self.size, self._most)
        if 0 < self._promised < self.size:
            raise LowskyError(f"{self._what} has more than the {self._promised:,} bytes that were announced")
        self._digest.update(chunk)
        self.file.write(chunk)

    def finish(self) -> Piece:
        if self.size < self._promised:
            raise LowskyError(f"{self._what} ended after {self.size:,} of {self._promised:,} bytes")
        if not self.size:
            raise LowskyError(f"{self._what} is empty")
        return Piece(sha256=self._digest.hexdigest(), size=self.size)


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
        record = self._checks.record(first.feed, uploaded=True)
        upload = Upload(telemetry_optional=first.telemetry_optional)
        if first.telemetry_name:
            check_name("telemetry_name", first.telemetry_name)
            upload.telemetry.name = first.telemetry_name
        self._registry.check_room(record.feed.id, self._deployment.max_feeds)
        try:
            with self._scratch() as one, self._scratch() as other:
                video = _Spool("the file", one, self._deployment.max_upload_bytes, first.size)
                telemetry = _Spool("the telemetry file", other, MAX_TELEMETRY_BYTES)
                for request in chain([first], requests):
                    video.write(request.chunk)
                    telemetry.write(request.telemetry_chunk)
                self._store(record, upload, video, telemetry, context)
        except OSError as error:
            message = f"the gateway can't spool the file: {error.strerror}"
            raise RefusedError(StatusCode.RESOURCE_EXHAUSTED, message) from None
        return record

    def _scratch(self) -> IO[bytes]:
        """It has no name, so a gateway that is killed leaves nothing behind."""
        folder: Path | None = self._deployment.spool_dir
        if folder:
            folder.mkdir(parents=True, exist_ok=True)
        return tempfile.TemporaryFile(dir=folder)

    def _store(
        self, record: FeedRecord, upload: Upload, video: _Spool, telemetry: _Spool, context: ServicerContext
    ) -> None:
        upload.video.pieces.append(video.finish())
        if upload.telemetry.name:
            upload.telemetry.pieces.append(telemetry.finish())
        elif telemetry.size:
            raise LowskyError("telemetry_name: is missing from the first message")
        # A cancelled stream can look like one that ended. By the time this is sent, gRPC knows.
        context.send_initial_metadata(())
        check_wanted(context)
        record.sha256 = sum_of(upload)
        stored = StoredUpload(self._bucket, record)
        stored.put(upload.video.pieces[0].sha256, video.file)
        try:
            if telemetry.size:
                stored.put(upload.telemetry.pieces[0].sha256, telemetry.file)
            stored.describe(upload)
            check_wanted(context)
            self._registry.add(record, self._deployment.max_feeds)
        except LowskyError, BusError:
            with suppress(AwayError):
                if not self._was_added(record):
                    stored.delete()
            raise

    def _was_added(self, record: FeedRecord) -> bool:
        """Redis may have made the change and lost only its reply."""
        try:
            return bool(self._registry.records([record.uid]))
        except BusError:
            return False
