"""A shoot: several pictures that share an outlook and a stock of things, each painted and placed anew."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.random import Generator

from lowsky.core.messages import Pixels
from lowsky.render.camera import photograph
from lowsky.render.cast import cast
from lowsky.render.colours import colour
from lowsky.render.ground import Photo, lay
from lowsky.render.light import Daylight, Outlook
from lowsky.render.mesh import Kind
from lowsky.render.paint import Setting, grain_of
from lowsky.render.scene import Mark, Prop, arrange, compose

SIDE = 512
PICTURES = 10
FINEST_M, COARSEST_M = 0.055, 0.2  # a pixel
# For each label: how many are cast for a shoot, and how many a picture shows on average.
STOCK: dict[str | None, tuple[int, float]] = {
    "excavator": (6, 2.0),
    "bulldozer": (2, 0.7),
    "truck": (6, 1.7),
    "machine": (3, 0.9),
    "car": (4, 1.6),
    "structure": (3, 0.9),
    None: (14, 8.0),
}
LABELS = tuple(label for label in STOCK if label)
LARGEST_SHARE = 0.85  # of the picture's side; a larger thing is shrunk to it


def shoot(
    kinds: Sequence[Kind], sites: list[list[Photo]], rng: Generator, haze: float | None = None
) -> Iterator[tuple[Pixels, list[Mark]]]:
    outlook, heading = Outlook.drawn(rng, FINEST_M, COARSEST_M), rng.uniform(0, 360)
    if rng.random() < 0.3:  # patrols fly along roads and lines
        heading = rng.normal(90, 8) + 90 * (rng.random() < 0.25)
    stock = {}
    for label, (count, _) in STOCK.items():
        if own := [kind for kind in kinds if kind.label == label]:
            shares = np.array([kind.share for kind in own])
            picks = rng.choice(len(own), count, p=shares / shares.sum())
            stock[label] = [_prop(own[pick], outlook, heading, rng) for pick in picks]
    room = outlook.metres_per_pixel / 0.11
    for _ in range(PICTURES):
        ground = lay(sites, SIDE, outlook, heading, rng)
        wanted = [
            props[pick]
            for label, props in stock.items()
            for pick in rng.integers(len(props), size=rng.poisson(STOCK[label][1] * room * rng.gamma(2, 0.5)))
        ]
        soil = colour(rng, {"earth": 5, "cream": 1, "grey": 1})
        setting = Setting(outlook, Daylight.drawn(rng, outlook), soil, grain_of(ground.pixels))
        scene, marks = compose(arrange(wanted, ground, rng), ground, setting, rng)
        yield photograph(scene, rng, haze), marks


def _prop(kind: Kind, outlook: Outlook, heading: float, rng: Generator) -> Prop:
    mesh = kind.make(rng)
    if rng.random() < 0.5:
        mesh = mesh.scaled(1, -1, 1)
    extent = np.linalg.norm(np.ptp(mesh.triangles.reshape(-1, 3), axis=0))
    shrink = min(LARGEST_SHARE * SIDE * outlook.metres_per_pixel / float(extent), 1)
    along = heading + 180 * rng.integers(2) + rng.normal(0, 2)
    facing = along if rng.random() < 0.55 else rng.uniform(0, 360)
    return Prop(kind.label, cast(mesh.scaled(shrink, shrink, shrink), facing, outlook))
