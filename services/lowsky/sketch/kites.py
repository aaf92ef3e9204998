"""Kites. A sail is laid out flat, with its nose towards x, and then tilted into the wind."""

import math
from collections.abc import Callable, Sequence

import cv2
import numpy as np
from numpy.random import Generator

from lowsky.core.messages import Floats
from lowsky.sketch.shapes import SIDES
from lowsky.sketch.solids import XYZ, Part, Shape, blob, rod, sheet

KITES = ("diamond", "delta", "box", "sled", "parafoil")
HELD_OUT_KITES = ("hexagon", "winged box", "serpent")

_LINKS = 6  # of a tail


def kite(rng: Generator, design: str, turn: Callable[[float], float]) -> Shape:
    """`turn` gives the radians by which its nose points off upright."""
    sail, roots = _sail(rng, design)
    squeeze = (1, rng.uniform(0.85, 1.15), 1)
    parts = [Part(points * squeeze, trim, gloss=0.3) for points, trim in sail]
    core = len(parts)
    if design == "serpent":
        parts += _tail(rng, roots[0], rng.uniform(2.5, 4), 0.2)
    elif rng.random() < 0.7:
        length, width = rng.uniform(0.6, 3), rng.uniform(0.008, 0.04)
        parts += [link for root in roots for link in _tail(rng, root, length, width)]
    cloth = len(parts)
    if rng.random() < 0.6:
        slope, opacity = rng.uniform(0.5, 1.2), rng.uniform(0.1, 0.5)
        knots = [(n * math.cos(slope), 0, -n * math.sin(slope)) for n in range(4)]
        # The line fades out, since an end in mid-air would be a speck for the gate to follow.
        parts += [Part(rod(knots[n], knots[n + 1], 0.002), opacity=opacity / 2**n) for n in range(3)]
    pitch, hang = rng.uniform(0.45, 1.25), rng.uniform(0.1, 1)
    flutter, quiver = rng.uniform(0.01, 0.06), math.tau * rng.uniform(3, 9)
    swish, whip = rng.uniform(0.05, 0.22), math.tau * rng.uniform(0.7, 2.5)

    def fly(points: Floats, time: float) -> None:
        x, y, z = np.moveaxis(points[:core], 2, 0)
        z += flutter * (0.6 - x) * np.sin(quiver * time + 7 * x + 3 * y)
        x, y, z = np.moveaxis(points[core:cloth], 2, 0)
        behind = np.maximum(roots[0][0] - x, 0)
        y += swish * np.sqrt(behind) * np.sin(3.5 * behind - whip * time)
        z += swish * np.sqrt(behind) * np.sin(2.7 * behind - 0.8 * whip * time) + 0.5 * hang * behind
        tilt = cv2.Rodrigues(np.array([0, -pitch - 0.12 * math.sin(0.6 * whip * time), 0]))[0]
        points[:cloth] = points[:cloth] @ (tilt @ cv2.Rodrigues(np.array([0.0, 0.0, turn(time)]))[0]).T

    return Shape("kite", parts, fly, core)


def _sail(rng: Generator, design: str) -> tuple[list[tuple[Floats, bool]], list[XYZ]]:
    """Its panels, each with whether it takes the second tone, and where tails are tied."""
    bow, pattern = rng.uniform(0.03, 0.16), rng.integers(3)

    def mirrored(*panels: Sequence[XYZ]) -> list[tuple[Floats, bool]]:
        return [
            (sheet([(x, side * y, z) for x, y, z in corners]), bool((n + (side > 0) * pattern) % 2))
            for n, corners in enumerate(panels)
            for side in SIDES
        ]

    def cells(half: float) -> list[tuple[Floats, bool]]:
        depth = rng.uniform(0.22, 0.34)
        walls = [((0, -half), (half, 0)), ((half, 0), (0, half))]
        ends = [(0.5, 0.5 - depth), (-0.5, depth - 0.5)]
        spars = [(rod((0.5, y, 0), (-0.5, y, 0), 0.006), True) for y in (-half, half)]
        return spars + mirrored(*([(x, *yz) for x in xs for yz in wall] for xs in ends for wall in walls))

    match design:
        case "diamond":
            spar = [(0.22, 0, 0), (0.22, 0.42, bow)]
            return mirrored([(0.5, 0, 0), *spar], [(-0.5, 0, 0), *spar]), [(-0.5, 0, 0)]
        case "delta":
            nose, tip, seam = (rng.uniform(0.22, 0.4), 0, 0), (-0.25, 0.55, bow), (-0.2, 0.22, bow)
            keel = [nose, (-0.22, 0, 0), (0.03, 0, -0.18)]
            roots: list[XYZ] = (
                [(-0.22, 0, 0)] if rng.random() < 0.5 else [(-0.25, 0.5 * s, bow) for s in SIDES]
            )
            return mirrored([nose, (-0.22, 0, 0), seam], [nose, seam, tip], keel), roots
        case "box":
            return cells(rng.uniform(0.2, 0.3)), [(-0.5, 0, 0)]
        case "sled":
            spar = [(0.45, 0.24, 0.08), (-0.45, 0.2, 0.08)]
            panels = mirrored([*spar, (0.45, 0, 0.18), (-0.45, 0, 0.18)], [*spar, (0.18, 0.42, -0.25)])
            return panels, [(-0.45, 0.2 * side, 0.08) for side in SIDES]
        case "parafoil":
            chord, arc = rng.uniform(0.14, 0.42), rng.uniform(0.15, 0.9)
            tubes = [
                (
                    blob((0, y, arc * (0.1 - y * y)), (chord * (1 - y * y), 0.095, 0.06), 0.5),
                    bool(n & pattern),
                )
                for n, y in enumerate(np.linspace(-0.42, 0.42, 7))
            ]
            return tubes, [(-chord, 0, 0.1 * arc)]
        case "hexagon":
            upper, lower = ([(x, 0, 0), (x, 0.4, bow)] for x in (0.28, -0.28))
            return mirrored([(0.5, 0, 0), *upper], upper + lower, [(-0.5, 0, 0), *lower]), [(-0.5, 0, 0)]
        case "winged box":
            return cells(0.16) + mirrored([(0.5, 0.16, 0), (0.2, 0.55, bow), (-0.5, 0.16, 0)]), [(-0.5, 0, 0)]
        case "serpent":
            return [(blob((0, 0, 0), (0.42, 0.36, 0.04), 0.2), False)], [(-0.3, 0, 0)]
    raise ValueError(f"no kite is called {design!r}")


def _tail(rng: Generator, root: XYZ, length: float, width: float) -> list[Part]:
    joints, striped = root + np.linspace(0, -length, _LINKS + 1)[:, None] * (1, 0, 0), rng.random() < 0.3
    return [
        Part(rod(joints[n], joints[n + 1], width * (1 - 0.13 * n), 0.85), striped and n % 2 == 0, gloss=0)
        for n in range(_LINKS)
    ]
