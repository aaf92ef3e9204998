"""Random training clips, in which only shape and motion tell the classes apart."""

from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator

from lowsky.core.messages import Pixels
from lowsky.sketch import backdrops, distractors, flights, traffic
from lowsky.sketch.backdrops import Size
from lowsky.sketch.cast import SECONDS, random_flyers, spread
from lowsky.sketch.clip import Encoding, write_clip
from lowsky.sketch.flights import Route
from lowsky.sketch.flyer import Lens
from lowsky.sketch.scene import Effect, Scene

VISIBLE, THERMAL = (640, 512), (320, 256)

_Menu = list[tuple[float, Callable[[], Effect]]]  # each effect with its chance


def write_random_clip(path: Path, seed: int, backdrop: Pixels | None) -> None:
    """Writes a grey clip and its CSV. A backdrop is grey, and counts as thermal if at most 320 px wide."""
    rng = np.random.default_rng(seed)
    scene = random_scene(rng, backdrop)
    fps = int(rng.choice([10, 15, 20, 25, 30, 60], p=[0.04, 0.06, 0.04, 0.1, 0.72, 0.04]))
    encoding = Encoding(
        crf=int(rng.integers(18, 29)),
        preset=str(rng.choice(["superfast", "veryfast"], p=[0.6, 0.4])),
        key_interval=int(fps * rng.choice([0.5, 1, 2, 8])),
        b_frames=int(rng.choice([0, 3])),
        max_bits_per_s=round(spread(rng, 4e5, 2e6)),
    )
    write_clip(path, scene, SECONDS, fps, encoding)


def random_scene(rng: Generator, backdrop: Pixels | None) -> Scene:
    from_above = backdrop is None and rng.random() < 0.3
    if backdrop is None:
        size = THERMAL if rng.random() < 0.4 else VISIBLE
        backdrop = (
            backdrops.ground(rng, size) if from_above else backdrops.landscape(rng, size, size == THERMAL)
        )
    else:
        backdrop = backdrop[:, :: rng.choice([-1, 1])].copy()
    size = (backdrop.shape[1], backdrop.shape[0])
    thermal = size[0] <= THERMAL[0]
    sky = _sky(backdrop)
    camera = _camera(rng, size[0])

    flyers = []
    for _ in range(rng.integers(1, 3) if from_above else int(rng.random() < 0.25)):
        flyers += traffic.street(rng, backdrop, from_above, thermal)
    if rng.random() > (0.6 if from_above else 0.06):
        flyers += random_flyers(rng, backdrop, sky, camera, thermal, from_above)

    if rng.random() < 0.5:
        backdrop = backdrops.with_fixtures(rng, backdrop)

    lens = Lens(
        blur=rng.uniform(0.55, 1.0) if thermal else rng.uniform(0.45, 1.1),
        sharpening=rng.uniform(-0.3, 0.6) if thermal else rng.uniform(0, 0.9),
        shutter=rng.uniform(0.005, 0.02) if thermal else spread(rng, 0.001, 0.016),
    )
    scenery, overlays = _distractors(rng, size, sky, thermal)
    slack = (12 if thermal else 24) * rng.uniform(0.9, 1.1)
    return Scene(backdrop, flyers, camera, scenery, overlays, lens, slack)


def _sky(backdrop: Pixels) -> Pixels:
    """True above the first strong edge in each column."""
    edges = cv2.morphologyEx(cv2.blur(backdrop, (3, 3)), cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)) > 12
    edges[:8] = False
    return np.asarray(np.cumsum(edges, 0) < 4)


def _camera(rng: Generator, width: int) -> Route | None:
    if rng.random() < 0.7:
        return None
    shake = flights.wobble(rng, spread(rng, 0.3, 4), spread(rng, 0.5, 4))
    if rng.random() < 0.5:
        return shake
    start, end = rng.uniform(-2, 3), (width * rng.uniform(-0.5, 0.5), width * rng.uniform(-0.08, 0.02))
    return flights.added(shake, flights.stops([(start, (0, 0)), (start + rng.uniform(2, 8), end)]))


def _distractors(rng: Generator, size: Size, sky: Pixels, thermal: bool) -> tuple[list[Effect], list[Effect]]:
    wood = rng.uniform(150, 250) if thermal else rng.uniform(15, 70)
    grain = rng.uniform(4, 14) if thermal and rng.random() < 0.15 else spread(rng, 0.5, 2.5)
    scenery: _Menu = [
        (0.2, lambda: distractors.drifting_clouds(rng, size, sky)),
        (0.25, lambda: distractors.branches(rng, size, wood)),
        (0.15, lambda: distractors.flag(rng, size, wood)),
    ]
    overlays: _Menu = [
        (0.08, lambda: distractors.precipitation(rng, size)),
        (0.2, lambda: distractors.insects(rng, size)),
        (0.2, lambda: distractors.blemishes(rng, size)),
        (
            0.15,
            lambda: distractors.exposure_step(rng.uniform(1, 5), spread(rng, 0.7, 1.3), spread(rng, 0.03, 1)),
        ),
        (1.0, lambda: distractors.noise(rng, size, grain)),
        (0.2, lambda: distractors.clock(rng, size)),
    ]
    behind, in_front = (
        [make() for chance, make in menu if rng.random() < chance] for menu in (scenery, overlays)
    )
    return behind, in_front
