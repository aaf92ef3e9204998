"""What an event's reviews come to."""

from collections.abc import Sequence

from lowsky.v1 import events_pb2 as pb
from lowsky.v1.events_pb2 import Event, Review

VERDICTS = {
    pb.REVIEW_ACTION_CONFIRM: pb.VERDICT_CONFIRMED,
    pb.REVIEW_ACTION_DISMISS: pb.VERDICT_DISMISSED,
    pb.REVIEW_ACTION_RELABEL: pb.VERDICT_RELABELLED,
    pb.REVIEW_ACTION_RETRACT: pb.VERDICT_UNSPECIFIED,
}


def deciding(reviews: Sequence[Review]) -> Review:
    """The review that gave the present verdict, or an empty one."""
    return next((review for review in reversed(reviews) if review.action in VERDICTS), Review())


def set_reviews(event: Event, reviews: Sequence[Review]) -> None:
    """In place of those that it has. With none, it is as fusion told it."""
    last, label = deciding(reviews), event.model_label or event.label
    event.label, event.model_label = (last.label, label) if last.label else (label, "")
    event.verdict = VERDICTS.get(last.action, pb.VERDICT_UNSPECIFIED)
    event.silencing = last.HasField("spot")
    event.acknowledged = any(review.after_alert or not event.HasField("alert_time") for review in reviews)
    event.ClearField("reviews")
    event.reviews.extend(reviews)
