"""Records what operators make of events."""

import re

from grpc import StatusCode

from lowsky.bus.events import EventIndex
from lowsky.bus.reviews import VERDICTS, deciding
from lowsky.core.errors import LowskyError
from lowsky.gateway.evidence import Evidence
from lowsky.gateway.refusals import RefusedError
from lowsky.store.records import Records
from lowsky.v1 import events_pb2 as pb
from lowsky.v1.events_pb2 import Event, Review

MOST_REVIEWS = 100  # of one event
MOST_SPOTS = 100  # of one feed
LABEL = re.compile(r"\w([\w -]{0,62}\w)?")


class Reviews:
    def __init__(self, index: EventIndex, records: Records, evidence: Evidence) -> None:
        self._index, self._records, self._evidence = index, records, evidence

    def add(self, event: Event, request: pb.ReviewEventRequest, by: str) -> Event | None:
        """To the event and to those merged into it. None: the event has gone."""
        _check(request)
        views = list(filter(None, map(self._index.get, event.merged)))
        # A drone that flies straight at one camera stands still in its picture.
        is_fixed = all(each.stationary for each in (event, *views))
        for each in (*views, event):
            review = Review(action=request.action, by=by, label=request.label)
            review.at.GetCurrentTime()
            review.after_alert = each.HasField("alert_time")
            if request.action == pb.REVIEW_ACTION_CONFIRM:
                review.label = event.label
            elif request.action == pb.REVIEW_ACTION_DISMISS and is_fixed and self._has_room_for(each):
                review.spot.box.CopyFrom(each.box)
                if each.HasField("camera_pose"):
                    review.spot.camera_pose.CopyFrom(each.camera_pose)
            if not _repeats(each, review):
                self._store(each, review)
        return self._index.get(event.id)

    def _has_room_for(self, event: Event) -> bool:
        return event.silencing or len(self._index.silencing(event.feed)) < MOST_SPOTS

    def _store(self, event: Event, review: Review) -> None:
        """The bucket comes first. It is then read back, since another operator may have written too."""
        number = len(self._records.review_keys(event.id)) + 1
        if number > MOST_REVIEWS and not (event.silencing and review.action in VERDICTS):
            message = f"the limit of {MOST_REVIEWS} reviews of one event is reached"
            raise RefusedError(StatusCode.RESOURCE_EXHAUSTED, message)
        forget_manifest = self._evidence.save_manifest(event)
        key = self._records.add_review(event.id, number, review)
        reviews = self._records.reviews(self._records.review_keys(event.id))
        if not self._index.review(event.id, reviews):
            self._records.remove_review(key)
            forget_manifest()


def _repeats(event: Event, review: Review) -> bool:
    """Whether it would change nothing, as when a call is made again."""
    if not event.acknowledged or review.action == pb.REVIEW_ACTION_ACKNOWLEDGE:
        return event.acknowledged
    now = event.verdict, deciding(event.reviews).label, event.silencing
    return now == (VERDICTS[review.action], review.label, review.HasField("spot"))


def _check(request: pb.ReviewEventRequest) -> None:
    if request.action not in (pb.REVIEW_ACTION_ACKNOWLEDGE, *VERDICTS):
        raise LowskyError("action should be ACKNOWLEDGE, CONFIRM, DISMISS, RELABEL or RETRACT")
    if request.action != pb.REVIEW_ACTION_RELABEL:
        if request.label:
            raise LowskyError("a label goes only with RELABEL")
    elif not LABEL.fullmatch(request.label):
        raise LowskyError(
            "label should be 1 to 64 letters, digits or underscores, with spaces or hyphens between"
        )
