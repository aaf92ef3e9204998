"""What every format is read into."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from lowsky.core.messages import Floats

NO_BOXES = np.empty((0, 4), np.float32)
NO_CLASSES = np.empty(0, np.int64)


@dataclass(frozen=True, eq=False, slots=True)
class Sample:
    """A picture, or one frame of a clip. One without boxes holds no object."""

    path: Path
    frame: int | None  # None for a picture
    size_wh: tuple[int, int]  # as displayed
    boxes_xywh: Floats  # (n, 4), in pixels and within the picture
    classes: NDArray[np.int64]  # (n,), places in `Dataset.classes`
    group: str  # its clip or scene
    # Crowds and objects marked difficult, which count neither as objects nor as background.
    ignored_xywh: Floats = field(default_factory=lambda: NO_BOXES)


@dataclass(frozen=True)
class Dataset:
    """No sample is in two of the lists. A clip's frames are together and in order."""

    classes: tuple[str, ...]
    samples: list[Sample]
    held_out: list[Sample] = field(default_factory=list)  # the validation part, if the data declares one
    test: list[Sample] = field(default_factory=list)  # a part that it declares beside those two
    notes: tuple[str, ...] = ()  # what the user should know about how it was read
