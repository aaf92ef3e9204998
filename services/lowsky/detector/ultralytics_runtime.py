"""Runs an ONNX file that Ultralytics exported, with the input and output of a bundle's network of boxes."""

from pathlib import Path

import cv2
import numpy as np

from lowsky.core.messages import Floats, Pixels
from lowsky.core.onnx import open_session

FINISHED_COLUMNS = 6  # left, top, right, bottom, score and class: YOLO26's end-to-end output, or nms=True


class UltralyticsRuntime:
    def __init__(self, path: Path, classes: int) -> None:
        self._session, self._classes = open_session(path), classes
        (taken,) = self._session.get_inputs()
        self._name, self._channels = taken.name, taken.shape[1]
        self._type = np.float16 if taken.type == "tensor(float16)" else np.float32
        # A file that was exported with dynamic=True and nms=True still has a largest batch.
        self._batch = taken.shape[0] if isinstance(taken.shape[0], int) else 1

    def __call__(self, pictures: Pixels, paths: None = None) -> Floats:
        firsts = range(0, len(pictures), self._batch)
        output: Floats = np.concatenate(
            [self._run(pictures[first : first + self._batch]) for first in firsts]
        )
        return self._finished(output) if output.shape[2] == FINISHED_COLUMNS else _raw(output)

    def _run(self, pictures: Pixels) -> Floats:
        planes = np.zeros((self._batch, self._channels, *pictures.shape[1:3]), np.float32)
        for place, bgr in zip(planes, pictures, strict=False):
            place[:] = cv2.split(bgr)[::-1] if self._channels == 3 else cv2.cvtColor(bgr, cv2.COLOR_BGR2GRAY)
        planes /= 255
        output = self._session.run(None, {self._name: planes.astype(self._type, copy=False)})[0]
        return np.asarray(output[: len(pictures)], np.float32)

    def _finished(self, output: Floats) -> Floats:
        starts, ends, scores, labels = np.split(output, [2, 4, 5], axis=2)
        chances = labels == np.arange(self._classes)
        return np.concatenate([(starts + ends) / 2, ends - starts, scores, chances], axis=2, dtype=np.float32)


def _raw(output: Floats) -> Floats:
    """It has a column for each cell, and no objectness: the best class's score stands for that."""
    boxes, scores = output[:, :4], output[:, 4:]
    best = scores.max(axis=1, keepdims=True)
    return np.concatenate([boxes, best, scores / np.maximum(best, 1e-30)], axis=1).transpose(0, 2, 1)
