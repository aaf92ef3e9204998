"""Writes drawn clips of the sky, with their labels, to a folder."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np

from lowsky.core.errors import LowskyError
from lowsky.sketch.script import Script
from lowsky.sketch.variety import write_random_clip
from lowsky.training.clips import Clip
from lowsky.training.options import Report
from lowsky.training.scenery import backdrop
from lowsky.training.workers import clip_workers


def write_sky_clips(
    folder: Path, count: int, script: Script, scenes: Sequence[Clip], seed: int, report: Report
) -> None:
    """The clips depend on the seed alone, not on the number of cores."""
    rng = np.random.default_rng(seed)
    videos = [folder / f"{n:05}.mp4" for n in range(count)]
    draws = rng.integers(2**62, size=count).tolist()
    behind = [scenes[draw % len(scenes)] if scenes else None for draw in draws]
    pool = clip_workers()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for done, _ in enumerate(pool.map(partial(_write, script), videos, draws, behind), 1):
            report(f"Rendering {folder}", done / count)
    except OSError as error:
        raise LowskyError(f"{error.filename or folder}: can't write: {error.strerror}") from None
    finally:
        pool.shutdown(cancel_futures=True)


def _write(script: Script, video: Path, seed: int, scene: Clip | None) -> None:
    picture = backdrop(scene, np.random.default_rng(seed)) if scene else None
    write_random_clip(video, seed, picture, **vars(script))
