"""Still pictures for things to fly in front of."""

import cv2
import numpy as np
from numpy.random import Generator

from lowsky.core.messages import Pixels

type Size = tuple[int, int]  # width, height


def plain_sky(size: Size, top: float = 130, bottom: float = 175) -> Pixels:
    return np.repeat(np.linspace(top, bottom, size[1])[:, None], size[0], 1).round().astype(np.uint8)


def texture(rng: Generator, size: Size, grain: float, stretch: float = 1, roughness: float = 0.55) -> Pixels:
    """Fractal noise of unit deviation, whose largest features are `grain` pixels high."""
    total: Pixels = np.zeros((1, 1), np.float32)
    weight = 1.0
    while grain >= 2:
        cells = (round(size[0] / grain / stretch) + 2, round(size[1] / grain) + 2)
        total = cv2.resize(total, cells, interpolation=cv2.INTER_CUBIC)
        total = total + weight * rng.standard_normal(cells[::-1], np.float32)
        grain, weight = grain / 2, weight * roughness
    total = cv2.resize(total, size, interpolation=cv2.INTER_CUBIC)
    return np.asarray((total - total.mean()) / total.std())


def clouds(rng: Generator, size: Size, cover: float) -> Pixels:
    """Opacity from 0 to 1."""
    density = texture(rng, size, size[1] / rng.uniform(3, 7), rng.uniform(1.5, 4), rng.uniform(0.45, 0.62))
    return np.asarray(np.tanh(np.maximum(density + 3 * cover - 1.5, 0) ** 1.5 * rng.uniform(0.4, 1.2)))


def puffs(rng: Generator, size: Size) -> Pixels:
    """Opacity from 0 to 1 of a few lone clouds, as small as aircraft."""
    body = np.zeros(size[::-1], np.float32)
    for x, y in (rng.random((rng.integers(6, 20), 2)) * size).astype(int).tolist():
        reach = 2.5 * 8 ** rng.random() ** 1.5
        for _ in range(rng.integers(1, 5)):  # lumps on a level base
            axes = round(reach * rng.uniform(0.5, 1.2)), max(round(reach * rng.uniform(0.15, 0.6)), 1)
            centre = x + round(rng.normal(0, 0.6 * reach)), y - axes[1]
            cv2.ellipse(body, centre, axes, 0, 0, 360, rng.uniform(0.3, 1), cv2.FILLED)
    ragged = cv2.GaussianBlur(body, (0, 0), rng.uniform(0.8, 1.8)) * (1 + 0.25 * texture(rng, size, 5, 2))
    return np.asarray(ragged.clip(0, 1))


def tree_line(rng: Generator, size: Size, foot: int, height: float) -> Pixels:
    """Opacity from 0 to 1 of a wood that stands on the row `foot`, and of the ground below it."""
    mask = np.zeros((size[1] * 2, size[0] * 2), np.uint8)
    mask[foot * 2 :] = 255
    stature = 1 + 0.3 * texture(rng, (size[0], 2), size[0] / 5)[0].clip(-3, 2)
    conifers = rng.random()
    for x in rng.integers(0, size[0], round(7 * size[0] / height)):
        tall, rise = height * stature[x] * rng.uniform(0.5, 1.1), rng.random(260)
        girth = 0.2 * (1 - rise) if rng.random() < conifers else 0.38 * np.sqrt(1 - (1.6 * rise - 0.6) ** 2)
        leaves = np.column_stack([x + tall * girth * rng.uniform(-1, 1, 260), foot - tall * rise]) * 2
        sprigs = np.stack([leaves, leaves + rng.normal(0, 0.07 * tall, leaves.shape)], 1).astype(np.int32)
        cv2.polylines(mask, list(sprigs), False, 255, max(round(tall / 22), 1))
    return cv2.resize(mask, size, interpolation=cv2.INTER_AREA).astype(np.float32) / 255


