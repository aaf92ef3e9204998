"""Writes rendered pictures as a COCO data set."""

import json
import multiprocessing
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from lowsky.core.cores import usable_cores
from lowsky.core.errors import LowskyError
from lowsky.render.ground import Photo
from lowsky.render.mesh import Kind
from lowsky.render.scene import Mark
from lowsky.render.shoot import LABELS, PICTURES, SIDE, shoot
from lowsky.training.options import Report


@dataclass(frozen=True)
class Order:
    folder: Path
    pictures: int
    kinds: Sequence[Kind]
    sites: list[list[Photo]]
    seed: tuple[int, ...]
    haze: float | None = None


_order: Order  # of this worker. Kinds hold closures, so it comes by fork, not by pickle.


def orders(
    out: Path,
    counts: tuple[int, int],
    kinds: dict[str, Kind],
    sites: dict[str, list[Photo]],
    held_out: set[str],
    seed: int,
    haze: float | None,
) -> list[Order]:
    """For training and validation. Validation takes only what is held out, of the sites and of each label."""
    if strange := held_out - kinds.keys() - sites.keys():
        raise LowskyError(
            f"no site, mesh or shape is named {min(strange)!r}; there is {', '.join(sites | kinds)}"
        )
    held_labels = {kind.label for name, kind in kinds.items() if name in held_out}
    training = (
        [kind for name, kind in kinds.items() if name not in held_out],
        [site for name, site in sites.items() if name not in held_out],
    )
    validation = (
        [kind for name, kind in kinds.items() if name in held_out or kind.label not in held_labels],
        [site for name, site in sites.items() if name in held_out] or training[1],
    )
    parts = enumerate(zip(("train", "val"), counts, (training, validation), strict=True))
    return [Order(out / name, count, *stock, (seed, n), haze) for n, (name, count, stock) in parts if count]


def write_renders(order: Order, report: Report) -> None:
    """The pictures depend on the seed alone, not on the number of cores."""
    shoots = range(-(-order.pictures // PICTURES))
    images: list[dict[str, Any]] = []
    annotations: list[dict[str, Any]] = []
    fork = multiprocessing.get_context("fork")
    pool = ProcessPoolExecutor(usable_cores(), fork, _take, (order,))
    try:
        order.folder.mkdir(parents=True)
        for number, pictures in enumerate(pool.map(_shoot, shoots)):
            for name, marks in pictures:
                # A shoot's pictures show the same things, so they must stay on one side of a split.
                images.append(
                    {"id": len(images), "file_name": name, "width": SIDE, "height": SIDE, "video_id": number}
                )
                annotations += [_annotation(mark, images[-1]["id"]) for mark in marks]
            report(f"Rendering {order.folder}", len(images) / order.pictures)
        content = {
            "images": images,
            "annotations": [annotation | {"id": n} for n, annotation in enumerate(annotations, 1)],
            "categories": [{"id": n, "name": label} for n, label in enumerate(LABELS, 1)],
        }
        (order.folder / "labels.json").write_text(json.dumps(content))
    except OSError as error:
        raise LowskyError(f"{error.filename or order.folder}: can't write: {error.strerror}") from None
    finally:
        pool.shutdown(cancel_futures=True)


def _take(order: Order) -> None:
    global _order
    _order = order
    cv2.setNumThreads(0)


def _shoot(number: int) -> list[tuple[str, list[Mark]]]:
    rng = np.random.default_rng([*_order.seed, number])
    numbers = range(number * PICTURES, min((number + 1) * PICTURES, _order.pictures))
    written = []
    for n, (pixels, marks) in zip(numbers, shoot(_order.kinds, _order.sites, rng, _order.haze), strict=False):
        _, jpeg = cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(45, 97))])
        (_order.folder / f"{n:06}.jpg").write_bytes(jpeg.tobytes())
        written.append((f"{n:06}.jpg", marks))
    return written


def _annotation(mark: Mark, image: int) -> dict[str, Any]:
    box = [int(value) for value in mark.box]
    category = LABELS.index(mark.label) + 1
    return {
        "image_id": image,
        "category_id": category,
        "bbox": box,
        "area": box[2] * box[3],
        "iscrowd": int(mark.doubtful),
    }
