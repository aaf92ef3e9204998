"""Picks the fusion that suits a feed."""

from typing import TYPE_CHECKING

from lowsky.core.bundle import Manifest
from lowsky.core.settings import Settings
from lowsky.fusion.atlas import Atlas
from lowsky.fusion.fusion import Fusion
from lowsky.fusion.locator import See

if TYPE_CHECKING:
    from lowsky.fusion.survey import Survey

type AnyFusion = Fusion | Survey


def fusion_for(
    source: str, settings: Settings, model: Manifest, see: See | None = None, atlas: Atlas | None = None
) -> AnyFusion:
    if settings.profile == "sky":
        return Fusion(source, settings, model, see, atlas)
    from lowsky.fusion.survey import Survey

    return Survey(source, settings, model, atlas)