def landscape(rng: Generator, size: Size, thermal: bool) -> Pixels:
    """Sky, mostly over a horizon with trees, buildings and masts."""
    width, height = size
    top = rng.uniform(20, 110) if thermal else rng.uniform(70, 210)
    picture = plain_sky(size, top, top + rng.uniform(-15, 45)).astype(np.float32)
    if rng.random() < 0.7:
        cloud = rng.uniform(-50, 70) + rng.uniform(3, 14) * texture(rng, size, height / 6, 2)
        picture += clouds(rng, size, rng.uniform(0.2, 0.9)) * cloud
    if rng.random() < 0.85:
        foot, land = round(height * rng.uniform(0.6, 1)), rng.uniform(*((130, 230) if thermal else (25, 85)))
        wood = land + rng.uniform(5, 20) * texture(rng, size, 16, rng.uniform(0.3, 1), 0.9)
        wood[foot:] = land + rng.uniform(-25, 35) + 7 * texture(rng, size, 24, 6, 0.8)[foot:]
        picture += tree_line(rng, size, foot, height * rng.uniform(0.03, 0.22)) * (wood - picture)
        for _ in range(rng.integers(0, 4)):
            wide, high = (rng.uniform(0.04, 0.25, 2) * size).astype(int)
            _building(rng, picture[foot - high : foot, rng.integers(width) :][:, :wide])
        for _ in range(rng.integers(0, 4)):
            x, tip, thick = int(rng.integers(width)), int(foot * rng.uniform(0.3, 0.9)), rng.integers(1, 4)
            picture[tip:foot, x : x + thick] = land
            for y in tip + rng.integers(0, 30, rng.integers(0, 4)):  # aerials and lamps look like aircraft
                picture[y : y + rng.integers(1, 5), max(x - rng.integers(10), 0) : x + rng.integers(12)] = (
                    land
                )
    return developed(cv2.GaussianBlur(picture, (0, 0), rng.uniform(0.5, 0.9)))


def ground(rng: Generator, size: Size) -> Pixels:
    """Fields, paving and roofs from above."""
    picture = rng.uniform(70, 150) + rng.uniform(3, 16) * texture(rng, size, 90, 1, rng.uniform(0.6, 0.9))
    for _ in range(rng.integers(3, 12)):
        (x, y), (wide, high) = (rng.random((2, 2)) * size * [[1], [0.4]] + [[0], [8]]).astype(int)
        picture[y : y + high, x : x + wide] += rng.normal(0, 22)
    return developed(cv2.GaussianBlur(picture, (0, 0), 0.7))


def with_fixtures(rng: Generator, backdrop: Pixels) -> Pixels:
    """Adds lone things that never move: stones, lamps and stars, some of them on poles."""
    height, width = backdrop.shape
    zoom = 3
    lift = np.zeros((zoom * height, zoom * width), np.float32)
    sign = rng.choice([-1, 1], p=[0.3, 0.7])
    for _ in range(int(rng.choice([4, 12, 60], p=[0.5, 0.3, 0.2]))):
        x, y = int(rng.integers(zoom * width)), int(zoom * height * rng.random() ** 0.6)
        tone, radius = sign * rng.uniform(20, 160), 1.5 * 6 ** rng.random() ** 2
        axes = round(radius), round(radius * rng.uniform(0.5, 1))
        cv2.ellipse(lift, (x, y), axes, rng.uniform(0, 180), 0, 360, tone, cv2.FILLED)
        if rng.random() < 0.2:
            foot = x + int(rng.integers(-9, 10)), zoom * height
            cv2.line(lift, (x, y), foot, tone * rng.uniform(0.1, 0.8), int(rng.integers(1, 5)))
    small = cv2.resize(lift, (width, height), interpolation=cv2.INTER_AREA)
    return developed(backdrop + cv2.GaussianBlur(small, (0, 0), rng.uniform(0.4, 0.9)))


def at_night(rng: Generator, backdrop: Pixels, sky: Pixels) -> Pixels:
    """The same place after dark, with stars in the sky and lamps below it."""
    dusk = backdrop * np.float32(rng.uniform(0.04, 0.3)) + rng.uniform(0, 15)
    points = np.zeros(backdrop.shape, np.float32)
    ys, xs = rng.integers(0, backdrop.shape, (rng.choice([6, 25, 80]), 2)).T
    points[ys, xs] = np.where(sky[ys, xs], 60, 400) * 12 ** rng.random(len(xs)) ** 2
    glow = cv2.GaussianBlur(points, (0, 0), rng.uniform(2, 4))
    return developed(dusk + cv2.GaussianBlur(points, (0, 0), rng.uniform(0.6, 1.1)) + 0.4 * glow)


def developed(picture: Pixels) -> Pixels:
    return np.asarray(picture.clip(0, 255).round(), np.uint8)


def _building(rng: Generator, wall: Pixels) -> None:
    tone, pitch = rng.uniform(40, 220), rng.integers(6, 16)
    rows, columns = np.indices(wall.shape) % pitch > pitch // 2
    wall[:] = np.where(rows & columns, tone * rng.uniform(0.3, 0.9), tone)
    wall[:3] = tone * 0.6
