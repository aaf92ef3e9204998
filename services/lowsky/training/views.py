"""Pictures decoded once into a file, so that a training step only has to cut its crops."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path
from threading import Lock

import cv2
import numpy as np
from numpy.typing import NDArray

from lowsky.core.cores import usable_cores
from lowsky.core.messages import Floats, Pixels
from lowsky.models.box_loss import CUT_OFF
from lowsky.training.data import Sample, pictures
from lowsky.training.options import Report

FORMAT = 1
UNWANTED = -2  # the class of a labelled thing that is to be learned as background
MOSTLY = 0.6  # with less of its area in view, a thing is cut off
LURES = 24
RANDOM_WINDOWS = 2000  # on all the large pictures together, and at most four on each
MOST_THREADS = 16

type Row = list[object]  # of the index: a view's offset, shape, boxes, classes and lures


@dataclass(frozen=True)
class View:
    """A picture, or a window on a large one."""

    pixels: Pixels
    boxes_xywh: Floats
    classes: NDArray[np.int64]
    lures_xy: Floats  # corners and specks: the background that is most easily taken for a target
    source: int = 0  # which data set it is from


def views_of(samples: list[Sample], side: int, fit: bool, cache: Path, report: Report) -> list[View]:
    """Pictures larger than `side` are scaled to fit it, or else cut into windows of it."""
    if not samples:
        return []
    key = fingerprint(samples, FORMAT, side, fit)
    index, store = cache / f"{key}.json", cache / f"{key}.pixels"
    if not index.exists():
        cache.mkdir(parents=True, exist_ok=True)
        rows = _decode(samples, side, fit, store, report)
        draft = index.with_suffix(".draft")
        draft.write_text(json.dumps(rows))
        draft.replace(index)
    stored = np.asarray(np.memmap(store, np.uint8, "r"))
    return [
        View(
            stored[offset : offset + np.prod(shape)].reshape(shape),
            np.array(boxes, np.float32).reshape(-1, 4),
            np.array(classes, np.int64),
            np.array(lures, np.float32).reshape(-1, 2),
        )
        for offset, shape, boxes, classes, lures in json.loads(index.read_bytes())
    ]


def _decode(samples: list[Sample], side: int, fit: bool, store: Path, report: Report) -> list[Row]:
    """Several files at once. The rows are in the files' order, wherever their pixels came to lie."""
    by_file = defaultdict(list)
    for sample in samples:
        by_file[sample.path].append(sample)
    at_random, writing = min(RANDOM_WINDOWS / len(samples), 4), Lock()

    def stored(view: View) -> Row:
        lists = [part.tolist() for part in (view.boxes_xywh, view.classes, _lures(view))]
        with writing:
            offset = file.tell()
            file.write(np.ascontiguousarray(view.pixels).data)
        return [offset, view.pixels.shape, *lists]

    def rows_of(number: int, in_file: list[Sample]) -> list[Row]:
        rows: list[Row] = []
        rng = np.random.default_rng(number)
        for sample, picture in pictures(in_file):
            boxes = np.concatenate([sample.boxes_xywh, sample.ignored_xywh])
            classes = np.concatenate([sample.classes, np.full(len(sample.ignored_xywh), CUT_OFF)])
            whole = View(picture, boxes, classes, np.empty((0, 2), np.float32))
            rows += map(stored, [_fitted(whole, side)] if fit else _windows(whole, side, at_random, rng))
        return rows

    decoded: list[Row] = []
    with store.open("wb") as file, ThreadPoolExecutor(min(usable_cores(), MOST_THREADS)) as pool:
        for done, rows in enumerate(pool.map(rows_of, count(), by_file.values()), 1):
            decoded += rows
            report("Decoding pictures", done / len(by_file))
    return decoded


def fingerprint(samples: list[Sample], *settings: object) -> str:
    """It changes when a picture, a label or a setting does."""
    digest = hashlib.sha256(repr(settings).encode())
    for path in dict.fromkeys(sample.path for sample in samples):
        status = path.stat()
        digest.update(repr((path.resolve(), status.st_size, status.st_mtime_ns)).encode())
    for sample in samples:
        labels = (sample.boxes_xywh, sample.classes, sample.ignored_xywh)
        digest.update(repr(sample.frame).encode() + b"".join(part.tobytes() for part in labels))
    return digest.hexdigest()[:16]


def within(
    boxes_xywh: Floats, classes: NDArray[np.int64], side_wh: tuple[int, int]
) -> tuple[Floats, NDArray[np.int64]]:
    """The boxes that reach into a picture of this size, cut to it."""
    starts = np.maximum(boxes_xywh[:, :2], 0)
    ends = boxes_xywh[:, :2] + boxes_xywh[:, 2:]
    cut_ends = np.minimum(ends, np.array(side_wh, np.float32))
    sizes = np.maximum(cut_ends - starts, 0)
    seen = sizes[:, 0] * sizes[:, 1] / (boxes_xywh[:, 2] * boxes_xywh[:, 3])
    classes = np.where((seen < MOSTLY) & (classes != UNWANTED), CUT_OFF, classes)
    return np.concatenate([starts, sizes], 1)[seen > 0], classes[seen > 0]


def _fitted(view: View, side: int) -> View:
    height, width = view.pixels.shape[:2]
    scale = side / max(height, width)
    size = max(round(width * scale), 1), max(round(height * scale), 1)
    pixels = cv2.resize(view.pixels, size, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR)
    return replace(view, pixels=pixels, boxes_xywh=view.boxes_xywh * np.float32(scale))


def _windows(view: View, side: int, at_random: float, rng: np.random.Generator) -> Iterator[View]:
    """Windows that between them hold every box, and on average `at_random` more, taken anywhere."""
    size = np.array(view.pixels.shape[1::-1])
    if size.max() <= 1.25 * side:
        yield view
        return
    window = np.minimum(size, side)
    starts, ends = view.boxes_xywh[:, :2], view.boxes_xywh[:, :2] + view.boxes_xywh[:, 2:]
    waiting = np.ones(len(starts), bool)
    corners = []
    while waiting.any():
        first = waiting.argmax()
        room = window - view.boxes_xywh[first, 2:]
        slack = np.maximum(room, 0) / 4
        centre = (starts[first] + ends[first]) / 2 + rng.uniform(-slack, slack)
        corners.append(np.clip(centre - window / 2, 0, size - window).astype(int))
        waiting &= ((starts < corners[-1]) | (ends > corners[-1] + window)).any(1)
        waiting[first] = False
    more = max(int(at_random + rng.random()), 0 if corners else 1)
    for left, top in [*corners, *rng.integers(0, size - window + 1, (more, 2))]:
        moved = view.boxes_xywh - np.array([left, top, 0, 0], np.float32)
        pixels = view.pixels[top : top + window[1], left : left + window[0]]
        yield View(pixels, *within(moved, view.classes, tuple(window)), view.lures_xy)


def _lures(view: View) -> Floats:
    grey = cv2.pyrDown(cv2.cvtColor(view.pixels, cv2.COLOR_BGR2GRAY))
    corners = cv2.goodFeaturesToTrack(grey, LURES, 0.005, 12)
    return np.empty((0, 2), np.float32) if corners is None else np.asarray(2 * corners.reshape(-1, 2))
