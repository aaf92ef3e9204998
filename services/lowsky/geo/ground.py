"""Places what a camera sees on the ground, with a 95% radius."""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from lowsky.core.messages import Floats
from lowsky.core.place import HeightKind, Place
from lowsky.core.pose import Lens, Pose
from lowsky.core.settings import MapSettings
from lowsky.geo.camera import Camera, missing_from
from lowsky.geo.earth import LocalFrame
from lowsky.geo.heights import ELLIPSOID, GROUND, SEA, TRUSTED_ERROR_M, Height, Heights
from lowsky.geo.surfaces import EARTH_RADIUS_M, STEEPEST, flat_ranges, offsets, terrain_ranges

LINE_95, CIRCLE_95 = 1.96, 2.448  # in standard deviations
FLAT_SLOPE = 0.03  # of ground that passes for flat
COARSEST_PIXEL_M = 1.0  # beyond the range at which a pixel covers this, nothing can be made out
WIDEST_LENS, USUAL_LENS = Lens.from_fov(110), Lens.from_fov(55)
HEADINGS = 12  # tried on terrain when the heading isn't known


@dataclass(frozen=True, slots=True)
class Hits:
    """Where n rays meet the ground. The range is NaN for a miss, and the error for a grazing ray."""

    points: Floats  # (n, 3): east, north and up from the camera
    ranges: Floats
    errors_m: Floats


