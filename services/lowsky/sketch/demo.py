"""The demonstration clip: a quadcopter among birds, over a wood."""

from pathlib import Path

import numpy as np
from numpy.random import Generator

from lowsky.core.messages import Pixels
from lowsky.sketch import backdrops, flights, shapes
from lowsky.sketch.clip import Encoding, write_clip
from lowsky.sketch.flyer import Flyer
from lowsky.sketch.scene import Scene

SIZE = (1280, 720)


def write_demo(path: Path) -> None:
    """Writes ten seconds of 720p video, and its labels beside it as CSV."""
    write_clip(path, demo_scene(), seconds=10, encoding=Encoding(crf=18, preset="ultrafast"))


def demo_scene() -> Scene:
    rng = np.random.default_rng(4)
    errand = flights.stops(
        [(0.6, (-70, 400)), (4.4, (520, 300)), (6.8, (524, 296)), (11.0, (1050, 190))],
    )
    drone = Flyer(
        shapes.multirotor(rng, "shell"),
        size=25,
        tone=45,
        path=flights.added(errand, flights.wobble(rng, 2.5, 0.4)),
        heading=lambda time: 0.4 + 0.08 * time,
    )
    birds = [
        Flyer(
            shapes.bird(rng, beats_per_s, gliding),
            size,
            tone=50,
            path=flights.added(flights.line(start, velocity), flights.wobble(rng, 14, 0.2)),
            elevation=0.5,
            receding=-50,
        )
        for size, beats_per_s, gliding, start, velocity in [
            (22, 3.4, 0.3, (1180, 130), (-95, 4)),
            (17, 4.1, 0.2, (1330, 60), (-104, 2)),
            (15, 4.8, 0.0, (260, 470), (88, -7)),
        ]
    ]
    return Scene(_countryside(rng), [*birds, drone])


def _countryside(rng: Generator) -> Pixels:
    rows = np.arange(SIZE[1])
    blue_green_red = [np.interp(rows, (0, 620), ends) for ends in ((208, 238), (146, 220), (88, 198))]
    picture = np.repeat(np.stack(blue_green_red, 1)[:, None], SIZE[0], 1).astype(np.float32)

    def cover(opacity: Pixels, colour: tuple[int, int, int], shade: Pixels, top: int = 0) -> None:
        paint = np.array(colour, np.float32) * (1 + shade[..., None])
        picture[top:] += opacity[..., None] * (paint - picture[top:])

    cover(
        0.9 * backdrops.clouds(rng, SIZE, 0.45), (246, 241, 238), 0.02 * backdrops.texture(rng, SIZE, 70, 2)
    )
    top, strip = 500, (SIZE[0], SIZE[1] - 500)
    leaves = backdrops.texture(rng, strip, 20, 1, 0.85)
    cover(backdrops.tree_line(rng, strip, 125, 36), (150, 142, 116), 0.03 * leaves, top)
    cover(backdrops.tree_line(rng, strip, 160, 70), (48, 78, 52), 0.17 * leaves, top)
    meadow = backdrops.texture(rng, (SIZE[0], 60), 16, 8, 0.8)
    cover(np.ones_like(meadow), (70, 136, 112), 0.06 * meadow, SIZE[1] - 60)
    return backdrops.developed(picture)
