"""The colours that things come in, as BGR from 0 to 1."""

import colorsys

import numpy as np
from numpy.random import Generator

from lowsky.core.messages import Floats
from lowsky.render.mesh import Material

type Range = tuple[float, float]
# Hue in degrees, saturation and value.
HUES: dict[str, tuple[Range, Range, Range]] = {
    "yellow": ((36, 54), (0.55, 0.98), (0.68, 0.98)),
    "orange": ((14, 34), (0.6, 0.98), (0.7, 0.98)),
    "red": ((-12, 12), (0.55, 0.92), (0.42, 0.9)),
    "green": ((85, 160), (0.4, 0.9), (0.3, 0.78)),
    "teal": ((160, 195), (0.4, 0.92), (0.45, 0.88)),
    "blue": ((195, 228), (0.4, 0.92), (0.38, 0.9)),
    "white": ((0, 360), (0, 0.08), (0.78, 1)),
    "grey": ((170, 250), (0, 0.16), (0.38, 0.76)),
    "black": ((170, 260), (0, 0.25), (0.1, 0.3)),
    "rust": ((8, 30), (0.25, 0.6), (0.28, 0.62)),
    "earth": ((10, 42), (0.15, 0.52), (0.36, 0.8)),
    "cream": ((25, 55), (0.05, 0.28), (0.62, 0.92)),
    "leaf": ((62, 135), (0.35, 0.75), (0.24, 0.58)),
    "pane": ((165, 225), (0.1, 0.5), (0.08, 0.4)),
    "navy": ((210, 235), (0.3, 0.7), (0.15, 0.45)),
    "any": ((0, 360), (0.3, 0.95), (0.35, 0.95)),
}
type Shares = dict[str, float]
PLANT: Shares = {
    "yellow": 9,
    "orange": 4,
    "red": 2.2,
    "green": 1.2,
    "teal": 1.6,
    "blue": 1.8,
    "white": 1,
    "grey": 0.8,
    "any": 0.6,
}
LORRY: Shares = {
    "white": 4,
    "red": 4,
    "blue": 3,
    "green": 2.2,
    "orange": 2,
    "yellow": 2.2,
    "teal": 0.8,
    "grey": 1.5,
    "black": 0.7,
}
MOTOR: Shares = {
    "white": 5,
    "grey": 3,
    "black": 3,
    "red": 1.6,
    "blue": 1.5,
    "yellow": 1,
    "orange": 0.6,
    "green": 0.5,
    "any": 0.6,
}
OTHER: Shares = LORRY | {"rust": 2, "cream": 1, "any": 1}
BODIES = {
    "excavator": PLANT,
    "bulldozer": PLANT | {"yellow": 25},
    "machine": PLANT,
    "truck": LORRY,
    "car": MOTOR,
}
SURFACES: dict[Material, Shares] = {
    Material.WHITE: {"white": 8, "cream": 1, "grey": 1},
    Material.TRIM: {"black": 1},
    Material.RUBBER: {"black": 1},
    Material.TRACK: {"black": 3, "rust": 2, "grey": 1, "earth": 2},
    Material.GLASS: {"pane": 1},
    Material.STEEL: {"rust": 3, "grey": 2, "black": 2, "earth": 1.5},
    Material.GALVANISED: {"grey": 3, "white": 1},
    Material.SOIL: {"earth": 7, "grey": 2, "black": 0.7, "cream": 1, "rust": 1},
    Material.TARP: {
        "green": 2,
        "blue": 2,
        "black": 2,
        "grey": 2,
        "earth": 1.5,
        "teal": 1,
        "red": 0.6,
        "white": 1,
        "cream": 1,
    },
    Material.SHEET: {
        "grey": 4,
        "blue": 3,
        "white": 2,
        "rust": 2,
        "red": 1.5,
        "green": 0.8,
        "teal": 0.5,
        "black": 0.7,
    },
    Material.TILES: {"rust": 4, "red": 1.5, "orange": 1, "grey": 3, "black": 2, "earth": 1, "blue": 0.3},
    Material.WALL: {"white": 4, "cream": 4, "grey": 2, "rust": 2, "earth": 1},
    Material.CONCRETE: {"grey": 2, "cream": 2, "white": 0.6},
    Material.WOOD: {"earth": 3, "rust": 1, "cream": 1},
    Material.FILM: {"white": 4, "grey": 2, "black": 0.4},
    Material.PANEL: {"navy": 1},
    Material.LEAF: {"leaf": 10, "earth": 1, "rust": 0.6},
    Material.BRIGHT: OTHER,
}


def colour(rng: Generator, shares: Shares) -> Floats:
    ladder = np.cumsum(list(shares.values()))
    ranges = HUES[list(shares)[ladder.searchsorted(rng.random() * ladder[-1])]]
    hue, saturation, value = (low + (high - low) * rng.random() for low, high in ranges)
    return np.array(colorsys.hsv_to_rgb(hue / 360 % 1, saturation, value)[::-1], np.float32)


def palette(rng: Generator, label: str | None, used: set[int]) -> Floats:
    """A row for each material."""
    colours = np.zeros((len(Material), 3), np.float32)
    for material in used & SURFACES.keys():
        colours[material] = colour(rng, SURFACES[Material(material)])
    bodies = BODIES.get(label or "", OTHER)
    colours[[Material.PAINT, Material.SECOND]] = colour(rng, bodies)
    if rng.random() < 0.45:
        colours[Material.SECOND] = colour(
            rng, bodies if rng.random() < 0.5 else {"black": 2, "grey": 2, "white": 1}
        )
    return colours