class Ground:
    def __init__(self, settings: MapSettings) -> None:
        self.terrain = None
        if settings.dem:
            from lowsky.geo.terrain import Terrain

            self.terrain = Terrain(settings.dem)
        self._heights = Heights(settings, self.terrain)
        self.kind = self._heights.ground_kind if self.terrain else GROUND  # of the ground's own heights

    def locate(self, pose: Pose, size_wh: tuple[int, int], pixels_xy: ArrayLike) -> list[Place]:
        """One place for each pixel. Its note includes the pose's own."""
        pixels = np.asarray(pixels_xy, float).reshape(-1, 2)
        if not len(pixels):
            return []
        if pose.lat is None or pose.lon is None:
            return [_noted(Place(), "the camera's position isn't known", *pose.notes)] * len(pixels)
        height = self._standing(pose)
        if not (camera := Camera.of(pose, size_wh)):
            return self._around_camera(pose, size_wh, pixels, height)
        if isinstance(height, str):
            return [_noted(Place(), height, *pose.notes)] * len(pixels)

        frame = LocalFrame(pose.lat, pose.lon, height.metres)
        hits = self._cast(pose, frame, height, *_sightlines(camera, pose, size_wh, pixels))
        lats, lons, levels = (values.tolist() for values in frame.to_geodetic(hits.points))
        notes = (*pose.notes, *height.notes, *(self.terrain.notes if self.terrain else ()))
        places = []
        for lat, lon, level, error in zip(lats, lons, levels, hits.errors_m.tolist(), strict=True):
            if math.isnan(lat):
                where = "within the terrain model" if self.terrain else "before the horizon"
                places.append(_noted(Place(), f"the line of sight meets no ground {where}", *notes))
            elif math.isnan(error):
                places.append(_noted(Place(), "the line of sight is too near the horizon to place", *notes))
            else:
                place = Place(lat=round(lat, 8), lon=round(lon, 8), error_m=round(error, 2))
                places.append(_noted(self._with_level(place, pose, level), *notes))
        return places

    def reach(self, pose: Pose, rays: Floats) -> Floats | None:
        """(n, 3): east, north and up from the camera to the ground, or NaN. None without a height."""
        height = self._standing(pose) if pose.lat is not None or not self.terrain else ""
        if isinstance(height, str):
            return None
        frame = LocalFrame(pose.lat or 0.0, pose.lon or 0.0, height.metres)
        bearings, elevations, ranges = self._ranges(frame, height, rays)
        return offsets(bearings, ranges, ranges * np.tan(elevations))

    def camera_height(self, pose: Pose) -> tuple[float, HeightKind] | None:
        """Above the sea if that can be had, else above the ellipsoid, else above the ground."""
        known = [
            (height, kind) for kind in (SEA, ELLIPSOID) if (height := self._heights.altitude(pose, kind))
        ]
        if known and (known[0][0].error_m <= TRUSTED_ERROR_M or pose.above_ground_m is None):
            return known[0][0].metres, known[0][1]
        return None if pose.above_ground_m is None else (pose.above_ground_m, GROUND)

    def heights(
        self, pose: Pose, lat: float, lon: float, height_m: float, kind: HeightKind
    ) -> dict[str, float]:
        """A point's height in every kind that follows. The pose is that of the camera that sees it."""
        zeros = {kind: 0.0}  # each kind's zero, on the scale of the given kind
        links: list[tuple[HeightKind, HeightKind, float | None]] = [  # the second's zero above the first's
            (ELLIPSOID, SEA, self._heights.geoid_m(pose)),
            (self._heights.ground_kind, GROUND, self._heights.ground_level(pose, lat, lon)),
        ]
        if not self.terrain and pose.above_ground_m is not None:  # flat ground, level with the camera's foot
            tops = [(each, getattr(pose, each)) for each in (SEA, ELLIPSOID)]
            links += [(each, GROUND, top - pose.above_ground_m) for each, top in tops if top is not None]
        for lower, upper, step in links * 2:
            if step is not None and lower in zeros:
                zeros.setdefault(upper, zeros[lower] + step)
            elif step is not None and upper in zeros:
                zeros[lower] = zeros[upper] - step
        return {each: height_m - zero for each, zero in zeros.items()}

    def _standing(self, pose: Pose) -> Height | str:
        """The camera's height on the ground's own scale, or the reason why no ray can be cast."""
        height = self._heights.over_terrain(pose) if self.terrain else self._heights.over_flat(pose)
        if isinstance(height, str):
            return height
        level = self._heights.ground_level(pose, pose.lat, pose.lon) if self.terrain else 0.0
        if level is not None and height.metres <= level:
            return f"the camera's height puts it {level - height.metres:.0f} m under the ground"
        return height

    def _with_level(self, place: Place, pose: Pose, level: float) -> Place:
        if not self.terrain:
            return replace(place, above_sea_m=self._heights.flat_level(pose))
        if self._heights.ground_kind == SEA:
            return replace(place, above_sea_m=round(level, 2))
        geoid = self._heights.geoid_m(pose)
        above_sea = None if geoid is None else round(level - geoid, 2)
        return replace(place, above_ellipsoid_m=round(level, 2), above_sea_m=above_sea)

    def _cast(self, pose: Pose, frame: LocalFrame, height: Height, rays: Floats, doubts: Floats) -> Hits:
        """`doubts` are the rays' errors in elevation and to the side.

        Errors along the ray come from casting it again at each bound, as they are far from linear where it
        grazes the ground or a ridge.
        """
        bearings, elevations, ranges = self._ranges(frame, height, rays)
        points = offsets(bearings, ranges, ranges * np.tan(elevations))
        across = np.hypot(ranges * math.radians(pose.yaw_error), np.linalg.norm(points, axis=1) * doubts[1])

        drops = -points[:, 2] - ranges**2 / (2 * EARTH_RADIUS_M)
        if self.terrain:  # on a slope, an error to the side is an error in height too
            slip = self._slopes(frame, points) * np.hypot(across, pose.position_error_m)
            relief = np.hypot(self.terrain.error_m, slip)
        else:  # on gentler terms for a low camera, whose user can see that the ground is flat
            relief = np.minimum(FLAT_SLOPE * ranges, 0.25 * height.metres)
        lifts = np.outer([0, 0, 1, -1], np.hypot(height.error_m, relief))
        tilted = elevations + np.outer([1, -1, 0, 0], doubts[0])
        bounds = flat_ranges(drops + lifts, tilted)
        if self.terrain and (hit := np.isfinite(ranges)).any():
            on_terrain = np.full(bounds.shape, np.nan)
            on_terrain[:, hit] = terrain_ranges(
                self.terrain, frame, bearings[hit], (height.metres + lifts)[:, hit], tilted[:, hit]
            )
            bounds = np.where(np.isnan(on_terrain), bounds, on_terrain)  # level ground beyond the model
        along = np.hypot(*abs(bounds - ranges).reshape(2, 2, -1).max(1))
        return Hits(points, ranges, _radius(along, across, pose.position_error_m))

    def _ranges(self, frame: LocalFrame, height: Height, rays: Floats) -> tuple[Floats, Floats, Floats]:
        """Each ray's bearing, elevation and range."""
        bearings = np.arctan2(rays[:, 0], rays[:, 1])
        level = np.hypot(rays[:, 0], rays[:, 1])
        elevations = np.arctan2(rays[:, 2], level).clip(-STEEPEST, STEEPEST)
        altitudes = np.full((1, len(rays)), height.metres)
        if self.terrain:
            (ranges,) = terrain_ranges(self.terrain, frame, bearings, altitudes, elevations[None])
        else:
            (ranges,) = flat_ranges(altitudes, elevations)
        return bearings, elevations, ranges

    def _slopes(self, frame: LocalFrame, points: Floats) -> Floats:
        assert self.terrain
        span = max(self.terrain.cell_m, 3.0)
        around = points + span * np.array([[1, 0, 0], [-1, 0, 0], [0, 1, 0], [0, -1, 0]])[:, None]
        east, west, north, south = self.terrain.heights(*frame.to_geodetic(around)[:2])
        slopes = np.hypot(east - west, north - south) / (2 * span)
        return np.nan_to_num(slopes).clip(max=1)  # type: ignore[no-any-return]

    def _around_camera(
        self, pose: Pose, size_wh: tuple[int, int], pixels: Floats, height: Height | str
    ) -> list[Place]:
        """The camera's own position, with a radius that reaches whatever each pixel could show."""
        assert pose.lat is not None and pose.lon is not None
        sight_m = abs((pose.lens or USUAL_LENS).fx) * size_wh[0] * COARSEST_PIXEL_M + pose.position_error_m
        radii = np.full(len(pixels), np.nan)
        if pose.pitch is not None and isinstance(height, Height):
            pose_north = replace(pose, lens=pose.lens or WIDEST_LENS, yaw_error=0.0)
            frame = LocalFrame(pose.lat, pose.lon, height.metres)
            reaches = []
            for yaw in np.linspace(0, 360, HEADINGS if self.terrain else 1, endpoint=False):
                camera = Camera(pose.lens or WIDEST_LENS, size_wh, yaw, pose.pitch, pose.roll or 0.0)
                hits = self._cast(
                    pose_north, frame, height, *_sightlines(camera, pose_north, size_wh, pixels)
                )
                reaches.append(hits.ranges + hits.errors_m)
            radii = np.max(reaches, 0)
        note = f"this is the camera's own position, for want of its {' and '.join(missing_from(pose))}"
        notes = (note, *pose.notes, *([height] if isinstance(height, str) else height.notes))
        return [
            _noted(Place(lat=round(pose.lat, 8), lon=round(pose.lon, 8), error_m=round(radius, 1)), *notes)
            for radius in np.nan_to_num(radii, nan=sight_m).tolist()
        ]


