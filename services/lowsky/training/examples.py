"""Runs the gate over a labelled clip, and says what each of its regions shows."""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass, fields

import numpy as np
from numpy.typing import NDArray

from lowsky.core.crops import CROP_PLANES, CROP_SIZE, PATH_SHAPE
from lowsky.core.messages import Floats, Pixels, Point
from lowsky.core.settings import GateSettings
from lowsky.gate.gate import Gate
from lowsky.preprocess.preprocess import Preprocess
from lowsky.sketch.scene import Label
from lowsky.training.clips import CLASSES, Clip
from lowsky.training.conditions import grainy

BACKGROUND = -1
NEAR = 0.75  # of a box's size from its centre; a candidate this close is never taught as background
LARGEST_WHOLE = 80  # crop pixels
SMALLEST_PART = 110  # in a box this large a region shows only a part, and the whole has its own region
BACKGROUNDS_PER_CLIP = 120
PACE = 2.5
FIRST_LOOK_S, LONGEST_WAIT_S = 0.1, 0.5


@dataclass(frozen=True)
class Examples:
    crops: Pixels
    paths: Floats
    classes: NDArray[np.int64]  # an index into CLASSES, or BACKGROUND
    boxes: Floats  # centre and size in crop pixels, from the crop's centre
    seconds: Floats  # that each stands for: the gate names a still thing less often than a moving one
    sizes: Floats  # of the candidate's outline, in the picture's pixels

    def __len__(self) -> int:
        return len(self.classes)

    @staticmethod
    def join(parts: list[Examples]) -> Examples:
        parts = parts or [Examples.of([])]
        return Examples(*(np.concatenate([getattr(p, f.name) for p in parts]) for f in fields(Examples)))

    @staticmethod
    def of(rows: list[tuple[Pixels, Floats, int, Floats, float, float]]) -> Examples:
        return Examples(
            np.array([row[0] for row in rows], np.uint8).reshape(-1, CROP_PLANES, CROP_SIZE, CROP_SIZE),
            np.array([row[1] for row in rows], np.float32).reshape(-1, *PATH_SHAPE),
            np.array([row[2] for row in rows], np.int64),
            np.array([row[3] for row in rows], np.float32).reshape(-1, 4),
            np.array([row[4] for row in rows], np.float32),
            np.array([row[5] for row in rows], np.float32),
        )


def examples_of(clip: Clip, preprocess: Preprocess, rng: np.random.Generator, grain: float = 0) -> Examples:
    """`grain` is the deviation of noise to add, in grey levels."""
    labels, gate = clip.labels(), Gate(GateSettings(), PACE)
    things, backgrounds, strays = defaultdict(list), [], Counter[int]()
    named: dict[int, float] = {}  # when each candidate last was
    for frame in grainy(clip.frames(), grain, rng) if grain else clip.frames():
        scan = gate.process(frame)
        if not scan.regions:
            continue
        regions = preprocess.process(scan.regions)
        for n, candidate in enumerate(regions.candidates):
            step, seen = float(regions.steps[n]), (regions.crops[n], regions.paths[n])
            waited = frame.time - named[candidate] if candidate in named else FIRST_LOOK_S
            named[candidate] = frame.time
            weighing = min(waited, LONGEST_WAIT_S), float(regions.sizes_wh[n].max())
            shown = _shown(candidate, scan.candidates, step, labels.get(frame.index, []))
            if isinstance(shown, Label):
                x, y, width, height = shown.box
                centre = (x + width / 2, y + height / 2) - regions.centres_xy[n]
                box = np.array([*centre, width, height]) / step
                things[candidate].append((*seen, CLASSES.index(shown.name), box, *weighing))
            elif shown == BACKGROUND:
                backgrounds.append((*seen, BACKGROUND, np.ones(4), *weighing))
                strays[candidate] += 1
    kept = rng.permutation(len(backgrounds))[:BACKGROUNDS_PER_CLIP]
    # A candidate that is mostly background is a treetop that a labelled thing flew past.
    rows = [row for candidate, rows in things.items() if len(rows) > strays[candidate] for row in rows]
    return Examples.of(rows + [backgrounds[n] for n in kept])


def _shown(candidate: int, in_view: dict[int, Point], step: float, labels: list[Label]) -> Label | int | None:
    """The label that a candidate is on, BACKGROUND, or None where loose boxes leave it in doubt."""
    label = min(labels, key=lambda label: _offset(in_view[candidate], label), default=None)
    offset = _offset(in_view[candidate], label) if label else math.inf
    if not label or offset > NEAR or max(label.box[2:]) / step > SMALLEST_PART:
        return BACKGROUND
    is_nearest = all(_offset(place, label) >= offset for place in in_view.values())
    if offset < 0.5 and (is_nearest or step > 1) and max(label.box[2:]) / step <= LARGEST_WHOLE:
        return label
    return None


def _offset(place: Point, label: Label) -> float:
    x, y, width, height = label.box
    return max(abs(place[0] - x - width / 2) / width, abs(place[1] - y - height / 2) / height)
