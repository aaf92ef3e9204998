"""Reads the output of a network of boxes: every box in a tile, or the one that is on a candidate."""

from collections.abc import Callable, Iterator

import cv2
import numpy as np

from lowsky.core.bundle import Manifest
from lowsky.core.framing import crop_side, sheet_grid
from lowsky.core.messages import Floats, Pixels, Regions

MOST_BOXES = 300  # in a tile
MOST_CONTENDERS = 3000
SAME_IOU = 0.5
REACH_PX = 4  # by which a candidate may miss its thing's box
LEAST_ON_CANDIDATE = 0.001
CALL_PIXELS = 2**21
BLANK = 114


class BoxReader:
    """Its rows are objectness, each class, then the box's centre from the crop's, and its size."""

    def __init__(self, model: Manifest, run: Callable[[Pixels], Floats]) -> None:
        self._model, self._run = model, run
        self._columns = 5 + len(model.classes)

    def in_tiles(self, tiles: Pixels, least_score: float) -> Floats:
        """(n, MOST_BOXES, columns), with zeros in the rows that are left over."""
        answers = np.zeros((len(tiles), MOST_BOXES, self._columns), np.float32)
        for answer, output in zip(answers, self._outputs(tiles), strict=True):
            found, scores = _above(output, least_score)
            boxes = np.hstack([found[:, :2] - found[:, 2:4] / 2, found[:, 2:4]])
            kept = cv2.dnn.NMSBoxes(boxes.tolist(), scores.tolist(), 0, SAME_IOU, top_k=MOST_CONTENDERS)
            found = found[np.array(kept, int)[:MOST_BOXES]]
            found[:, :2] -= np.array(tiles.shape[2:0:-1]) / 2
            answer[: len(found)] = np.roll(found, -4, axis=1)
        return answers

    def on_candidates(self, regions: Regions, answers: Floats) -> None:
        """Overwrites the row of each candidate that a box is on."""
        side = crop_side(self._model)
        pictures, numbers, corners = self._sheets(regions)
        outputs = [_above(output, LEAST_ON_CANDIDATE) for output in self._outputs(pictures)]
        for answer, number, corner in zip(answers, numbers, corners, strict=True):
            found, scores = outputs[number]
            offsets, sizes = found[:, :2] - (corner + side / 2), found[:, 2:4]
            # A box that spans several crops of a sheet shows no real thing.
            on_it = ((np.abs(offsets) <= sizes / 2 + REACH_PX) & (sizes <= 1.5 * side)).all(axis=1)
            if on_it.any():
                best = (scores * on_it).argmax()
                odds = _odds(found[best, 5:])  # each class was judged alone, and fusion wants shares
                answer[:] = self._flying(scores[best]), *odds / odds.sum(), *offsets[best], *sizes[best]

    def _flying(self, score: float) -> float:
        """Puts a box's score on fusion's scale, where a score at `box` is at `flying`.

        The odds are squared, so that about three times the odds of `box` prove a thing that never moved.
        """
        thresholds = self._model.thresholds
        odds = (_odds(score) / _odds(thresholds.box)) ** 2 * _odds(thresholds.flying)
        return float(odds / (1 + odds))

    def _sheets(self, regions: Regions) -> tuple[Pixels, Pixels, Pixels]:
        """The pictures to run, then each crop's picture and its corner there.

        A network of one size gets each frame's crops side by side, so that they cost one pass.
        """
        count, size_wh, grid = len(regions.crops), self._model.fixed_wh, sheet_grid(self._model)
        if not size_wh or not grid:
            return regions.crops, np.arange(count), np.zeros((count, 2), int)
        side, numbers = crop_side(self._model), np.cumsum(regions.slots == 0) - 1
        corners = side * np.column_stack([regions.slots % grid[0], regions.slots // grid[0]])
        sheets = np.full((numbers[-1] + 1, size_wh[1], size_wh[0], 3), BLANK, np.uint8)
        for crop, number, (x, y) in zip(regions.crops, numbers, corners, strict=True):
            sheets[number, y : y + side, x : x + side] = crop
        return sheets, numbers, corners

    def _outputs(self, pictures: Pixels) -> Iterator[Floats]:
        count = max(CALL_PIXELS // (pictures.shape[1] * pictures.shape[2]), 1)
        for first in range(0, len(pictures), count):
            yield from self._run(pictures[first : first + count])


def _above(output: Floats, least_score: float) -> tuple[Floats, Floats]:
    found = output[output[:, 4] >= least_score]
    scores = found[:, 4] * found[:, 5:].max(axis=1)
    kept = (scores >= least_score) & (scores > 0) & np.isfinite(found).all(axis=1)
    kept &= found[:, 2:4].min(axis=1) > 0
    return found[kept], scores[kept]


def _odds(chance: Floats | float) -> Floats:
    possible = np.clip(np.asarray(chance, float), 1e-6, 1 - 1e-6)
    return np.asarray(possible / (1 - possible))
