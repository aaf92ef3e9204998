"""Changes in the picture that are not aircraft or birds, and so get no label."""

import math

import cv2
import numpy as np
from numpy.random import Generator

from lowsky.core.messages import Pixels
from lowsky.sketch import backdrops, flights
from lowsky.sketch.backdrops import Size
from lowsky.sketch.lamps import Lamp
from lowsky.sketch.scene import Effect
from lowsky.sketch.script import spread

FLAGS = ("flag", "flag", "pennant")
HELD_OUT_FLAGS = ("windsock", "banner")
DOWNPOURS = ("rain", "drizzle")
HELD_OUT_DOWNPOURS = ("sleet", "hail")

# The cloth's height at the pole and at its free end, over its length.
_CUTS = {"flag": (0.55, 0.55), "pennant": (0.3, 0.02), "windsock": (0.28, 0.12), "banner": (1.8, 1.5)}
# Speeds in heights of the picture a second, seconds of streak, and the greatest thickness.
_DOWNPOURS = {
    "rain": ((3, 8), 0.025, 3),
    "drizzle": ((0.6, 2), 0.02, 2),
    "sleet": ((1, 3), 0.012, 4),
    "hail": ((2, 5), 0.004, 4),
}
_BITS = 4  # of sub-pixel position, for OpenCV's lines


def noise(rng: Generator, size: Size, sigma: float) -> Effect:
    """Sensor noise, for grey or colour. Each frame takes another window of one field, which is cheap."""
    width, height = size
    field = backdrops.developed(128 + sigma * rng.standard_normal((height + 128, width + 128), np.float32))

    def apply(picture: Pixels, time: float) -> None:
        x, y = np.random.default_rng(abs(round(time * 1000))).integers(0, 128, 2)
        window = field[y : y + height, x : x + width]
        cv2.addWeighted(
            picture, 1, window if picture.ndim == 2 else cv2.merge([window] * 3), 1, -128, picture
        )

    return apply


def drifting_clouds(rng: Generator, size: Size, sky: Pixels) -> Effect:
    """Clouds over a grey picture, where `sky` is true."""
    cover = backdrops.clouds(rng, (size[0] + 200, size[1] + 40), rng.uniform(0.2, 0.6))
    return _drifting(rng, cover, sky, contrast=rng.uniform(15, 70), speed=14)


def lone_clouds(rng: Generator, size: Size, sky: Pixels) -> Effect:
    """Small clouds that hardly move, which a single frame can't tell from aircraft."""
    cover = backdrops.puffs(rng, (size[0] + 200, size[1] + 40))
    return _drifting(rng, cover, sky, contrast=spread(rng, 20, 200), speed=spread(rng, 0.1, 2))


def _drifting(rng: Generator, cover: Pixels, sky: Pixels, contrast: float, speed: float) -> Effect:
    size, layer = (sky.shape[1], sky.shape[0]), backdrops.developed(cover * 255)
    weight = backdrops.developed(cv2.blur(sky.astype(np.float32), (15, 15)) * contrast)
    middle = layer.shape[1] / 2, layer.shape[0] / 2
    drift = flights.line(middle, (speed * rng.uniform(-1, 1), speed * rng.uniform(-1, 1) / 7))
    combine = cv2.add if rng.random() < 0.7 else cv2.subtract

    def apply(picture: Pixels, time: float) -> None:
        combine(
            picture, cv2.multiply(cv2.getRectSubPix(layer, size, drift(time)), weight, scale=1 / 255), picture
        )

    return apply


