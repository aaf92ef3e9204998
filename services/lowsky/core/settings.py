"""A site's settings. They are plain dataclasses, so a run without a settings file never loads a validator."""

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field
from datetime import datetime
from functools import cache
from typing import Literal

from lowsky.core.camera_settings import CameraSettings
from lowsky.core.errors import LowskyError
from lowsky.core.messages import UNKNOWN
from lowsky.core.ranges import Polygon, check_polygon, check_ranges
from lowsky.core.rule_settings import Rule

Profile = Literal["sky", "patrol"]  # things that fly, or things that stand on the ground

DEFAULT_SITE = "site"
FILE_KEYS = (("map", "route"), ("map", "zones"), ("map", "dem"), ("camera", "telemetry"))
GROUND_RANGE = (-500, 9000)


@dataclass(frozen=True)
class GateSettings:
    method: Literal["contrast", "haar"] = "contrast"
    max_candidates: int = 24  # followed at once
    ignore: tuple[Polygon, ...] = ()

    def __post_init__(self) -> None:
        check_ranges(self, max_candidates=(1, 1000))
        for number, polygon in enumerate(self.ignore):
            check_polygon(f"ignore[{number}]", polygon)


@dataclass(frozen=True)
class FusionSettings:
    alert_on: tuple[str, ...] | None = None  # by default drones, or every class of a model that has none
    sensitivity: float = 0.5  # from 0, for the fewest false alerts, to 1, for the fewest missed things

    def __post_init__(self) -> None:
        check_ranges(self, sensitivity=(0, 1))


@dataclass(frozen=True)
class MapSettings:
    route: str | None = None
    zones: str | None = None
    crs: str | None = None  # of a route or zone file that declares none
    dem: str | None = None
    dem_heights: Literal["above_sea", "above_ellipsoid"] | None = None  # if the file doesn't declare it
    ground_above_sea_m: float | None = None  # of flat ground, without a terrain model
    take_off_above_sea_m: float | None = None
    geoid_m: float | None = None  # sea level's height above the ellipsoid here
    corridor_m: float = 15.0  # a patrol must search this far to each side of the route
    tiles: str | None = None  # a tile server's address, for the patrol report's background

    def __post_init__(self) -> None:
        if self.tiles is not None and not _is_tile_address(self.tiles):
            raise ValueError("tiles: should be an address such as https://tiles.example/{z}/{x}/{y}.png")
        check_ranges(self, ground_above_sea_m=GROUND_RANGE, take_off_above_sea_m=GROUND_RANGE)
        check_ranges(self, geoid_m=(-110, 90), corridor_m=(1, 1000))


def _is_tile_address(text: str) -> bool:
    """A login is refused, as the report would pass it on."""
    has_host = re.match(r"https?://[\w.:\[\]-]+/", text) is not None
    return has_host and set(re.findall("{(.*?)}", text)) in ({"z", "x", "y"}, {"z", "x", "-y"})


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The settings of one feed."""

    profile: Profile = "sky"
    site: str | None = None  # cameras that share this name are fused
    time_zone: str | None = None  # of the schedules
    gate: GateSettings = field(default_factory=GateSettings)
    fusion: FusionSettings = field(default_factory=FusionSettings)
    camera: CameraSettings = field(default_factory=CameraSettings)
    map: MapSettings = field(default_factory=MapSettings)
    picture_zones: dict[str, Polygon] = field(default_factory=dict)
    rules: tuple[Rule, ...] = ()

    def __post_init__(self) -> None:
        for name, polygon in self.picture_zones.items():
            check_polygon(f"picture_zones.{name}", polygon)
        if self.time_zone is not None:
            from zoneinfo import ZoneInfo

            try:
                ZoneInfo(self.time_zone)
            except KeyError, OSError, ValueError:
                raise ValueError(
                    f"time_zone: should be a name such as Europe/Berlin (found {self.time_zone!r})"
                ) from None
        for number, rule in enumerate(self.rules):
            if rule.schedule and not self.time_zone:
                raise ValueError(f"rules[{number}].schedule: needs time_zone, such as Europe/Berlin")

    def site_name(self, live: bool) -> str | None:
        """Without a stated site, a camera joins the others if its place and its frames' times are known."""
        is_known = self.camera.lat is not None and (live or self.camera.start is not None)
        return (self.site or (DEFAULT_SITE if is_known else None)) if self.profile == "sky" else None

    def check_classes(self, classes: Sequence[str]) -> None:
        named = {f"rules[{number}].classes": rule.classes for number, rule in enumerate(self.rules)}
        for key, labels in ({"fusion.alert_on": self.fusion.alert_on} | named).items():
            if strange := set(labels or ()) - {*classes, UNKNOWN}:
                raise LowskyError(
                    f"{key}: the model has no class {min(strange)!r}; it has {', '.join(classes)}"
                )

    def to_json(self) -> str:
        return json.dumps(asdict(self), default=datetime.isoformat)

    @classmethod
    def from_json(cls, text: str) -> Settings:
        """Reads what `to_json` wrote. A user's own text goes through core.site."""
        return _json_reader()(text)


@cache
def _json_reader() -> Callable[[str], Settings]:
    """Made once: that takes far longer than reading, and each stage reads the settings of every feed."""
    from pydantic import TypeAdapter

    return TypeAdapter(Settings).validate_json
