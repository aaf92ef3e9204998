"""The index of events, and the stream of their revisions. Every key starts with `lowsky:event`."""

import re
from collections.abc import Iterator, Sequence
from itertools import batched, islice
from typing import NamedTuple

from google.protobuf.timestamp_pb2 import Timestamp

from lowsky.bus.connection import Bus, Command
from lowsky.bus.facets import matches, seen_facets, verdict_facets, wanted_facets
from lowsky.bus.lists import members_with
from lowsky.bus.reviews import deciding, set_reviews
from lowsky.core.errors import LowskyError
from lowsky.v1.events_pb2 import Event, EventFilter, Evidence, Review

CHANGES, UNSAVED, DOOMED = "lowsky:event-changes", "lowsky:event-unsaved", "lowsky:event-doomed"
_PARTS = ("seen", "evidence", "held", "reviews", "revision")
_STRIDE = 500
_FETCHED_TOGETHER = 101  # a usual page, and the event that shows whether another follows
_AFTER_ALL_TIMES = "9" * 18


class CursorGoneError(LowskyError):
    pass


class Change(NamedTuple):
    cursor: str  # the place after it
    event: Event
    before: list[str]  # the facets of the revision before


def revise(event: Event, only_moved: bool = False) -> Command:
    """Fusion's word on an event, for `Leases.commit`. Its evidence, hold and reviews stay as they are."""
    return "MOVE" if only_moved else "REVISE", event.id, *_seen_fields(event)


def revise_evidence(event: Event, evidence: Evidence) -> list[Command]:
    """The archive's word. The event itself is used only if the index has lost it."""
    fields = *_seen_fields(event, "?"), "evidence", evidence.SerializeToString()
    return [("REVISE", event.id, *fields), *_clip_claims(event.id, evidence)]


class EventIndex:
    def __init__(self, bus: Bus) -> None:
        self._redis = bus.durable
        self._act = bus.script("index", "events")

    def get(self, event_id: str) -> Event | None:
        return next(iter(self._get_all([event_id])), None)

    def page(self, wanted: EventFilter, size: int, token: str = "") -> tuple[list[Event], str]:
        """Newest first. The second value is the next page's token, or nothing after the last page."""
        if token and not re.fullmatch(r"\d{18} .+", token):
            raise LowskyError("the page token is not one that a listing gave")
        found = list(islice(self.matching(wanted, token), size + 1))
        return found[:size], _member(found[size - 1]) if len(found) > size else ""

    def matching(self, wanted: EventFilter, after: str = "") -> Iterator[Event]:
        least = _time_text(wanted.since)
        below = after or (_time_text(wanted.until) if wanted.HasField("until") else _AFTER_ALL_TIMES)
        found = members_with(self._redis, wanted_facets(wanted), least, below)
        for members in batched(found, _FETCHED_TOGETHER, strict=False):
            events = self._get_all([member.partition(" ")[2] for member in members])
            yield from (event for event in events if matches(event, wanted))

    def cursor(self) -> str:
        """The place after the newest revision."""
        return str(self._act(args=["cursor"]).decode())

    def changes(self, cursor: str, wait_s: float = 0) -> list[Change]:
        """The next revisions. `wait_s` must be under 5."""
        if not (parts := re.fullmatch(r"(0|[1-9][0-9]{0,17})-([0-9]{1,18})", cursor)):
            raise LowskyError("the cursor is not one that a watch or a listing gave")
        reply = self._redis.xread({CHANGES: cursor}, _STRIDE, round(wait_s * 1000) or None)
        entries = reply[0][1] if reply else []
        if entries:
            unbroken = entries[0][0].decode() == f"{parts[1]}-{int(parts[2]) + 1}"
        else:
            generation, number = self.cursor().split("-")
            unbroken = generation == parts[1] and int(number) >= int(parts[2])
        if not unbroken:
            raise CursorGoneError("the revisions after this cursor are no longer kept; list the events again")
        return [_change(place, fields) for place, fields in entries]

    def hold(self, event_id: str, held: bool) -> Event | None:
        self._act(args=["hold", event_id, int(held)])
        return self.get(event_id)

    def review(self, event_id: str, reviews: Sequence[Review]) -> bool:
        """Takes all of an event's reviews, and says whether the event is still there."""
        return bool(self._act(args=["review", event_id, len(reviews), *_review_fields(reviews)]))

    def silencing(self, feed_id: str) -> list[Event]:
        """The dismissed events whose spots a feed keeps quiet about."""
        return list(self.matching(EventFilter(feed=feed_id, only_silencing=True, with_merged=True)))

    def claim_clips(self, events: Sequence[Event]) -> None:
        """Do this for all events before restoring any, or retention could delete a clip that they share."""
        pipe = self._redis.pipeline(transaction=False)
        for event in events:
            for command in _clip_claims(event.id, event.evidence):
                pipe.execute_command(*command)
        pipe.execute()

    def restore(self, events: Sequence[Event]) -> None:
        """Fills in what the index lacks. Watchers aren't told of events that they may have had already."""
        pipe = self._redis.pipeline(transaction=False)
        for event in events:
            fields = [*_seen_fields(event, "?"), "?held", int(event.held)]
            if event.HasField("evidence"):
                fields += ["?evidence", event.evidence.SerializeToString()]
            if count := len(event.reviews):
                review = "review", event.id, count, *_review_fields(event.reviews)
                self._act(args=review, client=pipe)  # for an event that came back to the index without them
                fields += ["?review_count", count, *_review_fields(event.reviews, "?")]
            self._act(args=["restore", event.id, event.revision, *fields], client=pipe)
        pipe.execute()

    def unsaved(self, most: int) -> list[Event]:
        """Events whose newest revision has yet to reach the bucket."""
        ids = [event_id.decode() for event_id in self._redis.srandmember(UNSAVED, most)]
        events = self._get_all(ids)
        for gone in set(ids) - {event.id for event in events}:
            self._act(args=["saved", gone, 0])
        return events

    def is_unsaved(self, event_id: str) -> bool:
        return bool(self._redis.sismember(UNSAVED, event_id))

    def count_unsaved(self) -> int:
        return int(self._redis.scard(UNSAVED))

    def mark_saved(self, event: Event) -> None:
        self._act(args=["saved", event.id, event.revision])

    def doom(self, event: Event) -> None:
        """Takes the event out of the index, unless it is held or has changed, and notes its files."""
        self._act(args=["doom", event.id, event.revision])

    def doomed(self) -> Iterator[tuple[str, list[str]]]:
        """Each doomed event's id, with those of its clips that no other event has. It is struck off after."""
        for event_id, evidence in self._redis.hscan_iter(DOOMED):
            if not self._redis.exists(b"lowsky:event:" + event_id):  # the same file may have been run again
                clips = [clip.video.key for clip in Evidence.FromString(evidence).clips]
                for clip in clips:
                    self._redis.srem(f"lowsky:event-clip:{clip}", event_id)
                yield (
                    event_id.decode(),
                    [c for c in clips if not self._redis.exists(f"lowsky:event-clip:{c}")],
                )
            self._redis.hdel(DOOMED, event_id)

    def _get_all(self, ids: Sequence[str]) -> list[Event]:
        pipe = self._redis.pipeline(transaction=False)
        for event_id in ids:
            pipe.hmget(f"lowsky:event:{event_id}", _PARTS)
        return [_event(*parts) for parts in pipe.execute() if parts[0]]


