"""One event's evidence on its way from the `Archive`'s folder to the bucket."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from lowsky.archive.archive import Archive
from lowsky.archive.dossier import MARGIN
from lowsky.archive.files import Stored
from lowsky.core import messages
from lowsky.rpc.places import unpack_box
from lowsky.store.records import evidence_key
from lowsky.v1.bus_pb2 import Sighting
from lowsky.v1.events_pb2 import Event, Evidence, EvidenceFile

type Upload = Callable[[Stored, str], int]  # puts a file at a key, and gives its size


class Case:
    """Carries on after the clips that an earlier owner stored.

    Keys hold each file's sum, so an owner that was fenced out can never overwrite another's file.
    """

    def __init__(self, archive: Archive, event: Event, track: int, evidence: Evidence) -> None:
        self.event = event
        self.evidence = evidence
        self._track = track
        self._has_snapshot = evidence.HasField("snapshot")
        self._clips_stored = 0
        opening = self.as_message()
        if evidence.clips:
            opening = replace(opening, start=evidence.clips[-1].end + MARGIN)
        self._dossier = archive.dossier(opening)

    @property
    def folder(self) -> Path:
        return Path(self._dossier.folder)

    def as_message(self) -> messages.Event:
        event = self.event
        return messages.Event(
            event.id, event.feed, self._track, event.label, event.score, event.start, event.end
        )

    def sighting(self, seen: Sighting) -> messages.Sighting:
        return messages.Sighting(
            0, seen.time, self.event.label, seen.score, unpack_box(seen.box), self._track
        )

    def store(self, upload: Upload, complete: bool) -> bool:
        """Uploads what is new, and says whether the evidence changed."""
        before = self.evidence.SerializeToString()

        def stored(file: Stored, name: str, key: str = "") -> EvidenceFile:
            key = key or evidence_key(self.event.id, file.sha256, name)
            return EvidenceFile(name=name, sha256=file.sha256, size=upload(file, key), key=key)

        for clip, boxes in self._dossier.clips[self._clips_stored :]:
            number, feed = len(self.evidence.clips) + 1, self.event.id.rpartition("-")[0]
            self.evidence.clips.add(
                video=stored(clip.file, f"clip-{number}.mp4", f"clips/{feed}/{clip.file.sha256[:32]}.mp4"),
                boxes=stored(boxes, f"boxes-{number}.json"),
                start=clip.start,
                end=round(clip.end, 6),
                width=clip.size[0],
                height=clip.size[1],
            )
            self._clips_stored += 1
        snapshot = self._dossier.snapshot
        if snapshot and not self._has_snapshot and snapshot.sha256 != self.evidence.snapshot.sha256:
            self.evidence.snapshot.CopyFrom(stored(snapshot, "snapshot.jpg"))
        self.evidence.complete = complete
        return self.evidence.SerializeToString() != before
