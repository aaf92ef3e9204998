"""The bucket's layout: each event's manifest, hold and files."""

import hashlib
import json

from google.protobuf import json_format

from lowsky.core.errors import LowskyError
from lowsky.store.bucket import Bucket, MissingError
from lowsky.v1.events_pb2 import Event, EvidenceFile

FORMAT = 1


def manifest_key(event_id: str) -> str:
    return f"events/{event_id}/manifest.json"


def evidence_key(event_id: str, sha256: str, name: str) -> str:
    return f"events/{event_id}/{sha256[:16]}-{name}"


def files_of(event: Event) -> list[EvidenceFile]:
    pictures = [file for file in (event.evidence.snapshot, event.evidence.close_up) if file.name]
    return pictures + [file for clip in event.evidence.clips for file in (clip.video, clip.boxes)]


class Records:
    def __init__(self, bucket: Bucket) -> None:
        self._bucket = bucket

    def save(self, event: Event) -> None:
        fields = json_format.MessageToDict(event, preserving_proto_field_name=True)
        fields.pop("held", None)  # the hold is an object of its own, so that no revision can undo it
        text = json.dumps({"format": FORMAT, "event": fields}, indent=2, ensure_ascii=False)
        self._bucket.put(manifest_key(event.id), text.encode())

    def load(self, event_id: str) -> Event:
        """Without its hold."""
        key = manifest_key(event_id)
        try:
            saved = json.loads(b"".join(self._bucket.chunks(key)))
            if saved["format"] != FORMAT:
                raise LowskyError(
                    f"{key}: has format {saved['format']}, and this lowsky reads format {FORMAT}"
                )
            event = json_format.ParseDict(saved["event"], Event())
        except (KeyError, TypeError, ValueError, json_format.ParseError) as error:
            raise LowskyError(f"{key}: not a valid manifest ({error})") from None
        if event.id != event_id:
            raise LowskyError(f"{key}: is the manifest of {event.id!r}")
        return event

    def survey(self) -> dict[str, bool]:
        """The id of each event in the bucket, and whether it is held."""
        names = [key.split("/") for key in self._bucket.keys("events/")]
        held = {name[1] for name in names if name[-1] == "hold.json"}
        return {name[1]: name[1] in held for name in names if name[-1] == "manifest.json"}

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
