"""Anchors for a set of boxes, by k-means with 1 - IoU as the distance."""

from pathlib import Path

import numpy as np
from numpy.random import Generator

from lowsky.core.errors import LowskyError
from lowsky.core.messages import Floats

MOST_ANCHORS = 12  # on the curve
MOST_BOXES = 5000  # a sample of this many settles the anchors as well as all would
STARTS = 4
ROUNDS = 40


def fit_anchors(sizes_wh: Floats, k: int, seed: int = 0) -> Floats:
    """(k, 2) widths and heights, by rising area. Some repeat if the boxes have fewer than k sizes."""
    if not len(sizes_wh):
        raise LowskyError("there are no boxes to fit anchors to")
    rng = np.random.default_rng(seed)
    sizes = np.asarray(sizes_wh, np.float32)
    if len(sizes) > MOST_BOXES:
        sizes = rng.choice(sizes, MOST_BOXES, replace=False)
    fits = [_settle(sizes, _spread(sizes, k, rng)) for _ in range(STARTS)]
    best = max(fits, key=lambda anchors: mean_iou(sizes, anchors))
    by_area: Floats = best[best.prod(axis=1).argsort()]
    return by_area


def mean_iou(sizes_wh: Floats, anchors_wh: Floats) -> float:
    """How well each box's best anchor fits it, on average."""
    return float(_ious(sizes_wh, anchors_wh).max(axis=0).mean())


def iou_curve(sizes_wh: Floats, seed: int = 0, most: int = MOST_ANCHORS) -> list[float]:
    """The mean IoU with 1, 2, ... anchors."""
    return [mean_iou(sizes_wh, fit_anchors(sizes_wh, k, seed)) for k in range(1, most + 1)]


def knee(sizes_wh: Floats, seed: int = 0) -> int:
    """The number of anchors after which more gain little."""
    return knee_of(iou_curve(sizes_wh, seed))


def knee_of(curve: list[float]) -> int:
    """Where the curve stands highest above the straight line between its ends."""
    return 1 + int((np.array(curve) - np.linspace(curve[0], curve[-1], len(curve))).round(6).argmax())


def draw(path: Path, sizes_wh: Floats, anchors_wh: Floats, curve: list[float], knee: int) -> None:
    """Plots the curve with its knee, and the anchors among the boxes."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(11, 4.5), layout="constrained")
    left, right = figure.subplots(1, 2)
    counts = range(1, len(curve) + 1)
    left.plot(counts, curve, "o-")
    left.axvline(knee, color="grey", linestyle="--", label=f"knee at {knee}")
    left.set(xlabel="K, the number of anchors", ylabel="mean IoU", xticks=counts)
    shown = sizes_wh[:: 1 + len(sizes_wh) // MOST_BOXES]
    right.scatter(*shown.T, s=6, c=_ious(shown, anchors_wh).argmax(axis=0), cmap="tab10", alpha=0.4)
    right.scatter(*anchors_wh.T, marker="x", s=70, color="black", label="anchors")
    right.set(xlabel="width, px", ylabel="height, px", xscale="log", yscale="log")
    left.legend(loc="lower right")
    right.legend(loc="lower right")
    try:
        figure.savefig(path)
    except OSError as error:
        raise LowskyError(f"{path}: can't write: {error.strerror}") from None


def _ious(sizes_wh: Floats, anchors_wh: Floats) -> Floats:
    """(anchors, boxes), with their centres on each other."""
    widths, heights = sizes_wh.T
    shared = np.minimum(anchors_wh[:, :1], widths) * np.minimum(anchors_wh[:, 1:], heights)
    ious: Floats = shared / (widths * heights + anchors_wh.prod(axis=1, keepdims=True) - shared)
    return ious


def _spread(sizes: Floats, k: int, rng: Generator) -> Floats:
    """The k-means++ start: each next anchor is likelier to be a box that fits the others badly."""
    anchors = sizes[rng.integers(len(sizes), size=1)]
    while len(anchors) < k:
        weights = (1 - _ious(sizes, anchors).max(axis=0).astype(float)) ** 2 + 1e-12
        anchors = np.vstack([anchors, sizes[rng.choice(len(sizes), p=weights / weights.sum())]])
    return anchors


def _settle(sizes: Floats, anchors: Floats) -> Floats:
    for _ in range(ROUNDS):
        nearest = _ious(sizes, anchors).argmax(axis=0)
        moved = anchors.copy()
        for index in np.flatnonzero(np.bincount(nearest)):
            moved[index] = np.median(
                sizes[nearest == index], axis=0
            )  # a mean would follow the few large boxes
        if np.allclose(moved, anchors, rtol=1e-3):
            break
        anchors = moved
    return anchors
