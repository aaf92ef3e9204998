"""The preprocess stage."""

from dataclasses import replace

from lowsky.core.bundle import Ace
from lowsky.core.messages import Regions
from lowsky.preprocess.ace import enhance


class Preprocess:
    """Prepares regions as a model's manifest asks. Training passes its regions through this too."""

    def __init__(self, ace: Ace | None) -> None:
        self._ace = ace

    def process(self, regions: Regions) -> Regions:
        return replace(regions, crops=enhance(regions.crops, self._ace)) if self._ace else regions
