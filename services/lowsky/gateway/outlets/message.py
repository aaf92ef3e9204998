"""What an outlet says of an alert, as JSON and in words."""

import hashlib
import json
import secrets
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any
from urllib.parse import quote
from zoneinfo import ZoneInfo

from lowsky.core.site import Site
from lowsky.core.wording import describe_place, printable
from lowsky.rpc.places import unpack_event
from lowsky.v1.events_pb2 import Event

FORMAT = 1


@dataclass(frozen=True)
class Message:
    key: str  # the same in every repeat
    type: str
    timestamp: str
    summary: str
    facts: list[tuple[str, str]]
    data: dict[str, Any]

    def as_json(self) -> bytes:
        head = {"format": FORMAT, "type": self.type, "key": self.key, "timestamp": self.timestamp}
        return json.dumps(head | {"summary": self.summary, "data": self.data}, separators=(",", ":")).encode()

    def as_text(self) -> str:
        lines = [f"{name}: {printable(value)}\n" for name, value in self.facts if value]
        return f"{self.summary}\n\n{''.join(lines)}"


def alert_message(event: Event, is_escalation: bool, site: Site) -> Message:
    data, moment = _record(event), event.ended_at if is_escalation else event.alerted_at
    if console := _console(site):
        data["link"] = f"{console}/#/events/{quote(event.id, safe='')}"
    local = moment.ToDatetime(ZoneInfo(site.common.get("time_zone", "UTC")))
    place = ", ".join(describe_place(data))
    grade = ("now " if is_escalation else "") + event.severity
    summary = f"{event.label[:1].upper()}{event.label[1:]} on {event.feed}" + f" ({grade})" * bool(grade)
    facts = [
        ("What", f"{event.label}, score {event.score:.2f}"),
        ("Where", place or "no position"),
        ("Note", event.position_note),
        ("When", f"{local:%Y-%m-%d %H:%M:%S %Z}"),
        ("Feed", event.feed),
        ("Photo", event.photo),
        ("Severity", event.severity),
        ("Rule", event.rule),
        ("Event", event.id),
        ("Open", data.get("link", "")),
    ]
    return Message(
        key="msg_" + hashlib.sha256(f"{event.id}\n{event.severity}".encode()).hexdigest()[:32],
        type="alert.escalated" if is_escalation else "alert.raised",
        timestamp=moment.ToJsonString(),
        summary=printable(summary + f": {place}" * bool(place)),
        facts=facts,
        data=data,
    )


def trial_message(site: Site) -> Message:
    now = f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}"
    data = {"link": f"{console}/"} if (console := _console(site)) else {}
    facts = [("When", now), ("Open", data.get("link", ""))]
    return Message(
        f"msg_{secrets.token_hex(16)}", "test", now, "A test from lowsky; nothing was seen", facts, data
    )


def _console(site: Site) -> str:
    """It may have been copied from a browser that showed one of the console's pages."""
    return (site.alerting.console_url or "").partition("#")[0].rstrip("/")


def _record(event: Event) -> dict[str, Any]:
    """With the names of events.jsonl, less what means nothing to a receiver."""
    record = unpack_event(event).record()
    del record["source"], record["track"], record["evidence"]
    times = {"started_at": event.started_at.ToJsonString(), "alerted_at": event.alerted_at.ToJsonString()}
    return (
        {"id": event.id, "feed": event.feed}
        | record
        | times
        | ({"photo": event.photo} if event.photo else {})
    )
