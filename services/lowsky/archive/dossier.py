"""One event's evidence, while it is being gathered."""

from collections import deque
from dataclasses import replace
from pathlib import Path

from lowsky.archive.clip import LONGEST_LEAD_IN, Clip
from lowsky.archive.files import Stored, store, store_json
from lowsky.core.messages import LONGEST_GAP_S, Event, Sighting

MARGIN = 5.0  # seconds of footage before and after an event


class Dossier:
    def __init__(self, out: Path, event: Event) -> None:
        self.event = event
        self.closed = False
        self.sightings: deque[Sighting] = deque()  # those that a clip or a snapshot may still need
        self.covered = max(event.start - MARGIN, 0)  # footage up to here is dealt with
        self.wanted = event.end + MARGIN  # and this is how far it is known to be needed
        self.snapshot_merit = 0.0
        self._seen: float | None = None
        self._out = out
        self.folder = f"evidence/{event.id}"
        self.snapshot: Stored | None = None
        self._close_up: Stored | None = None
        self.clips: list[tuple[Clip, Stored]] = []
        self._manifest: Stored | None = None

    def see(self, sighting: Sighting) -> None:
        if self._seen is not None and sighting.time - self._seen > LONGEST_GAP_S:
            return
        self._seen = sighting.time
        self.sightings.append(sighting)
        self.wanted = max(self.wanted, sighting.time + MARGIN)

    def close(self, event: Event) -> None:
        self.event, self.closed, self.wanted = event, True, event.end + MARGIN

    def cover(self, end: float) -> None:
        self.covered = end
        # The next clip may reach back to an earlier key frame.
        while self.sightings and self.sightings[0].time < end - LONGEST_LEAD_IN:
            self.sightings.popleft()

    def add_clip(self, clip: Clip) -> None:
        rows = [
            [round(float(sighting.time), 4), *(round(float(value), 1) for value in sighting.box)]
            for sighting in self.sightings
            if clip.start <= sighting.time < clip.end - 0.001
        ]
        boxes = store_json(self._out, f"{self.folder}/boxes-{len(self.clips) + 1}.json", rows)
        self.clips.append((clip, boxes))

    def set_snapshot(self, jpeg: bytes, merit: float) -> None:
        self.snapshot = store(self._out, f"{self.folder}/snapshot.jpg", jpeg)
        self.snapshot_merit = merit

    def set_whole_and_close(self, whole: bytes, close: bytes, merit: float) -> None:
        self._close_up = store(self._out, f"{self.folder}/close.jpg", close)
        self.set_snapshot(whole, merit)

    def write_manifest(self) -> None:
        path = f"{self.folder}/manifest.json"
        manifest = {
            "format": 1,
            "event": replace(self.event, evidence=(*self._shown(), path)).record(),
            "snapshot": self.snapshot.path if self.snapshot else None,
            "clips": [
                {
                    "path": clip.file.path,
                    "start": clip.start,
                    "end": round(clip.end, 6),
                    "width": clip.size[0],
                    "height": clip.size[1],
                    "boxes": boxes.path,
                }
                for clip, boxes in self.clips
            ],
            "files": {file.path: file.sha256 for file in self._files()},
        }
        self._manifest = store_json(self._out, path, manifest, indent=2)

    def event_with_evidence(self) -> Event:
        manifest = [self._manifest.path] if self._manifest else []
        return replace(self.event, evidence=(*self._shown(), *manifest))

    def _shown(self) -> list[str]:
        return [clip.file.path for clip, _ in self.clips] + [picture.path for picture in self._pictures()]

    def _pictures(self) -> list[Stored]:
        return [picture for picture in (self.snapshot, self._close_up) if picture]

    def _files(self) -> list[Stored]:
        return self._pictures() + [file for clip, boxes in self.clips for file in (clip.file, boxes)]
