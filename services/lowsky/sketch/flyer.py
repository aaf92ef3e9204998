"""Puts one moving shape into a picture, as a lens would show it."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from lowsky.core.messages import Box, Floats, Pixels
from lowsky.sketch.flights import XY, Route
from lowsky.sketch.lamps import Lamp
from lowsky.sketch.solids import NORMALS, Shape

_GRAVITY = 25.0  # in body lengths per second squared, for a body of 0.4 m
_SUBPIXEL_BITS = 4


@dataclass(frozen=True)
class Lens:
    blur: float = 0.6  # Gaussian sigma in pixels
    sharpening: float = 0.3  # cameras sharpen, which leaves a halo; below 0 it is a glow
    shutter: float = 0.002  # seconds


@dataclass(frozen=True)
class Flyer:
    shape: Shape
    size: float  # pixels across, at time 0
    tone: float  # grey level; above 255 it saturates and blooms
    path: Route
    trim_tone: float | None = None
    shine: float = 25.0  # grey levels added on the sunny side
    heat: float = 0.0  # grey levels added to motors and engines
    elevation: float = 0.3  # radians by which the camera looks up at it; below 0 it is seen from above
    heading: Callable[[float], float] | None = None  # radians from picture right; None follows the path
    receding: float = 0.0  # pixels per second along the line of sight: turns it without moving it
    lean: float = 0.0  # radians of steady tilt, as against a wind
    agility: float = 1.0  # how far it tilts into its acceleration
    growth: float = 0.0  # relative change of size per second
    sun: tuple[float, float, float] = (0.5, -0.3, 0.8)
    shake: Route | None = None  # moves it in the picture without turning it
    lamps: Sequence[Lamp] = ()

    def draw(self, picture: Pixels, time: float, lens: Lens, camera: XY = (0, 0)) -> Box | None:
        """Draws in place. Returns the tight box, or None if its centre is outside the picture."""
        size = self.size * math.exp(self.growth * time)
        before, place, after = (complex(*self.path(time + step)) for step in (-0.1, 0, 0.1))
        velocity, acceleration = (after - before) / 0.2, (after - 2 * place + before) / 0.01
        place -= complex(*camera) - (complex(*self.shake(time)) if self.shake else 0)
        smear = velocity * lens.shutter
        margin = 2 + 4 * lens.blur + abs(smear) / 2
        height, width = picture.shape[:2]
        outside = max(-place.real, -place.imag, place.real - width, place.imag - height)
        if outside > size * self.shape.reach + margin:
            return None
        attitude = self._attitude(time, velocity, acceleration)
        points = self._project(time, size, attitude)
        points += (place.real, place.imag, 0)
        left, top, right, bottom = _bounds(points)
        x0, y0 = max(int(left - margin), 0), max(int(top - margin), 0)
        x1, y1 = min(int(right + margin) + 1, width), min(int(bottom + margin) + 1, height)
        if x0 >= x1 or y0 >= y1:
            return None
        if self.shape.core:
            left, top, right, bottom = _bounds(points[: self.shape.core])
        points -= (x0, y0, 0)
        layer = self._paint(points, NORMALS @ (self.sun @ attitude) > 0.3, (x1 - x0, y1 - y0))
        _blend(picture[y0:y1, x0:x1], layer, lens, smear)
        for lamp in self.lamps:
            if lamp.is_lit(time):
                x, y, _ = size * self._view @ attitude @ lamp.place
                lamp.shine(picture, place.real + x, place.imag + y, lens.blur)
        inside = 0 <= (left + right) / 2 < width and 0 <= (top + bottom) / 2 < height
        return (left, top, right - left, bottom - top) if inside else None

    @property
    def _view(self) -> Floats:
        """The rotation from right, away and up to right, down and depth."""
        sin, cos = math.sin(self.elevation), math.cos(self.elevation)
        return np.array([[1, 0, 0], [0, sin, -cos], [0, cos, sin]])

    def _project(self, time: float, size: float, attitude: Floats) -> Floats:
        return np.asarray(self.shape.pose(time) @ (size * self._view @ attitude).T)

    def _attitude(self, time: float, velocity: complex, acceleration: complex) -> Floats:
        """The rotation from the shape's axes to right, away and up."""
        foreshortening = math.copysign(max(abs(math.sin(self.elevation)), 0.4), self.elevation)
        course = math.atan2(velocity.imag / foreshortening + self.receding, velocity.real)
        yaw = self.heading(time) if self.heading else course
        push = (acceleration + 0.8 * velocity) * self.agility / (_GRAVITY * self.size)
        roll, pitch = self.lean + 0.7 * math.tanh(push.real / 0.7), 0.3 * math.tanh(push.imag / 0.6)
        tilt = cv2.Rodrigues(np.array([-pitch, roll, 0.0]))[0]
        return np.asarray(tilt @ cv2.Rodrigues(np.array([0.0, 0.0, yaw]))[0], float)

    def _paint(self, points: Floats, sunny: Pixels, size_wh: tuple[int, int]) -> Pixels:
        """Returns (height, width, 2): tone times coverage, and coverage."""
        zoom = min(max(round(110 / self.size), 2), 12, 1 + 400 // max(size_wh))
        canvas = np.zeros((size_wh[1] * zoom, size_wh[0] * zoom, 2), np.float32)
        outlines = ((points[..., :2] * zoom - 0.5) * 2**_SUBPIXEL_BITS).astype(np.int32)
        highlights = np.ascontiguousarray(outlines[:, sunny])
        parts, depths = self.shape.parts, points[..., 2].mean(1).tolist()
        # Faint parts go first, because a fill replaces what lies under it.
        for index in sorted(range(len(parts)), key=lambda i: (parts[i].opacity, -depths[i])):
            part = parts[index]
            tone = self.trim_tone if part.trim and self.trim_tone is not None else self.tone
            tone += self.heat * part.heat
            hull = cv2.convexHull(outlines[index])
            cv2.fillConvexPoly(canvas, hull, (tone * part.opacity, part.opacity), shift=_SUBPIXEL_BITS)
            if self.shine and part.gloss and part.opacity == 1:
                hull = cv2.convexHull(highlights[index])
                cv2.fillConvexPoly(canvas, hull, (tone + self.shine * part.gloss, 1), shift=_SUBPIXEL_BITS)
        return cv2.resize(canvas, size_wh, interpolation=cv2.INTER_AREA)


def _bounds(points: Floats) -> tuple[float, float, float, float]:
    xs, ys = points[..., 0], points[..., 1]
    return float(xs.min()), float(ys.min()), float(xs.max()), float(ys.max())


def _blend(patch: Pixels, layer: Pixels, lens: Lens, smear: complex) -> None:
    if abs(smear) > 1:
        half = math.ceil(abs(smear) / 2)
        trail = np.linspace(-0.5, 0.5, 8 * half) * smear
        kernel = np.zeros((2 * half + 1,) * 2, np.float32)
        np.add.at(kernel, (np.rint(trail.imag).astype(int) + half, np.rint(trail.real).astype(int) + half), 1)
        layer = cv2.filter2D(layer, -1, kernel / kernel.sum())
    layer = cv2.GaussianBlur(layer, (0, 0), lens.blur)
    halo = cv2.GaussianBlur(layer, (0, 0), 1.6 * lens.blur)
    layer = cv2.addWeighted(layer, 1 + lens.sharpening, halo, -lens.sharpening, 0)
    channels = np.atleast_3d(patch)
    channels[:] = (channels * (1 - layer[..., 1:]) + layer[..., :1] + 0.5).clip(0, 255)
