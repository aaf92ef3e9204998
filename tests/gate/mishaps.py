"""What may happen to a camera's picture. Each takes the picture and the seconds since it began.

benchmarks/camera_health.py applies these to real footage.
"""

from functools import cache

import cv2
import numpy as np

from lowsky.gate.health import BLINDED, COVERED, KNOCKED, CameraHealth
from lowsky.sketch import backdrops, distractors

SIZE = WIDTH, HEIGHT = 384, 256
SETTLED_S = 130
GRAIN = distractors.noise(np.random.default_rng(0), SIZE, 3)
CLOCK = distractors.clock(np.random.default_rng(3), SIZE)


def toned(picture, gain, offset=0):
    return cv2.addWeighted(picture, gain, picture, 0, offset)


def shifted(picture, right, down):
    """By shares of the width."""
    shift = np.array([[1, 0, right * WIDTH], [0, 1, down * WIDTH]], float)
    return cv2.warpAffine(picture, shift, SIZE, borderMode=cv2.BORDER_REFLECT)


def faded(picture, towards, share):
    return toned(picture, 1 - min(share, 1), towards * min(share, 1))


def infrared(picture, _):
    """Without the filter, the sky goes dark and leaves go bright."""
    return cv2.LUT(picture, np.interp(range(256), [0, 30, 90, 255], [20, 150, 130, 30]).astype(np.uint8))


def in_a_bag(picture, _):
    light = cv2.GaussianBlur(cv2.resize(picture, (12, 8), interpolation=cv2.INTER_AREA), (0, 0), 3)
    return toned(cv2.resize(light, SIZE, interpolation=cv2.INTER_LINEAR), 0.7, 20)


@cache
def _glare():
    rows, columns = np.ogrid[:HEIGHT, :WIDTH]
    return backdrops.developed(600 * np.exp(-((rows - 110) ** 2 + (columns - 200) ** 2) / (2 * 95**2)))


@cache
def _clouds():
    return backdrops.developed(70 * backdrops.clouds(np.random.default_rng(5), (WIDTH + 1600, HEIGHT), 0.5))


def under_clouds(picture, seconds, px_per_s=3):
    """They pass behind whatever is dark."""
    left = round(seconds * px_per_s) % 1600
    return cv2.add(picture, _clouds()[:, left : left + WIDTH] * (picture > 110))


# By name: the change, for how many seconds it is watched, and the fault that it is.
MISHAPS = {
    "nothing": (lambda picture, _: picture, 30, ""),
    "exposure steps up": (lambda picture, _: toned(picture, 1.3), 30, ""),
    "exposure steps down": (lambda picture, _: toned(picture, 0.35), 30, ""),
    "night mode": (infrared, 30, ""),
    "thermal palette flips": (lambda picture, _: 255 - picture, 30, ""),
    "dusk": (lambda picture, s: faded(picture, 16, s / 600), 660, ""),
    "fog": (lambda picture, s: faded(picture, 170, s / 240), 300, ""),
    "clouds": (under_clouds, 90, ""),
    "sway": (lambda picture, s: shifted(picture, 0.025 * np.sin(2.2 * s), 0.015 * np.sin(3.9 * s)), 90, ""),
    "a bird on the lens for 6 s": (lambda picture, s: faded(picture, 20, s < 6), 30, ""),
    "a cap": (lambda picture, _: faded(picture, 20, 1), 30, COVERED),
    "a bag": (in_a_bag, 30, COVERED),
    "a spotlight": (lambda picture, _: cv2.add(toned(picture, 0.4), _glare()), 30, BLINDED),
    "white-out": (lambda picture, _: faded(picture, 235, 1), 30, BLINDED),
    "turned": (lambda picture, _: shifted(picture, 0.1, 0), 30, KNOCKED),
    "tilted": (lambda picture, _: shifted(picture, 0, -0.07), 30, KNOCKED),
}


def filmed(picture, time):
    picture = picture.copy()
    GRAIN(picture, time)
    CLOCK(picture, time)
    return picture


def watch(health, view, start, seconds, change=lambda picture, _: picture, moves=False):
    """Gives the fault after each look. `view` gives the picture at a time."""
    faults = []
    for passed in range(0, seconds, 1 + seconds // 200):
        time = start + passed
        health.look(filmed(change(view(time), passed), time), time, moves)
        faults.append(health.fault)
    return faults


def settled(view):
    health = CameraHealth()
    assert not any(watch(health, view, 0, SETTLED_S))
    return health
