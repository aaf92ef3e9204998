"""How often the region network sees each example, so that size and scene say little about the class."""

import numpy as np

from lowsky.core.messages import Floats
from lowsky.training.clips import CLASSES
from lowsky.training.examples import BACKGROUND, Examples

BACKGROUND_SHARE = 0.35
DRAWN_WEIGHT = 0.6  # of a drawn example, where a real one has 1
UNFILMED_WEIGHT = 0.4  # of a class that no real example shows
SIZE_STEPS_PX = (3.5, 5.5, 8.5, 14, 28)
KEPT_IMBALANCE = 0.4  # 0 would show each class equally often at every size, and 1 as often as it was filmed


def sampling_weights(real: Examples, drawn: Examples) -> Floats:
    """For the real examples and then the drawn ones. They add up to 1 if there is background too."""
    classes, sizes = np.concatenate([real.classes, drawn.classes]), np.concatenate([real.sizes, drawn.sizes])
    weights = np.concatenate([real.seconds, DRAWN_WEIGHT * drawn.seconds]).astype(float)
    things = classes != BACKGROUND
    weights[~things] *= BACKGROUND_SHARE / max(weights[~things].sum(), 1e-9)

    # Most specks that were filmed are birds, and a network that learns so never sees a distant drone.
    cells = classes[things], np.digitize(sizes[things], SIZE_STEPS_PX)
    filmed = np.full((len(CLASSES), len(SIZE_STEPS_PX) + 1), 1e-9)
    np.add.at(filmed, cells, weights[things])
    wanted = np.where(filmed > 1e-9, filmed**KEPT_IMBALANCE, 1e-9)
    wanted /= wanted.sum(axis=1, keepdims=True)
    wanted[~np.isin(np.arange(len(CLASSES)), real.classes)] *= UNFILMED_WEIGHT
    weights[things] *= (wanted / filmed)[cells]
    weights[things] *= (1 - BACKGROUND_SHARE) / max(weights[things].sum(), 1e-9)
    return weights