def branches(rng: Generator, size: Size, tone: float) -> Effect:
    """A tree that reaches in from an edge and sways."""
    edge = rng.choice([0, 1, 2, 2])
    root = [
        1j * size[1] * rng.random(),
        size[0] + 1j * size[1] * rng.random(),
        size[0] * rng.random() + 1j * size[1],
    ][edge]
    length = size[1] * rng.uniform(0.05, 0.13)
    generations = [np.array([[root, root + length * [1, -1, -1j][edge]]])]
    for _ in range(rng.integers(4, 8)):
        starts, ends = np.repeat(generations[-1], 2, 0).T
        bends = rng.uniform(0.55, 0.95, len(ends)) * np.exp(1j * rng.normal(0, 0.55, len(ends)))
        generations.append(np.column_stack([ends, ends + (ends - starts) * bends]))
    gust, leaf = flights.wobble(rng, rng.uniform(0.01, 0.06), rng.uniform(0.3, 1.2)), int(rng.integers(1, 5))

    def apply(picture: Pixels, time: float) -> None:
        for age, limbs in enumerate(generations):
            reach = limbs - root
            flutter = 0.006 * np.sin(8 * time + limbs.real / 9 + limbs.imag / 7)
            bent = root + reach * np.exp(1j * (gust(time)[0] + flutter) * np.abs(reach) / (3 * length))
            _strokes(picture, bent, tone, max(3 - age, 1))
        if leaf > 1:
            _strokes(picture, bent[:, 1:] + np.array([0, 2 + 1j]), tone, leaf)

    return apply


def flag(rng: Generator, size: Size, tone: float, design: str = "flag") -> Effect:
    tip = complex(size[0] * rng.random(), size[1] * rng.uniform(0.35, 0.85))
    length, hertz = size[0] * rng.uniform(0.01, 0.07), rng.uniform(1, 4)
    along, side, cloth = np.linspace(0, 1, 10), rng.choice([-1, 1]), rng.uniform(20, 240)
    gust, drop = flights.wobble(rng, 0.35, 0.5), 1j * length * np.interp(along, (0, 1), _CUTS[design])

    def apply(picture: Pixels, time: float) -> None:
        ripple = 0.12j * np.sin(7 * along - math.tau * hertz * time)
        hem = tip + length * along * (side * np.exp(1j * side * (0.4 + gust(time)[0])) + ripple)
        _strokes(picture, np.array([[tip, tip + 1j * size[1]]]), tone, 1)
        outline = _fixed_point(np.concatenate([hem, (hem + drop)[::-1]]))
        cv2.fillPoly(picture, [outline], cloth, cv2.LINE_AA, _BITS)

    return apply


def precipitation(rng: Generator, size: Size) -> Effect:
    snow, count = rng.random() < 0.4, int(rng.integers(15, 120))
    speed = size[1] * (rng.uniform(0.2, 0.7) if snow else rng.uniform(2, 5))
    velocities = (
        speed * rng.uniform(0.5, 1.5, count) * (rng.normal(0, 0.25) + rng.normal(0, 0.05, count) + 1j)
    )
    starts = size[0] * rng.random(count) + 1j * size[1] * rng.random(count)
    strength, thickness = rng.uniform(0.1, 0.5 if snow else 0.25), int(rng.integers(1, 4 if snow else 2))

    def apply(picture: Pixels, time: float) -> None:
        places = starts + velocities * time + 4 * np.sin(3 * time + starts.real)
        places = places.real % size[0] + 1j * (places.imag % size[1])
        wet = picture.copy()
        _strokes(wet, np.column_stack([places, places + velocities / 90]), 255, thickness)
        cv2.addWeighted(picture, 1 - strength, wet, strength, 0, picture)

    return apply


def downpour(rng: Generator, size: Size, design: str, lit: bool) -> Effect:
    """Drops near the lens, which are few, long and soft. `lit` is by the camera's own infrared lamp."""
    speeds, streak, thickest = _DOWNPOURS[design]
    count = int(rng.integers(4, 30))
    slant = rng.normal(0, 0.7 if design == "sleet" else 0.25) + rng.normal(0, 0.06, count)
    velocities = size[1] * rng.uniform(*speeds, count) * (slant + 1j)
    starts = 3 * size[0] * rng.random(count) + 3j * size[1] * rng.random(count)
    tone, thickness = rng.uniform(60, 220) if lit else rng.uniform(15, 60), int(rng.integers(1, thickest + 1))

    def apply(picture: Pixels, time: float) -> None:
        places = starts + velocities * time
        places = places.real % (1.3 * size[0]) + 1j * (places.imag % (1.7 * size[1]))
        wet = np.zeros_like(picture)
        _strokes(wet, np.column_stack([places, places - velocities * streak]), tone, thickness)
        cv2.add(picture, cv2.blur(wet, (3, 3)), picture)

    return apply


