"""Things that fly. Each call builds another member of the family."""

import math
from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from lowsky.core.messages import Floats
from lowsky.sketch.solids import Part, Shape, blob, rod, sheet

SIDES = (-1, 1)

# Body radii (x, y, z), arm radius, height of the motors over the body, leg length, gimbal radius.
AIRFRAMES = {
    "shell": ((0.17, 0.15, 0.085), 0.055, 0.04, 0.27, 0.055),
    "folding": ((0.26, 0.10, 0.07), 0.02, 0.02, 0.0, 0.04),
    "frame": ((0.14, 0.13, 0.06), 0.026, 0.0, 0.0, 0.0),
    "lifter": ((0.13, 0.13, 0.06), 0.016, 0.03, 0.33, 0.075),
    "raised": ((0.28, 0.08, 0.08), 0.02, 0.15, 0.0, 0.06),
    "racer": ((0.22, 0.08, 0.10), 0.024, -0.05, 0.0, 0.0),
    "domed": ((0.2, 0.17, 0.11), 0.07, 0.06, 0.36, 0.07),
    "mini": ((0.3, 0.13, 0.1), 0.03, 0.04, 0.0, 0.06),
    "toy": ((0.24, 0.14, 0.07), 0.05, 0.0, 0.14, 0.0),
    "freestyle": ((0.26, 0.09, 0.12), 0.03, -0.09, 0.0, 0.0),
    "sprayer": ((0.17, 0.17, 0.12), 0.022, 0.08, 0.38, 0.13),
    "tricopter": ((0.18, 0.1, 0.07), 0.025, 0.0, 0.2, 0.05),
    "ducted": ((0.22, 0.1, 0.13), 0.03, -0.06, 0.0, 0.0),
    "pod": ((0.1, 0.1, 0.24), 0.03, 0.16, 0.0, 0.07),
}
_PLAIN = ("shell", "folding", "frame", "lifter", "raised", "racer", "shell", "shell", "folding")
MULTIROTORS = (*_PLAIN, "domed", "domed", "mini", "mini", "toy", "freestyle", "sprayer")
HELD_OUT_MULTIROTORS = ("tricopter", "ducted", "pod")


def multirotor(rng: Generator, airframe: str | None = None) -> Shape:
    airframe = airframe or str(rng.choice(_PLAIN))
    radii, *sizes = AIRFRAMES[airframe]
    arm, rise, leg, gimbal = np.array(sizes) * rng.uniform(0.8, 1.2, 4)
    body = np.array(radii) * rng.uniform(0.8, 1.25, 3)
    count = int(rng.choice([4, 6, 6, 8])) if airframe in ("lifter", "frame", "sprayer") else 4
    count -= airframe == "tricopter"
    angles = (np.arange(count) + 0.5) * math.tau / count
    reach = rng.uniform(0.42, 0.52)
    hubs = np.column_stack([reach * np.cos(angles), reach * np.sin(angles), np.full(count, rise + 0.07)])
    prop, haze = rng.uniform(0.8, 1.2) / count, rng.uniform(0.03, 0.22)
    dark_props, blade_opacity = bool(rng.random() < 0.5), rng.uniform(0.2, 0.6)
    parts = [
        Part(blob(hub, (prop, 0.035, 0.012)), dark_props, heat=-0.6, opacity=blade_opacity)
        for hub in hubs.tolist()
    ]
    parts.append(Part(blob((0, 0, 0), body.tolist(), rng.uniform(0.1, 0.6)), heat=rng.uniform(0.2, 1)))
    moulded = airframe in ("shell", "domed", "toy")
    for x, y, z in hubs:
        parts += [
            Part(blob((x, y, z), (prop, prop, 0.008)), dark_props, heat=-0.6, opacity=haze),
            Part(rod((x / 5, y / 5, 0), (x, y, rise), arm, 0.7), trim=airframe == "frame" and bool(x > 0)),
            Part(blob((x, y, z - 0.05), (0.045, 0.045, 0.05), 0.4), trim=not moulded, heat=1),
        ]
        if airframe == "ducted":
            parts.append(Part(blob((x, y, z - 0.05), (0.3, 0.3, 0.06), 0.3), trim=True, heat=-0.3))
        elif not leg and airframe not in ("racer", "freestyle"):
            parts.append(Part(rod((x, y, rise), (x, y, rise - 0.13), 0.014), heat=-0.5))
    for side in SIDES if leg else ():
        foot = side * 0.17
        parts.append(Part(rod((-0.15, foot, -leg), (0.15, foot, -leg), 0.012), heat=-0.5))
        parts += [Part(rod((x, foot / 2, 0), (x, foot, -leg), 0.015), heat=-0.5) for x in (-0.11, 0.11)]
    if gimbal:
        centre = (0.03, 0, -leg * 0.62) if leg else (body[0] * 0.9, 0, -body[2])
        parts.append(Part(blob(centre, (gimbal,) * 3, 0.4), trim=True, heat=0.6))
    if airframe == "freestyle":  # an action camera and an aerial
        parts.append(Part(blob((0.16, 0, 0.19), (0.07, 0.12, 0.09), 0.7), trim=True, heat=0.6))
        parts.append(Part(rod((-0.2, 0, 0.05), (-0.42, 0, 0.3), 0.015), heat=-0.5))
    rates = rng.uniform(400, 800, count)

    def spin(points: Floats, time: float) -> None:
        _turn(points[:count], hubs, rates * time)

    return Shape("drone", parts, spin)


