"""Offers an upload, sends the pieces that the server lacks, and after a break asks again which those are."""

import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from lowsky.client.errors import CallError
from lowsky.client.local import PIECE_BYTES, LocalFiles
from lowsky.client.watch import OutageListener
from lowsky.v1.feeds_pb2 import Feed, OfferUploadRequest, StartUploadsRequest, UploadPieceRequest
from lowsky.v1.feeds_pb2_grpc import FeedServiceStub

AT_ONCE = 4
PAUSE_S = 1.0
SLOWEST_BYTES_PER_S = 32 * 1024  # a transfer's deadline grows with its size

type Call = Callable[[Any, Any, float], Any]  # a method, its request and its timeout
type Progress = Callable[[int, int], object]


class Uploader:
    def __init__(
        self,
        feeds: FeedServiceStub,
        call: Call,
        timeout: float,
        patience: float,
        on_outage: OutageListener | None = None,
    ) -> None:
        self._feeds, self._call, self._timeout, self._patience = feeds, call, timeout, patience
        self._on_outage = on_outage or (lambda _: None)
        self._advanced, self._is_away = time.monotonic(), False

    def send(self, offer: OfferUploadRequest, files: LocalFiles, on_progress: Progress | None) -> Feed:
        """A server that is away, or would refuse the offer, is an error before the files are summed."""
        offer.upload.CopyFrom(files.outline())
        offer.check_only = True
        self._offer(offer)
        offer.upload.CopyFrom(files.contents())
        offer.check_only = False
        return self._patiently(lambda: self._send_missing(offer, files, on_progress or (lambda *_: None)))

    def start(self, ids: Sequence[str]) -> list[Feed]:
        request = StartUploadsRequest(ids=ids)
        return list(
            self._patiently(lambda: self._call(self._feeds.StartUploads, request, self._timeout).feeds)
        )

    def _offer(self, offer: OfferUploadRequest) -> Any:
        return self._call(
            self._feeds.OfferUpload, offer, self._timeout + offer.ByteSize() / SLOWEST_BYTES_PER_S
        )

    def _send_missing(self, offer: OfferUploadRequest, files: LocalFiles, on_progress: Progress) -> Feed:
        reply, upload = self._offer(offer), offer.upload
        offered = upload.video, upload.telemetry, *upload.photos
        sizes = {piece.sha256: piece.size for file in offered for piece in file.pieces}
        total = sum(sizes.values())
        on_progress(stored := total - sum(sizes[sha256] for sha256 in reply.missing), total)
        timeout = self._timeout + AT_ONCE * PIECE_BYTES / SLOWEST_BYTES_PER_S

        def send(sha256: str) -> int:
            self._call(
                self._feeds.UploadPiece,
                UploadPieceRequest(feed=offer.feed.id, data=files.read(sha256)),
                timeout,
            )
            return sizes[sha256]

        threads = ThreadPoolExecutor(AT_ONCE)
        try:
            for size in threads.map(send, reply.missing):
                self._note_success()
                on_progress(stored := stored + size, total)
        finally:
            threads.shutdown(wait=False, cancel_futures=True)
        feed: Feed = reply.feed
        return feed

    def _patiently[Result](self, work: Callable[[], Result]) -> Result:
        self._advanced = time.monotonic()
        while True:
            try:
                result = work()
            except CallError as error:
                if not error.passing or time.monotonic() - self._advanced >= self._patience:
                    raise
                if not self._is_away:
                    self._on_outage(error)
                self._is_away = True
                time.sleep(PAUSE_S)
            else:
                self._note_success()
                return result

    def _note_success(self) -> None:
        if self._is_away:
            self._on_outage(None)
        self._advanced, self._is_away = time.monotonic(), False
