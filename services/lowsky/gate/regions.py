"""Cuts a candidate's region: its recent looks, its surroundings and its path."""

from collections.abc import Sequence

import numpy as np

from lowsky.core.crops import CLOSE_PLANES, CROP_SIZE, PATH_POINTS, PATH_STEP_S, WIDE_ZOOM_LEVELS
from lowsky.core.messages import Floats, Pixels, Regions
from lowsky.gate.candidate import Candidate
from lowsky.gate.pyramid import Pyramid, snap

_PATH_LAGS = np.arange(PATH_POINTS) * PATH_STEP_S


def cut_regions(candidates: list[Candidate], beats: Sequence[Pyramid]) -> Regions:
    """`beats` ends with the current frame, as each candidate's trail does."""
    return Regions(
        candidates=[c.id for c in candidates],
        crops=np.array([_crops(c, beats) for c in candidates]),
        paths=np.array([_path(c) for c in candidates], np.float32),
        centres_xy=np.array([snap(c.x, c.y, c.level) for c in candidates], np.float32),
        steps=np.array([c.step for c in candidates], np.float32),
        sizes_wh=np.array([c.size_wh for c in candidates], np.float32),
        slots=np.arange(len(candidates), dtype=np.int32),
    )


def _crops(candidate: Candidate, beats: Sequence[Pyramid]) -> list[Pixels]:
    level = candidate.level
    close = [
        beat.cut(*snap(x, y, level), level, CROP_SIZE)
        for beat, (_, x, y, *_) in zip(reversed(beats), reversed(candidate.trail), strict=False)
    ]
    close += close[-1:] * (CLOSE_PLANES - len(close))
    x, y = snap(candidate.x, candidate.y, level)
    dx, dy = beats[-1].slide_since(beats[0])
    wide = level + WIDE_ZOOM_LEVELS
    return [*close, beats[-1].cut(x, y, wide, CROP_SIZE), beats[0].cut(x - dx, y - dy, wide, CROP_SIZE)]


def _path(candidate: Candidate) -> Floats:
    times, _, _, xs, ys, contrasts, clutters = np.array(candidate.trail).T
    then = times[-1] - _PATH_LAGS
    values = (xs - xs[-1]) / candidate.step, (ys - ys[-1]) / candidate.step, contrasts, clutters
    return np.transpose([np.interp(then, times, value, left=np.nan) for value in values])
