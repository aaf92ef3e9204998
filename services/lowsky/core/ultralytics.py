"""What an ONNX file that Ultralytics exported says of itself."""

import ast
from collections import Counter
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from lowsky.core.errors import LowskyError
from lowsky.core.onnx import open_session
from lowsky.core.wording import printable

LEAST_SCORE = 0.25  # Ultralytics' own default
SURE_SCORE = 0.5
LONGEST_ENTRY = 1_000_000  # characters


class Export(NamedTuple):
    classes: tuple[str, ...]
    input: dict[str, int]  # as in a manifest
    credits: tuple[str, ...]


def read_export(path: Path) -> Export:
    if path.suffix.lower() != ".onnx":
        raise LowskyError(
            f"{path}: a model is a bundle's folder or an .onnx file; "
            "for a model from Ultralytics, run `yolo export format=onnx` on it"
        )
    status = path.stat()
    return _read(path, status.st_size, status.st_mtime_ns)


@lru_cache(64)
def _read(path: Path, *_edition: int) -> Export:
    session = open_session(path, only_to_read=True)
    said, inputs = session.get_modelmeta().custom_metadata_map, session.get_inputs()
    if not {"task", "names", "imgsz", "stride"} <= said.keys():
        raise LowskyError(
            f"{path}: has no metadata from Ultralytics (task, names, imgsz, stride), "
            "so its classes and its output's layout are unknown; of a lowsky bundle, name the folder"
        )
    if said["task"] != "detect":
        raise LowskyError(f"{path}: is for the task {said['task'][:40]!r}, and lowsky runs only 'detect'")
    if "rtdetr" in (said.get("head", "") + said.get("description", "")).lower().replace("-", ""):
        raise LowskyError(f"{path}: is RT-DETR, and lowsky reads only YOLO's outputs")
    if len(inputs) != 1 or len(inputs[0].shape) != 4 or inputs[0].shape[1] not in (1, 3):
        raise LowskyError(f"{path}: should take one input, of pictures with 1 or 3 channels")
    try:
        classes = _classes(_literal(said["names"]))
        size = inputs[0].shape[2:]
        is_fixed = all(isinstance(side, int) for side in size)
        height, width = map(int, size if is_fixed else _literal(said["imgsz"]))
        taken = {"size": max(height, width), "stride": int(_literal(said["stride"])), "fit": 1}
    except LookupError, MemoryError, RecursionError, SyntaxError, TypeError, ValueError:
        raise LowskyError(f"{path}: the names, imgsz or stride in its metadata can't be read") from None
    credits = tuple(printable(said[key]) for key in ("description", "license") if said.get(key))
    return Export(classes, taken | ({"height": height, "width": width} if is_fixed else {}), credits)


def _literal(text: str) -> Any:
    """The entries are Python's own spelling of lists and dicts. This runs no code."""
    return ast.literal_eval(text[:LONGEST_ENTRY])


def _classes(names: Any) -> tuple[str, ...]:
    """Two classes of one name, as ImageNet's cranes, are told apart by their numbers."""
    if not isinstance(names, dict | list):
        raise TypeError
    listed = [printable(str(names[number])) for number in range(len(names))]
    uses = Counter(listed)
    return tuple(name if uses[name] == 1 else f"{name} {number}" for number, name in enumerate(listed))
