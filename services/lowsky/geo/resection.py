"""Solves a fixed camera's pose from landmarks, by weighted least squares in a local frame."""

import math
from dataclasses import dataclass, replace
from itertools import product

import cv2
import numpy as np
from scipy.optimize import least_squares

from lowsky.core.messages import Floats
from lowsky.core.pose import Lens
from lowsky.geo.camera import Camera
from lowsky.geo.ground import CIRCLE_95, LINE_95

PIXEL_ERROR = 3.0  # of a landmark picked by eye
FOV_GUESSES = (3, 8, 15, 25, 40, 55, 70, 90, 110)
HEIGHT_GUESSES_M = (3, 10, 30, 100)  # above the middle landmark
BEST_GUESSES = 2
SPHERE_95 = 2.8  # in standard deviations
NUDGE = 1e-5
# The unknowns, in order: a small turn (3, in radians), the focal length's logarithm, and the position (3).
FOCAL, LEVEL, UP = [3], [4, 5], [6]


@dataclass(frozen=True)
class Scene:
    """What is given. Errors are 95% bounds."""

    size_wh: tuple[int, int]
    pixels_xy: Floats
    points: Floats  # (n, 3): east, north and up
    errors_m: Floats  # (n, 2): each landmark's, along the ground and in height
    lens: Lens | None
    is_placed: bool  # the camera is over the frame's origin
    height_m: float | None
    position_error_m: float

    @property
    def free(self) -> list[int]:
        return [
            0,
            1,
            2,
            *FOCAL * (not self.lens),
            *LEVEL * (not self.is_placed),
            *UP * (self.height_m is None),
        ]

    @property
    def freedom(self) -> int:
        return 2 * len(self.points) - len(self.free)

    def without(self, landmark: int) -> Scene:
        kept = np.arange(len(self.points)) != landmark
        return replace(
            self, pixels_xy=self.pixels_xy[kept], points=self.points[kept], errors_m=self.errors_m[kept]
        )


@dataclass(frozen=True)
class Stance:
    axes: Floats  # as Camera's
    lens: Lens
    position: Floats

    def moved(self, step: Floats) -> Stance:
        zoom = math.exp(min(max(step[3], -5), 5))
        lens = replace(self.lens, fx=self.lens.fx * zoom, fy=self.lens.fy * zoom)
        return Stance(self.axes @ cv2.Rodrigues(step[:3])[0], lens, self.position + step[4:])

    def camera(self, size_wh: tuple[int, int]) -> Camera:
        camera = Camera(self.lens, size_wh, 0, 0, 0)
        camera.axes = self.axes
        return camera


@dataclass(frozen=True)
class Solution:
    stance: Stance
    chi_squared: float
    angle_error: float  # of a line of sight, at the worst of the picture's centre and corners
    position_error_m: float
    focal_error: float  # as a share


def solve(scene: Scene) -> Solution | None:
    """None if nothing gives a first guess."""
    guesses = sorted(_guesses(scene), key=lambda guess: float((_misses(scene, guess) ** 2).sum()))
    fits = [_refined(scene, guess) for guess in guesses[:BEST_GUESSES]]
    if not fits:
        return None
    stance = min(fits, key=lambda fit: float((_misses(scene, fit) ** 2).sum()))
    chi_squared = float((_misses(scene, stance) ** 2).sum())
    covariance = _covariance(scene, stance, max(chi_squared / scene.freedom, 1))

    width, height = scene.size_wh
    pixels = [(width / 2, height / 2), *product((0, width), (0, height))]
    rays = stance.camera(scene.size_wh).rays(pixels)
    swings = np.stack(
        [stance.moved(step).camera(scene.size_wh).rays(pixels) - rays for step in NUDGE * np.eye(7)], 2
    )
    spreads = swings @ covariance @ swings.transpose(0, 2, 1) / NUDGE**2
    angle_error = math.degrees(CIRCLE_95 * math.sqrt(np.linalg.eigvalsh(spreads).max()))
    position_error = SPHERE_95 * math.sqrt(np.linalg.eigvalsh(covariance[4:, 4:]).max())
    if scene.is_placed and scene.height_m is not None:
        position_error = scene.position_error_m
    return Solution(stance, chi_squared, angle_error, position_error, LINE_95 * math.sqrt(covariance[3, 3]))


def _guesses(scene: Scene) -> list[Stance]:
    guesses = []
    for lens in [scene.lens] if scene.lens else map(Lens.from_fov, FOV_GUESSES):
        seen = Stance(np.eye(3), lens, np.zeros(3)).camera(scene.size_wh).rays(scene.pixels_xy)
        for position in _positions(scene, seen):
            towards = scene.points - position
            ranges = np.linalg.norm(towards, axis=1, keepdims=True) + 1e-9
            left, _, right = np.linalg.svd(seen.T @ (towards / ranges))
            axes = left @ np.diag([1, 1, np.linalg.det(left @ right)]) @ right
            guesses.append(Stance(axes, lens, position))
    return guesses


