"""Takes a picture's tiles through preprocess and the detector, wherever that runs."""

from collections.abc import Callable, Iterable

from lowsky.core.bundle import Manifest
from lowsky.core.messages import Floats, Regions
from lowsky.preprocess.preprocess import Preprocess
from lowsky.preprocess.seams import Seams

type Answer = Callable[[Regions], Floats]


def search(lots: Iterable[Regions], size_wh: tuple[int, int], model: Manifest, answer: Answer) -> Floats:
    """The detector's row for each thing, the surest first."""
    seams, preprocess = Seams(size_wh, model), Preprocess(model.ace)
    for tiles in lots:
        seams.add(tiles, answer(preprocess.process(tiles)))
    return seams.merged()
