"""EventService."""

# ruff: noqa: N802

from collections.abc import Iterator
from functools import partial

from grpc import ServicerContext, StatusCode

from lowsky.bus.events import EventIndex
from lowsky.bus.facets import concerns
from lowsky.core.errors import LowskyError
from lowsky.core.rule_settings import SEVERITIES
from lowsky.gateway.door import CALLER
from lowsky.gateway.evidence import Evidence
from lowsky.gateway.rebuild import rebuild
from lowsky.gateway.refusals import RefusedError
from lowsky.gateway.reviews import Reviews
from lowsky.gateway.tail import Tail
from lowsky.store.bucket import Bucket
from lowsky.store.records import Records
from lowsky.v1 import events_pb2 as pb
from lowsky.v1.events_pb2_grpc import EventServiceServicer

PAGE_SIZE, MAX_PAGE_SIZE = 100, 1000


class EventService(EventServiceServicer):
    def __init__(self, index: EventIndex, tail: Tail, bucket: Bucket) -> None:
        self._index = index
        self._tail = tail
        self._records = Records(bucket)
        self._evidence = Evidence(index, bucket)
        self._reviews = Reviews(index, self._records, self._evidence)

    def WatchEvents(
        self, request: pb.WatchEventsRequest, context: ServicerContext
    ) -> Iterator[pb.WatchEventsResponse]:
        _check_filter(request.filter)
        start = request.cursor or self._index.cursor()
        for number, changes in enumerate(self._tail.follow(start, context)):
            if number == 0:
                yield pb.WatchEventsResponse(cursor=start)
            for cursor, event, before in changes:
                if concerns(event, before, request.filter):
                    yield pb.WatchEventsResponse(event=event, cursor=cursor)
                elif cursor == changes[-1][0]:  # or a quiet watch's cursor would grow too old to resume from
                    yield pb.WatchEventsResponse(cursor=cursor)

    def ListEvents(self, request: pb.ListEventsRequest, context: ServicerContext) -> pb.ListEventsResponse:
        _check_filter(request.filter)
        cursor = self._index.cursor()  # first, so that a change during the listing is seen by a watch
        size = min(request.page_size or PAGE_SIZE, MAX_PAGE_SIZE)
        events, token = self._index.page(request.filter, size, request.page_token)
        return pb.ListEventsResponse(events=events, next_page_token=token, cursor=cursor)

    def GetEvent(self, request: pb.GetEventRequest, context: ServicerContext) -> pb.GetEventResponse:
        return pb.GetEventResponse(event=_found(self._index.get(request.id), request.id))

    def DownloadEvidence(
        self, request: pb.DownloadEvidenceRequest, context: ServicerContext
    ) -> Iterator[pb.DownloadEvidenceResponse]:
        for chunk in self._evidence.chunks(_found(self._index.get(request.id), request.id), request.name):
            yield pb.DownloadEvidenceResponse(chunk=chunk)

    def HoldEvent(self, request: pb.HoldEventRequest, context: ServicerContext) -> pb.HoldEventResponse:
        event = _found(self._index.get(request.id), request.id)
        act = self._evidence.release if request.release else partial(self._evidence.hold, by=CALLER.get())
        for view in filter(None, map(self._index.get, event.merged)):  # theirs is its evidence too
            act(view)
        return pb.HoldEventResponse(event=_found(act(event), request.id))

    def ReviewEvent(self, request: pb.ReviewEventRequest, context: ServicerContext) -> pb.ReviewEventResponse:
        event = _found(self._index.get(request.id), request.id)
        reviewed = self._reviews.add(event, request, by=CALLER.get())
        return pb.ReviewEventResponse(event=_found(reviewed, request.id))

    def VerifyEvent(self, request: pb.VerifyEventRequest, context: ServicerContext) -> pb.VerifyEventResponse:
        return self._evidence.verify(_found(self._index.get(request.id), request.id), context)

    def RebuildIndex(
        self, request: pb.RebuildIndexRequest, context: ServicerContext
    ) -> Iterator[pb.RebuildIndexResponse]:
        return rebuild(self._records, self._index)


def _found(event: pb.Event | None, event_id: str) -> pb.Event:
    if event is None:
        raise RefusedError(StatusCode.NOT_FOUND, f"there is no event {event_id!r}")
    return event


def _check_filter(wanted: pb.EventFilter) -> None:
    try:
        since, until = wanted.since.ToMicroseconds(), wanted.until.ToMicroseconds()
    except ValueError:
        raise LowskyError("filter: since or until is not a valid time") from None
    if wanted.HasField("since") and wanted.HasField("until") and until < since:
        raise LowskyError("filter: until is before since")
    if wanted.verdict not in pb.Verdict.values():
        raise LowskyError("filter: verdict should be CONFIRMED, DISMISSED or RELABELLED")
    if wanted.severity not in ("", *SEVERITIES):
        raise LowskyError(f"filter: severity should be one of {', '.join(SEVERITIES)}")
