"""From labelled data to a model bundle."""

import json
import math
import shutil
import time
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from pathlib import Path

import torch

from lowsky.core.bundle import SHIPPED_STILL, Manifest
from lowsky.core.errors import LowskyError
from lowsky.core.folders import need_empty
from lowsky.core.wording import count
from lowsky.models import networks
from lowsky.models.designs import DESIGNS, PATCH, REGION
from lowsky.training import transfer
from lowsky.training.checkpoint import FOLDER, STATE, Checkpoint, Progress
from lowsky.training.curves import write_curves
from lowsky.training.export import write_bundle
from lowsky.training.options import Recipe, Report
from lowsky.training.parts import Part, read_parts
from lowsky.training.picture_setup import picture_task
from lowsky.training.region_setup import region_task, unfit_for_regions
from lowsky.training.task import Task
from lowsky.training.trainer import Trainer

TIMM_ARCH = "yolov3-small"
FROZEN_SHARE = 0.1  # of a transfer, so that new layers don't scramble the backbone while they are random
# Fine-tuning a network of boxes. It goes by pictures, not windows, so that large ones take no longer.
STEPS_A_PICTURE, FEWEST_STEPS, TUNING_ROUNDS = 4, 600, 4


def train(
    data: Sequence[Path],
    bundle: Path,
    recipe: Recipe,
    resume: bool = False,
    report: Report = lambda doing, done: None,
    say: Callable[[str], None] = lambda line: None,
) -> Manifest:
    began = time.monotonic()
    settings = {"data": [path.resolve() for path in data]} | asdict(replace(recipe, cache=None))
    checkpoint = Checkpoint(bundle / FOLDER, settings)
    _check_folder(bundle, resume)
    checkpoint.check()
    parts, classes = read_parts(data, recipe)
    recipe = _settled(recipe, parts, classes)
    for path, part in zip(data, parts, strict=True):
        unit = "picture" if part.training[0].frame is None else "frame"
        say(f"{path}: {count(len(part.training), unit)} to train on, and {len(part.held_out):,} held out")
        for note in part.notes:
            say(f"note: {note}")
    say(f"Training {recipe.arch}" + (f", starting from {recipe.start}" if recipe.start else ""))
    if recipe.ground_cm:
        say(f"A pixel of these pictures is taken to be {recipe.ground_cm:g} cm of ground (--ground-cm)")

    try:
        checkpoint.folder.mkdir(parents=True, exist_ok=True)
        task, manifest = _prepare(parts, classes, recipe, checkpoint.folder, report)
        # Preparing counts towards a time limit, but takes no more than half of it from the training.
        limit = 60 * (recipe.minutes or math.inf)
        trainer = Trainer(task, recipe, checkpoint, max(limit - (time.monotonic() - began), limit / 2))
        trainer.run(report)
        manifest = _described(manifest, task, recipe, trainer.progress)
        write_curves(trainer.progress.history, bundle)
        write_bundle(networks.load(checkpoint.folder), manifest, bundle)
    except OSError as error:
        raise LowskyError(f"{error.filename or bundle}: {error.strerror}") from None
    except KeyboardInterrupt:
        say("Interrupted. To go on, run the same command with --resume.")
        raise
    except LowskyError:
        if not (checkpoint.folder / STATE).exists():  # nothing to resume, so leave the way clear
            shutil.rmtree(checkpoint.folder)
        raise
    shutil.rmtree(checkpoint.folder)
    return manifest


def _check_folder(bundle: Path, resume: bool) -> None:
    if not (bundle / FOLDER).is_dir():
        need_empty(bundle)
    elif not resume:
        raise LowskyError(f"{bundle}: holds an unfinished training; add --resume, or remove it first")


