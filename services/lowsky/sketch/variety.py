"""Random training clips, in which only shape and motion tell the classes apart."""

from collections.abc import Callable, Sequence
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator

from lowsky.core.messages import Floats, Pixels
from lowsky.sketch import backdrops, distractors, flights, nuisances, traffic
from lowsky.sketch.cast import Setting, random_flyers
from lowsky.sketch.clip import Encoding, write_clip
from lowsky.sketch.flights import Route
from lowsky.sketch.flyer import Lens
from lowsky.sketch.scene import Effect, Scene
from lowsky.sketch.script import SECONDS, SHARES, Script, spread

VISIBLE, THERMAL = (448, 320), (320, 256)  # small, since the gate's crops show only a thing's surroundings
NIGHT_SHARE = 0.14  # of clips in visible light
# The gate cuts 15 times a second at 15, 30 and 60 frames/s alike, and the first costs the least.
FRAME_RATES = {10: 0.08, 12: 0.03, 15: 0.55, 20: 0.04, 25: 0.08, 30: 0.2, 60: 0.02}

type _Menu = list[tuple[float, Callable[[], Effect]]]  # each effect with its chance


def write_random_clip(
    path: Path,
    seed: int,
    backdrop: Pixels | None,
    *,
    classes: Sequence[str] = tuple(SHARES),
    held_out: bool = False,
    seconds: float = SECONDS,
    flyers: int | None = None,
    cutout: Floats | None = None,
) -> None:
    """Writes a grey clip and its CSV. A backdrop is grey, and counts as thermal if at most 320 px wide.

    Without classes, it shows only nuisances. With `held_out`, its kites, drones and nuisances are of
    designs that never appear otherwise. A cut-out flies in place of some of the drawn multirotors.
    """
    rng = np.random.default_rng([seed, held_out])
    scene = random_scene(rng, backdrop, Script(classes, held_out, seconds, flyers, cutout))
    fps = int(rng.choice(list(FRAME_RATES), p=list(FRAME_RATES.values())))
    write_clip(path, scene, max(seconds, 1 / fps), fps, random_encoding(rng, fps))


def random_encoding(rng: Generator, fps: int) -> Encoding:
    return Encoding(
        crf=int(rng.integers(17, 29)),
        preset=str(rng.choice(["superfast", "veryfast"], p=[0.7, 0.3])),
        key_interval=max(int(fps * rng.choice([0.5, 1, 2, 8])), 1),
        b_frames=int(rng.choice([0, 3])),
        max_bits_per_s=round(spread(rng, 3e5, 2e6)),
    )


def random_scene(rng: Generator, backdrop: Pixels | None, script: Script | None = None) -> Scene:
    script = script or Script()
    from_above = backdrop is None and rng.random() < 0.25
    if backdrop is None:
        size = THERMAL if rng.random() < 0.4 else VISIBLE
        backdrop = (
            backdrops.ground(rng, size) if from_above else backdrops.landscape(rng, size, size == THERMAL)
        )
    else:
        backdrop = backdrop[:, :: rng.choice([-1, 1])].copy()
    width = backdrop.shape[1]
    thermal, sky = width <= THERMAL[0], sky_of(backdrop)
    night = not thermal and not from_above and rng.random() < NIGHT_SHARE

    flyers = []
    if night:
        backdrop = backdrops.at_night(rng, backdrop, sky)
    else:
        for _ in range(rng.integers(1, 3) if from_above else int(rng.random() < 0.15)):
            flyers += traffic.street(rng, backdrop, from_above, thermal)
    setting = Setting(backdrop, sky, _camera(rng, width), thermal, from_above, night)
    # Some training clips are of traffic alone. A clip that was asked for certain classes always has them.
    is_empty = len(script.classes) == len(SHARES) and from_above and rng.random() < 0.6
    if script.classes and not is_empty:
        flyers += random_flyers(rng, script, setting)

    if rng.random() < 0.45:
        backdrop = backdrops.with_fixtures(rng, backdrop)

    lens = Lens(
        blur=spread(rng, 0.42, 0.9) if thermal else spread(rng, 0.35, 0.95),
        sharpening=rng.uniform(-0.3, 0.6) if thermal else rng.uniform(0, 0.9),
        shutter=rng.uniform(0.005, 0.02) if thermal or night else spread(rng, 0.0005, 0.012),
    )
    scenery, overlays = _distractors(rng, script, setting, lens)
    slack = (12 if thermal else 24) * rng.uniform(0.9, 1.1)
    return Scene(backdrop, flyers, setting.camera, scenery, overlays, lens, slack)


def sky_of(backdrop: Pixels) -> Pixels:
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


def _distractors(
    rng: Generator, script: Script, setting: Setting, lens: Lens
) -> tuple[list[Effect], list[Effect]]:
    thermal, night, seconds = setting.thermal, setting.night, script.seconds
    size = (setting.backdrop.shape[1], setting.backdrop.shape[0])
    wood = rng.uniform(150, 250) if thermal else rng.uniform(15, 70)
    grain = spread(rng, 1.5, 6) if night else spread(rng, 0.3, 2.5)
    if rng.random() < (0.15 if thermal else 0.04):
        grain = rng.uniform(4, 16)
    cloth = script.design(rng, distractors.FLAGS, distractors.HELD_OUT_FLAGS)
    weather = script.design(rng, distractors.DOWNPOURS, distractors.HELD_OUT_DOWNPOURS)
    insect = script.design(rng, nuisances.INSECTS, nuisances.HELD_OUT_INSECTS)
    scrap = script.design(rng, nuisances.LITTER, nuisances.HELD_OUT_LITTER)
    often = 1 if script.classes else 3  # a clip without flyers is there for its nuisances
    scenery: _Menu = [
        (0.15 * (not night), lambda: distractors.drifting_clouds(rng, size, setting.sky)),
        (0.35 * (not night), lambda: distractors.lone_clouds(rng, size, setting.sky)),
        (0.2, lambda: distractors.branches(rng, size, wood)),
        (0.15 * often, lambda: distractors.flag(rng, size, wood, cloth)),
        (0.7 if night else 0.03, lambda: distractors.beacons(rng, size, lens.blur)),
    ]
    step = rng.uniform(0.2, 0.8) * seconds, spread(rng, 0.7, 1.3), spread(rng, 0.03, 1)
    overlays: _Menu = [
        (0.06, lambda: distractors.precipitation(rng, size)),
        ((0.15 if night else 0.05) * often, lambda: distractors.downpour(rng, size, weather, night)),
        ((0.5 if night else 0.18) * often, lambda: nuisances.insects(rng, size, insect, seconds, night)),
        (0.12 * often, lambda: nuisances.litter(rng, size, scrap, seconds, lens)),
        (0.2, lambda: distractors.blemishes(rng, size)),
        (0.15, lambda: distractors.exposure_step(*step)),
        (1.0, lambda: distractors.noise(rng, size, grain)),
        (0.15, lambda: distractors.clock(rng, size)),
    ]
    behind, in_front = (
        [make() for chance, make in menu if rng.random() < chance] for menu in (scenery, overlays)
    )
    return behind, in_front