def _change(place: bytes, fields: dict[bytes, bytes]) -> Change:
    event = _event(*(fields[part.encode()] for part in _PARTS))
    return Change(place.decode(), event, fields[b"before"].decode().split("\n"))


def _event(
    seen: bytes, evidence: bytes | None, held: bytes | None, reviews: bytes | None, revision: bytes
) -> Event:
    event = Event.FromString(seen)
    event.revision, event.held = int(revision), held == b"1"
    if evidence:
        event.evidence.ParseFromString(evidence)
    if reviews:
        set_reviews(event, Event.FromString(reviews).reviews)
    return event


def _seen_fields(event: Event, prefix: str = "") -> list[str | bytes]:
    seen = Event()
    seen.CopyFrom(event)
    seen.ClearField("evidence")
    set_reviews(seen, [])
    facets = "\n".join(seen_facets(seen))
    return _fields(
        prefix, seen=seen.SerializeToString(), member=_member(seen), facets=facets, label=seen.label
    )


def _review_fields(reviews: Sequence[Review], prefix: str = "") -> list[str | bytes]:
    set_reviews(state := Event(), reviews)
    return _fields(
        prefix,
        reviews=Event(reviews=reviews).SerializeToString(),
        verdict_facets="\n".join(verdict_facets(state)),
        given_label=deciding(reviews).label,
        acknowledged="alert" if any(review.after_alert for review in reviews) else "event",
    )


def _fields(prefix: str, **values: str | bytes) -> list[str | bytes]:
    return [word for name, value in values.items() for word in (prefix + name, value)]


def _clip_claims(event_id: str, evidence: Evidence) -> list[Command]:
    return [("SADD", f"lowsky:event-clip:{clip.video.key}", event_id) for clip in evidence.clips]


def _member(event: Event) -> str:
    return f"{_time_text(event.started_at)} {event.id}"


def _time_text(time: Timestamp) -> str:
    return f"{max(time.ToMicroseconds(), 0):018}"
