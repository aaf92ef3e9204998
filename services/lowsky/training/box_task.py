"""Trains a network that finds boxes."""

import itertools
from pathlib import Path

import cv2
import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional

from lowsky.core.bundle import Manifest
from lowsky.core.messages import Finding, Floats, Pixels
from lowsky.detector.boxes import MOST_CONTENDERS, BoxReader
from lowsky.models.box_loss import CUT_OFF, Targets, box_loss
from lowsky.models.box_net import BoxNet, surest
from lowsky.models.designs import STRIDE
from lowsky.preprocess.ace import enhance_picture
from lowsky.preprocess.seams import scores_of
from lowsky.training.data import Sample
from lowsky.training.options import Recipe
from lowsky.training.picture_task import PictureTask
from lowsky.training.scores import ANY, average_precision
from lowsky.training.task import Batch, Verdict
from lowsky.training.views import UNWANTED, View

# A mosaic shows more targets for the same work. Whole crops stay in, as attention pools all that it sees.
GRID_CHANCES = {1: 0.2, 2: 0.3, 3: 0.5}
THING_SHARE = 0.55  # of a mosaic's pieces after the first
ROOMY = 0.8  # a thing goes into a piece only if it takes up less than this of its side
LEAST_SCORE = 0.01
CPU_BATCH_PIXELS = 8 * 192**2


class BoxTask(PictureTask):
    network: BoxNet

    def __init__(
        self, network: BoxNet, manifest: Manifest, views: list[View], held_out: list[View], recipe: Recipe
    ) -> None:
        super().__init__(views, held_out, recipe)
        self.network, self._classes, self._size = network, manifest.classes, manifest.input["size"]
        self._reader = BoxReader(manifest, self._run)
        self._room = 1  # for a batch's boxes
        on_cpu = min(max(CPU_BATCH_PIXELS // self._size**2, 3), 8)
        self.batch_size = recipe.batch or (
            32 if torch.cuda.is_available() or recipe.schedule == "sgd" else on_cpu
        )
        self.steps = min(max(5 * len(views), 1000), 50_000) * (1 if recipe.start or recipe.backbone else 3)

    def draw(self, rng: Generator) -> list[Tensor]:
        canvases = np.empty((self.batch_size, self._size, self._size, 3), np.uint8)
        rows = np.concatenate([self._fill(canvas, n, rng) for n, canvas in enumerate(canvases)])
        labels = torch.from_numpy(rows[rows[:, 1] != UNWANTED])
        return [torch.from_numpy(canvases), labels[:, 0].long(), labels[:, 1].long(), labels[:, 2:].float()]

    def _fill(self, canvas: Pixels, place: int, rng: Generator) -> np.ndarray:
        """Answers with a row for each box: the canvas's place in the batch, class, centre and size."""
        spots = [self._spots.thing(rng)]
        grid = 1
        if "mosaic" in self._recipe.augment:
            wanted = int(rng.choice(list(GRID_CHANCES), p=list(GRID_CHANCES.values())))
            grid = max(min(wanted, int(ROOMY * self._size / spots[0].side)), 1)
        if grid == 1 and rng.random() > (1 + THING_SHARE) / 2:
            spots = [self._spots.background(rng)]
        side = -(-self._size // grid)
        for _ in range(grid**2 - 1):
            on_thing = rng.random() < THING_SHARE
            spots.append(self._spots.thing(rng, ROOMY * side) if on_thing else self._spots.background(rng))
        rows = []
        edges = np.linspace(0, self._size - side, grid).astype(int)  # pieces may overlap by a pixel
        for n, (left, top) in zip(rng.permutation(grid**2), itertools.product(edges, edges), strict=True):
            pixels, boxes, classes = self._cutter.cut(spots[n], side, rng)
            canvas[top : top + side, left : left + side] = pixels
            centres = np.minimum(boxes[:, :2] + boxes[:, 2:] / 2 + (left, top), self._size - 0.01)
            rows.append(np.column_stack([np.full(len(boxes), place), classes, centres, boxes[:, 2:]]))
        return np.concatenate(rows)

    def padded(self, batch: Batch) -> Batch:
        """Adds cut-off things of next to no size, which teach nothing."""
        pictures, places, classes, boxes = batch
        if len(places) > self._room:
            self._room = len(places) * 3 // 2
        spare = self._room - len(places)
        return [
            pictures,
            functional.pad(places, (0, spare)),
            functional.pad(classes, (0, spare), value=CUT_OFF),
            functional.pad(boxes, (0, 0, 0, spare), value=1e-3),
        ]

    def loss(self, batch: Batch) -> Tensor:
        return box_loss(self.network.levels(batch[0]), Targets(*batch[1:]))

    def validate(self) -> Verdict | None:
        """The mean of AP50 by class and AP50 with classes ignored, on whole views."""
        truths = [_as_sample(view) for view in self._held_out]
        things = sum(len(truth.classes) for truth in truths)
        if not things:
            return None
        found = []
        for _, alike in itertools.groupby(self._held_out, lambda view: view.pixels.shape):
            found += self._find([view.pixels for view in alike])
        named = average_precision(truths, found, self._classes)
        unnamed = average_precision(truths, found, self._classes, ignore_classes=True)
        score = (named.ap50 + unnamed.ap50) / 2

        precision, recall = unnamed.curves[ANY], np.linspace(0, 1, 101)
        best = (precision * recall / (precision + recall + 1e-9)).argmax()  # by F1
        if not precision[best] * recall[best]:
            return Verdict(score)
        scores = sorted((finding.score for findings in found for finding in findings), reverse=True)
        kept = min(max(round(things * recall[best] / precision[best]), 1), len(scores))
        # Half way to the next score, or data that is found without fault would leave no margin.
        return Verdict(score, round(min((scores[kept - 1] + [*scores, 0][kept]) / 2, 0.5), 3))

    def _find(self, pictures: list[Pixels]) -> list[list[Finding]]:
        """In pictures of one size."""
        below, right = (-side % STRIDE for side in pictures[0].shape[:2])
        ace = self._recipe.ace
        shown = (enhance_picture(pixels, ace) if ace else pixels for pixels in pictures)
        tiles = np.stack([cv2.copyMakeBorder(p, 0, below, 0, right, cv2.BORDER_REPLICATE) for p in shown])
        answers = self._reader.in_tiles(tiles, LEAST_SCORE)
        answers[..., -4:-2] += (tiles.shape[2:0:-1] - answers[..., -2:]) / 2
        return [self._findings(rows[rows[:, 0] > 0]) for rows in answers]

    def _findings(self, rows: Floats) -> list[Finding]:
        found = zip(rows[:, 1:-4].argmax(1), scores_of(rows).tolist(), rows[:, -4:].tolist(), strict=True)
        return [Finding(self._classes[label], score, tuple(box)) for label, score, box in found]

    def _run(self, pictures: Pixels) -> Floats:
        rows = self.network(torch.from_numpy(pictures).to(self.device))
        return np.asarray(surest(rows, MOST_CONTENDERS).cpu())


def _as_sample(view: View) -> Sample:
    wanted, (height, width) = view.classes >= 0, view.pixels.shape[:2]
    ignored = view.boxes_xywh[view.classes == CUT_OFF]
    return Sample(Path(), None, (width, height), view.boxes_xywh[wanted], view.classes[wanted], "", ignored)
