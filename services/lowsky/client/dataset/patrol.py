"""A patrol's events as COCO pictures, at the ground resolution that the patrol model works at."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import cv2

from lowsky.client.dataset.lessons import Fetch, UnusableError, is_real, overlaps, scene_of
from lowsky.core.bundle import SHIPPED_PATROL, Manifest
from lowsky.core.framing import USUAL_GROUND_M
from lowsky.core.messages import UNKNOWN
from lowsky.rpc.places import unpack_box
from lowsky.v1.events_pb2 import VERDICT_DISMISSED, Event
from lowsky.video.still import Still

USUAL_LENGTH_M = 8.0  # of a thing in a photo that has no pose


class PatrolSet:
    def __init__(self, folder: Path, fetch: Fetch) -> None:
        self._folder, self._fetch = folder, fetch
        model = Manifest.load(SHIPPED_PATROL)
        self._ground_m = model.ground_m or USUAL_GROUND_M
        self._classes = list(model.classes)  # all of them, or a fine-tuned model would lose the others
        self._images: list[dict[str, Any]] = []
        self._annotations: list[dict[str, Any]] = []

    def add(self, event: Event, others: Sequence[Event]) -> None:
        """`others` are the events of its scene."""
        if not event.photo:
            raise UnusableError("of a patrol, only photos are exported, and this is from video")
        if not event.evidence.sample.name:
            raise UnusableError("it has no picture" + " yet" * (not event.evidence.complete))
        if is_real(event) and event.label == UNKNOWN:
            raise UnusableError("it has no class; relabel it")
        length_m = event.length_m or USUAL_LENGTH_M
        left, top, span, _ = unpack_box(event.evidence.sample_area)
        side = max(round(span * length_m / max(event.box.width, event.box.height) / self._ground_m), 1)
        self._write_picture(event, side)

        near = {neighbour.id: neighbour.box for neighbour in event.neighbours} | {event.id: event.box}
        known = {other.id: other for other in others if other.id in near} | {event.id: event}
        for id, box in near.items():
            x, y, width, height = (
                round(value * side / span, 1) for value in (box.x - left, box.y - top, box.width, box.height)
            )
            thing = known.get(id, Event())
            if thing.verdict != VERDICT_DISMISSED and overlaps((x, y, width, height), (0, 0, side, side)):
                is_whole = thing is event or (min(x, y) >= 0 and max(x + width, y + height) <= side)
                is_taught = is_real(thing) and thing.label != UNKNOWN and is_whole
                self._annotate(id, [x, y, width, height], thing.label if is_taught else None)

    def close(self) -> None:
        if self._images:
            categories = [{"id": number, "name": name} for number, name in enumerate(self._classes, 1)]
            content = {"images": self._images, "annotations": self._annotations, "categories": categories}
            (self._folder / "labels.json").write_text(json.dumps(content, indent=1) + "\n")

    def _write_picture(self, event: Event, side: int) -> None:
        with self._fetch(event, event.evidence.sample) as path:
            sample = Still.read(path).bgr()
        how = cv2.INTER_AREA if side < len(sample) else cv2.INTER_LINEAR
        png = cv2.imencode(".png", cv2.resize(sample, (side, side), interpolation=how))[1]
        self._folder.mkdir(parents=True, exist_ok=True)
        (self._folder / f"{event.id}.png").write_bytes(png.tobytes())
        named = {"id": len(self._images) + 1, "file_name": f"{event.id}.png", "video_id": scene_of(event)}
        self._images.append(named | {"width": side, "height": side})

    def _annotate(self, event_id: str, box: list[float], label: str | None) -> None:
        """Without a label it is a crowd, which counts neither as an object nor as background."""
        if label and label not in self._classes:
            self._classes.append(label)
        self._annotations.append(
            {
                "id": len(self._annotations) + 1,
                "image_id": len(self._images),
                "category_id": self._classes.index(label) + 1 if label else 1,
                "bbox": box,
                "area": round(box[2] * box[3], 1),
                "iscrowd": int(label is None),
                "event": event_id,
            }
        )
