"""Random training clips, in which only shape and motion tell the classes apart."""

import math
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator

from lowsky.core.messages import Pixels
from lowsky.sketch import backdrops, distractors, flights, shapes, traffic
from lowsky.sketch.backdrops import Size
from lowsky.sketch.clip import Encoding, write_clip
from lowsky.sketch.flights import Route
from lowsky.sketch.flyer import Flyer, Lens
from lowsky.sketch.scene import Effect, Scene
from lowsky.sketch.solids import Part, Shape, blob, rod

SECONDS = 6
VISIBLE, THERMAL = (640, 512), (320, 256)


def write_random_clip(path: Path, seed: int, backdrop: Pixels | None) -> None:
    """Writes a grey clip and its CSV. A backdrop is grey, and counts as thermal if at most 320 px wide."""
    rng = np.random.default_rng(seed)
    scene = random_scene(rng, backdrop)
    fps = int(rng.choice([10, 15, 20, 25, 30, 60], p=[0.04, 0.06, 0.04, 0.1, 0.72, 0.04]))
    encoding = Encoding(
        crf=int(rng.integers(17, 31)),
        preset=str(rng.choice(["superfast", "veryfast"])),
        key_interval=int(fps * rng.choice([0.5, 1, 2, 8])),
        b_frames=int(rng.choice([0, 3])),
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
    taken: list[Pixels] = []
    for _ in range(0 if rng.random() < (0.6 if from_above else 0.06) else rng.integers(3, 7)):
        flyer = _placed(rng, _random_flyer(rng, size[0], thermal, from_above), sky, camera, taken)
        flyers += _with_extras(rng, _painted(rng, flyer, backdrop, thermal), thermal)

    lens = Lens(
        blur=rng.uniform(0.55, 1.0) if thermal else rng.uniform(0.45, 1.1),
        sharpening=rng.uniform(-0.3, 0.6) if thermal else rng.uniform(0, 0.9),
        shutter=rng.uniform(0.005, 0.02) if thermal else _spread(rng, 0.001, 0.016),
    )
    scenery, overlays = _distractors(rng, size, sky, thermal)
    slack = (12 if thermal else 24) * rng.uniform(0.9, 1.1)
    return Scene(backdrop, flyers, camera, scenery, overlays, lens, slack)


def _spread(rng: Generator, low: float, high: float) -> float:
    """Log-uniform: as likely to fall in any octave."""
    return math.exp(rng.uniform(math.log(low), math.log(high)))


def _sky(backdrop: Pixels) -> Pixels:
    """True above the first strong edge in each column."""
    edges = cv2.morphologyEx(cv2.blur(backdrop, (3, 3)), cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)) > 12
    edges[:8] = False
    return np.asarray(np.cumsum(edges, 0) < 4)


def _camera(rng: Generator, width: int) -> Route | None:
    if rng.random() < 0.7:
        return None
    shake = flights.wobble(rng, _spread(rng, 0.3, 4), _spread(rng, 0.5, 4))
    if rng.random() < 0.5:
        return shake
    start, end = rng.uniform(-2, 3), (width * rng.uniform(-0.5, 0.5), width * rng.uniform(-0.08, 0.02))
    return flights.added(shake, flights.stops([(start, (0, 0)), (start + rng.uniform(2, 8), end)]))


