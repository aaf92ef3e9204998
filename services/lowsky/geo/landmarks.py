"""Finds a fixed camera's settings from landmarks, and says how well they fit."""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import chdtri

from lowsky.core.camera_settings import CameraSettings
from lowsky.core.errors import LowskyError
from lowsky.core.messages import Floats, Point
from lowsky.core.place import HeightKind
from lowsky.core.pose import Pose
from lowsky.geo.camera import angles
from lowsky.geo.earth import LocalFrame, to_ecef
from lowsky.geo.ground import Ground
from lowsky.geo.heights import GROUND
from lowsky.geo.resection import Scene, Solution, solve

FARTHEST_M = 100_000.0
LEVEL_SLOPE = 0.01  # of ground that a user calls level
MISFIT_CHANCE = 0.01  # a good fit is this rarely as bad
WORST_INFLATION = 3.0  # of the errors, to explain a fit with no one landmark to blame
WORST_ANGLE_ERROR = 10.0
WORST_POSITION_SHARE = 0.5  # of the distance to the middle landmark
MOST_SUSPECTS = 8
NARROW = 0.1


@dataclass(frozen=True, slots=True)
class Landmark:
    name: str
    pixel: Point
    lat: float
    lon: float
    height: tuple[float, HeightKind] | None = None  # None is on the ground


@dataclass(frozen=True, slots=True)
class Fit:
    camera: CameraSettings
    misses_px: list[float]  # for each landmark; NaN if it is behind the camera
    ranges_m: list[float]
    dropped: int | None  # a landmark that is wrong, and was left out
    suspects: list[int]  # one of these seems wrong, and none was left out
    fov_error: float | None  # if the field of view was solved


def calibrate(
    landmarks: list[Landmark],
    size_wh: tuple[int, int],
    stated: CameraSettings,
    ground: Ground,
    error_m: float,
) -> Fit:
    """Solves the angles, and whichever of the lens, position and height aren't stated."""
    pose = stated.complete(None)
    lat, lon = (
        (landmarks[0].lat, landmarks[0].lon) if pose.lat is None or pose.lon is None else (pose.lat, pose.lon)
    )
    _check(landmarks, size_wh, lat, lon)
    kind = next((each.height[1] for each in landmarks if each.height), ground.kind)
    frame = LocalFrame(lat, lon)
    points = np.array(
        [frame.to_local(each.lat, each.lon, _height(each, kind, pose, ground)) for each in landmarks]
    )
    errors = np.full((len(points), 2), error_m)
    on_ground = [not each.height or each.height[1] == GROUND for each in landmarks]
    relief = ground.terrain.error_m if ground.terrain else LEVEL_SLOPE * np.linalg.norm(points[:, :2], axis=1)
    ground_error = np.hypot(relief, error_m / 4)
    errors[:, 1] = np.where(on_ground, ground_error, error_m)
    known = ground.camera_height(pose)
    height = getattr(pose, kind) or (ground.heights(pose, lat, lon, *known).get(kind) if known else None)
    pixels = np.array([each.pixel for each in landmarks])
    scene = Scene(
        size_wh, pixels, points, errors, pose.lens, pose.lat is not None, height, pose.position_error_m
    )
    _check_count(scene)

    solution, dropped, suspects = _without_blunder(scene)
    stance = solution.stance
    ranges = np.linalg.norm(points - stance.position, axis=1)
    if (
        solution.angle_error > WORST_ANGLE_ERROR
        or solution.position_error_m > WORST_POSITION_SHARE * np.median(ranges)
    ):
        raise LowskyError(_weakness(scene if dropped is None else scene.without(dropped)))
    misses = np.linalg.norm(stance.camera(size_wh).project(points - stance.position) - pixels, axis=1)
    fov_error = math.degrees(math.sin(math.radians(stance.lens.horizontal_fov)) * solution.focal_error)
    camera = _settings(stated, scene, solution, frame, kind)
    return Fit(camera, misses.tolist(), ranges.tolist(), dropped, suspects, None if scene.lens else fov_error)


def _check(landmarks: list[Landmark], size_wh: tuple[int, int], lat: float, lon: float) -> None:
    for each in landmarks:
        if not all(0 <= along <= side for along, side in zip(each.pixel, size_wh, strict=True)):
            raise LowskyError(
                f"{each.name}: its pixel is outside the picture, which is {size_wh[0]}x{size_wh[1]}"
            )
        if (distance := math.dist(to_ecef(each.lat, each.lon), to_ecef(lat, lon))) > FARTHEST_M:
            raise LowskyError(
                f"{each.name}: is {distance / 1000:,.0f} km away; check its signs and their order"
            )


