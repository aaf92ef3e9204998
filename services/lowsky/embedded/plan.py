"""Turns what the user asked for into jobs."""

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from lowsky.core.errors import LowskyError
from lowsky.core.logs import logger
from lowsky.core.settings import MapSettings, Profile, Settings
from lowsky.embedded.records import Job
from lowsky.video.sources import Source, find_sources
from lowsky.video.urls import public_name


@dataclass(frozen=True)
class Options:
    """Settings that are given beside the site's file, and win over it."""

    profile: Profile | None = None
    route: Path | None = None
    dem: Path | None = None

    def over(self, settings: Settings) -> Settings:
        route = str(self.route.absolute()) if self.route else settings.map.route
        dem = str(self.dem.absolute()) if self.dem else settings.map.dem
        maps = replace(settings.map, route=route, dem=dem)
        return replace(settings, profile=self.profile or settings.profile, map=maps)


def plan(
    names: Sequence[str],
    config: Path | Settings | None,
    model: Path | None,
    evidence_in: Path | None,
    options: Options,
) -> list[Job]:
    sources = find_sources(names)
    if not sources:
        raise LowskyError("no source was given")
    jobs = [
        Job(source, options.over(settings), model, evidence_in)
        for source, settings in zip(sources, _settings(sources, config), strict=True)
    ]
    for settings in {job.settings.to_json(): job.settings for job in jobs}.values():
        if settings.rules or settings.map != MapSettings():
            from lowsky.fusion.atlas import Atlas

            Atlas(settings)  # a bad map stops the run before it has claimed its folder
    return _with_flights(_with_sites(jobs))


def _settings(sources: list[Source], config: Path | Settings | None) -> list[Settings]:
    if not isinstance(config, Path):
        return [config or Settings()] * len(sources)

    from lowsky.core.site import load_site  # the validator is slow to load

    site = load_site(config, public_name)
    for pattern in site.unmatched(source.name for source in sources):
        logger().warning("override matches no source of this run", config=str(config), override=pattern)
    return [site.settings_for(source.name) for source in sources]


def _with_sites(jobs: list[Job]) -> list[Job]:
    """Marks the videos that share their site with another camera."""
    sited = [j if j.source.is_photo else replace(j, site=j.settings.site_name(j.source.live)) for j in jobs]
    cameras = {(job.site, job.source.live, job.camera) for job in sited if job.site}
    counts: Counter[tuple[str | None, bool]] = Counter((site, live) for site, live, _ in cameras)
    shared = [job if counts[job.site, job.source.live] > 1 else replace(job, site=None) for job in sited]
    for job in shared:
        if job.site and not job.source.live and not job.settings.camera.start:
            raise LowskyError(
                f"{job.source.name}: camera.start is needed to fuse a recording with those of other cameras; "
                "give them all the same one if they began together"
            )
    return shared


def _with_flights(jobs: list[Job]) -> list[Job]:
    """A patrol's photos become one job, if they have the same settings."""
    groups: dict[Hashable, list[Job]] = {}
    for job in jobs:
        surveyed = job.source.is_photo and job.settings.profile == "patrol"
        groups.setdefault(job.settings.to_json() if surveyed else job.source, []).append(job)
    return [replace(group[0], flight=tuple(job.source for job in group)) for group in groups.values()]
