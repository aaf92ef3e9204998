"""The ground of a scene: a window on a real photo, recoloured, with patches of others and a road."""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from lowsky.core.messages import Box, Floats, Pixels
from lowsky.render import texture
from lowsky.render.light import Outlook

DRAWN_SHARE = 0.06
LEAST_ZOOM, MOST_ZOOM = 0.4, 1.35  # enlarged further, the ground would be softer than the things on it


@dataclass(frozen=True)
class Photo:
    pixels: Pixels
    metres_per_pixel: float
    marks: list[tuple[str, Box]]  # the real things in it


@dataclass(frozen=True)
class Ground:
    pixels: Floats  # BGR from 0 to 1
    marks: list[tuple[str, Box]]


def without(pixels: Pixels, masks: list[Box], marks: list[Box]) -> Pixels:
    """Covers each mask with a part of the same photo that holds neither a mask nor a mark."""
    original, pixels, taken = pixels, pixels.copy(), filled([*masks, *marks], pixels.shape)
    for x, y, width, height in np.array(masks, int).reshape(-1, 4).clip(0):
        patch = pixels[y : y + height, x : x + width]
        if patch.size:
            piece = (min(patch.shape[1], 128), min(patch.shape[0], 128))
            crowding = cv2.blur(taken, piece, anchor=(0, 0))[: -piece[1] or None, : -piece[0] or None]
            distance = np.hypot(*(np.indices(crowding.shape) - np.array([y, x])[:, None, None]))
            top, left = np.unravel_index((crowding + distance * 1e-6).argmin(), crowding.shape)
            source = pixels[top : top + piece[1], left : left + piece[0]]
            below, after = patch.shape[0] - source.shape[0], patch.shape[1] - source.shape[1]
            patch[:] = cv2.copyMakeBorder(source, 0, below, 0, after, cv2.BORDER_REFLECT)
    return cv2.copyTo(original, filled(marks, pixels.shape).astype(np.uint8), pixels)


def filled(boxes: list[Box], shape: tuple[int, ...]) -> Pixels:
    mask = np.zeros(shape[:2], np.float32)
    for box in boxes:
        cv2.rectangle(mask, [round(value) for value in box], 1, cv2.FILLED)
    return mask


def lay(sites: list[list[Photo]], side: int, outlook: Outlook, heading: float, rng: Generator) -> Ground:
    """A road, if there is one, runs along `heading`."""
    ground = _window(sites, side, outlook, rng)
    if rng.random() < filled([box for _, box in ground.marks], ground.pixels.shape).mean():
        ground = _window(sites, side, outlook, rng)  # a town leaves little room for machines
    pixels, free = ground.pixels, 1 - filled([box for _, box in ground.marks], ground.pixels.shape)
    free = cv2.blur(free, (7, 7))
    if rng.random() < 0.45:
        other = _window(sites, side, outlook, rng)
        bare = 1 - cv2.blur(filled([box for _, box in other.marks], pixels.shape), (7, 7))
        pixels = texture.blend(pixels, other.pixels, texture.blotches(rng, pixels.shape) * free * bare)
    if rng.random() < 0.4:
        angle = math.radians(heading)
        road_axes = np.array([[-math.sin(angle), math.cos(angle)], [math.cos(angle), math.sin(angle)]])
        to_road = np.linalg.inv(outlook.pixels_of(road_axes)).astype(np.float32)
        x, y = np.arange(side, dtype=np.float32) - rng.uniform(0.2, 0.8, (2, 1)).astype(np.float32) * side
        across, along = (x * to_road[0, n] + y[:, None] * to_road[1, n] for n in (0, 1))
        pixels = texture.pave(pixels, across, along, free, rng)
    return Ground(pixels, ground.marks)


def _window(sites: list[list[Photo]], side: int, outlook: Outlook, rng: Generator) -> Ground:
    if not sites or rng.random() < DRAWN_SHARE:
        return Ground(texture.fields(rng, (side, side)), [])
    site = sites[rng.integers(len(sites))]
    photo = site[rng.integers(len(site))]
    size = np.array(photo.pixels.shape[1::-1])
    zoom = photo.metres_per_pixel / outlook.metres_per_pixel * rng.lognormal(-0.1, 0.3)
    squash = np.array([1, math.cos(math.radians(outlook.tilt)) ** rng.uniform(0.3, 1)])
    transposed, flips = rng.random() < 0.5, rng.random(2) < 0.5
    zooms = np.clip(zoom, LEAST_ZOOM, MOST_ZOOM) * (squash[::-1] if transposed else squash)
    width, height = span = np.minimum(side / zooms, size).astype(int)
    left, top = corner = rng.integers(0, size - span + 1)
    shrinking = cv2.INTER_AREA if span.min() > 1.5 * side else cv2.INTER_LINEAR
    pixels = cv2.resize(
        photo.pixels[top : top + height, left : left + width], (side, side), None, 0, 0, shrinking
    )
    pixels = pixels[:: -1 if flips[1] else 1, :: -1 if flips[0] else 1]
    marks: list[tuple[str, Box]] = []
    for label, box in photo.marks:
        start, extent = (box[:2] - corner) * side / span, box[2:] * (side / span)
        start = np.where(flips, side - start - extent, start)
        if (start < side).all() and (start + extent > 0).all():
            x, y, w, h = np.concatenate([start, extent]).tolist()
            marks.append((label, (y, x, h, w) if transposed else (x, y, w, h)))
    return Ground(
        _recoloured(np.ascontiguousarray(pixels.swapaxes(0, 1) if transposed else pixels), rng), marks
    )


def _recoloured(pixels: Pixels, rng: Generator) -> Floats:
    """A few sites must stand for every soil and season, so hue, saturation and contrast all vary."""
    mean = np.array(cv2.mean(pixels)[:3]) / 255 + 0.01
    gain = (rng.uniform(0.3, 0.58) / mean.mean()) ** rng.uniform(0.6, 1)
    grey = np.full((3, 3), 1 / 3)
    turn, _ = cv2.Rodrigues(np.full(3, rng.normal(0, 0.3 if rng.random() < 0.85 else 1.5) / math.sqrt(3)))
    mix = (grey + rng.uniform(0.5, 1.7) * (turn - grey)) * gain * rng.lognormal(0, 0.05, (3, 1))
    contrast = rng.uniform(0.85, 1.5)
    matrix = np.column_stack([mix * contrast / 255, mix @ mean * (1 - contrast)])
    return np.asarray(cv2.transform(pixels.astype(np.float32), matrix).clip(0.02, 1))
