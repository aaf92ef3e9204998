"""The rules that say what raises an alert."""

import itertools
from dataclasses import dataclass, field
from datetime import time
from typing import Literal, get_args

from lowsky.core.ranges import check_ranges

Severity = Literal["low", "medium", "high", "critical"]
Day = Literal["mon", "tue", "wed", "thu", "fri", "sat", "sun"]
SEVERITIES: tuple[Severity, ...] = get_args(Severity)
DAYS: tuple[Day, ...] = get_args(Day)


@dataclass(frozen=True)
class Hours:
    """A span that passes midnight belongs to the day on which it starts."""

    days: tuple[Day, ...] = DAYS
    start: str = "00:00"
    end: str = "24:00"

    def __post_init__(self) -> None:
        if not self.days:
            raise ValueError("days: should name at least one day")
        start, end = self.seconds
        if start == end:
            raise ValueError("end: is the same as start; leave both out for the whole day")

    @property
    def seconds(self) -> tuple[int, int]:
        return _seconds("start", self.start), _seconds("end", self.end)


@dataclass(frozen=True)
class Rule:
    """It holds when all of its conditions do."""

    name: str = ""
    classes: tuple[str, ...] | None = None  # by default, those of fusion.alert_on
    zones: tuple[str, ...] = ()  # names in map.zones or in picture_zones
    above_ground_m: tuple[float, float] | None = None
    dwell_s: float = 0.0
    schedule: tuple[Hours, ...] = ()
    severity: Severity | None = None
    severity_within_m: dict[Severity, float] = field(default_factory=dict)  # of the route

    def __post_init__(self) -> None:
        check_ranges(self, dwell_s=(0, 86_400))
        if self.classes == ():
            raise ValueError("classes: should name at least one class")
        if self.above_ground_m and not 0 <= self.above_ground_m[0] < self.above_ground_m[1]:
            raise ValueError("above_ground_m: should be [lowest, highest], from 0 up")
        if self.severity and self.severity_within_m:
            raise ValueError("severity: severity_within_m sets it already; give one of them")
        if self.bands and self.bands[0][1] < 0:
            raise ValueError(f"severity_within_m.{self.bands[0][0]}: can't be below 0")
        for (worse, nearer), (milder, farther) in itertools.pairwise(self.bands):
            if farther <= nearer:
                raise ValueError(f"severity_within_m.{milder}: should be farther than {worse}")

    @property
    def bands(self) -> list[tuple[Severity, float]]:
        """The worst and nearest first."""
        within = self.severity_within_m
        return [(severity, within[severity]) for severity in SEVERITIES[::-1] if severity in within]


def _seconds(key: str, text: str) -> int:
    if text == "24:00":
        return 86_400
    try:
        moment = time.fromisoformat(text.zfill(5))
    except ValueError:
        moment = None
    if moment is None or moment.tzinfo or ":" not in text:
        raise ValueError(f"{key}: should be a time of day, such as 18:30 (found {text!r})")
    return moment.hour * 3600 + moment.minute * 60 + moment.second