def _settled(recipe: Recipe, parts: list[Part], classes: tuple[str, ...]) -> Recipe:
    """Chooses the network, and what it starts from."""
    if not (recipe.arch or recipe.start):
        if recipe.backbone or recipe.width:
            recipe = replace(recipe, arch=TIMM_ARCH)
        elif recipe.classes or unfit_for_regions(parts, classes):
            recipe = replace(recipe, start=SHIPPED_STILL)
        else:
            recipe = replace(recipe, arch=REGION)
    if recipe.start:
        recipe = _going_on_from(recipe.start, recipe)
    boxes_only = ("backbone", "size", "fit", "anchors", "ground_cm")
    unused = {REGION: (*boxes_only, "width", "classes"), PATCH: boxes_only}.get(str(recipe.arch), ())
    for name in unused:
        if getattr(recipe, name):
            option = name.replace("_", "-")
            raise LowskyError(
                f"--{option} doesn't apply to {recipe.arch}; choose an --arch of {', '.join(DESIGNS)}"
            )
    if recipe.ground_cm:
        if recipe.fit:
            raise LowskyError("--fit scales the pictures, so it can't go with --ground-cm")
        recipe = replace(recipe, fit=False)
    if recipe.freeze is None and (recipe.start or recipe.backbone):
        recipe = replace(recipe, freeze=FROZEN_SHARE)
    return recipe


def _going_on_from(bundle: Path, recipe: Recipe) -> Recipe:
    """What the recipe leaves open stays as it is in the bundle."""
    if bundle.is_file():
        raise LowskyError(f"{bundle}: training can start only from a bundle, which is a folder")
    start = Manifest.load(bundle)
    ground_mm = None if recipe.fit else start.input.get("ground_mm")
    return replace(
        recipe,
        arch=recipe.arch or start.network.get("arch", REGION),
        ace=recipe.ace or start.ace,
        ground_cm=recipe.ground_cm or (ground_mm / 10 if ground_mm else None),
        credits=tuple(dict.fromkeys((*start.credits, *recipe.credits))),
    )


def _prepare(
    parts: list[Part], classes: tuple[str, ...], recipe: Recipe, folder: Path, report: Report
) -> tuple[Task, Manifest]:
    torch.manual_seed(recipe.seed)
    setup = region_task if recipe.arch == REGION else picture_task
    task, manifest = setup(parts, classes, recipe, recipe.cache or folder / "cache", report)
    manifest = replace(manifest, training=manifest.training | {"examples": task.examples})
    if recipe.start and manifest.kind == "boxes" and not (recipe.steps or recipe.minutes):
        pictures = sum(len(part.training) for part in parts)
        task.steps, task.rounds = (
            min(max(STEPS_A_PICTURE * pictures, FEWEST_STEPS), task.steps),
            TUNING_ROUNDS,
        )
    if recipe.ground_cm:
        manifest = replace(manifest, input=manifest.input | {"ground_mm": round(10 * recipe.ground_cm)})
    if (folder / STATE).exists():
        if json.dumps(asdict(Manifest.load(folder))) != json.dumps(asdict(manifest)):
            raise LowskyError(f"{folder.parent}: can't be resumed, as the data has changed since")
        return task, manifest
    if recipe.start:
        transfer.take_bundle(task.network, manifest, recipe.start)
    elif recipe.backbone:
        transfer.take_backbone(task.network, recipe.backbone, recipe.backbone_weights)
    manifest.save(folder)
    return task, manifest


def _described(manifest: Manifest, task: Task, recipe: Recipe, at: Progress) -> Manifest:
    assert at.best
    training = manifest.training | {
        "seed": recipe.seed,
        "schedule": recipe.schedule,
        "batch": task.batch_size,
        "steps": at.step,
        "kept_step": at.best["step"],
        "validation": at.best["validation"],
        "seconds": round(at.seconds, 1),
        "loading_share": round(at.loading_seconds / (at.seconds - at.validating_seconds), 3),
    }
    thresholds = replace(manifest.thresholds, box=at.best["threshold"] or manifest.thresholds.box)
    return replace(manifest, thresholds=thresholds, training=training)