def fixed_wing(rng: Generator, bank: Callable[[float], float]) -> Shape:
    """A flying wing, or a small plane with a pod and a boom. The propeller is behind."""
    tailless = rng.random() < 0.55
    sweep, root = (rng.uniform(0.18, 0.36), rng.uniform(0.28, 0.42)) if tailless else (0.02, 0.13)
    front, tip, girth = 0.22 if tailless else 0.12, rng.uniform(0.08, 0.13), rng.uniform(0.035, 0.06)
    motor, fin = front - root - 0.02, rng.uniform(0.05, 0.11)
    parts = [
        Part(blob((0.08, 0, 0), (0.18 if tailless else 0.22, girth * 1.2, girth), 0.2), heat=0.5),
        Part(blob((motor, 0, 0.02), (0.03, 0.025, 0.025)), trim=True, heat=1),
        Part(blob((motor - 0.03, 0, 0.02), (0.005, 0.09, 0.09)), trim=True, heat=-0.5, opacity=0.15),
    ]
    vee, boom = rng.random() < 0.5, rng.choice([0, 0.12])
    for side in SIDES:
        end = [(front - sweep - back, side * 0.5, 0.02) for back in (0, tip)]
        parts.append(Part(sheet([(front, 0, 0), (front - root, 0, 0), *end], 0.014), heat=-0.3, gloss=0.5))
        if tailless:
            surfaces = [[*end, (front - sweep - tip - 0.02, side * 0.5, 0.02 + fin)]]
        else:
            parts.append(Part(rod((0, side * boom, 0), (-0.4, side * boom, 0), 0.012), trim=True, heat=-0.3))
            tips = [(0.14, 0.1)] if vee else [(0.16, 0.0), (boom, 0.12)]
            surfaces = [
                [(-0.32, side * boom, 0), (-0.41, side * boom, 0), (-0.37, side * y, z), (-0.42, side * y, z)]
                for y, z in tips
            ]
        parts += [Part(sheet(corners), trim=True, heat=-0.5, gloss=0.5) for corners in surfaces]

    def roll(points: Floats, time: float) -> None:
        rolled = (points[..., 1] + 1j * points[..., 2]) * np.exp(-1j * bank(time))
        points[..., 1], points[..., 2] = rolled.real, rolled.imag

    return Shape("drone", parts, roll)