def _random_flyer(rng: Generator, width: int, thermal: bool, from_above: bool) -> Flyer:
    """A flyer of any class, not yet placed or painted. Speeds are in body lengths per second."""
    kind = rng.choice(["drone", "bird", "airplane", "helicopter"], p=[0.34, 0.28, 0.19, 0.19])
    close = rng.random() < (0.25 if kind in ("airplane", "helicopter") else 0.1)
    size = _spread(rng, 25, width / 3) if close else _spread(rng, 3, 20 if thermal else 28)
    limit = width * _spread(rng, 0.1, 0.4)  # in pixels per second, so that it stays in view for a while
    heading, lean, receding = None, rng.normal(0, 0.08), rng.normal(0, 0.6) * size
    if kind == "drone":
        shape, speed = shapes.multirotor(rng), min(size * _spread(rng, 1, 14), limit)
        hold, hovering = (rng.uniform(1, 3.5), 0.3) if rng.random() < 0.7 else (14, 0.45)
        path = flights.piloted(rng, speed, rng.uniform(0.3, 1), hold, hovering)
        path = flights.added(path, flights.wobble(rng, min(size, 40) * _spread(rng, 0.03, 0.35), 0.3))
        facing, swing = rng.uniform(0, math.tau), flights.wobble(rng, _spread(rng, 0.03, 1.2), 0.12)
        heading, lean = (lambda time: facing + swing(time)[0]), rng.normal(0, 0.12)
    elif kind == "bird":
        beats, period = _spread(rng, 2.2, 7), rng.uniform(2, 7)
        gliding, speed = rng.choice([0, 0, 0.3, 0.6, 0.9]), min(size * _spread(rng, 1.5, 16), 1.5 * limit)
        path = flights.wavering(rng, speed, _spread(rng, 0.08, 1))
        if rng.random() < 0.2:
            beats, period, gliding = rng.uniform(9, 17), rng.uniform(0.5, 1.1), 0.4
            path = flights.added(path, flights.bounding(min(size, 20) * rng.uniform(0.2, 0.8), period))
        path = flights.added(path, flights.wobble(rng, min(size, 30) * 0.1, 0.8))
        shape, receding = shapes.bird(rng, beats, gliding, period), rng.normal(0, 0.8) * speed
    elif kind == "airplane":
        shape, path = (
            shapes.airplane(rng),
            flights.wavering(rng, min(size * _spread(rng, 0.25, 4), limit), 0.005),
        )
    else:
        shape, speed = shapes.helicopter(rng), min(size * _spread(rng, 0.2, 3.5), limit)
        path = flights.wavering(rng, speed, _spread(rng, 0.01, 0.12))
        if rng.random() < 0.2:
            path, bearing = flights.piloted(rng, speed / 3, 2.5, 6, 0.5), rng.uniform(0, math.tau)
            heading = lambda time: bearing + 0.03 * time  # noqa: E731
    return Flyer(
        shape,
        size,
        tone=0,
        path=path,
        elevation=-rng.uniform(0.3, 1.4)
        if from_above
        else _spread(rng, 0.08, 1.3 if rng.random() < 0.4 else 0.5),
        heading=heading,
        receding=receding,
        lean=lean,
        agility=rng.uniform(0.6, 1.5),
        growth=rng.normal(0, 0.03),
    )


def _track(path: Route) -> Pixels:
    return np.array([path(time) for time in np.linspace(0, SECONDS, 25)])


def _placed(rng: Generator, flyer: Flyer, sky: Pixels, camera: Route | None, taken: list[Pixels]) -> Flyer:
    """Moves the path to where it is mostly in view, clear of the tracks `taken`, and usually in the sky."""
    size, track = np.array(sky.shape[::-1]), _track(flyer.path)
    corner, wants_sky = _track(camera) if camera else np.zeros_like(track), rng.random() < 0.85

    def merit(offset: Pixels) -> float:
        places = track + offset
        seen = ((places >= corner) & (places < corner + size)).all(1)
        xs, ys = places.clip(0, size - 1).astype(int).T
        gaps = [(np.hypot(*(places - other[:, :2]).T) - other[:, 2]).min() for other in taken]
        crossings = sum(gap < flyer.size / 2 + size[0] / 25 for gap in gaps)
        return float(min(seen.mean(), 0.6) - wants_sky * (seen & ~sky[ys, xs]).mean() - crossings)

    offset = max(
        (rng.random(2) * size + (corner - track)[rng.integers(len(track))] for _ in range(16)), key=merit
    )
    taken.append(np.column_stack([track + offset, np.full(len(track), flyer.size / 2)]))
    return replace(flyer, path=flights.added(flyer.path, flights.line(tuple(offset.tolist()))))