def _check_count(scene: Scene) -> None:
    needed = len(scene.free) // 2 + 1 + (not scene.is_placed)
    if len(np.unique(scene.points, axis=0)) < needed:
        unknowns = {
            "field of view": not scene.lens,
            "position": not scene.is_placed,
            "height": scene.height_m is None,
        }
        names = " and ".join(name for name, is_unknown in unknowns.items() if is_unknown)
        advice = f", unless the camera's {names} can be stated" if names else ""
        raise LowskyError(f"needs at least {needed} different landmarks{advice}")


def _height(landmark: Landmark, kind: HeightKind, pose: Pose, ground: Ground) -> float:
    heights = ground.heights(pose, landmark.lat, landmark.lon, *(landmark.height or (0.0, GROUND)))
    if kind not in heights:
        cause = "the terrain model doesn't cover it" if ground.terrain else "there is no terrain model"
        raise LowskyError(f"{landmark.name}: needs its height as {kind}, since {cause}")
    return heights[kind]


def _without_blunder(scene: Scene) -> tuple[Solution, int | None, list[int]]:
    """The solution, the landmark that it leaves out, and those under suspicion."""
    if not (solution := solve(scene)):
        raise LowskyError(_weakness(scene))
    if _fits(scene, solution):
        return solution, None, []
    stance = solution.stance
    misses = np.linalg.norm(
        stance.camera(scene.size_wh).project(scene.points - stance.position) - scene.pixels_xy, axis=1
    )
    worst = (
        np.argsort(-np.nan_to_num(misses, nan=np.inf))[:MOST_SUSPECTS].tolist() if scene.freedom > 2 else []
    )
    others = {number: solve(scene.without(number)) for number in worst}
    cures = {
        number: other for number, other in others.items() if other and _fits(scene.without(number), other)
    }
    if len(cures) == 1:
        ((number, other),) = cures.items()
        return other, number, []
    if solution.chi_squared > WORST_INFLATION**2 * scene.freedom:
        raise LowskyError(
            "no one camera fits, and no single landmark is to blame: check them, the picture's size "
            "and what is stated about the camera, or add more landmarks"
        )
    return solution, None, sorted(cures) or worst[:1]


def _fits(scene: Scene, solution: Solution) -> bool:
    return bool(solution.chi_squared <= chdtri(scene.freedom, MISFIT_CHANCE))


def _weakness(scene: Scene) -> str:
    def spreads(points: Floats) -> Floats:
        return np.asarray(np.linalg.svd(points - points.mean(0), compute_uv=False) / math.sqrt(len(points)))

    longest, second = spreads(scene.points)[:2]
    if spreads(scene.pixels_xy)[0] < NARROW * scene.size_wh[0]:
        return "the landmarks are bunched in the picture, which leaves the roll open; spread them out"
    if scene.is_placed:
        return "the landmarks are too near the camera for their errors; add distant ones"
    if second < NARROW * longest:
        return "the landmarks lie in one line, around which the camera could swing; add some off that line"
    return "the landmarks don't settle the camera's position; state it, or add both near and distant ones"


def _settings(
    stated: CameraSettings, scene: Scene, solution: Solution, frame: LocalFrame, kind: HeightKind
) -> CameraSettings:
    stance = solution.stance
    lat, lon, height = map(float, frame.to_geodetic(stance.position))
    yaw, pitch, roll = (
        round(angle, 3) for angle in angles(stance.axes @ frame.axes @ LocalFrame(lat, lon).axes.T)
    )
    solved = {
        "yaw": yaw,
        "pitch": pitch,
        "roll": roll,
        "angle_error": math.ceil(100 * solution.angle_error) / 100,
    }
    solved["position_error_m"] = math.ceil(100 * solution.position_error_m) / 100
    if not scene.is_placed:
        solved |= {"lat": round(lat, 7), "lon": round(lon, 7)}
    if scene.height_m is None:
        solved[kind] = round(height, 2)
    if not scene.lens:
        solved["horizontal_fov"] = round(stance.lens.horizontal_fov, 3)
    try:
        return replace(stated, **solved)  # type: ignore[arg-type]
    except ValueError as error:
        raise LowskyError(f"the best fit is impossible ({error}); check the landmarks") from None
