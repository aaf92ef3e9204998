"""The Python API."""

import os
from collections.abc import Callable, Generator, Iterable
from pathlib import Path
from threading import Event as Flag

from lowsky.core.errors import SourceError
from lowsky.core.messages import Event
from lowsky.core.settings import Settings
from lowsky.embedded.plan import plan
from lowsky.embedded.records import DetectionRecord
from lowsky.embedded.run import Run

Name = str | os.PathLike[str]


def detect(
    sources: Name | Iterable[Name],
    *,
    out: Name | None = None,
    config: Name | Settings | None = None,
    model: Name | None = None,
    evidence: bool = True,
    on_alert: Callable[[Event], object] | None = None,
    on_detection: Callable[[DetectionRecord], object] | None = None,
    stop: Flag | None = None,
) -> Generator[Event, None, None]:
    """Watch the sources, and yield each event when it is over.

    Nothing runs until the loop starts. Leaving the loop stops every source and completes the files in `out`.

    Args:
        sources: A video file, a folder of them, a stream's URL or a camera; or several of these.
        out: A folder for the records, the evidence and the report. Without it, nothing is written.
        config: A site's YAML file, or the settings for every source.
        model: A model bundle to use in place of the shipped one.
        evidence: False leaves out clips, snapshots and the report.
        on_alert: Called as soon as an alert is raised, while its event is still going on.
        on_detection: Called for each tracked object in each frame. Both run in the caller's thread.
        stop: Set it, from any thread, to end the run. The events that were still open are then yielded.

    Raises:
        SourceError: Some sources could not be read to their end. Raised last, after the others have run.
        LowskyError: The settings, the model or the output folder can't be used.
    """
    names = [sources] if isinstance(sources, str | os.PathLike) else sources
    folder = None if out is None else Path(out)
    jobs = plan(
        [os.fspath(name) for name in names],
        Path(config) if isinstance(config, str | os.PathLike) else config,
        None if model is None else Path(model),
        folder if evidence else None,
    )
    with Run(jobs, folder, stop) as run:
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
