"""Takes the photos of one flight through the stages."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from threading import Event as Flag

from lowsky.archive.portraits import Portraits
from lowsky.core.errors import SourceError
from lowsky.core.framing import time_between
from lowsky.core.messages import Footprint, Update
from lowsky.detector.detector import Detector
from lowsky.embedded.album import news_of, outcome_of
from lowsky.embedded.notebook import Notebook, Searched
from lowsky.embedded.records import Job, Look, News
from lowsky.embedded.searching import look_at, search_scan
from lowsky.fusion.survey import Survey
from lowsky.gate.patrol import PatrolGate
from lowsky.telemetry.flight import Flight
from lowsky.video.sources import Source
from lowsky.video.still import Still

KEPT = 6  # photos that stay decoded, as the overlap check reads them ahead of their turn


class FlightAlbum:
    """A photo that can't be read costs only its own result."""

    def __init__(self, job: Job, detector: Detector, notebook: Notebook) -> None:
        self._job, self._detector, self._notebook = job, detector, notebook
        self._gate = PatrolGate(job.settings, detector.manifest)
        self._survey = Survey(job.source.name, job.settings, detector.manifest)
        self._flight = Flight([source.addresses[0] for source in job.sources], job.settings, self._read)
        self._names: dict[Path, str] = {}  # of this photo and the next few
        self._stills: dict[Path, Still] = {}  # of those
        self._portraits = Portraits(job.evidence_in, close_ups=True)
        self._time = -1.0
        self._last_clock: float | None = None

    def watch(self, tell: Callable[[News], None], stop: Flag) -> None:
        for number, source in enumerate(self._job.sources):
            error = None
            try:
                update, look = self._look(number, source)
            except SourceError as failure:
                error, update = failure, Update(0.0)
                look = Look(source.name, 0, max(self._time, 0), None, None, Footprint(flaw="unreadable"))
            if is_last := stop.is_set() or source is self._job.sources[-1]:
                update.closed.extend(self._survey.finish().closed)
            tell(replace(news_of(outcome_of(source, error), update, self._portraits), looks=[look]))
            if is_last:
                return

    def _look(self, number: int, source: Source) -> tuple[Update, Look]:
        self._names = {
            Path(each.addresses[0]): each.name for each in self._job.sources[number : number + KEPT]
        }
        self._stills = {path: still for path, still in self._stills.items() if path in self._names}
        path = Path(source.addresses[0])
        searched = self._notebook.recall(number, lambda: self._search(number, path))
        scan = searched.scan
        self._time, self._last_clock = scan.time, searched.clock
        update = self._survey.process(scan, searched.detections)
        self._portraits.see(source.name, lambda: self._read(path).bgr(), update)
        return update, replace(look_at(source.name, scan, self._job.settings.camera), frame=0)

    def _read(self, path: Path) -> Still:
        still = self._stills.get(path) or Still.read(path, self._names.get(path))
        if path in self._names:
            self._stills[path] = still
        return still

    def _search(self, number: int, path: Path) -> Searched:
        still, photo = self._read(path), self._flight.photo(path)
        time = self._time + time_between(self._last_clock, photo.clock)
        scan = self._gate.look(number, time, still, photo.utc, photo.pose)
        return Searched(scan, search_scan(scan, self._detector), photo.clock)
