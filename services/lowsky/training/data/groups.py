"""Finds the files that show one clip or scene, by name and by look, so that a split keeps them together."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from lowsky.core.messages import Pixels
from lowsky.training.data.decoding import Glance
from lowsky.training.data.entries import Entry

UPLOAD_MARK = re.compile(r"^(?=\d*[a-f])[0-9a-f]{8}(-|__)")  # Label Studio's
COPY_MARK = re.compile(
    r"(_(jpe?g|png|bmp|webp))?\.rf\.[0-9a-z]+$|__[\d.]+__\d+___\d+$"
)  # Roboflow; DOTA's tiles
NUMBERED = re.compile(r"(.*?)[-_ (]*\d+\)?")
SAYS_VIDEO = re.compile(r"frame|(?<![a-z])(mp4|mov|avi|mkv|webm)(?![a-z])")
SAYS_NOTHING = re.compile(
    r"_?(|im|img|image|images|pic|picture|photo|dsc[fn]?|dji|gopr|p|train|val|valid|test)"
)
MOST_IN_SERIES = 0.8  # of the files; a longer series may be just how the whole set was named
LEAST_FOLDERS = 3  # in a part, for its folders to be taken as scenes
NEIGHBOURS = 12  # compared with each file, by name and again by colour


class Likeness(NamedTuple):
    difference: float  # at most, in grey levels on average
    correlation: float  # at least


SAME_VIEW = Likeness(4, 0.95)
SAME_SCENE = Likeness(20, 0.75)
SAME_SHOT = Likeness(28, 0.5)  # enough for pictures that are also numbered close together


def group_names(root: Path, classes: list[str], entries: list[Entry], glances: list[Glance]) -> list[str]:
    """Each entry's group, named after its first file. The entries are in the order of their names."""
    first: dict[Hashable, int] = {}
    pairs = [(first.setdefault(key, index), index) for index, key in _keys(classes, entries, glances)]
    unplaced = np.array([index for index, entry in enumerate(entries) if not entry.scene], int)
    if len(unplaced) > 1:
        # Loose pictures are joined on a doubt, which costs less than a clip on both sides of the split.
        loose = all(seen.frames is None for seen in glances) and len({entry.part for entry in entries}) == 1
        likenesses = (SAME_SCENE, SAME_SHOT) if loose else (SAME_VIEW, SAME_VIEW)
        thumbnails = np.array([glances[index].thumbnail for index in unplaced])
        pairs += unplaced[_lookalikes(thumbnails, *likenesses)].tolist()
    ends = np.array(pairs, int).reshape(-1, 2).T
    _, groups = connected_components(
        coo_array((np.ones(len(pairs)), ends), (len(entries),) * 2), directed=False
    )
    names: dict[int, str] = {}
    return [
        names.setdefault(group, entry.scene or entry.path.relative_to(root).as_posix())
        for group, entry in zip(groups.tolist(), entries, strict=True)
    ]


def _keys(classes: list[str], entries: list[Entry], glances: list[Glance]) -> Iterator[tuple[int, Hashable]]:
    """What the names say. Entries that get the same key belong together."""
    of_classes = {name.lower() + ending for name in classes for ending in ("", "s")}
    folders = Counter(part for part, _ in {(entry.part, entry.path.parent) for entry in entries})
    series: dict[tuple[Path | None, str], list[int]] = defaultdict(list)
    for index, (entry, seen) in enumerate(zip(entries, glances, strict=True)):
        folder = entry.path.parent
        if entry.scene:
            yield index, ("scene", entry.scene)
            continue
        own_folder = folder if folders[entry.part] >= LEAST_FOLDERS else None
        if own_folder and folder.name.lower() not in of_classes:
            series[folder, ""].append(index)
        if seen.frames is None:
            original, copied = COPY_MARK.subn("", UPLOAD_MARK.sub("", entry.path.stem.lower()))
            if copied:
                yield index, ("copy", original)
            numbered = NUMBERED.fullmatch(original)
            if numbered and numbered[1] not in of_classes and not SAYS_NOTHING.fullmatch(numbered[1]):
                # Every clip's frames may be called frame_1, but a clip's own name holds across folders.
                series[folder if numbered[1] in ("frame", "frames") else None, numbered[1]].append(index)
    for key, members in series.items():
        if SAYS_VIDEO.search(key[1]) or len(members) <= MOST_IN_SERIES * len(entries):
            yield from ((index, key) for index in members)


def _lookalikes(thumbnails: Pixels, anywhere: Likeness, in_a_row: Likeness) -> Pixels:
    """(n, 2) pairs of places whose thumbnails have the same colours in the same pattern."""
    total, height, width, _ = thumbnails.shape
    pixels = thumbnails.astype(np.float32)
    quarters = pixels.reshape(total, 2, height // 2, 2, width // 2, 3).mean(axis=(2, 4)).reshape(total, -1)
    _, near_in_colour = KDTree(quarters).query(quarters, min(NEIGHBOURS + 1, total), eps=1)
    places = np.arange(total)
    near_in_name = np.minimum(places[:, None] + np.arange(1, NEIGHBOURS + 1), total - 1)
    patterns = (pixels - pixels.mean(axis=(1, 2), keepdims=True)).reshape(total, -1)
    patterns /= np.linalg.norm(patterns, axis=1, keepdims=True) + 1e-6
    pairs = []
    for near, likeness in ((near_in_colour, anywhere), (near_in_name, in_a_row)):
        for others in near.T:
            alike = np.einsum("ij,ij->i", patterns, patterns[others]) >= likeness.correlation
            alike &= np.abs(pixels - pixels[others]).mean(axis=(1, 2, 3)) <= likeness.difference
            pairs.append(np.column_stack([places, others])[alike])
    return np.vstack(pairs)
