"""A site's settings. They are plain dataclasses, so a run without a settings file never loads a validator."""

import json
from dataclasses import asdict, dataclass, field
from typing import Literal

Polygon = tuple[tuple[float, float], ...]  # corners as (x, y) in the displayed picture's pixels


@dataclass(frozen=True)
class GateSettings:
    method: Literal["contrast", "haar"] = "contrast"
    max_candidates: int = 24  # followed at once
    ignore: tuple[Polygon, ...] = ()

    def __post_init__(self) -> None:
        if not 1 <= self.max_candidates <= 1000:
            raise ValueError(f"max_candidates: should be from 1 to 1000 (found {self.max_candidates})")
        for number, polygon in enumerate(self.ignore):
            if len(set(map(tuple, polygon))) < 3:
                raise ValueError(f"ignore[{number}]: a polygon needs at least 3 different corners")
            if all(0 <= value <= 1 for corner in polygon for value in corner):
                raise ValueError(f"ignore[{number}]: corners should be pixels, not fractions of the picture")


@dataclass(frozen=True)
class FusionSettings:
    alert_on: tuple[str, ...] = ("drone",)


@dataclass(frozen=True)
class Settings:
    """The settings of one feed."""

    gate: GateSettings = field(default_factory=GateSettings)
    fusion: FusionSettings = field(default_factory=FusionSettings)

    def to_json(self) -> str:
        return json.dumps(asdict(self))

    @classmethod
    def from_json(cls, text: str) -> "Settings":
        """Reads what `to_json` wrote. A user's own text goes through core.site."""
        gate, fusion = (json.loads(text)[part] for part in ("gate", "fusion"))
        gate["ignore"] = tuple(tuple(map(tuple, polygon)) for polygon in gate["ignore"])
        fusion["alert_on"] = tuple(fusion["alert_on"])
        return cls(GateSettings(**gate), FusionSettings(**fusion))
