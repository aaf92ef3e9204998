"""The Python API."""

import os
from collections.abc import Callable, Generator, Iterable
from pathlib import Path
from threading import Event as Flag
from typing import Any

from lowsky.core.errors import SourceError
from lowsky.core.messages import Event
from lowsky.core.patrol import PatrolResult
from lowsky.core.settings import Profile, Settings
from lowsky.embedded.plan import Options, plan
from lowsky.embedded.records import DetectionRecord
from lowsky.embedded.run import Run

type Name = str | os.PathLike[str]


class Results(Generator[Event]):
    """A generator of a run's events, which also keeps what is known only at the end."""

    def __init__(self, events: Generator[Event], started: list[Run]) -> None:
        # The generator doesn't refer back to this object, so dropping this ends the run at once.
        self._events, self._started = events, started

    @property
    def patrol(self) -> PatrolResult | None:
        """Once a patrol has ended: the stretches that it didn't see, and the findings that are absent."""
        return self._started[0].patrol if self._started else None

    def send(self, value: None) -> Event:
        return self._events.send(value)

    def throw(self, *error: Any) -> Event:
        return self._events.throw(*error)


def detect(
    sources: Name | Iterable[Name],
    *,
    out: Name | None = None,
    profile: Profile | None = None,
    config: Name | Settings | None = None,
    model: Name | None = None,
    route: Name | None = None,
    dem: Name | None = None,
    since: Name | None = None,
    tiles: str | None = None,
    evidence: bool = True,
    on_alert: Callable[[Event], object] | None = None,
    on_detection: Callable[[DetectionRecord], object] | None = None,
    stop: Flag | None = None,
) -> Results:
    """Watch the sources, and yield each event when it is over.

    Nothing runs until the loop starts. Leaving the loop stops every source and completes the files in `out`.

    Args:
        sources: A video file or a picture, a folder of them, a stream's URL or a camera; or several of these.
        out: A folder for the records, the evidence and the report. Without it, nothing is written.
        profile: "sky", the default, for things that fly, or "patrol" for things on the ground.
        config: A site's YAML file, or the settings for every source.
        model: A model bundle or an Ultralytics .onnx file, to use in place of the shipped one.
        route: A line to measure distance and chainage against.
        dem: A terrain model, as a GeoTIFF.
        since: An earlier patrol's `out`. Each event's `change` is then "new" or "still there".
        tiles: A tile server for the patrol report's map, as "https://host/{z}/{x}/{y}.png".
        evidence: False leaves out clips, snapshots and the report.
        on_alert: Called as soon as an alert is raised, while its event is still going on.
        on_detection: Called for each tracked object in each frame. Both run in the caller's thread.
        stop: Set it, from any thread, to end the run. The events that were still open are then yielded.

    Returns:
        A generator. After a patrol, its `patrol` has the `unseen` stretches and the `absent` findings.

    Raises:
        SourceError: Some sources could not be read to their end. Raised last, after the others have run.
        LowskyError: The settings, the model, `since` or the output folder can't be used.
    """
    started: list[Run] = []

    def events() -> Generator[Event]:
        names = [sources] if isinstance(sources, str | os.PathLike) else sources
        folder = None if out is None else Path(out)
        jobs = plan(
            [os.fspath(name) for name in names],
            Path(config) if isinstance(config, str | os.PathLike) else config,
            None if model is None else Path(model),
            folder if evidence else None,
            Options(profile, None if route is None else Path(route), None if dem is None else Path(dem)),
        )
        with Run(jobs, folder, stop, None if since is None else Path(since), tiles) as run:
            started.append(run)
            for news in run:
                if on_detection:
                    for detection in news.detections:
                        on_detection(detection)
                if on_alert:
                    for alert in news.alerts:
                        on_alert(alert)
                yield from news.events
        if run.error:
            raise run.error
        if failures := [outcome.error for outcome in run.outcomes.values() if outcome.error]:
            raise SourceError("\n".join(failures))

    return Results(events(), started)
