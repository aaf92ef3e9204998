"""Films a labelled clip again, as a worse or more distant camera would have."""

import functools
import itertools
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import cv2
import numpy as np
from numpy.random import Generator

from lowsky.core.messages import Frame, Pixels
from lowsky.sketch.clip import Encoding, write_frames
from lowsky.sketch.distractors import noise
from lowsky.sketch.scene import Label
from lowsky.training.clips import Clip

STRETCH = 180  # frames of a clip in one random copy
BOX_SLACK = 1 / 27  # of the width: labels are never much tighter than this, however small the thing


@dataclass(frozen=True)
class Conditions:
    scale: float = 1.0
    brightness: float = 1.0
    noise: float = 0.0  # standard deviation, in grey levels
    sway_px: float = 0.0
    first: int = 0
    last: int | None = None
    every: int = 1
    crf: int = 20

    @classmethod
    def random(cls, rng: Generator, frames: int) -> Self:
        first = int(rng.integers(0, max(frames - STRETCH, 1)))
        return cls(
            scale=float(np.exp(rng.uniform(np.log(0.35), 0))) if rng.random() < 0.85 else 1.0,
            brightness=rng.uniform(0.2, 0.8) if rng.random() < 0.25 else 1.0,
            noise=rng.uniform(0.5, 3) * rng.choice([0, 1, 3], p=[0.45, 0.45, 0.1]),
            sway_px=rng.uniform(2, 30) if rng.random() < 0.15 else 0.0,
            first=first,
            last=first + STRETCH,
            every=int(rng.choice([1, 2, 3], p=[0.4, 0.52, 0.08])),
            crf=int(rng.integers(17, 28)),
        )


def refilm(clip: Clip, conditions: Conditions, video: Path) -> Clip:
    """Write the clip in grey, under these conditions, with labels to match."""
    fps = max(round(clip.rate() / conditions.every), 1)
    write_frames(video, _frames(clip, conditions), fps, Encoding(crf=conditions.crf, preset="veryfast"))
    return Clip(video)


def grainy(frames: Iterable[Frame], deviation: float, rng: Generator) -> Iterator[Frame]:
    """With noise that no encoder has smoothed."""
    noise_for = functools.cache(lambda shape: noise(rng, shape[::-1], deviation))
    for frame in frames:
        luma = frame.luma.copy()
        noise_for(luma.shape)(luma, frame.time)
        yield replace(frame, luma=luma)


def full_range(luma: Pixels) -> Pixels:
    """From video's grey levels, in which black is 16 and white 235."""
    return cv2.addWeighted(luma, 255 / 219, luma, 0, -16 * 255 / 219)


def _frames(clip: Clip, conditions: Conditions) -> Iterator[tuple[Pixels, list[Label]]]:
    labels, rng, scale = clip.labels(), np.random.default_rng(conditions.first), conditions.scale
    grain = None
    for frame in itertools.islice(clip.frames(), conditions.first, conditions.last, conditions.every):
        picture = cv2.resize(frame.luma, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        height, width = picture.shape[0] // 2 * 2, picture.shape[1] // 2 * 2
        picture = picture[:height, :width]
        dx, dy = (
            conditions.sway_px * math.sin(1.3 * frame.time),
            conditions.sway_px * math.sin(2 * frame.time) / 3,
        )
        if conditions.sway_px:
            slide = np.array([[1, 0, dx], [0, 1, dy]])
            picture = cv2.warpAffine(
                picture, slide, (width, height), flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE
            )
        if grain is None:
            grain = rng.normal(0, conditions.noise, (2 * height, 2 * width)).astype(np.float32)
        top, left = rng.integers(0, (height, width))
        gain = conditions.brightness * 255 / 219  # video's black is 16, and its white 235
        picture = cv2.addWeighted(
            picture, gain, grain[top : top + height, left : left + width], 1, -16 * gain, dtype=cv2.CV_8U
        )
        slack = BOX_SLACK * frame.luma.shape[1]
        yield picture, [_moved(label, scale, dx, dy, slack) for label in labels.get(frame.index, [])]


def shrunk_size(label: Label, scale: float, slack: float) -> list[float]:
    """The box's width and height, which shrink no further than `slack`."""
    return [max(side * scale, min(side, slack)) for side in label.box[2:]]


def _moved(label: Label, scale: float, dx: float, dy: float, slack: float) -> Label:
    x, y, width, height = label.box
    new_width, new_height = shrunk_size(label, scale, slack)
    left, top = (x + width / 2) * scale + dx - new_width / 2, (y + height / 2) * scale + dy - new_height / 2
    return Label(label.name, (left, top, new_width, new_height))
