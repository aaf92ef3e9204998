"""An event as `lowsky detect` writes it to events.jsonl."""

from dataclasses import replace
from typing import Any

from lowsky.client.evidence import files_of
from lowsky.rpc.places import unpack_event
from lowsky.v1.events_pb2 import Event, Verdict


def record_of(event: Event) -> dict[str, Any]:
    """Its evidence is where `lowsky events download` puts it. A live feed's seconds say little, so the times
    of day are added."""
    number = event.id.rpartition("-")[2]
    evidence = tuple(f"{event.id}/{file.name}" for file in files_of(event))
    record = replace(
        unpack_event(event, int(number) if number.isdecimal() else 0), evidence=evidence
    ).record()
    record |= {"photo": event.photo} if event.photo else {}
    if event.verdict:
        record["verdict"] = Verdict.Name(event.verdict).removeprefix("VERDICT_").lower()
    moments = {"started_at": event.started_at, "ended_at": event.ended_at, "alerted_at": event.alerted_at}
    return record | {name: moment.ToJsonString() for name, moment in moments.items() if moment.ByteSize()}
