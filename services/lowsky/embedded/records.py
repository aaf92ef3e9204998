"""What a run asks of each source, and what it hears back."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from lowsky.core.messages import Box, Event
from lowsky.core.settings import Settings
from lowsky.video.sources import Source

Status = Literal["waiting", "running", "finished", "stopped", "failed"]


@dataclass(frozen=True)
class Job:
    """One source to watch."""

    source: Source
    settings: Settings
    model: Path | None = None
    evidence_in: Path | None = None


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
