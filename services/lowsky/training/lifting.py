"""Lifts a labelled thing out of real video, as its difference from what lies behind it."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from lowsky.core.messages import Floats, Frame, Pixels
from lowsky.gate.camera import CameraMotion, slide_of
from lowsky.gate.pyramid import Pyramid
from lowsky.sketch.scene import Label

MARGIN = 3  # pixels around a box
MOST_CLUTTER = 0.22  # along a box's edge, as a share of the thing's contrast
LEAST_CONTRAST = 8  # grey levels


@dataclass(frozen=True)
class Lifted:
    """A thing in one frame."""

    label: Label  # where a camera that stood still would have seen it
    corner: complex  # of `difference`, likewise
    difference: Floats
    is_clean: bool  # false where trees, roofs or the picture's edge came with it


def lift(frame: Frame, label: Label, pan: complex = 0j) -> Lifted | None:
    x, y, width, height = label.box
    left, top = max(int(x) - MARGIN, 0), max(int(y) - MARGIN, 0)
    patch = frame.luma[top : max(int(y + height) + MARGIN, 0), left : max(int(x + width) + MARGIN, 0)]
    if min(patch.shape) < 4 * MARGIN:
        return None
    difference = patch - _behind(patch)
    strength = np.abs(difference)
    rim = np.concatenate([strength[0], strength[-1], strength[:, 0], strength[:, -1]])
    contrast, grain = float(strength.max()), float(rim.mean())
    # What is no stronger than the rim is noise or cloud, and would show as a box that follows the thing.
    difference *= ((strength - 1 - 1.5 * grain) / (1 + 2 * grain)).clip(0, 1)
    rows, columns = (np.minimum(np.minimum(n, n[::-1]) / MARGIN, 1) for n in map(np.arange, patch.shape))
    difference *= rows[:, None] * columns
    is_clean = contrast >= LEAST_CONTRAST and float(rim.max()) <= MOST_CLUTTER * contrast
    steadied = Label(label.name, (x - pan.real, y - pan.imag, width, height))
    return Lifted(steadied, complex(left, top) - pan, difference, is_clean)


def with_pans(frames: Iterator[Frame], first: int, last: int, every: int) -> Iterator[tuple[Frame, complex]]:
    """Some of the frames, each with how far the scene has slid across the picture since the first."""
    camera, pan = CameraMotion(), 0j
    for frame in itertools.islice(frames, first, last, every):
        motion = camera.measure(Pyramid.of(frame.luma, frame.time))
        if motion is not None:
            pan += complex(*slide_of(motion, frame.luma))
        yield frame, pan


def _behind(patch: Pixels) -> Floats:
    """The smooth surface that meets the patch's four edges. It costs a tenth of OpenCV's inpainting."""
    smooth = cv2.blur(cv2.medianBlur(np.ascontiguousarray(patch), 3).astype(np.float32), (3, 3))
    down, across = (np.linspace(0, 1, side, dtype=np.float32) for side in patch.shape)
    between_rows = smooth[0] + down[:, None] * (smooth[-1] - smooth[0])
    rest = smooth - between_rows
    return np.asarray(between_rows + rest[:, :1] + across * (rest[:, -1:] - rest[:, :1]))
