"""Gathers the gate's regions from real clips, from worsened copies of them, and from drawn clips."""

import itertools
import multiprocessing
import tempfile
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import cv2
import numpy as np

from lowsky.core.bundle import Ace
from lowsky.core.cores import usable_cores
from lowsky.core.messages import Pixels
from lowsky.preprocess.preprocess import Preprocess
from lowsky.sketch.variety import THERMAL, VISIBLE, write_random_clip
from lowsky.training.clips import Clip
from lowsky.training.conditions import Conditions, refilm
from lowsky.training.examples import Examples, examples_of

REAL_BACKDROP_SHARE = 0.6


@dataclass(frozen=True)
class Take:
    """One pass of the gate over one clip."""

    kind: Literal["real", "refilmed", "drawn"]
    clip: Clip
    seed: int
    ace: Ace | None


def plan(clips: list[Clip], copies: int, drawn: int, ace: Ace | None) -> list[Take]:
    """Each clip as it is, `copies` worsened copies of it, and `drawn` drawn clips over its empty scene."""
    seeds = itertools.count()
    kinds: list[Literal["real", "refilmed", "drawn"]] = ["real"]
    kinds += ["refilmed"] * copies
    kinds += ["drawn"] * drawn
    return [Take(kind, clip, next(seeds), ace) for kind in kinds for clip in clips]


def harvest(takes: list[Take]) -> Iterator[Examples]:
    """Each take's examples, in order, using every core."""
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(usable_cores(), context, initializer=cv2.setNumThreads, initargs=(1,)) as pool:
        yield from pool.map(_examples, takes)


def _examples(take: Take) -> Examples:
    rng = np.random.default_rng(take.seed)
    with tempfile.TemporaryDirectory() as folder:
        clip, video = take.clip, Path(folder, "clip.mp4")
        if take.kind == "refilmed":
            clip = refilm(clip, Conditions.random(rng, clip.length()), video)
        elif take.kind == "drawn":
            write_random_clip(
                video, take.seed, _empty_scene(clip, rng) if rng.random() < REAL_BACKDROP_SHARE else None
            )
            clip = Clip(video)
        return examples_of(clip, Preprocess(take.ace), rng)


def _empty_scene(clip: Clip, rng: np.random.Generator) -> Pixels:
    """An early frame, at a size that drawn clips come in, with its labelled things painted out."""
    *_, frame = itertools.islice(clip.frames(), int(rng.integers(1, 60)))
    things = np.zeros_like(frame.luma)
    for _, (x, y, width, height) in clip.labels().get(frame.index, []):
        cv2.rectangle(
            things, (int(x) - 3, int(y) - 3), (int(x + width) + 3, int(y + height) + 3), 1, cv2.FILLED
        )
    scene = cv2.inpaint(frame.luma.copy(), things, 5, cv2.INPAINT_TELEA)
    scene = cv2.addWeighted(scene, 255 / 219, scene, 0, -16 * 255 / 219)
    return cv2.resize(
        scene, THERMAL if scene.shape[1] <= THERMAL[0] else VISIBLE, interpolation=cv2.INTER_AREA
    )
