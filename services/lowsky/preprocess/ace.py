"""Adaptive contrast enhancement: f = m + G(x - m), with G = D m / sigma over a window around each pixel."""

from functools import cache

import cv2
import numpy as np

from lowsky.core.bundle import Ace
from lowsky.core.messages import Floats, Pixels


def enhance(pictures: Pixels, ace: Ace) -> Pixels:
    """Enhance each uint8 picture by itself. They are BGR if the last axis is 3 long, and otherwise grey."""
    if pictures.shape[-1] != 3:
        return _enhance_grey(pictures, ace)
    enhanced = np.empty(pictures.shape, np.uint8)
    for index in np.ndindex(pictures.shape[:-3]):
        enhanced[index] = enhance_picture(pictures[index], ace)
    return enhanced


def _enhance_grey(crops: Pixels, ace: Ace) -> Pixels:
    """Multiplies matrices, which is quickest for many small crops."""
    rows, columns = (_averaging(length, ace.radius) for length in crops.shape[-2:])
    values = crops.astype(np.float32)
    enhanced = _formula(values, rows @ values @ columns.T, rows @ np.square(values) @ columns.T, ace)
    return np.asarray(np.clip(np.rint(enhanced), 0, 255), np.uint8)


def enhance_picture(bgr: Pixels, ace: Ace) -> Pixels:
    """Each channel gets the change in brightness, so that hues stay as they are."""
    grey, window = cv2.cvtColor(bgr, cv2.COLOR_BGR2GRAY), (2 * ace.radius + 1,) * 2
    mean, mean_square = cv2.boxFilter(grey, cv2.CV_32F, window), cv2.sqrBoxFilter(grey, cv2.CV_32F, window)
    values = grey.astype(np.float32)
    change = _formula(values, mean, mean_square, ace) - values
    return cv2.add(bgr, cv2.merge([change] * 3), dtype=cv2.CV_8U)


def _formula(values: Floats, mean: Pixels, mean_square: Pixels, ace: Ace) -> Floats:
    deviation = np.sqrt(np.maximum(mean_square - np.square(mean), 1e-6))
    return np.asarray(mean + np.minimum(ace.strength * mean / deviation, ace.max_gain) * (values - mean))


@cache
def _averaging(length: int, radius: int) -> Floats:
    """The matrix that averages each place with its neighbours. The window is cut short at the ends."""
    places = np.arange(length)
    near = np.abs(places - places[:, None]) <= radius
    return np.asarray(near / near.sum(axis=1, keepdims=True), np.float32)
