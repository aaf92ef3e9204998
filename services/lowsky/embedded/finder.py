"""Finds things in one picture, with any kind of model."""

from functools import partial
from pathlib import Path

import numpy as np

from lowsky.core.bundle import SHIPPED_STILL, Manifest
from lowsky.core.errors import LowskyError
from lowsky.core.messages import Finding, Pixels
from lowsky.detector.detector import Detector
from lowsky.embedded.still import find_in_still
from lowsky.gate.tiles import cut_tiles
from lowsky.preprocess.seams import scores_of
from lowsky.preprocess.search import Answer, search


class Finder:
    def __init__(self, model: Path | None = None) -> None:
        self._detector = Detector(model or SHIPPED_STILL)
        self.manifest = self._detector.manifest

    def find(self, bgr: Pixels, least_score: float | None = None) -> list[Finding]:
        """The surest first. Only a model of boxes can go below its own threshold."""
        if bgr.dtype != np.uint8 or bgr.shape[2:] != (3,) or not bgr.size:
            raise LowskyError(f"a picture should be uint8 (height, width, 3), not {bgr.dtype} {bgr.shape}")
        found = find_in_picture(bgr, self.manifest, partial(self._detector.answer, least_score=least_score))
        return [finding for finding in found if finding.score >= (least_score or 0)]


def find_in_picture(bgr: Pixels, model: Manifest, answer: Answer) -> list[Finding]:
    if model.kind != "boxes":
        return [Finding(seen.label, seen.score, seen.box) for seen in find_in_still(bgr, model, answer)]
    rows = search(cut_tiles(bgr, model), (bgr.shape[1], bgr.shape[0]), model, answer)
    labels, boxes = rows[:, 1:-4].argmax(axis=1), map(tuple, rows[:, -4:].tolist())
    found = zip(labels, scores_of(rows).tolist(), boxes, strict=True)
    return [Finding(model.classes[label], score, box) for label, score, box in found]
