"""How pictures are shown to a model of patches or boxes. The stages that cut and read them must agree."""

import math

from lowsky.core.bundle import Manifest

CANDIDATE_SIDE = 128  # of a crop for a model of boxes. YOLO26 has too few cells for its 300 boxes in less.
LOOK_S = 1.0  # between a patrol's looks at a video, when nothing tells how fast the ground moves

# For a model with a ground resolution:
USUAL_GROUND_M = 0.125  # stands in where no model states one
THING_PX = (20, 200)  # the longer side of the things that it learned
STRUCTURE = "structure"  # it learned larger ones of these too, and other things may stand in their boxes
HEIGHT_DOUBT = 2.0  # a height from take-off may be out by this factor either way, on a hill
LEAST_HEIGHT_M = 15.0  # and a lower one than this, by any factor


def crop_side(model: Manifest) -> int:
    """Of the square that is cut around a candidate."""
    if model.kind == "patch":
        return model.input["size"]
    side = round_up(CANDIDATE_SIDE, model.input["stride"])
    return min(side, *model.fixed_wh) if model.fixed_wh else side


def sheet_grid(model: Manifest) -> tuple[int, int] | None:
    """The columns and rows of crops that fill the input of a network that takes only one size."""
    if not model.fixed_wh:
        return None
    return model.fixed_wh[0] // crop_side(model), model.fixed_wh[1] // crop_side(model)


def time_between(earlier_clock: float | None, clock: float | None) -> float:
    """Of two photos in a row. Time passes in a flight, even if the clock is missing or jumps back."""
    return max(clock - earlier_clock if clock and earlier_clock else 0, 1)


def round_up(length: float, stride: int) -> int:
    return max(math.ceil(round(length) / stride), 1) * stride
