"""Gathers the gate's regions from real clips, worsened and pasted copies of them, and drawn clips."""

import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import numpy as np

from lowsky.core.bundle import Ace
from lowsky.core.messages import Floats
from lowsky.preprocess.preprocess import Preprocess
from lowsky.sketch.script import spread
from lowsky.sketch.variety import write_random_clip
from lowsky.training.clips import Clip
from lowsky.training.conditions import Conditions, refilm
from lowsky.training.examples import Examples, examples_of
from lowsky.training.pasting import paste
from lowsky.training.scenery import backdrop
from lowsky.training.workers import clip_workers

CUTOUT_SHARE = 0.15  # of drawn clips

type Kind = Literal["real", "refilmed", "pasted", "drawn"]

GRAINY_SHARES: dict[Kind, float] = {"real": 0, "refilmed": 0.25, "pasted": 0.25, "drawn": 0.1}


@dataclass(frozen=True)
class Take:
    """One pass of the gate over one clip."""

    kind: Kind
    clip: Clip
    seed: int
    ace: Ace | None
    host: Clip | None = None  # whose scene a pasted take shows
    cutout: Floats | None = field(default=None, compare=False)  # a real drone for a drawn take


def plan(
    clips: list[Clip],
    copies: int,
    drawn: int,
    ace: Ace | None,
    pasted: int = 0,
    cutouts: Sequence[Floats] = (),
) -> list[Take]:
    """Each clip as it is, and so many copies of it, pastings of it and drawn clips over its empty scene."""
    counts: dict[Kind, int] = {"real": 1, "refilmed": copies, "pasted": pasted, "drawn": drawn}
    # A sensor is known by the size of its pictures.
    sizes, alike = {clip: clip.size_wh() for clip in clips if pasted}, defaultdict(list)
    for clip, size in sizes.items():
        alike[size].append(clip)
    rng, takes = np.random.default_rng(0), list[Take]()
    for kind, count in counts.items():
        for clip in clips * count:
            host = cutout = None
            if kind == "pasted":
                hosts = [other for other in alike[sizes[clip]] if other != clip] or [clip]
                host = hosts[rng.integers(len(hosts))]
            elif kind == "drawn" and cutouts and rng.random() < CUTOUT_SHARE:
                cutout = cutouts[int(rng.integers(len(cutouts)))]
            takes.append(Take(kind, clip, len(takes), ace, host, cutout))
    return takes


def harvest(takes: list[Take]) -> Iterator[Examples]:
    """Each take's examples, in order, using every core."""
    with clip_workers() as pool:
        yield from pool.map(_examples, takes)  # closing this cancels the takes that haven't begun


def filmed(take: Take, rng: np.random.Generator, video: Path) -> Clip:
    """The take's clip, which is written to `video` unless it is a real one."""
    if take.kind == "real":
        return take.clip
    if take.kind == "drawn":
        write_random_clip(video, take.seed, backdrop(take.clip, rng), cutout=take.cutout)
        return Clip(video)
    pasted = paste(take.clip, take.host, rng, video) if take.host else None
    return pasted or refilm(take.clip, Conditions.random(rng, take.clip.length()), video)


def _examples(take: Take) -> Examples:
    rng = np.random.default_rng(take.seed)
    with tempfile.TemporaryDirectory() as folder:
        clip = filmed(take, rng, Path(folder, "clip.mp4"))
        return examples_of(clip, Preprocess(take.ace), rng, grain_for(take, rng))


def grain_for(take: Take, rng: np.random.Generator) -> float:
    return spread(rng, 4, 20) if rng.random() < GRAINY_SHARES[take.kind] else 0
