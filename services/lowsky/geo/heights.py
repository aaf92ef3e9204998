"""Works out a camera's height from what its pose and the site's settings give, and says what was assumed."""

import math
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from lowsky.core.place import HeightKind
from lowsky.core.pose import Pose
from lowsky.core.settings import MapSettings
from lowsky.geo.earth import LocalFrame

if TYPE_CHECKING:
    from lowsky.geo.terrain import Terrain

SEA: HeightKind = "above_sea_m"
ELLIPSOID: HeightKind = "above_ellipsoid_m"
GROUND: HeightKind = "above_ground_m"
TRUSTED_ERROR_M = 20.0  # a worse altitude is only a hint
STATED_LEVEL_ERROR_M = 1.0
TAKE_OFF_RELIEF_M = 3.0  # between the take-off point and the ground below, in country that passes for flat
TAKE_OFF_SLACK_M = 5.0  # a pilot may stand on a bank or a roof that the model lacks
# Where the pilot may stand: within sight, and more often near than far.
_AROUND = np.outer(np.linspace(0, 1, 13) ** 2 * 1000, np.exp(2j * np.pi * np.arange(16) / 16)).ravel()
TAKE_OFF_SPOTS = np.stack([_AROUND.real, _AROUND.imag, np.zeros(len(_AROUND))], 1)


@dataclass(frozen=True, slots=True)
class Height:
    metres: float
    error_m: float
    notes: tuple[str, ...] = ()

    def plus(self, metres: float, error_m: float = 0.0) -> Height:
        return replace(self, metres=self.metres + metres, error_m=math.hypot(self.error_m, error_m))