def _painted(rng: Generator, flyer: Flyer, backdrop: Pixels, thermal: bool) -> Flyer:
    """Picks tones that stand out from what lies behind the path, whatever the class."""
    xs, ys = _track(flyer.path).clip(0, np.array(backdrop.shape[::-1]) - 1).astype(int).T
    behind = float(np.median(backdrop[ys, xs]))
    faintest = min(25 + 260 / flyer.size, 90)  # the lens thins small things out
    if thermal and behind < 200 and rng.random() < 0.9:
        contrast = _spread(rng, faintest, 520)
        return replace(flyer, tone=behind + contrast, heat=contrast * rng.uniform(0.3, 1.4), shine=0)
    dark = rng.uniform(5, max(behind - faintest, 6))
    light = rng.uniform(behind + faintest, max(behind + faintest, 255) + 20)
    is_dark = behind > 200 or (behind > 60 and rng.random() < 0.55)
    tone, other = (dark, light) if is_dark else (light, dark)
    shine = _spread(rng, 5, 70)
    if is_dark and rng.random() < 0.25:  # a white body that shows its shaded side
        shine = light - dark
    trim = tone + (other - tone) * rng.choice([0, 0.15, rng.uniform(0.4, 1)])
    bearing, height = rng.uniform(0, math.tau), rng.uniform(0.2, 1.2)
    sun = (math.cos(bearing) * math.cos(height), math.sin(bearing) * math.cos(height), math.sin(height))
    return replace(flyer, tone=tone if is_dark else tone - shine / 2, trim_tone=trim, shine=shine, sun=sun)


def _with_extras(rng: Generator, flyer: Flyer, thermal: bool) -> list[Flyer]:
    """Gives some airplanes a contrail, and some aircraft of every class a lamp."""
    if flyer.shape.label == "airplane" and flyer.size < 16 and rng.random() < 0.25:
        length, opacity = rng.uniform(3, 12), rng.uniform(0.1, 0.5)
        puffs = [
            Part(rod((-0.7, 0, 0), (-length * share, 0, 0), 0.1, 1 + share), opacity=opacity * (1.1 - share))
            for share in (1, 0.85, 0.7, 0.55, 0.4)
        ]
        flyer = replace(flyer, receding=0, lean=0, agility=0, elevation=max(flyer.elevation, 0.6))
        return [replace(flyer, shape=Shape(None, puffs), tone=250), flyer]
    if flyer.shape.label != "bird" and not thermal and rng.random() < 0.1:
        lamp = Shape(None, [Part(blob((0.15, 0, -0.08), (0.05, 0.05, 0.05)))])
        return [flyer, replace(flyer, shape=lamp, tone=max(300, 9000 / flyer.size))]
    return [flyer]


def _distractors(rng: Generator, size: Size, sky: Pixels, thermal: bool) -> tuple[list[Effect], list[Effect]]:
    wood = rng.uniform(150, 250) if thermal else rng.uniform(15, 70)
    grain = rng.uniform(4, 14) if thermal and rng.random() < 0.15 else _spread(rng, 0.6, 3)
    scenery = [
        (0.2, lambda: distractors.drifting_clouds(rng, size, sky)),
        (0.25, lambda: distractors.branches(rng, size, wood)),
        (0.15, lambda: distractors.flag(rng, size, wood)),
    ]
    overlays = [
        (0.08, lambda: distractors.precipitation(rng, size)),
        (0.2, lambda: distractors.insects(rng, size)),
        (0.2, lambda: distractors.blemishes(rng, size)),
        (
            0.15,
            lambda: distractors.exposure_step(
                rng.uniform(1, 5), _spread(rng, 0.7, 1.3), _spread(rng, 0.03, 1)
            ),
        ),
        (1.0, lambda: distractors.noise(rng, size, grain)),
        (0.2, lambda: distractors.clock(rng, size)),
    ]
    behind, in_front = (
        [make() for chance, make in menu if rng.random() < chance] for menu in (scenery, overlays)
    )
    return behind, in_front
