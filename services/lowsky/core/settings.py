"""A site's settings. They are plain dataclasses, so a run without a settings file never loads a validator."""

from dataclasses import dataclass, field
from typing import Literal

Polygon = tuple[tuple[float, float], ...]  # corners as (x, y) in the displayed picture's pixels


@dataclass(frozen=True)
class GateSettings:
    method: Literal["contrast", "haar"] = "contrast"
    max_candidates: int = 24  # followed at once
    ignore: tuple[Polygon, ...] = ()


@dataclass(frozen=True)
class FusionSettings:
    alert_on: tuple[str, ...] = ("drone",)


@dataclass(frozen=True)
class Settings:
    """The settings of one feed."""

    gate: GateSettings = field(default_factory=GateSettings)
    fusion: FusionSettings = field(default_factory=FusionSettings)
