"""Pairs findings with labelled objects."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from lowsky.core.messages import Finding, Floats
from lowsky.training.data import Sample

LEAST_IOU = 0.5
# What a pair needs: the IoU and the class, the IoU alone, or only the finding's centre in the labelled box.
type Rule = Literal["class", "box", "centre"]


class Pair(NamedTuple):
    """An object that was found, one that was missed (no `found`), or a false finding (no `truth`)."""

    sample: int
    truth: str | None
    found: str | None
    score: float
    iou: float
    side: float  # of a square of the object's area, or else of the finding's


def match(
    samples: Sequence[Sample], found: Sequence[Sequence[Finding]], classes: Sequence[str], rule: Rule
) -> list[Pair]:
    """The surest findings choose first, as in COCO, so the pairs hold for any cut of the score."""
    pairs = []
    for index, (sample, unsorted) in enumerate(zip(samples, found, strict=True)):
        findings = sorted(unsorted, key=lambda finding: -finding.score)
        names = [classes[place] for place in sample.classes.tolist()]
        sides = np.sqrt(sample.boxes_xywh[:, 2:].prod(axis=1)).tolist()
        free = np.ones(len(names), bool)
        if findings:
            boxes = np.array([finding.box for finding in findings], float)
            areas = boxes[:, 2:].prod(axis=1, keepdims=True)
            shared = _shared_areas(boxes, sample.boxes_xywh)
            ious = shared / (areas + sample.boxes_xywh[:, 2:].prod(axis=1) - shared)
            allowed = centred(boxes, sample.boxes_xywh) if rule == "centre" else ious >= LEAST_IOU
            if rule == "class":
                allowed &= np.array([finding.label for finding in findings])[:, None] == np.array(names, str)
            excused = (_shared_areas(boxes, sample.ignored_xywh) >= LEAST_IOU * areas).any(axis=1)
            for row, finding in enumerate(findings):
                if (open_to_it := allowed[row] & free).any():
                    best = int(np.where(open_to_it, ious[row], -1).argmax())
                    free[best] = False
                    iou = float(ious[row, best])
                    pairs.append(Pair(index, names[best], finding.label, finding.score, iou, sides[best]))
                elif not excused[row]:
                    pairs.append(
                        Pair(index, None, finding.label, finding.score, 0, float(areas[row, 0]) ** 0.5)
                    )
        pairs += [Pair(index, names[missed], None, 0, 0, sides[missed]) for missed in np.flatnonzero(free)]
    return pairs


def above(pairs: Sequence[Pair], least_score: float) -> list[Pair]:
    """The pairs that are left when the findings under this score are dropped."""
    return [
        pair if pair.score >= least_score else pair._replace(found=None, score=0, iou=0)
        for pair in pairs
        if pair.truth is not None or pair.score >= least_score
    ]


def centred(boxes: Floats, truths: Floats) -> np.ndarray:
    """(boxes, truths): whether the box's centre is in the labelled one."""
    centres = (boxes[:, :2] + boxes[:, 2:] / 2)[:, None]
    return np.asarray(((truths[:, :2] <= centres) & (centres <= truths[:, :2] + truths[:, 2:])).all(axis=2))


def _shared_areas(boxes: Floats, others: Floats) -> Floats:
    starts = np.maximum(boxes[:, None, :2], others[:, :2])
    box_ends = boxes[:, None, :2] + boxes[:, None, 2:]
    other_ends = others[:, :2] + others[:, 2:]
    ends = np.minimum(box_ends, other_ends)
    areas: Floats = (ends - starts).clip(0).prod(axis=2)
    return areas
