"""One of the gateway's events, in words."""

from typing import TYPE_CHECKING

from lowsky.cli.listing import as_fields, local_time
from lowsky.core.wording import clock, count, describe_place, duration

if TYPE_CHECKING:
    from lowsky.v1.events_pb2 import Event, Review

HEADINGS = "Started", "Label", "Score", "Lasted", "State", "Feed", "At", "Id", "Where"


def row(event: Event) -> tuple[str, ...]:
    seen = event.label, f"{event.score:.2f}", duration(event.end - event.start), _state(event)
    return local_time(event.started_at), *seen, event.feed, clock(event.start), event.id, _place(event)


def facts(event: Event) -> list[tuple[str, str]]:
    from lowsky.client.evidence import files_of

    return [
        ("Event", f"{event.id} (revision {event.revision})"),
        ("Label", f"{event.label} (score {event.score:.2f})"),
        ("Model's label", event.model_label * (event.model_label != event.label)),
        ("State", _state(event)),
        ("Rule", event.rule),
        ("Where", _place(event)),
        ("Note", event.position_note),
        ("Feed", f"{event.feed}, {clock(event.start)} to {clock(event.end)}"),
        ("Photo", event.photo),
        ("Merged into", event.merged_into),
        ("Also seen as", ", ".join(event.merged)),
        ("Started", local_time(event.started_at)),
        ("Alerted", local_time(event.alerted_at)),
        ("Last seen", local_time(event.ended_at)),
        ("Model", event.model),
        *(("Review", _review(review)) for review in event.reviews),
        ("Evidence", "complete" if event.evidence.complete else "more may follow"),
        *(("", f"{file.name} ({count(file.size, 'byte')})") for file in files_of(event)),
    ]


def _state(event: Event) -> str:
    words = ["ALERT" * event.HasField("alert_time"), event.severity, "closed" if event.closed else "open"]
    reviewed = _word(event, "verdict") if event.verdict else "acknowledged" * event.acknowledged
    words += [
        "merged" * bool(event.merged_into),
        "held" * event.held,
        reviewed,
        "silencing" * event.silencing,
    ]
    return ", ".join(filter(None, words))


def _review(review: Review) -> str:
    what = " ".join(filter(None, [_word(review, "action"), review.label]))
    return f"{what}, by {review.by} at {local_time(review.at)}"


def _word(message: Event | Review, field: str) -> str:
    """The last word of an enum's name."""
    return str(as_fields(message)[field]).rpartition("_")[2].lower()


def _place(event: Event) -> str:
    return ", ".join(describe_place({field.name: value for field, value in event.ListFields()}))