def _sightlines(
    camera: Camera, pose: Pose, size_wh: tuple[int, int], pixels: Floats
) -> tuple[Floats, Floats]:
    """Rays, and their errors in elevation and to the side from the tilt and the lens."""
    assert pose.lens
    zoomed = pixels + (pixels - np.divide(size_wh, 2)) * pose.lens.error
    rays, stretched = camera.rays([pixels, zoomed]).reshape(2, -1, 3)
    bearings, stretch = np.arctan2(rays[:, 0], rays[:, 1]), stretched - rays
    aside = stretch[:, 0] * np.cos(bearings) - stretch[:, 1] * np.sin(bearings)
    rest = (stretch**2).sum(1) - aside**2
    upward = np.sqrt(np.maximum(rest, 0))
    return rays, np.hypot([upward, aside], math.radians(pose.tilt_error))


def _radius(along: Floats, across: Floats, circle_m: float) -> Floats:
    """The 95% radius of two 95% bounds at right angles and a 95% circle, to within 1%."""
    sigmas = np.hypot(np.array([along, across]) / LINE_95, circle_m / CIRCLE_95 + 1e-9)
    major, minor = sigmas.max(0), sigmas.min(0)
    return major * (LINE_95 + (CIRCLE_95 - LINE_95) * (minor / major) ** 2.7)  # type: ignore[no-any-return]


def _noted(place: Place, *notes: str) -> Place:
    return replace(place, position_note="; ".join(notes) or None)
