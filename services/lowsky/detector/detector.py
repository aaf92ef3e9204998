"""The detector stage."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from lowsky.core.bundle import SHIPPED, Manifest
from lowsky.core.crops import CROP_PLANES, CROP_SIZE, LAYOUT, PATH_POINTS
from lowsky.core.errors import LowskyError
from lowsky.core.messages import Detection, Floats, Pixels, Regions, detections_of
from lowsky.core.wording import count
from lowsky.detector.onnx_runtime import OnnxRuntime

# Takes crops and paths to one row each: flying, each class, then the box's centre and size in crop pixels.
Runtime = Callable[[Pixels, Floats], Floats]


class Detector:
    """Names regions from any number of frames and feeds at once. No answer depends on the others."""

    def __init__(self, bundle: Path | None = None, runtime: Callable[[Path], Runtime] = OnnxRuntime) -> None:
        bundle = bundle or SHIPPED
        self.manifest = Manifest.load(bundle)
        if self.manifest.input != LAYOUT:
            raise LowskyError(f"{bundle}: the model takes {self.manifest.input}, and the gate cuts {LAYOUT}")
        self._run = runtime(bundle)
        blank = np.zeros((1, CROP_PLANES, CROP_SIZE, CROP_SIZE), np.uint8)
        given = self._run(blank, np.zeros((1, PATH_POINTS, 2), np.float32)).shape[1] - 5
        if given != len(self.manifest.classes):
            named = count(len(self.manifest.classes), "class name")
            raise LowskyError(f"{bundle}: the network tells {given} classes, and the manifest has {named}")

    def process(self, batch: Sequence[Regions]) -> list[list[Detection]]:
        if not batch:
            return []
        return detections_of([regions.candidates for regions in batch], self.answer(Regions.joined(batch)))

    def answer(self, regions: Regions) -> Floats:
        """One row for each region: flying, each class, then the box in the picture's pixels."""
        answers = self._run(regions.crops, regions.paths)
        boxes = answers[:, -4:]
        boxes *= regions.steps[:, None]
        boxes[:, :2] += regions.centres_xy - boxes[:, 2:] / 2
        return answers