def bird(rng: Generator, beats_per_s: float = 4.0, gliding: float = 0.0, period: float = 3.0) -> Shape:
    """A bird that rests its wings for the share `gliding` of each `period`; fast flappers fold them."""
    chord, sweep, girth = rng.uniform(0.11, 0.24), rng.uniform(0.02, 0.2), rng.uniform(0.045, 0.08)
    neck, tail, fan = rng.uniform(0.14, 0.25), rng.uniform(0.2, 0.33), rng.uniform(0.02, 0.08)
    tip, wrist, two_toned = chord * rng.uniform(0.1, 0.6), 0.22, bool(rng.random() < 0.5)
    parts = []
    for side in SIDES:
        joint = [(0.1, side * wrist, 0), (0.1 - chord, side * wrist, -0.02)]
        inner = [(0.07, 0, 0), (0.06 - chord, 0, -0.02), *joint]
        outer = [(0.08 - sweep, side * 0.5, 0), (0.08 - sweep - tip, side * 0.47, -0.01), *joint]
        parts += [
            Part(sheet(inner, 0.014), two_toned, heat=-0.1, gloss=0.3),
            Part(sheet(outer), trim=True, heat=-0.5, gloss=0.3),
        ]
    parts += [
        Part(blob((0, 0, -0.02), (0.17, girth, girth)), heat=0.6),
        Part(rod((0.08, 0, -0.01), (neck, 0, 0), girth * 0.7, 0.6), heat=0.8),
        Part(sheet([(-0.1, 0, -0.01), (-tail, fan, 0), (-tail, -fan, 0)], 0.014), heat=-0.5, gloss=0.3),
    ]
    stroke, phase, droop = rng.uniform(0.55, 1.0), rng.uniform(0, math.tau), rng.uniform(0, 0.5)

    def flap(points: Floats, time: float) -> None:
        # The wings ease in and out of a rest.
        effort = min(max(3 * (math.sin(math.tau * time / period) + 1.35 * (1 - 2 * gliding)), 0), 1)
        beat = math.tau * beats_per_s * time + phase
        arm = 0.2 + effort * stroke * math.sin(beat)
        hand = 0.2 - droop + effort * stroke * 1.2 * math.sin(beat - 0.8)
        spread = 0.25 + 0.75 * effort if beats_per_s > 8 else 1 - 0.2 * effort * max(math.cos(beat), 0)
        wings = points[:4]
        span = np.abs(wings[..., 1]) * spread
        inner, outer = np.minimum(span, wrist), np.maximum(span - wrist, 0)
        wings[..., 1] = np.sign(wings[..., 1]) * (inner * math.cos(arm) + outer * math.cos(hand))
        wings[..., 2] += inner * math.sin(arm) + outer * math.sin(hand)
        points[..., 2] -= 0.025 * effort * math.sin(beat)

    return Shape("bird", parts, flap)


