"""Adaptive contrast enhancement: f = m + G(x - m), with G = D m / sigma over a window around each pixel."""

from functools import cache

import numpy as np

from lowsky.core.bundle import Ace
from lowsky.core.messages import Floats, Pixels


def enhance(pictures: Pixels, ace: Ace) -> Pixels:
    """Enhance each uint8 picture in the last two axes by itself. Meant for crops: it multiplies matrices."""
    rows, columns = (_averaging(length, ace.radius) for length in pictures.shape[-2:])
    values = pictures.astype(np.float32)
    mean = rows @ values @ columns.T
    variance = rows @ np.square(values) @ columns.T - np.square(mean)
    gain = np.minimum(ace.strength * mean / np.sqrt(np.maximum(variance, 1e-6)), ace.max_gain)
    return np.asarray(np.clip(np.rint(mean + gain * (values - mean)), 0, 255), np.uint8)


@cache
def _averaging(length: int, radius: int) -> Floats:
    """The matrix that averages each place with its neighbours. The window is cut short at the ends."""
    places = np.arange(length)
    near = np.abs(places - places[:, None]) <= radius
    return np.asarray(near / near.sum(axis=1, keepdims=True), np.float32)
