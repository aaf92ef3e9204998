"""The one loss of the anchor-based networks."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy

from lowsky.models.box_net import Level

CUT_OFF = -1  # the class of a thing that is partly out of view: neither to be found nor to be called empty
GOOD_ENOUGH = 0.5  # a box that overlaps a target by this much isn't taught that it is empty
BOX_WEIGHT, CLASS_WEIGHT = 4.0, 1.0
MOST_PAIRS = 2**23  # of a box and a target, compared at once


class Targets(NamedTuple):
    pictures: Tensor  # (m,), each one's place in the batch
    classes: Tensor  # (m,)
    boxes: Tensor  # (m, 4), centre and size in pixels


def box_loss(levels: list[Level], targets: Targets) -> Tensor:
    """Only the anchor that best fits a target's shape answers for it, in the cell that holds its centre.

    No shape here depends on a value, so a GPU never waits for the host.
    """
    logits = torch.cat([level.logits.flatten(1, 3) for level in levels], 1)
    boxes = torch.cat([level.boxes().flatten(1, 3) for level in levels], 1)
    answering = targets.pictures * logits.shape[1] + _answering(levels, targets.boxes)
    whole = (targets.classes != CUT_OFF).float()

    objectness = logits[..., 4].flatten()
    present = torch.zeros_like(objectness).index_add_(0, answering, whole).clamp(max=1)
    counted = torch.maximum(_empty(boxes.detach(), targets).flatten().float(), present)
    found = cross_entropy(objectness, present, counted, reduction="sum")

    placed = 1 - _giou(boxes.flatten(0, 1).index_select(0, answering), targets.boxes)
    names = logits.flatten(0, 1).index_select(0, answering)[:, 5:]
    truth = targets.classes[:, None] == torch.arange(names.shape[1], device=names.device)
    named = cross_entropy(names, truth.float(), reduction="none").sum(1)
    total = found + (whole * (BOX_WEIGHT * placed + CLASS_WEIGHT * named)).sum()
    return total / whole.sum().clamp(min=len(logits))


def _answering(levels: list[Level], truths: Tensor) -> Tensor:
    """The place of each target's anchor among all those of its picture."""
    anchors = torch.cat([level.anchors_wh for level in levels])
    shared = torch.minimum(truths[:, None, 2:], anchors).prod(2)
    best = (shared / (truths[:, None, 2:].prod(2) + anchors.prod(1) - shared)).argmax(1)
    per_cell = len(anchors) // len(levels)
    first, by_level = 0, []
    for level in levels:
        rows, columns = level.logits.shape[1:3]
        column, row = (truths[:, :2] / level.stride).long().T
        by_level.append(first + (row * columns + column) * per_cell + best % per_cell)
        first += rows * columns * per_cell
    return torch.stack(by_level).gather(0, best[None] // per_cell)[0]


def _empty(boxes: Tensor, targets: Targets) -> Tensor:
    """Which of the boxes overlap no target well."""
    planes, near = boxes.movedim(-1, 0).contiguous(), torch.zeros_like(boxes[..., 0])
    lot = max(MOST_PAIRS // boxes.shape[1], 1)
    for pictures, truths in zip(
        torch.split(targets.pictures, lot), torch.split(targets.boxes, lot), strict=True
    ):
        shared, union = _overlap(planes.index_select(1, pictures).movedim(0, -1), truths[:, None])
        near.index_add_(0, pictures, (shared >= GOOD_ENOUGH * union).float())
    return near == 0


def _overlap(first: Tensor, second: Tensor) -> tuple[Tensor, Tensor]:
    """The areas of intersection and union."""
    (x, y, w, h), (x2, y2, w2, h2) = (part.movedim(-1, 0).contiguous() for part in (first, second))
    across = torch.minimum((w + w2) / 2 - (x - x2).abs(), torch.minimum(w, w2)).clamp(min=0)
    down = torch.minimum((h + h2) / 2 - (y - y2).abs(), torch.minimum(h, h2)).clamp(min=0)
    shared = across * down
    return shared, w * h + w2 * h2 - shared


def _giou(found: Tensor, truths: Tensor) -> Tensor:
    shared, union = _overlap(found, truths)
    span = (found[:, 2:] + truths[:, 2:]) / 2 + (found[:, :2] - truths[:, :2]).abs()
    width, height = torch.maximum(span, torch.maximum(found[:, 2:], truths[:, 2:])).unbind(1)
    hull = width * height  # the gradient of `prod` waits for the host
    return shared / union - (hull - union) / hull
