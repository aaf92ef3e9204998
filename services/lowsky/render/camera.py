"""What air, a lens, a sensor and a codec do to a scene. Things and ground pass through it together."""

import cv2
import numpy as np
from numpy.random import Generator

from lowsky.core.messages import Floats, Pixels
from lowsky.render.texture import noise


def photograph(scene: Floats, rng: Generator, haze: float | None = None) -> Pixels:
    """`haze` is the share of the light that comes from the air. Below 0, the camera adds contrast."""
    if haze is None:
        haze = rng.uniform(0.15, 0.5) if rng.random() < 0.15 else rng.uniform(-0.14, 0.12)
    if rng.random() < 0.2:  # shadows of clouds, trees and buildings that are out of view
        shadow = (noise(rng, scene.shape, rng.uniform(60, 250)) * np.float32(rng.uniform(1, 12)) - 2).clip(
            0, 1
        )
        scene = scene * (1 - np.float32(rng.uniform(0.15, 0.5)) * shadow)[..., None]
    exposure = rng.uniform(0.4, 0.75) if rng.random() < 0.12 else rng.uniform(0.85, 1.25)
    gains = exposure * rng.lognormal(0, 0.035, 3) * 255
    saturation = rng.uniform(0.6, 1.3)
    mix = (saturation * np.eye(3) + (1 - saturation) / 3) * (1 - haze)
    air = haze * rng.uniform(0.65, 0.9) * np.array([1.06, 1.02, 0.95])
    scene = _softened(cv2.transform(scene, np.column_stack([mix, air]) * gains[:, None]), rng)
    grain = rng.standard_normal(scene.shape[:2], np.float32) * np.float32(rng.uniform(0, 2) ** 2)
    pixels = cv2.add(scene, cv2.merge([grain] * 3), dtype=cv2.CV_8U)
    if rng.random() < 0.5:
        amount, soft = rng.uniform(0.2, 1.3), cv2.GaussianBlur(pixels, (0, 0), rng.uniform(0.7, 1.8))
        pixels = cv2.addWeighted(pixels, 1 + amount, soft, -amount, 0)
    if rng.random() < 0.5:  # video keeps far less of colour than of brightness
        planes = list(cv2.split(cv2.cvtColor(pixels, cv2.COLOR_BGR2YCrCb)))
        sigma = rng.uniform(0.5, 1.6)
        planes[1:] = [cv2.GaussianBlur(plane, (0, 0), sigma) for plane in planes[1:]]
        pixels = cv2.cvtColor(cv2.merge(planes), cv2.COLOR_YCrCb2BGR)
    curve = (np.arange(256) / 255) ** rng.lognormal(0, 0.14)
    return cv2.LUT(pixels, np.rint(255 * curve).astype(np.uint8))


def _softened(scene: Pixels, rng: Generator) -> Floats:
    chance = rng.random()
    if chance < 0.08:
        streak, reach = np.zeros((7, 7), np.float32), rng.integers(-2, 3, 2)
        cv2.line(streak, (3 - reach).tolist(), (3 + reach).tolist(), 1)
        return np.asarray(cv2.filter2D(scene, -1, streak / streak.sum()))
    return np.asarray(cv2.GaussianBlur(scene, (0, 0), rng.uniform(0.35, 1.05))) if chance < 0.7 else scene