def airplane(rng: Generator) -> Shape:
    jet = rng.random() < 0.65
    girth = rng.uniform(0.04, 0.06)
    sweep, root, tip = (rng.uniform(0.14, 0.26), 0.2, 0.04) if jet else (0.01, 0.14, 0.09)
    span, front = (rng.uniform(0.42, 0.5), 0.12) if jet else (rng.uniform(0.5, 0.62), 0.24)
    level = -0.03 if jet or rng.random() < 0.4 else girth
    tail_level, engines = rng.choice([0.02, 0.02, 0.19]), jet or rng.random() < 0.5
    fin = [(-0.3, 0, 0.02), (-0.46, 0, 0.02), (-0.45, 0, 0.2), (-0.51, 0, 0.2)]
    parts = [
        Part(blob((0.12, 0, 0), (0.38, girth, girth), 0.3), heat=0.1),
        Part(rod((-0.15, 0, 0), (-0.48, 0, 0.02), girth * 0.95, 0.3)),
        Part(sheet(fin), trim=True, heat=-0.3, gloss=0.6),
    ]
    for side in SIDES:
        wing = [(front, 0.0, level), (front - root, 0.0, level)]
        wing += [(front - sweep - back, side * span, level + 0.05) for back in (0.02, 0.02 + tip)]
        tail = [(-0.37, 0.0, tail_level), (-0.47, 0.0, tail_level)]
        tail += [(x - sweep / 4, side * 0.18, tail_level) for x in (-0.41, -0.46)]
        parts += [Part(sheet(corners), trim=True, heat=-0.3, gloss=0.2) for corners in (wing, tail)]
        if engines:
            parts.append(Part(blob((front, side * 0.16, level - 0.03), (0.065, 0.03, 0.03), 0.4), heat=1))
    if not engines:
        parts.append(Part(blob((0.42, 0, -0.01), (0.07, 0.04, 0.04)), heat=1))
    return Shape("airplane", parts)


def helicopter(rng: Generator) -> Shape:
    length, girth, radius = rng.uniform(0.19, 0.29), rng.uniform(0.07, 0.105), rng.uniform(0.44, 0.54)
    count, hub = int(rng.integers(2, 6)), (0.18, 0.0, girth + 0.08)
    smear = rng.uniform(0.012, 0.06)  # the longer the shutter, the wider and fainter a blade
    blade = sheet([hub, *[(hub[0] + radius, side * smear, hub[2] + 0.025) for side in SIDES]])
    fin = [(-0.42, 0, 0.03), (-0.53, 0, 0.18), (-0.49, 0, 0.18), (-0.49, 0, -0.05)]
    parts = [Part(blade, trim=True, heat=-0.5, opacity=0.011 / smear, gloss=0)] * count + [
        Part(blob(hub, (radius, radius, 0.004)), trim=True, heat=-0.5, opacity=rng.uniform(0, 0.05)),
        Part(blob((0.2, 0, 0), (length, girth * 0.85, girth), 0.15), heat=0.2),
        Part(blob((0.2 + length * 0.6, 0, 0.025), (length * 0.35, girth * 0.65, girth * 0.55)), trim=True),
        Part(blob((0.12, 0, girth * 0.85), (0.14, 0.05, 0.045), 0.3), heat=1),
        Part(rod((0.18, 0, 0), hub, 0.015), heat=0.6),
        Part(rod((0.03, 0, 0.02), (-0.48, 0, 0.04), rng.uniform(0.028, 0.05), 0.4)),
        Part(sheet(fin, 0.01), trim=True),
        Part(blob((-0.36, 0, 0.04), (0.025, 0.11, 0.006), 0.6), heat=-0.3),
        Part(blob((-0.49, 0.02, 0.07), (0.07, 0.005, 0.07)), opacity=rng.choice([0.15, 0.3, 1.0])),
    ]
    for side in SIDES if rng.random() < 0.7 else ():
        y, z = side * 0.09, -girth - 0.05
        parts.append(Part(rod((0.03, y, z), (0.38, y, z), 0.007), trim=True, heat=-0.4))
        parts += [Part(rod((x, y / 2, -0.04), (x, y, z), 0.006), trim=True, heat=-0.4) for x in (0.1, 0.29)]
    rate = math.tau * rng.uniform(4.3, 7.2)

    def spin(points: Floats, time: float) -> None:
        _turn(points[:count], np.array([hub]), rate * time + np.arange(count) * math.tau / count)

    return Shape("helicopter", parts, spin)


def _turn(blades: Floats, hubs: Floats, angles: Floats) -> None:
    centres = hubs[:, :1] + 1j * hubs[:, 1:2]
    turned = centres + (blades[..., 0] + 1j * blades[..., 1] - centres) * np.exp(1j * angles)[:, None]
    blades[..., 0], blades[..., 1] = turned.real, turned.imag