def _positions(scene: Scene, seen: Floats) -> list[Floats]:
    if scene.is_placed:
        heights = (
            np.add(HEIGHT_GUESSES_M, np.median(scene.points[:, 2]))
            if scene.height_m is None
            else [scene.height_m]
        )
        return [np.array([0, 0, height]) for height in heights]
    try:
        flat = np.ascontiguousarray(seen[:, :2] / seen[:, 2:])
        is_found, turn, shift = cv2.solvePnP(scene.points, flat, np.eye(3), None, flags=cv2.SOLVEPNP_SQPNP)
    except cv2.error:  # the landmarks are in a line, or all in one place
        return []
    if not is_found:
        return []
    position = -cv2.Rodrigues(turn)[0].T @ shift.ravel()
    return [position if scene.height_m is None else np.r_[position[:2], scene.height_m]]


def _refined(scene: Scene, stance: Stance) -> Stance:
    steps = np.eye(7)[scene.free]
    for _ in range(2):  # the weights depend on the ranges, so they are held while the camera moves
        sigmas = _sigmas(scene, stance)
        fit = least_squares(
            lambda free, start, held: (_angles_off(scene, start.moved(free @ steps)) / held).ravel(),
            np.zeros(len(steps)),
            args=(stance, sigmas),
            x_scale="jac",
            method="lm",
            ftol=1e-4,
            max_nfev=100,
        )
        stance = stance.moved(fit.x @ steps)
    return stance


def _covariance(scene: Scene, stance: Stance, inflation: float) -> Floats:
    """Of all seven, with the errors of what was stated carried into what was solved."""
    base, sigmas = _angles_off(scene, stance), _sigmas(scene, stance)
    nudged = [(_angles_off(scene, stance.moved(step)) - base) / sigmas for step in NUDGE * np.eye(7)]
    slopes = np.reshape(nudged, (7, -1)).T / NUDGE
    free, stated = scene.free, [number for number in range(7) if number not in scene.free]
    left, strengths, right = np.linalg.svd(slopes[:, free], full_matrices=False)
    gain = right.T / np.maximum(strengths, 1e-9) @ left.T
    carried = np.eye(7)[:, stated]
    carried[free] = -gain @ slopes[:, stated]
    bounds = np.array([0, 0, 0, stance.lens.error / LINE_95, *[scene.position_error_m / CIRCLE_95] * 3])
    covariance: Floats = carried * bounds[stated] ** 2 @ carried.T
    covariance[np.ix_(free, free)] += inflation * gain @ gain.T
    return covariance


def _misses(scene: Scene, stance: Stance) -> Floats:
    return _angles_off(scene, stance) / _sigmas(scene, stance)


def _angles_off(scene: Scene, stance: Stance) -> Floats:
    """(n, 2): to the side and upward, from where each landmark is to where its pixel points."""
    rays, towards = stance.camera(scene.size_wh).rays(scene.pixels_xy), scene.points - stance.position
    (ray_level, ray_rise), (level, rise) = (
        (each[:, 0] + 1j * each[:, 1], each[:, 2]) for each in (rays, towards)
    )
    elevations = np.arctan2(rise, abs(level))
    aside = np.angle(ray_level * level.conj()) * np.cos(elevations)
    return np.stack([aside, np.arctan2(ray_rise, abs(ray_level)) - elevations], 1)


def _sigmas(scene: Scene, stance: Stance) -> Floats:
    towards = scene.points - stance.position
    ranges = np.linalg.norm(towards, axis=1) + 1e-9
    stated_m = scene.position_error_m if scene.is_placed else 0
    level_m, height_m = np.hypot(scene.errors_m.T, [[stated_m], [stated_m * (scene.height_m is not None)]])
    upward_m = np.hypot(height_m, level_m * towards[:, 2] / ranges)
    # A stated field of view is out by a share, and one that is solved leaves out the distortion.
    off_centre = np.linalg.norm(scene.pixels_xy - np.divide(scene.size_wh, 2), axis=1)
    focal_px = abs(stance.lens.fx) * scene.size_wh[0]
    lens_share = scene.lens.error if scene.lens else stance.lens.error * (off_centre / focal_px) ** 2
    pixel = np.hypot(PIXEL_ERROR, lens_share * off_centre) / focal_px
    return np.hypot(pixel, np.array([level_m, upward_m]) / ranges).T / CIRCLE_95  # type: ignore[no-any-return]
