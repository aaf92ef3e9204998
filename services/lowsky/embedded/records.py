"""What a run asks of each source, and what it hears back."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from lowsky.core.bundle import Manifest
from lowsky.core.messages import Box, Detection, Event, Scan, Sighting, Update
from lowsky.core.patrol import Look as Look
from lowsky.core.place import Place
from lowsky.core.settings import Settings
from lowsky.video.sources import Source

type Status = Literal["waiting", "running", "finished", "stopped", "failed"]
UNSTORED = ("place", "position_note")


@dataclass(frozen=True)
class Job:
    """One source to watch."""

    source: Source
    settings: Settings
    model: Path | None = None
    evidence_in: Path | None = None
    site: str | None = None  # set if it is fused with other cameras
    flight: tuple[Source, ...] = ()  # photos that are surveyed together, starting with `source`
    notebook: Path | None = None  # where a patrol keeps its searches, to resume from

    @property
    def sources(self) -> tuple[Source, ...]:
        return self.flight or (self.source,)

    @property
    def camera(self) -> Hashable:
        """The same for recordings that one fixed camera made one after another."""
        stated = self.settings.camera
        if self.source.live or stated.lat is None:
            return self.source.name
        return replace(stated, start=None, telemetry=None, telemetry_offset_s=None)


@dataclass(frozen=True)
class Batch:
    """Some frames of one source, ready for fusion."""

    model: Manifest
    scans: list[tuple[Scan, list[Detection]]]
    last: bool


type Fuse = Callable[[Batch], list[Update]]  # may keep updates back for a later batch, but not past the last


@dataclass(frozen=True)
class DetectionRecord:
    """One tracked object in one frame: a line of detections.jsonl."""

    source: str
    frame: int
    time: float
    label: str
    score: float
    box: Box
    track: int
    place: Place | None = None

    @classmethod
    def of(cls, source: str, seen: Sighting) -> DetectionRecord:
        return cls(source, seen.frame, seen.time, seen.label, seen.score, seen.box, seen.track, seen.place)

    def record(self) -> dict[str, Any]:
        """As it is stored. The reason for a missing position is given once, with the event."""
        known = vars(self) | (self.place.place_fields() if self.place else {})
        return {key: value for key, value in known.items() if value is not None and key not in UNSTORED}


@dataclass
class Outcome:
    """How far a source has come: its entry in run.json."""

    source: str
    live: bool
    status: Status = "waiting"
    error: str | None = None
    started: str | None = None  # UTC, when the first frame was read
    frames: int = 0
    frame_count: int | None = None
    seconds: float = 0.0
    missed_seconds: float = 0.0  # while a live feed sent nothing
    shed: int = 0
    events: int = 0
    alerts: int = 0
    photo: bool = False

    @property
    def ended(self) -> bool:
        return self.status not in ("waiting", "running")


@dataclass(frozen=True)
class News:
    """What happened in one source since its last news."""

    outcome: Outcome
    detections: list[DetectionRecord] = field(default_factory=list)
    alerts: list[Event] = field(default_factory=list)
    events: list[Event] = field(default_factory=list)
    looks: list[Look] = field(default_factory=list)
