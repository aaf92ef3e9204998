"""How often the region network sees each example, so that a thing's size says little about its class."""

import numpy as np

from lowsky.core.messages import Floats
from lowsky.training.clips import CLASSES
from lowsky.training.examples import BACKGROUND, Examples

BACKGROUND_SHARE = 0.35
SIZE_STEPS_PX = (3.5, 5.5, 8.5, 14, 28)
KEPT_IMBALANCE = 0.2  # 0 would show each class equally often at every size, and 1 as often as it was filmed


def sampling_weights(examples: Examples) -> Floats:
    """They add up to 1, if there are both things and background."""
    weights, things = examples.seconds.astype(float), examples.classes != BACKGROUND

    # Most specks that were filmed are birds, and a network that learns so never sees a distant drone.
    cells = examples.classes[things], np.digitize(examples.sizes[things], SIZE_STEPS_PX)
    filmed = np.zeros((len(CLASSES), len(SIZE_STEPS_PX) + 1))
    np.add.at(filmed, cells, weights[things])
    wanted = filmed**KEPT_IMBALANCE
    weights[things] *= wanted[cells] / filmed[cells] * filmed.sum(0)[cells[1]] / wanted.sum(0)[cells[1]]

    for part, share in ((things, 1 - BACKGROUND_SHARE), (~things, BACKGROUND_SHARE)):
        weights[part] = share * weights[part] / weights[part].sum()
    return weights
