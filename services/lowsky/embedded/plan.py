"""Turns what the user asked for into jobs."""

from collections.abc import Sequence
from pathlib import Path

from lowsky.core.errors import LowskyError
from lowsky.core.logs import logger
from lowsky.core.settings import Settings
from lowsky.embedded.records import Job
from lowsky.video.sources import find_sources
from lowsky.video.urls import public_name


def plan(
    names: Sequence[str], config: Path | Settings | None, model: Path | None, evidence_in: Path | None
) -> list[Job]:
    sources = find_sources(names)
    if not sources:
        raise LowskyError("no source was given")
    if not isinstance(config, Path):
        return [Job(source, config or Settings(), model, evidence_in) for source in sources]

    from lowsky.core.site import load_site  # the validator is slow to load

    site = load_site(config, public_name)
    for pattern in site.unmatched(source.name for source in sources):
        logger().warning("override matches no source of this run", config=str(config), override=pattern)
    return [Job(source, site.settings_for(source.name), model, evidence_in) for source in sources]