def beacons(rng: Generator, size: Size, blur: float) -> Effect:
    """Fixed lights that change: masts' warning lamps, and stars and far lamps that twinkle."""
    fixed = []
    for x, y in rng.random((rng.integers(1, 5), 2)) * size:
        peak, period = spread(rng, 40, 600), spread(rng, 0.15, 3)
        fixed.append((x, y, Lamp((0, 0, 0), peak, period, rng.uniform(0.1, 0.7), rng.random())))
        if period < 0.6 or rng.random() < 0.4:
            fixed.append((x + rng.choice([0, 0, 4]), y, Lamp((0, 0, 0), peak * rng.uniform(0.5, 2))))

    def apply(picture: Pixels, time: float) -> None:
        for x, y, lamp in fixed:
            if lamp.is_lit(time):
                lamp.shine(picture, x, y, blur)

    return apply


def blemishes(rng: Generator, size: Size) -> Effect:
    """Dust on the lens, and hot pixels, some of which blink."""
    shade = np.full(size[::-1], 255, np.uint8)
    for x, y in (rng.random((rng.integers(1, 6), 2)) * size).astype(int).tolist():
        cv2.circle(shade, (x, y), int(rng.integers(2, 10)), rng.uniform(190, 240), -1)
    dust = cv2.GaussianBlur(shade, (0, 0), rng.uniform(1.5, 4))
    xs, ys = (rng.random((6, 2)) * size).astype(int).T
    rates, tones = rng.choice([0, 0, 2, 9], 6), rng.integers(170, 256, 6)

    def apply(picture: Pixels, time: float) -> None:
        cv2.multiply(picture, dust, picture, 1 / 255)
        lit = np.cos(rates * time) > 0
        picture[ys[lit], xs[lit]] = tones[lit]

    return apply


def clock(rng: Generator, size: Size) -> Effect:
    """A burnt-in camera name and time."""
    start, scale, font = rng.uniform(0, 80_000), rng.uniform(0.35, 0.75), int(rng.integers(0, 3))
    corner = (int(rng.integers(4, size[0] // 2)), int(rng.choice([20, size[1] - 10])))
    name, decimals = f"CAM {rng.integers(1, 99):02}", int(rng.choice([0, 0, 2]))
    inks = [[(255, 1)], [(0, 1)], [(0, 3), (255, 1)]][rng.integers(3)]

    def apply(picture: Pixels, time: float) -> None:
        minutes, seconds = divmod(start + time, 60)
        text = f"{name} {minutes // 60:02.0f}:{minutes % 60:02.0f}:{seconds:02.{decimals}f}"
        for tone, thickness in inks:
            cv2.putText(picture, text, corner, font, scale, (tone,) * 3, thickness, cv2.LINE_AA)

    return apply


def exposure_step(when: float, gain: float, seconds: float = 0.1) -> Effect:
    def apply(picture: Pixels, time: float) -> None:
        if time > when:
            cv2.convertScaleAbs(picture, picture, 1 + (gain - 1) * min((time - when) / seconds, 1))

    return apply


def _strokes(picture: Pixels, lines: Pixels, tone: float, thickness: int) -> None:
    cv2.polylines(picture, list(_fixed_point(lines)), False, (tone,) * 3, thickness, cv2.LINE_AA, _BITS)


def _fixed_point(places: Pixels) -> Pixels:
    return np.asarray(np.stack([places.real, places.imag], -1) * 2**_BITS, np.int32)
