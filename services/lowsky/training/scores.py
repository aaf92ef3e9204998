"""Average precision, as COCO defines it and pycocotools computes it."""

import contextlib
import io
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from lowsky.core.messages import Finding, Floats
from lowsky.training.data.samples import Sample

# By the side of a square of the box's area. These are COCO's, with its `small` parted at 16 px.
SIZES = {"tiny": (0, 16), "small": (16, 32), "medium": (32, 96), "large": (96, 1e5)}
ANY = "any"
MOST_FINDINGS = 100  # of a class in a picture, as in COCO; more only where a picture holds over half as many


@dataclass(frozen=True)
class Precision:
    """`ap` is the mean over IoU 0.5 to 0.95. Both are None where there is no object to find."""

    ap: float | None
    ap50: float | None


@dataclass(frozen=True)
class AveragePrecision:
    ap: float
    ap50: float
    by_class: dict[str, Precision]
    by_size: dict[str, Precision]
    curves: dict[str, Floats]  # each class's precision at IoU 0.5, at recalls of 0, 0.01, ... 1


def average_precision(
    truths: Sequence[Sample],
    found: Sequence[Sequence[Finding]],
    classes: Sequence[str],
    *,
    ignore_classes: bool = False,
) -> AveragePrecision:
    """`found` has each sample's findings, down to a low score. Those of other classes count only if
    classes are ignored."""
    names = [ANY] if ignore_classes else list(classes)
    places = {name: place for place, name in enumerate(names)}
    objects, findings = [], []
    for image, (sample, in_sample) in enumerate(zip(truths, found, strict=True)):
        for box, place in zip(sample.boxes_xywh.tolist(), sample.classes.tolist(), strict=True):
            objects.append(_record(image, 0 if ignore_classes else place, box))
        for box in sample.ignored_xywh.tolist():
            objects += [_record(image, place, box, iscrowd=1) for place in places.values()]
        for finding in in_sample:
            if (place := 0 if ignore_classes else places.get(finding.label)) is not None:
                findings.append(_record(image, place, list(map(float, finding.box)), score=finding.score))

    with contextlib.redirect_stdout(io.StringIO()):  # pycocotools prints its progress
        judge = COCOeval(*(_coco(rows, len(truths), len(names)) for rows in (objects, findings)), "bbox")
        judge.params.areaRng = [[0, 1e10], *([low**2, high**2 - 1e-6] for low, high in SIZES.values())]
        judge.params.maxDets = [max([MOST_FINDINGS, *(2 * len(sample.classes) for sample in truths)])]
        judge.evaluate()
        judge.accumulate()
    table = judge.eval["precision"][..., 0]  # by IoU, recall, class and size; -1 where there is no object
    whole = _mean(table[..., 0])
    return AveragePrecision(
        whole.ap or 0.0,
        whole.ap50 or 0.0,
        {name: _mean(table[:, :, place, 0]) for name, place in places.items()},
        {size: _mean(table[..., place]) for place, size in enumerate(SIZES, 1)},
        {name: table[0, :, place, 0] for name, place in places.items() if table[0, 0, place, 0] >= 0},
    )


def _record(image: int, place: int, box: list[float], **more: float) -> dict[str, Any]:
    return {
        "image_id": image,
        "category_id": place,
        "bbox": box,
        "area": box[2] * box[3],
        "iscrowd": 0,
    } | more


def _coco(records: list[dict[str, Any]], images: int, classes: int) -> COCO:
    coco = COCO()
    coco.dataset = {
        "images": [{"id": image} for image in range(images)],
        "categories": [{"id": place} for place in range(classes)],
        "annotations": [record | {"id": key} for key, record in enumerate(records, 1)],  # 0 means unmatched
    }
    coco.createIndex()
    return coco


def _mean(table: Floats) -> Precision:
    if not np.any(table >= 0):
        return Precision(None, None)
    return Precision(float(table[table >= 0].mean()), float(table[0][table[0] >= 0].mean()))
