"""From a folder of labelled clips to a model bundle."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from lowsky.core.bundle import Ace, Manifest, Thresholds
from lowsky.core.crops import LAYOUT
from lowsky.core.errors import LowskyError
from lowsky.training.clips import CLASSES, find_clips
from lowsky.training.examples import BACKGROUND, Examples
from lowsky.training.export import write_bundle
from lowsky.training.harvest import harvest, plan
from lowsky.training.trainer import fit

REGIONS = 16_000_000  # shown to the network, each varied anew

Report = Callable[[str, float], None]  # is told what is being done, and the share of it that is done


@dataclass(frozen=True)
class Recipe:
    copies: int  # worsened copies of each clip
    drawn: int  # drawn clips for each clip
    minutes: float = math.inf
    ace: Ace | None = None
    credits: tuple[str, ...] = ()


def train(data: Path, bundle: Path, recipe: Recipe, report: Report) -> None:
    if bundle.exists() and (not bundle.is_dir() or any(bundle.iterdir())):
        raise LowskyError(f"{bundle}: is not an empty folder; choose another, or remove it first")
    clips = find_clips(data)
    bundle.mkdir(parents=True, exist_ok=True)  # so that a bad path fails now, not after the training
    takes = plan(clips, recipe.copies, recipe.drawn, recipe.ace)
    parts = []
    for examples in harvest(takes):
        parts.append(examples)
        report("Gathering regions", len(parts) / len(takes))
    filmed = sum(take.kind != "drawn" for take in takes)
    real, drawn = Examples.join(parts[:filmed]), Examples.join(parts[filmed:])
    del parts
    if (real.classes == BACKGROUND).all():
        raise LowskyError(
            f"{data}: the gate found none of the labelled things; are the boxes x,y,w,h in pixels?"
        )
    network, seen = fit(
        real,
        drawn,
        REGIONS,
        recipe.minutes * 60,
        lambda done, loss: report(f"Training, loss {loss:.2f}", done),
    )
    training = {
        "clips": len(clips),
        "copies": recipe.copies,
        "drawn": recipe.drawn,
        "examples": len(real) + len(drawn),
        "regions_seen": seen,
    }
    write_bundle(
        network, Manifest(CLASSES, LAYOUT, recipe.ace, Thresholds(), recipe.credits, training), bundle
    )
