"""From labelled pictures or frames to a picture network's task, making the choices left open."""

import math
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np

from lowsky.core.bundle import Manifest, Thresholds
from lowsky.core.errors import LowskyError
from lowsky.models.box_net import BoxNet
from lowsky.models.designs import DESIGNS, PATCH, PATCH_SIZE, STRIDE, Design
from lowsky.models.networks import design_of
from lowsky.models.patch_net import PatchNet
from lowsky.training.anchors import fit_anchors, knee
from lowsky.training.box_task import BoxTask
from lowsky.training.data import Sample
from lowsky.training.options import Recipe, Report
from lowsky.training.parts import Part
from lowsky.training.patch_task import PatchTask
from lowsky.training.task import Task
from lowsky.training.views import View, views_of

WIDTH = 0.25  # a sixteenth of the published networks' work
SMALLEST_CROP, LARGEST_CROP = 192, 416
WINDOW = 640
VALIDATION_PICTURES = 200


def picture_task(
    parts: list[Part], classes: tuple[str, ...], recipe: Recipe, cache: Path, report: Report
) -> tuple[Task, Manifest]:
    start = Manifest.load(recipe.start).network if recipe.start else {}
    size, fit = (PATCH_SIZE, False) if recipe.arch == PATCH else _framing(parts, recipe)
    side = size if fit else max(WINDOW, size * 3 // 2)
    views: list[View] = []
    held_out: list[View] = []
    for source, part in enumerate(parts):
        shown = [sample for sample in part.training if sample.frame is None]
        shown += _thinned([sample for sample in part.training if sample.frame is not None], recipe.frames)
        views += [replace(view, source=source) for view in views_of(shown, side, fit, cache, report)]
        checked = views_of(_thinned(part.held_out, VALIDATION_PICTURES), side, fit, cache, report)
        held_out += checked[:: math.ceil(len(checked) / VALIDATION_PICTURES) or 1]
    sizes = np.concatenate([view.boxes_xywh[view.classes >= 0, 2:] for view in views])
    if not len(sizes):
        raise LowskyError(
            "no labelled thing is left to train on; try more --frames, a larger --size or --fit"
        )

    manifest = Manifest(classes, {"size": size}, recipe.ace, Thresholds(), recipe.credits, {}, "patch")
    if recipe.arch == PATCH:
        width = recipe.width or start.get("width", 1.0)
        manifest = replace(manifest, network={"arch": PATCH, "width": width})
        return PatchTask(PatchNet(len(classes), width), views, held_out, recipe), manifest

    design = _design(recipe, design_of(start) if "design" in start else None)
    heads = len(design.strides)
    design = replace(design, anchors=math.ceil((design.anchors or knee(sizes, 0)) / heads) * heads)
    assert design.anchors
    anchors = fit_anchors(sizes, design.anchors, 0).astype(float).round(1).clip(min=1).tolist()
    manifest = replace(
        manifest,
        kind="boxes",
        input={"size": size, "stride": STRIDE} | ({"fit": 1} if fit else {}),
        network={"arch": recipe.arch, "design": asdict(design), "anchors_wh": anchors},
    )
    return BoxTask(BoxNet(design, len(classes), anchors), manifest, views, held_out, recipe), manifest


def _design(recipe: Recipe, start: Design | None) -> Design:
    design = DESIGNS[str(recipe.arch)]
    start = start or replace(design, width=WIDTH)
    same_heads = start.strides == design.strides
    return replace(
        design,
        backbone=recipe.backbone or (start.backbone if "/" in start.backbone else design.backbone),
        width=recipe.width or start.width,
        anchors=recipe.anchors or (start.anchors if same_heads else design.anchors),
    )


def _framing(parts: list[Part], recipe: Recipe) -> tuple[int, bool]:
    """The side of the crops, and whether whole pictures are scaled to it.

    Small things are learned at their own resolution, from crops with room around nearly all of them.
    Only things too large for that are worth shrinking the picture for.
    """
    boxes = np.concatenate([s.boxes_xywh[s.classes >= 0] for part in parts for s in part.training])
    needed = 2 * float(np.percentile(boxes[:, 2:].max(1), 90))
    fit = needed > LARGEST_CROP if recipe.fit is None else recipe.fit
    size = min(max(round(needed / STRIDE) * STRIDE, SMALLEST_CROP), LARGEST_CROP)
    return recipe.size or (LARGEST_CROP if fit else size), fit


def _thinned(samples: list[Sample], most: int) -> list[Sample]:
    return samples[:: math.ceil(len(samples) / most) or 1]
