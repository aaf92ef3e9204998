"""Flies one real clip's things through another's scene, so that the scene says nothing about the class."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator

from lowsky.core.messages import Frame, Pixels
from lowsky.sketch.clip import write_frames
from lowsky.sketch.scene import Label
from lowsky.sketch.script import spread
from lowsky.sketch.variety import random_encoding, sky_of
from lowsky.training.clips import Clip
from lowsky.training.conditions import BOX_SLACK, full_range, shrunk_size
from lowsky.training.lifting import Lifted, lift, with_pans

SECONDS = 5
LATEST_START_S = 2  # all that comes before has to be decoded too
COPIES = 2  # of the things, each with a size and a place of its own
LEAST_CLEAN = 0.6  # of the frames in which a thing shows
INVERTED_SHARE = 0.3


@dataclass(frozen=True)
class Placing:
    scale: float
    mirrored: bool
    gain: float = 1.0  # below 0 it inverts
    offset: complex = 0j

    def place(self, point: complex) -> complex:
        return self.offset + self.scale * (-point.conjugate() if self.mirrored else point)


def paste(source: Clip, host: Clip, rng: Generator, video: Path) -> Clip | None:
    """Writes the host, with its own labels kept. None if the source's things can't be lifted cleanly."""
    rate = source.rate()
    every = max(round(rate / rng.choice([15, 30], p=[0.7, 0.3])), 1)
    count, fps = round(SECONDS * rate / every), max(round(rate / every), 1)
    spare = min(source.length() - count * every, round(LATEST_START_S * rate))
    first, labels = int(rng.integers(max(spare, 0) + 1)), source.labels()
    things = [
        [thing for label in labels.get(frame.index, []) if (thing := lift(frame, label, pan))]
        for frame, pan in with_pans(source.frames(), first, first + count * every, every)
    ]
    clean = [thing.is_clean for shown in things for thing in shown]
    if not clean or np.mean(clean) < LEAST_CLEAN:
        return None
    write_frames(video, _frames(things, host, fps, rng), fps, random_encoding(rng, fps))
    return Clip(video)


def _frames(
    things: list[list[Lifted]], host: Clip, fps: int, rng: Generator
) -> Iterator[tuple[Pixels, list[Label]]]:
    own, every = host.labels(), max(round(host.rate() / fps), 1)
    placings: list[Placing] = []
    scene = with_pans(host.frames(), 0, len(things) * every, every)
    for (frame, pan), shown in zip(scene, things, strict=False):
        if not placings:
            taken = [_centre(label) for n in range(0, len(things) * every, 5) for label in own.get(n, [])]
            placings = _placings(rng, things, frame, taken)
        height, width = (side // 2 * 2 for side in frame.luma.shape)
        picture, labels = frame.luma[:height, :width].copy(), list(own.get(frame.index, []))
        for placing in placings:
            panned = replace(placing, offset=placing.offset + pan)
            labels += [label for thing in shown if (label := _lay(picture, thing, panned))]
        yield full_range(picture), labels


def _placings(
    rng: Generator, things: list[list[Lifted]], frame: Frame, taken: list[complex]
) -> list[Placing]:
    """Mostly in view and in the sky, and clear of the places `taken`."""
    sky, (height, width) = sky_of(frame.luma), frame.luma.shape
    some = [thing for shown in things[::3] for thing in shown] or next(filter(None, things))
    peaks = [thing.difference.flat[np.abs(thing.difference).argmax()] for thing in some]
    peak, breadth = float(np.median(peaks)), float(np.median([_breadth(thing) for thing in some]))

    def spots(track: Pixels) -> tuple[Pixels, Pixels]:
        return track.imag.clip(0, height - 1).astype(int), track.real.clip(0, width - 1).astype(int)

    def merit(track: Pixels) -> float:
        seen = (abs(track.real / width - 0.5) < 0.47) & (abs(track.imag / height - 0.5) < 0.47)
        crowded = (np.abs(track[:, None] - np.array(taken)) < width / 14 + breadth).any(1)
        return min(float(np.mean(seen & sky[spots(track)] & ~crowded)), 0.9)

    placings = []
    for _ in range(COPIES):
        smallest = min(max(2.5 / breadth, 0.3), 1)  # so that a speck isn't shrunk to nothing
        placing = Placing(spread(rng, smallest, 1) if rng.random() < 0.7 else 1, rng.random() < 0.5)
        track = np.array([placing.place(_centre(thing.label)) for thing in some])
        offsets = rng.random((12, 2)) @ (width, 1j * height) - rng.choice(track, 12)
        offset = complex(max(offsets, key=lambda offset: merit(track + offset)))
        taken = [*taken, *(track + offset)]
        behind = float(np.median(frame.luma[spots(track + offset)]))
        gain = spread(rng, 0.6, 1.2) * (-1 if rng.random() < INVERTED_SHARE else 1)
        room, other_room = (235 - behind, behind - 16)[:: 1 if gain * peak > 0 else -1]
        if room < min(0.5 * abs(peak), other_room):  # it would be white on white, or black on black
            gain = -gain
        placings.append(replace(placing, gain=gain, offset=offset))
    return placings


def _lay(picture: Pixels, thing: Lifted, placing: Placing) -> Label | None:
    """Adds it to the picture, and returns its label if its centre is in view."""
    difference, scale = thing.difference, placing.scale
    corner = placing.place(thing.corner + placing.mirrored * difference.shape[1])
    if placing.mirrored:
        difference = np.ascontiguousarray(difference[:, ::-1])
    if scale == 1:  # whole pixels, since resampling would blur it
        corner = complex(round(corner.real), round(corner.imag))
    left, top = max(math.floor(corner.real), 0), max(math.floor(corner.imag), 0)
    bottom, right = (np.array(difference.shape) * scale + (corner.imag + 2, corner.real + 2)).clip(0)
    patch = picture[top : int(bottom), left : int(right)]
    if not patch.size:
        return None
    zoom = 1 if scale == 1 else 4
    shift = zoom * (corner - complex(left, top)) + (zoom * scale - 1) * (0.5 + 0.5j)
    warp = np.array([[zoom * scale, 0, shift.real], [0, zoom * scale, shift.imag]])
    size = (patch.shape[1], patch.shape[0])
    enlarged = cv2.warpAffine(difference, warp, (zoom * size[0], zoom * size[1]))
    layer = cv2.resize(enlarged, size, interpolation=cv2.INTER_AREA)
    patch[:] = (patch + placing.gain * layer + 0.5).clip(16, 235)

    centre, slack = placing.place(_centre(thing.label)), BOX_SLACK * picture.shape[1]
    if not (0 <= centre.real < picture.shape[1] and 0 <= centre.imag < picture.shape[0]):
        return None
    width, height = shrunk_size(thing.label, scale, slack)
    return Label(thing.label.name, (centre.real - width / 2, centre.imag - height / 2, width, height))


def _centre(label: Label) -> complex:
    x, y, width, height = label.box
    return complex(x + width / 2, y + height / 2)


def _breadth(thing: Lifted) -> float:
    """The side of a square as large as the thing, in pixels."""
    strength = np.abs(thing.difference)
    return max(math.sqrt(np.count_nonzero(strength > strength.max() / 3)), 1)
