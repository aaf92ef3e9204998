"""The detector stage."""

import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from lowsky.core.bundle import SHIPPED, Manifest
from lowsky.core.crops import CROP_PLANES, CROP_SIZE, LAYOUT, PATH_SHAPE
from lowsky.core.errors import LowskyError
from lowsky.core.framing import crop_side, sheet_grid
from lowsky.core.messages import Detection, Floats, Pixels, Regions, detections_of
from lowsky.core.wording import count
from lowsky.detector.boxes import BoxReader
from lowsky.detector.onnx_runtime import OnnxRuntime
from lowsky.detector.ultralytics_runtime import UltralyticsRuntime

# Takes crops, and for a region model their paths, to the network's output.
type Runtime = Callable[[Pixels, Any], Floats]


class Detector:
    """Names regions from any number of frames and feeds at once. No answer depends on another frame's."""

    def __init__(self, bundle: Path | None = None, runtime: Callable[[Path], Runtime] = OnnxRuntime) -> None:
        """`runtime` is for bundles. An ONNX file by itself always runs in ONNX Runtime."""
        bundle = bundle or SHIPPED
        model = self.manifest = Manifest.load(bundle)
        if model.kind == "region" and model.input != LAYOUT:
            raise LowskyError(f"{bundle}: the model takes {model.input}, and the gate cuts {LAYOUT}")
        self._run: Runtime = (
            UltralyticsRuntime(bundle, len(model.classes)) if bundle.is_file() else runtime(bundle)
        )
        self._boxes = BoxReader(model, lambda pictures: self._run(pictures, None))
        self._try_out(bundle)

    def process(self, batch: Sequence[Regions]) -> list[list[Detection]]:
        if not batch:
            return []
        return detections_of([regions.candidates for regions in batch], self.answer(Regions.joined(batch)))

    def answer(self, regions: Regions, least_score: float | None = None) -> Floats:
        """One row for each region: flying, each class, then the box in the picture's pixels.

        A tile gets many such rows, end to end, for preprocess.seams. `least_score` is for those.
        """
        if regions.tiled:
            least = self.manifest.thresholds.box if least_score is None else least_score
            rows = self._boxes.in_tiles(regions.crops, least)
        else:
            rows = self._name(regions)[:, None]
        boxes = rows[..., -4:]
        boxes *= regions.steps[:, None, None]
        boxes[..., :2] += regions.centres_xy[:, None] - boxes[..., 2:] / 2
        return rows.reshape(len(rows), -1)

    def check(self, regions: Regions) -> None:
        """Regions that came from another process may have been cut for another model of this name."""
        model, shape = self.manifest, regions.crops.shape[1:]
        if not regions.tiled:
            places = math.prod(sheet_grid(model) or [len(regions.slots)])
            fits = shape == _crop_shape(model) and int(regions.slots.max(initial=-1)) < places
        elif model.kind != "boxes" or shape[2:] != (3,):
            fits = False
        elif model.fixed_wh:
            fits = shape[1::-1] == model.fixed_wh
        else:
            fits = all(side and not side % model.input["stride"] for side in shape[:2])
        if not fits:
            raise LowskyError(f"crops of shape {shape} weren't cut for this {model.kind} model")

    def _name(self, regions: Regions) -> Floats:
        """Each box is a centre and a size, in crop pixels. Where the model gives none, the gate's stands."""
        if self.manifest.kind == "region":
            return self._run(regions.crops, regions.paths)
        rows = np.zeros((len(regions.crops), 5 + len(self.manifest.classes)), np.float32)
        rows[:, -2:] = regions.sizes_wh / regions.steps[:, None]
        if self.manifest.kind == "patch":
            chances = self._run(regions.crops, None)[:, 1:]
            rows[:, 0] = chances.sum(axis=1).clip(max=1)
            rows[:, 1:-4] = chances / np.maximum(rows[:, :1], 1e-30)
        else:
            self._boxes.on_candidates(regions, rows)
        return rows

    def _try_out(self, bundle: Path) -> None:
        model = self.manifest
        shape = (*model.fixed_wh[::-1], 3) if model.fixed_wh else _crop_shape(model)
        paths = np.zeros((1, *PATH_SHAPE), np.float32) if model.kind == "region" else None
        try:
            output = self._run(np.zeros((1, *shape), np.uint8), paths)
        except Exception as error:  # the runtimes' errors share no narrower base
            cause = " ".join(str(error).split())[:300]
            raise LowskyError(
                f"{bundle}: the network doesn't run as a {model.kind} model ({cause})"
            ) from None
        if output.ndim != (3 if model.kind == "boxes" else 2):
            raise LowskyError(f"{bundle}: an output of shape {output.shape} isn't a {model.kind} model's")
        given = output.shape[-1] - (1 if model.kind == "patch" else 5)
        if given != len(model.classes):
            named = count(len(model.classes), "class name")
            raise LowskyError(f"{bundle}: the network tells {given} classes, and the manifest has {named}")


def _crop_shape(model: Manifest) -> tuple[int, int, int]:
    if model.kind == "region":
        return CROP_PLANES, CROP_SIZE, CROP_SIZE
    return crop_side(model), crop_side(model), 3
