"""Places flying things: a bearing from one camera, and a position with the help of its site."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from lowsky.core.camera_settings import CameraSettings
from lowsky.core.messages import Scan, Sighting
from lowsky.core.place import Fix, Place, Sightline, View
from lowsky.core.pose import Pose
from lowsky.fusion.atlas import Atlas
from lowsky.fusion.beam import Beam
from lowsky.geo.camera import Camera, missing_from
from lowsky.geo.earth import bearing_and_elevation

type See = Callable[[View], dict[int, Fix]]

QUIET_VIEW_S = 1.0  # how often a site hears from a camera that sees nothing
CENTRE_ERROR_PX, CENTRE_ERROR_SHARE = 2.0, 0.15  # of a box's centre; the share is of the box's size
ALONE = "one camera gives only a direction"


@dataclass(frozen=True, slots=True)
class Located:
    place: Place
    beam: Beam | None = None
    fix: Fix | None = None


class Locator:
    def __init__(self, name: str, stated: CameraSettings, atlas: Atlas, see: See | None) -> None:
        self._name, self._stated, self._atlas, self._see = name, stated, atlas, see
        self._aimed_for: tuple[Pose | None, tuple[int, int]] | None = None
        self._told = -math.inf

    def locate(self, scan: Scan, sightings: Sequence[Sighting]) -> list[Located]:
        if not sightings and (not self._see or scan.time - self._told < QUIET_VIEW_S):
            return []
        self._told = scan.time
        if (scan.pose, scan.size_wh) != self._aimed_for:
            self._aim(scan)
        if not self._camera:
            return [Located(Place(position_note=self._note))] * len(sightings)
        lines = _sightlines(self._camera, sightings)
        view = self._view and replace(self._view, time=scan.time, utc=scan.utc or 0.0, sightlines=lines)
        fixes = self._see(view) if self._see and view and scan.utc is not None else {}
        return [self._located(line, view, fixes.get(line.track)) for line in lines]

    def _aim(self, scan: Scan) -> None:
        self._aimed_for = scan.pose, scan.size_wh
        pose = self._pose = self._stated.complete(scan.pose)
        self._camera = Camera.of(pose, scan.size_wh)
        self._view: View | None = None
        self._above_ground_m: float | None = None
        if not self._camera:
            lack = f"the camera's {_listed(missing_from(pose))} not known"
        elif pose.lat is None or pose.lon is None:
            lack = "the camera's position is not known"
        elif not (height := self._atlas.ground.camera_height(pose)):
            lack = "the camera's height is not known"
        else:
            lack = ALONE if self._see and scan.utc is not None else f"{ALONE}, and none is timed with it"
            position_error, angle_error = pose.position_error_m, max(pose.yaw_error, pose.tilt_error)
            self._view = View(self._name, 0, 0, pose.lat, pose.lon, *height, position_error, angle_error, ())
            heights = self._atlas.ground.heights(pose, pose.lat, pose.lon, *height)
            self._above_ground_m = heights.get("above_ground_m")
        self._note = "; ".join([lack, *pose.notes])

    def _located(self, line: Sightline, view: View | None, fix: Fix | None) -> Located:
        bearing, elevation = bearing_and_elevation(*line.direction)
        bearing, elevation = round(bearing, 2) % 360, round(elevation, 2)
        if not (view and fix):
            place = Place(bearing=bearing, elevation=elevation, position_note=self._note)
            return Located(place, Beam(view, line, self._above_ground_m) if view else None)
        heights = self._atlas.ground.heights(self._pose, fix.lat, fix.lon, fix.height_m, view.height_kind)
        place = Place(
            bearing=bearing,
            elevation=elevation,
            lat=round(fix.lat, 7),
            lon=round(fix.lon, 7),
            error_m=round(fix.error_m, 2),
            above_ground_m=_rounded(heights.get("above_ground_m")),
            above_sea_m=_rounded(heights.get("above_sea_m")),
            above_ellipsoid_m=_rounded(heights.get("above_ellipsoid_m")),
            speed_m_s=_rounded(fix.speed_m_s),
            heading=_rounded(fix.heading),
        )
        return Located(self._atlas.place(place), fix=fix)


def _sightlines(camera: Camera, sightings: Sequence[Sighting]) -> tuple[Sightline, ...]:
    if not sightings:
        return ()
    centres = [(x + width / 2, y + height / 2) for x, y, width, height in (each.box for each in sightings)]
    errors_px = (CENTRE_ERROR_PX + CENTRE_ERROR_SHARE * max(each.box[2:]) for each in sightings)
    return tuple(
        Sightline(sighting.track, tuple(ray), math.degrees(error_px / camera.focal_px))
        for sighting, ray, error_px in zip(sightings, camera.rays(centres).tolist(), errors_px, strict=True)
    )


def _listed(names: list[str]) -> str:
    return f"{', '.join(names[:-1])} and {names[-1]} are" if names[1:] else f"{names[0]} is"


def _rounded(value: float | None) -> float | None:
    return None if value is None else round(value, 2)