class Heights:
    def __init__(self, settings: MapSettings, terrain: Terrain | None) -> None:
        self._settings = settings
        self._terrain = terrain
        stated = {"above_sea": SEA, "above_ellipsoid": ELLIPSOID, None: None}[settings.dem_heights]
        self._declared = terrain and (terrain.kind or stated)
        self.ground_kind = self._declared or SEA  # as nearly every published model is

    def geoid_m(self, pose: Pose) -> float | None:
        if self._settings.geoid_m is None and pose.above_sea_m is not None:
            return None if pose.above_ellipsoid_m is None else pose.above_ellipsoid_m - pose.above_sea_m
        return self._settings.geoid_m

    def flat_level(self, pose: Pose) -> float | None:
        """Of flat ground, above the sea."""
        stated = self._settings.ground_above_sea_m
        return pose.ground_above_sea_m if stated is None else stated

    def ground_level(self, pose: Pose, lat: float | None, lon: float | None) -> float | None:
        """In `ground_kind`."""
        if not self._terrain:
            return self.flat_level(pose)
        level = math.nan if lat is None or lon is None else float(self._terrain.heights(lat, lon))
        return None if math.isnan(level) else level

    def altitude(self, pose: Pose, kind: HeightKind) -> Height | None:
        """The surest figure above the sea or the ellipsoid that rests on no assumption."""
        known = [(each, Height(metres, pose.altitude_error_m)) for each, metres in _altitudes(pose)]
        if pose.above_take_off_m is not None and self._settings.take_off_above_sea_m is not None:
            take_off = Height(self._settings.take_off_above_sea_m, STATED_LEVEL_ERROR_M)
            known.insert(0, (SEA, take_off.plus(pose.above_take_off_m, pose.height_error_m)))
        if pose.above_ground_m is not None:
            level = self.ground_level(pose, pose.lat, pose.lon)
            if level is not None:
                known.insert(0, (self.ground_kind, Height(level + pose.above_ground_m, pose.height_error_m)))
        heights = [height for each, height in known if each == kind]
        if (geoid := self.geoid_m(pose)) is not None:
            heights += [
                height.plus(-geoid if kind == SEA else geoid) for each, height in known if each != kind
            ]
        return min(heights, key=lambda height: height.error_m, default=None)

    def over_flat(self, pose: Pose) -> Height | str:
        """The camera's height above flat ground, or the reason why it isn't known."""
        if pose.above_ground_m is not None:
            return Height(pose.above_ground_m, pose.height_error_m)
        level, altitude = self.flat_level(pose), self.altitude(pose, SEA)
        if altitude and level is not None and (_is_trusted(altitude) or pose.above_take_off_m is None):
            return altitude.plus(-level, STATED_LEVEL_ERROR_M)
        if pose.above_take_off_m is not None:
            error = math.hypot(pose.height_error_m, TAKE_OFF_RELIEF_M)
            return Height(pose.above_take_off_m, error, ("the ground is taken to be at take-off height",))
        if altitude:
            return "the ground's height isn't known: give a terrain model or map.ground_above_sea_m"
        if pose.above_ellipsoid_m is not None:
            return "the camera's height is above the ellipsoid: give map.geoid_m and the ground's height"
        return "the camera's height isn't known"

    def over_terrain(self, pose: Pose) -> Height | str:
        """The camera's height on the terrain model's scale, or the reason why it isn't known."""
        altitude = self.altitude(pose, self.ground_kind)
        if altitude and (_is_trusted(altitude) or pose.above_take_off_m is None):
            if self._declared or pose.above_ground_m is not None:
                return altitude
            return replace(altitude, notes=("the terrain model's heights are taken to be above sea level",))
        if pose.above_take_off_m is not None:
            return self._from_take_off(pose, pose.above_take_off_m, altitude)
        if pose.above_ground_m is not None:
            return "the terrain model has no height under the camera"
        if _altitudes(pose):
            return (
                "the camera's and the terrain model's heights are of different kinds, above the ellipsoid "
                "and above sea level: give map.geoid_m or map.dem_heights"
            )
        return "the camera's height isn't known"

    def _from_take_off(self, pose: Pose, climb_m: float, altitude: Height | None) -> Height | str:
        """The climb from take-off is measured well, and the take-off point lies on the terrain nearby.

        A doubtful altitude is used only if it agrees with that.
        """
        assert self._terrain and pose.lat is not None and pose.lon is not None
        levels = self._terrain.heights(*LocalFrame(pose.lat, pose.lon).to_geodetic(TAKE_OFF_SPOTS)[:2])
        below, levels = float(levels[0]), levels[np.isfinite(levels)]
        if not len(levels):
            return "the terrain model doesn't cover this place"
        believed = "the recorded altitude is used, since it puts the take-off point on the terrain nearby"
        if not altitude and not self._declared and pose.above_ellipsoid_m is not None:
            altitude = Height(pose.above_ellipsoid_m, math.inf)  # a model made from these photos is, too
            believed += ", though it is above the ellipsoid and the model may not be"
        slack = TAKE_OFF_SLACK_M + 0.1 * np.ptp(levels)  # the spots miss the peaks
        if (
            altitude
            and levels.min() - slack <= altitude.metres - climb_m <= levels.max() + slack
            and not altitude.metres <= below
        ):
            take_off, most_m, note = altitude.metres - climb_m, altitude.error_m, believed
        elif math.isnan(below):
            return "the terrain model has no height under the camera"
        else:
            take_off, most_m = below, math.inf
            note = "the take-off point is taken to be level with the terrain under the aircraft"
        error = min(float(np.quantile(abs(levels - take_off), 0.95)), most_m)
        note += " (map.take_off_above_sea_m would settle it)"
        return Height(take_off, error, (note,)).plus(climb_m, pose.height_error_m)


def _altitudes(pose: Pose) -> list[tuple[HeightKind, float]]:
    return [(kind, metres) for kind in (SEA, ELLIPSOID) if (metres := getattr(pose, kind)) is not None]


def _is_trusted(altitude: Height) -> bool:
    return altitude.error_m <= TRUSTED_ERROR_M
