"""What drawn clips take from real data: empty scenes, and drones cut out of stills."""

import itertools

import cv2
import numpy as np
from numpy.random import Generator

from lowsky.core.messages import Floats, Pixels
from lowsky.sketch.cutouts import cut_out
from lowsky.sketch.variety import THERMAL, VISIBLE
from lowsky.training.clips import Clip
from lowsky.training.conditions import full_range
from lowsky.training.data import Sample, pictures

REAL_BACKDROP_SHARE = 0.65
MOST_STILLS = 2000


def backdrop(clip: Clip, rng: Generator) -> Pixels | None:
    """The clip's empty scene, or now and then None, which leaves the backdrop to be drawn."""
    return empty_scene(clip, rng) if rng.random() < REAL_BACKDROP_SHARE else None


def empty_scene(clip: Clip, rng: Generator) -> Pixels:
    """Part of an early frame, at a size that drawn clips come in, with its labelled things painted out."""
    *_, frame = itertools.islice(clip.frames(), int(rng.integers(1, 20)))
    things = np.zeros_like(frame.luma)
    for _, (x, y, width, height) in clip.labels().get(frame.index, []):
        cv2.rectangle(
            things, (int(x) - 3, int(y) - 3), (int(x + width) + 3, int(y + height) + 3), 1, cv2.FILLED
        )
    scene = full_range(cv2.inpaint(frame.luma.copy(), things, 5, cv2.INPAINT_TELEA))
    height, width = scene.shape
    size = THERMAL if width <= THERMAL[0] else VISIBLE
    most = min(width / size[0], height / size[1])
    wide, high = (np.array(size) * rng.uniform(min(most, 1), most)).astype(int)
    left, top = rng.integers(0, (width - wide + 1, height - high + 1))
    return cv2.resize(scene[top : top + high, left : left + wide], size, interpolation=cv2.INTER_AREA)


def cutouts(stills: list[Sample]) -> list[Floats]:
    """The labelled things that part cleanly from their background."""
    some = stills[:: len(stills) // MOST_STILLS + 1]
    boxes = ((picture, box) for still in some for _, picture in pictures([still]) for box in still.boxes_xywh)
    found = (cut_out(picture, tuple(box.tolist())) for picture, box in boxes)
    return [cutout for cutout in found if cutout is not None]
