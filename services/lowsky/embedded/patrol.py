"""What a patrol run adds to its events: how much of the route it saw, and what has changed."""

from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING

from lowsky.core.errors import LowskyError
from lowsky.core.patrol import Look, PatrolResult
from lowsky.embedded.records import Job
from lowsky.maps.loading import route_and_zones

if TYPE_CHECKING:
    from lowsky.embedded.comparison import Sieve


class Patrol:
    def __init__(self, jobs: list[Job], since: Path | None, tiles: str | None) -> None:
        """The first of the patrol's sources gives the map."""
        settings = next(job.settings for job in jobs if job.settings.profile == "patrol")
        try:
            self.map = replace(settings.map, tiles=tiles or settings.map.tiles)
        except ValueError as error:
            raise LowskyError(f"--{error}") from None
        self.route = route_and_zones(settings)[0]
        self.looks: list[Look] = []
        self._order = {source.name: at for at, source in enumerate(s for job in jobs for s in job.sources)}
        self._started = datetime.now(UTC).timestamp()
        self.earlier, self._comparison = None, None
        if since:
            from lowsky.embedded.comparison import Comparison
            from lowsky.embedded.earlier import read_earlier

            self.earlier = read_earlier(since)
            self._comparison = Comparison(self.earlier)

    def sieve(self, job: Job) -> Sieve | None:
        is_compared = job.settings.profile == "patrol"
        return self._comparison.sieve(job.source.live) if self._comparison and is_compared else None

    def conclude(self) -> PatrolResult:
        self.looks.sort(key=lambda look: self._order[look.source])  # flights were watched side by side
        flown = min((look.utc for look in self.looks if look.utc), default=self._started)
        result = PatrolResult(
            flown=datetime.fromtimestamp(flown, UTC).isoformat(timespec="seconds"),
            since=self.earlier.flown if self.earlier else None,
            corridor_m=self.map.corridor_m,
            route_m=None,
            unseen=[],
            absent=self._comparison.absent(self.looks) if self._comparison else [],
        )
        if not self.route:
            return result
        from lowsky.geo.coverage import unseen_stretches

        route_m, unseen = unseen_stretches(self.route, self.looks, self.map.corridor_m)
        return replace(result, route_m=round(route_m, 2), unseen=unseen)
