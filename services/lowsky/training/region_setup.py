"""From labelled clips to the region network's task."""

import time
from dataclasses import fields
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save_file

from lowsky.core.bundle import Manifest, Thresholds
from lowsky.core.crops import LAYOUT
from lowsky.core.errors import LowskyError
from lowsky.training.clips import CLASSES, Clip
from lowsky.training.data import Sample
from lowsky.training.examples import BACKGROUND, Examples
from lowsky.training.harvest import Take, harvest, plan
from lowsky.training.options import Recipe, Report
from lowsky.training.parts import Part
from lowsky.training.region_task import RegionTask
from lowsky.training.scenery import cutouts
from lowsky.training.task import Task
from lowsky.training.views import fingerprint

FORMAT = 3
GATHERING_SHARE = 0.4  # of a time limit
KINDS = ("real", "drawn", "held_out")


def unfit_for_regions(parts: list[Part], classes: tuple[str, ...]) -> str | None:
    """Why the region network can't learn from this data, if it can't."""
    if all(sample.frame is None for part in parts for sample in part.training):
        return "it needs video, and this data has still pictures"
    if others := {classes[n] for still in _stills(parts) for n in still.classes if n >= 0} - {"drone"}:
        return f"its still pictures may show only drones, and these show {', '.join(sorted(others))}"
    if strange := [name for name in classes if name not in CLASSES]:
        return f"it knows {', '.join(CLASSES)}, and this data has {', '.join(strange)}"
    return None


def region_task(
    parts: list[Part], classes: tuple[str, ...], recipe: Recipe, cache: Path, report: Report
) -> tuple[Task, Manifest]:
    if reason := unfit_for_regions(parts, classes):
        raise LowskyError(f"the region network can't be trained: {reason}; choose another --arch")
    # The gate has to follow a clip from its start, so one that was cut in time is trained on whole.
    samples = [sample for part in parts for sample in (*part.training, *part.held_out)]
    training = dict.fromkeys(s.path for part in parts for s in part.training if s.frame is not None)
    held_out = dict.fromkeys(s.path for s in samples if s.frame is not None and s.path not in training)
    takes = {"copies": recipe.copies, "pasted": recipe.pasted, "drawn": recipe.drawn}
    stills = _stills(parts)
    key = fingerprint(samples, FORMAT, len(training), len(stills), takes, recipe.ace, recipe.minutes)
    store = cache / f"{key}.safetensors"
    if not store.exists():
        gathered = _gather(list(map(Clip, training)), list(map(Clip, held_out)), stills, recipe, report)
        cache.mkdir(parents=True, exist_ok=True)
        save_file(gathered, store.with_suffix(".draft"))
        store.with_suffix(".draft").replace(store)
        del gathered
    saved = load_file(store)
    real, drawn, checked = (
        Examples(*(saved[f"{kind}.{f.name}"] for f in fields(Examples))) for kind in KINDS
    )
    if (real.classes == BACKGROUND).all():
        raise LowskyError("the gate found none of the labelled things; are the boxes x,y,w,h in pixels?")
    notes = {"clips": len(training), "stills": len(stills), **takes}
    manifest = Manifest(CLASSES, LAYOUT, recipe.ace, Thresholds(), recipe.credits, notes)
    return RegionTask(real, drawn, checked, recipe.batch), manifest


def _stills(parts: list[Part]) -> list[Sample]:
    return [sample for part in parts for sample in part.training if sample.frame is None]


def _gather(
    clips: list[Clip], held_out: list[Clip], stills: list[Sample], recipe: Recipe, report: Report
) -> dict[str, np.ndarray]:
    """Under a time limit, it gets as far as it can through a fair mixture of the takes."""
    jobs: list[tuple[str, Take]] = [("held_out", take) for take in plan(held_out, 0, 0, recipe.ace)]
    takes = plan(clips, recipe.copies, recipe.drawn, recipe.ace, recipe.pasted, cutouts(stills))
    jobs += [("drawn" if take.kind == "drawn" else "real", take) for take in takes]
    seconds = GATHERING_SHARE * 60 * (recipe.minutes or np.inf)
    if recipe.minutes:
        rng = np.random.default_rng(0)
        jobs.sort(key=lambda job: rng.random() * (1 if job[1].kind == "real" else 2))
    found: dict[str, list[Examples]] = {kind: [] for kind in KINDS}
    began, any_things = time.monotonic(), False
    for n, examples in enumerate(harvest([take for _, take in jobs])):
        found[jobs[n][0]].append(examples)
        any_things |= jobs[n][0] == "real" and bool((examples.classes != BACKGROUND).any())
        done = max((n + 1) / len(jobs), (time.monotonic() - began) / seconds * any_things)
        report("Gathering regions", min(done, 1))
        if done >= 1:
            break
    joined = {kind: Examples.join(found.pop(kind)) for kind in KINDS}
    return {f"{kind}.{name}": array for kind in KINDS for name, array in vars(joined[kind]).items()}
