"""How to train. It loads no PyTorch, so that the command's help can read it."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from lowsky.core.bundle import Ace

AUGMENTATIONS = ("mosaic", "shift", "flip", "rotate", "zoom", "light", "ace", "noise", "turn")
SCHEDULES = ("cosine", "sgd", "plateau")
PRECISIONS = ("auto", "float32", "bfloat16")

Report = Callable[[str, float], None]  # is told what is being done, and the share of it that is done


@dataclass(frozen=True)
class Recipe:
    """None leaves a choice to the data, the network or the schedule."""

    arch: str | None = None
    width: float | None = None
    backbone: str | None = None  # timm/NAME
    backbone_weights: Path | None = None
    start: Path | None = None  # a bundle whose weights to start from
    freeze: float | None = None  # the share of the training that leaves the backbone as it is
    classes: tuple[str, ...] = ()
    hold_out: float = 0.2
    seed: int = 0

    minutes: float | None = None
    steps: int | None = None
    batch: int | None = None
    schedule: str = "cosine"
    rate: float | None = None
    backbone_rate: float = 1.0  # as a share of the rate
    precision: str = "auto"

    size: int | None = None
    fit: bool | None = None
    ground_cm: float | None = None  # of ground in a pixel of the pictures, for a patrol model
    anchors: int | None = None
    augment: tuple[str, ...] = AUGMENTATIONS[:-1]
    frames: int = 8000  # the most that a picture network takes from one data set's videos

    copies: int = 2  # worsened copies of each clip, for the region network
    pasted: int = 1  # times that each clip's things fly through another's scene, for the region network
    drawn: int = 2  # drawn clips for each clip, for the region network

    ace: Ace | None = None
    credits: tuple[str, ...] = ()
    cache: Path | None = None
