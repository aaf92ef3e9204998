"""The bucket's layout: each event's manifest, hold, reviews and files."""

import hashlib
import json
import secrets
from collections.abc import Iterable
from dataclasses import dataclass, field

from google.protobuf import json_format
from google.protobuf.message import Message

from lowsky.core.errors import LowskyError
from lowsky.store.bucket import Bucket, MissingError
from lowsky.v1.events_pb2 import Event, EvidenceFile, Review

FORMAT = 1


def manifest_key(event_id: str) -> str:
    return f"events/{event_id}/manifest.json"


def evidence_key(event_id: str, sha256: str, name: str) -> str:
    return f"events/{event_id}/{sha256[:16]}-{name}"


def files_of(event: Event) -> list[EvidenceFile]:
    evidence = event.evidence
    pictures = [file for file in (evidence.snapshot, evidence.close_up, evidence.sample) if file.name]
    return pictures + [file for clip in evidence.clips for file in (clip.video, clip.boxes)]


@dataclass
class Beside:
    """What lies beside an event's manifest. Each is an object of its own, so no revision undoes it."""

    held: bool = False
    review_keys: list[str] = field(default_factory=list)


class Records:
    def __init__(self, bucket: Bucket) -> None:
        self._bucket = bucket

    def save(self, event: Event) -> None:
        self._write(manifest_key(event.id), "event", event)

    def load(self, event_id: str) -> Event:
        """Without its hold, and with the reviews that it had when it was saved."""
        key = manifest_key(event_id)
        event = self._read(key, "event", Event())
        if event.id != event_id:
            raise LowskyError(f"{key}: is the manifest of {event.id!r}")
        return event

    def survey(self) -> dict[str, Beside]:
        """By the id of each event in the bucket."""
        names = [key.split("/") for key in self._bucket.keys("events/")]
        found = {name[1]: Beside() for name in names if name[-1] == "manifest.json"}
        for name in (name for name in names if name[1] in found):
            if name[-1] == "hold.json":
                found[name[1]].held = True
            elif name[-2] == "reviews":
                found[name[1]].review_keys.append("/".join(name))
        return found

    def add_review(self, event_id: str, number: int, review: Review) -> str:
        """Returns its key. Two that are given the same number are both kept."""
        self._write(
            key := f"events/{event_id}/reviews/{number:04}-{secrets.token_hex(4)}.json", "review", review
        )
        return key

    def remove_review(self, key: str) -> None:
        self._bucket.delete(key)

    def review_keys(self, event_id: str) -> list[str]:
        return list(self._bucket.keys(f"events/{event_id}/reviews/"))

    def reviews(self, keys: Iterable[str]) -> list[Review]:
        """In order of their numbers, since two gateways' clocks may differ."""
        return [self._read(key, "review", Review()) for key in sorted(keys)]

    def hold(self, event_id: str, by: str, at: str) -> None:
        content = json.dumps({"format": FORMAT, "by": by, "at": at})
        self._bucket.put(f"events/{event_id}/hold.json", content.encode())

    def release(self, event_id: str) -> None:
        self._bucket.delete(f"events/{event_id}/hold.json")

    def is_held(self, event_id: str) -> bool:
        return any(self._bucket.keys(f"events/{event_id}/hold.json"))

    def problem_with(self, file: EvidenceFile) -> str | None:
        digest = hashlib.sha256()
        try:
            for chunk in self._bucket.chunks(file.key):
                digest.update(chunk)
        except MissingError:
            return f"{file.name} is missing"
        return None if digest.hexdigest() == file.sha256 else f"{file.name} doesn't match its sum"

    def delete(self, event_id: str, clips: list[str]) -> None:
        """The manifest goes last, so that an interrupted deletion is found again by a rebuild."""
        own = sorted(self._bucket.keys(f"events/{event_id}/"), key=lambda key: key.endswith("/manifest.json"))
        for key in [*clips, *own]:
            self._bucket.delete(key)

    def _write(self, key: str, name: str, message: Message) -> None:
        fields = json_format.MessageToDict(message, preserving_proto_field_name=True)
        fields.pop("held", None)
        text = json.dumps({"format": FORMAT, name: fields}, indent=2, ensure_ascii=False)
        self._bucket.put(key, text.encode())

    def _read[M: Message](self, key: str, name: str, message: M) -> M:
        try:
            saved = json.loads(b"".join(self._bucket.chunks(key)))
            if saved["format"] != FORMAT:
                raise LowskyError(
                    f"{key}: has format {saved['format']}, and this lowsky reads format {FORMAT}"
                )
            return json_format.ParseDict(saved[name], message)
        except (KeyError, TypeError, ValueError, json_format.ParseError) as error:
            raise LowskyError(f"{key}: not a valid {name} record ({error})") from None
