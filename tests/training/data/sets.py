"""Writes small data sets."""

import json
import zlib

import cv2
import numpy as np

from lowsky.training.data import read_dataset

SIZE = (100, 50)
BOX = [10, 20, 30, 10]
YOLO_BOX = "0.25 0.5 0.3 0.2"


def scene(seed, size=SIZE):
    """A picture that looks like no other seed's."""
    blocks = np.random.default_rng(zlib.crc32(str(seed).encode())).integers(0, 256, (6, 6, 3), np.uint8)
    return cv2.resize(blocks, size, interpolation=cv2.INTER_NEAREST)


def write(root, files):
    """Text as it is, JSON for a dict, a picture for an array, and some new picture for None."""
    for name, content in files.items():
        path = root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if content is None or isinstance(content, np.ndarray):
            cv2.imwrite(str(path), scene(name) if content is None else content)
        else:
            path.write_bytes((content if isinstance(content, str) else json.dumps(content)).encode())
    return root


def read(root, files, name=""):
    return read_dataset(write(root, files) / name)


def labels(dataset, part="samples"):
    return {
        sample.path.name: [
            (dataset.classes[place], np.round(box, 2).tolist())
            for place, box in zip(sample.classes, sample.boxes_xywh.astype(float), strict=True)
        ]
        for sample in getattr(dataset, part)
    }


def coco(names=("a.jpg",), size=SIZE, **annotation):
    return {
        "images": [
            {"id": n, "file_name": name, "width": size[0], "height": size[1]} for n, name in enumerate(names)
        ],
        "categories": [{"id": 7, "name": "drone"}],
        "annotations": [{"id": 1, "image_id": 0, "category_id": 7, "bbox": BOX} | annotation],
    }


def voc(*more, name="a.jpg", size=SIZE, extra=""):
    things = "".join((voc_object(extra=extra), *more))
    sides = f"<width>{size[0]}</width><height>{size[1]}</height>"
    return f"<annotation><filename>{name}</filename><size>{sides}</size>{things}</annotation>"


def voc_object(name="drone", corners=(10, 20, 40, 30), extra=""):
    box = "<xmin>{}</xmin><ymin>{}</ymin><xmax>{}</xmax><ymax>{}</ymax>".format(*corners)
    return f"<object><name>{name}</name>{extra}<bndbox>{box}</bndbox></object>"
