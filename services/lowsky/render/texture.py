"""Ground that is drawn, where there is no photo of it."""

import cv2
import numpy as np
from numpy.random import Generator

from lowsky.core.messages import Floats, Pixels
from lowsky.render.colours import colour


def noise(rng: Generator, shape: tuple[int, ...], period: float) -> Floats:
    """Smooth, with a deviation of about 1."""
    height, width = shape[:2]
    coarse = rng.standard_normal((int(height / period) + 2, int(width / period) + 2), np.float32)
    return np.asarray(cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC))


def mottled(rng: Generator, shape: tuple[int, ...], bgr: Floats, strength: float) -> Floats:
    shades = sum(noise(rng, shape, period) * np.float32(rng.uniform(0.3, 1)) for period in (1.6, 5, 17, 70))
    gain = 1 + np.float32(strength) * np.asarray(shades)[..., None]
    tinted = bgr * gain
    return np.asarray(tinted)


def blotches(rng: Generator, shape: tuple[int, ...]) -> Floats:
    """A ragged mask, from 0 to 1."""
    level = (
        noise(rng, shape, rng.uniform(90, 260)) + 0.2 * noise(rng, shape, 18) + 0.08 * noise(rng, shape, 4)
    )
    edge, sharpness = np.float32(rng.uniform(-0.5, 0.6)), np.float32(rng.uniform(3, 14))
    mask = ((level - edge) * sharpness).clip(0, 1)
    return np.asarray(mask)


def blend(under: Floats, over: Floats, share: Floats) -> Floats:
    return np.asarray(cv2.blendLinear(under, over, 1 - share, share))


def fields(rng: Generator, shape: tuple[int, ...]) -> Floats:
    """Grass and bare soil, as BGR from 0 to 1."""
    grass, soil = (
        mottled(rng, shape, colour(rng, {name: 1}), rng.uniform(0.03, 0.1)) for name in ("leaf", "earth")
    )
    return blend(grass, soil, blotches(rng, shape))


def pave(ground: Floats, across: Floats, along: Floats, free: Pixels, rng: Generator) -> Floats:
    """Lays a road or a track where `free` is 1. `across` and `along` give each pixel's place, in metres."""
    lanes, lane = int(rng.choice([1, 1, 2, 2, 3, 4, 6, 10])), rng.uniform(3, 3.9)
    half, surface = (
        lanes * lane / 2,
        rng.choice(["earth", "cream", "grey", "black"], p=(0.27, 0.18, 0.4, 0.15)),
    )
    road = mottled(rng, ground.shape, colour(rng, {surface: 1}).clip(0.22), rng.uniform(0.008, 0.05))
    ruts = rng.standard_normal(512, np.float32)[(across * rng.uniform(1, 4)).astype(int) % 512]
    road *= 1 + np.float32(rng.uniform(0, 0.07)) * cv2.blur(ruts, (3, 3))[..., None]
    edge = np.abs(across)
    if surface == "earth":
        edge = edge + 0.4 * noise(rng, ground.shape, 25)
    elif rng.random() < 0.75:
        off_line = (across + half + lane / 2) % lane - lane / 2
        on_line = np.abs(off_line) < rng.uniform(0.07, 0.14)
        dashed = (along % rng.uniform(6, 15) < rng.uniform(2, 6)) | (edge > half - 1)
        marks = cv2.GaussianBlur((on_line & dashed).astype(np.float32), (0, 0), 0.6)
        road += marks[..., None] * (colour(rng, {"white": 5, "yellow": 1}) - road)
    softness = 1.0 if surface == "earth" else 0.15
    return blend(ground, road, ((half + 0.5 - edge) / softness).clip(0, 1).astype(np.float32) * free)
