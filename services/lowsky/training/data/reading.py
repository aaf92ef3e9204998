"""Reads a data set, and checks its labels against its pictures."""

import re
import warnings
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from difflib import get_close_matches
from pathlib import Path

from PIL import Image

from lowsky.core.cores import usable_cores
from lowsky.core.errors import LowskyError
from lowsky.training.data.checking import samples_of
from lowsky.training.data.decoding import Glance, glance
from lowsky.training.data.entries import Entry
from lowsky.training.data.faults import Faults
from lowsky.training.data.formats import read_labels
from lowsky.training.data.groups import group_names
from lowsky.training.data.samples import Dataset, Sample

MAX_CLASSES = 2000
ONE_SCENE = 0.95  # of the samples
RARE = 0.05  # of a similar name's boxes


def read_dataset(path: Path) -> Dataset:
    """`path` is a data set's folder, its data.yaml or COCO file, or a clip. Raises with every fault found."""
    faults = Faults()
    try:
        root, (classes, entries) = read_labels(path, faults)
    except OSError as error:
        raise LowskyError(f"{error.filename or path}: {error.strerror}") from None
    if len(classes) > MAX_CLASSES:
        raise LowskyError(f"{path}: {len(classes):,} classes, and the limit is {MAX_CLASSES:,}")
    entries, glances = _readable(sorted(entries, key=_in_counting_order), faults)
    places = {name: place for place, name in enumerate(classes)}
    parts: dict[str, list[Sample]] = {"train": [], "val": [], "test": []}
    for entry, seen, group in zip(
        entries, glances, group_names(root, classes, entries, glances), strict=True
    ):
        parts[entry.part or "train"] += samples_of(entry, seen, group, places, faults)
    faults.stop_if_any()

    usable = []  # a part without objects can be neither learnt from nor scored, so the next takes its place
    for name, part in parts.items():
        if any(len(sample.classes) for sample in part):
            usable.append(part)
        elif part:
            faults.note(f"the {name} part has no labels, and was left out", part[0].path.parent)
    if not usable:
        raise LowskyError(f"{path}: no picture or frame has a label")
    samples, held_out, test = [*usable, [], []][:3]
    if all((sample.boxes_xywh <= 1).all() for sample in samples):
        raise LowskyError(f"{path}: every box is under a pixel wide; this format takes pixels, not fractions")
    _note_leaks(samples, held_out, faults)
    _note_misspellings(entries, faults)
    return Dataset(tuple(classes), samples, held_out, test, faults.notes())


def _in_counting_order(entry: Entry) -> str:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(entry.path))


def _readable(entries: list[Entry], faults: Faults) -> tuple[list[Entry], list[Glance]]:
    with warnings.catch_warnings(), ThreadPoolExecutor(min(usable_cores(), 8)) as pool:
        warnings.simplefilter("ignore", Image.DecompressionBombWarning)  # aerial pictures are that large
        looks = list(pool.map(glance, [entry.path for entry in entries]))
    readable, glances = [], []
    for entry, seen in zip(entries, looks, strict=True):
        if isinstance(seen, str):
            faults.add(entry.path, seen)
        else:
            readable.append(entry)
            glances.append(seen)
    return readable, glances


def _note_leaks(samples: list[Sample], held_out: list[Sample], faults: Faults) -> None:
    groups = Counter(sample.group for sample in samples)
    for path in dict.fromkeys(sample.path for sample in held_out if sample.group in groups):
        faults.note(
            "validation files seem to share a clip or scene with training, which flatters scores", path
        )
    [(group, size)] = groups.most_common(1)
    if not held_out and size > ONE_SCENE * len(samples):
        faults.note("nearly all is one clip or scene, so scores on it say little about other places", group)


def _note_misspellings(entries: list[Entry], faults: Faults) -> None:
    marks = [mark for entry in entries for marks in entry.marks.values() for mark in marks]
    boxes, places = Counter(mark.name for mark in marks), {mark.name: mark.where for mark in reversed(marks)}
    by_letters: dict[str, str] = {}
    for name, total in boxes.items():
        common = [other for other in boxes if total <= RARE * boxes[other]]
        twin = by_letters.setdefault(re.sub(r"[\W_]", "", name.casefold()), name)
        for other in [twin] if twin != name else get_close_matches(name, common, 1, 0.8):
            faults.note(f"{name!r} and {other!r} are two classes, though one may be misspelt", places[name])
