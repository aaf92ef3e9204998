"""Finds the nearest triangle at each pixel, for all triangles at once."""

import numpy as np
from numpy.typing import NDArray

from lowsky.core.messages import Floats

type Indices = NDArray[np.int64]
DEPTH_STEPS = 4096  # to the metre
FACE_BITS = 24
EMPTY = np.iinfo(np.int64).max


def rasterise(corners: Floats, size_wh: tuple[int, int]) -> tuple[Indices, Floats]:
    """Takes (n, 3, 3) of column, row and depth. Gives each pixel's triangle, or -1, and its depth."""
    width, height = size_wh
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    (facing,) = np.nonzero(np.abs(normals[:, 2]) > 1e-4)
    corners, slopes = corners[facing], -normals[facing, :2] / normals[facing, 2:]
    corners = np.take_along_axis(corners, corners[:, :, 1].argsort(1)[:, :, None], 1)

    face, row = _centres_between(corners[:, 0, 1], corners[:, 2, 1], height)
    top, middle, bottom = corners[face].transpose(1, 2, 0)
    y = row + np.float32(0.5)
    long = _crossing(top, bottom, y)
    short = np.where(y < middle[1], _crossing(top, middle, y), _crossing(middle, bottom, y))
    span, column = _centres_between(np.minimum(long, short), np.maximum(long, short), width)

    across, down = slopes[face].T
    at_left = top[2] + (y - top[1]) * down + (0.5 - top[0]) * across
    depths = ((at_left[span] + column * across[span]) * DEPTH_STEPS).astype(np.int64)
    nearest = np.full(width * height, EMPTY)
    np.minimum.at(nearest, (row * width)[span] + column, depths << FACE_BITS | facing[face][span])
    faces = np.where(nearest == EMPTY, -1, nearest & (1 << FACE_BITS) - 1)
    depth = (nearest >> FACE_BITS).astype(np.float32) / DEPTH_STEPS
    return faces.reshape(height, width), depth.reshape(height, width)


def _centres_between(starts: Floats, ends: Floats, length: int) -> tuple[Indices, Indices]:
    """Every pixel whose centre lies in one of the intervals: that interval's number, and its own."""
    first, end = (np.ceil(edge - 0.5).clip(0, length).astype(np.int64) for edge in (starts, ends))
    counts = end - first
    interval = np.repeat(np.arange(len(counts)), counts)
    return interval, np.arange(len(interval)) + (end - counts.cumsum())[interval]


def _crossing(start: Floats, end: Floats, y: Floats) -> Floats:
    return np.asarray(start[0] + (y - start[1]) * (end[0] - start[0]) / np.maximum(end[1] - start[1], 1e-6))
