"""FeedService."""

# ruff: noqa: N802

import json
from collections.abc import Iterator, Sequence

from grpc import ServicerContext, StatusCode

from lowsky.bus.feeds import FeedRegistry
from lowsky.bus.previews import Previews
from lowsky.bus.uploads import UploadNotes
from lowsky.core.errors import LowskyError
from lowsky.gateway.checks import FeedChecks
from lowsky.gateway.coverage import coverage
from lowsky.gateway.models import Models
from lowsky.gateway.offers import Offers
from lowsky.gateway.pushes import Pushes
from lowsky.gateway.refusals import RefusedError, check_wanted, patience
from lowsky.gateway.surroundings import maps_of, surroundings
from lowsky.gateway.uploads import Uploads
from lowsky.v1 import feeds_pb2 as pb
from lowsky.v1.bus_pb2 import FeedRecord
from lowsky.v1.feeds_pb2_grpc import FeedServiceServicer
from lowsky.video.urls import public_name

CHANGEABLE = ("url", "model", "settings")
MODEL_WAIT_S = 20.0


class FeedService(FeedServiceServicer):
    def __init__(
        self,
        registry: FeedRegistry,
        notes: UploadNotes,
        checks: FeedChecks,
        models: Models,
        uploads: Uploads,
        offers: Offers,
        pushes: Pushes,
        previews: Previews,
        max_feeds: int,
    ) -> None:
        self._registry = registry
        self._notes = notes
        self._checks = checks
        self._models = models
        self._uploads = uploads
        self._offers = offers
        self._pushes = pushes
        self._previews = previews
        self._max_feeds = max_feeds

    def AddFeed(self, request: pb.AddFeedRequest, context: ServicerContext) -> pb.AddFeedResponse:
        record = self._checks.record(request.feed)
        check_wanted(context)
        self._registry.add(record, self._max_feeds)
        return pb.AddFeedResponse(feed=self._shown([record])[0])

    def UpdateFeed(self, request: pb.UpdateFeedRequest, context: ServicerContext) -> pb.UpdateFeedResponse:
        given = request.feed
        names = list(request.update_mask.paths) or [
            f.name for f, _ in given.ListFields() if f.name in CHANGEABLE
        ]
        if strange := set(names) - set(CHANGEABLE):
            raise LowskyError(f"update_mask: {min(strange)!r} can't be changed; url, model and settings can")
        if not names:
            raise LowskyError("nothing to change: give a url, a model or settings")

        def change(record: FeedRecord) -> None:
            self._change(record, given, names)
            check_wanted(context)

        trial = self._registry.get(given.id)
        model_before = trial.feed.model
        change(trial)
        if trial.feed.model != model_before:
            self._models.warm(trial.feed.model, patience(context, MODEL_WAIT_S))
        return pb.UpdateFeedResponse(feed=self._shown([self._registry.update(given.id, change)])[0])

    def RemoveFeed(self, request: pb.RemoveFeedRequest, context: ServicerContext) -> pb.RemoveFeedResponse:
        _check_undeclared(self._registry.get(request.id).feed)
        check_wanted(context)
        self._registry.remove(request.id)
        return pb.RemoveFeedResponse()

    def GetFeed(self, request: pb.GetFeedRequest, context: ServicerContext) -> pb.GetFeedResponse:
        return pb.GetFeedResponse(feed=self._shown([self._registry.get(request.id)])[0])

    def ListFeeds(self, request: pb.ListFeedsRequest, context: ServicerContext) -> pb.ListFeedsResponse:
        return pb.ListFeedsResponse(feeds=self._shown(self._registry.all()))

    def DescribeFeed(
        self, request: pb.DescribeFeedRequest, context: ServicerContext
    ) -> pb.DescribeFeedResponse:
        record = self._registry.get(request.id)
        response = pb.DescribeFeedResponse(classes=self._models.manifest(record.feed.model).classes)
        response.settings.update(json.loads(record.settings_json))
        return response

    def GetPreview(self, request: pb.GetPreviewRequest, context: ServicerContext) -> pb.GetPreviewResponse:
        return pb.GetPreviewResponse(preview=self._previews.ask(self._registry.get(request.id).uid))

    def GetMap(self, request: pb.GetMapRequest, context: ServicerContext) -> pb.GetMapResponse:
        return surroundings(*maps_of(self._registry.get(request.id), self._notes), request.lat, request.lon)

    def UploadFile(
        self, requests: Iterator[pb.UploadFileRequest], context: ServicerContext
    ) -> pb.UploadFileResponse:
        return pb.UploadFileResponse(feed=self._shown([self._uploads.receive(requests, context)])[0])

    def OfferUpload(self, request: pb.OfferUploadRequest, context: ServicerContext) -> pb.OfferUploadResponse:
        record, missing = self._offers.consider(request)
        return pb.OfferUploadResponse(feed=self._shown([record])[0], missing=missing)

    def UploadPiece(self, request: pb.UploadPieceRequest, context: ServicerContext) -> pb.UploadPieceResponse:
        self._offers.take_piece(request.feed, request.data)
        return pb.UploadPieceResponse()

    def StartUploads(
        self, request: pb.StartUploadsRequest, context: ServicerContext
    ) -> pb.StartUploadsResponse:
        return pb.StartUploadsResponse(feeds=self._shown(self._offers.start(request.ids)))

    def GetCoverage(self, request: pb.GetCoverageRequest, context: ServicerContext) -> pb.GetCoverageResponse:
        record = self._registry.get(request.id)
        return coverage(record, self._registry.state(record.uid).outcome is not None, self._notes)

    def PushFrames(
        self, requests: Iterator[pb.PushFramesRequest], context: ServicerContext
    ) -> pb.PushFramesResponse:
        return self._pushes.receive(requests)

    def _change(self, record: FeedRecord, given: pb.Feed, names: Sequence[str]) -> None:
        feed = record.feed
        _check_undeclared(feed)
        if feed.kind == pb.FEED_KIND_UPLOADED:
            message = "an uploaded file's feed can't be changed; upload the file again"
            raise RefusedError(StatusCode.FAILED_PRECONDITION, message)
        if given.version not in (0, feed.version):
            message = f"the feed is at version {feed.version}, not {given.version}; get it again"
            raise RefusedError(StatusCode.ABORTED, message)
        if "url" in names and given.url != _public_url(feed):  # a reply's URL, sent back, keeps its secrets
            if bool(given.url) != bool(feed.url):
                message = "a feed can't change between pulled and pushed; remove it and add it again"
                raise RefusedError(StatusCode.FAILED_PRECONDITION, message)
            self._checks.check_url(given.url)
            feed.url = given.url
        if "model" in names:
            feed.model = given.model
        if "settings" in names:
            feed.settings.CopyFrom(given.settings)
        self._checks.apply_settings(record)

    def _shown(self, records: Sequence[FeedRecord]) -> list[pb.Feed]:
        """Uses up the records."""
        for record, status in zip(records, self._registry.statuses([r.uid for r in records]), strict=True):
            record.feed.url = _public_url(record.feed)
            record.feed.status.CopyFrom(
                pb.FeedStatus(state=pb.FEED_STATE_UPLOADING) if record.uploading else status
            )
        return [record.feed for record in records]


def _public_url(feed: pb.Feed) -> str:
    return feed.url and public_name(feed.url)


def _check_undeclared(feed: pb.Feed) -> None:
    if feed.declared:
        message = f"{feed.id!r} is declared in the site's YAML file; change or remove it there"
        raise RefusedError(StatusCode.FAILED_PRECONDITION, message)
