"""Takes sources through every stage."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from functools import cache, cached_property
from pathlib import Path
from threading import Event as Flag
from typing import TYPE_CHECKING

import cv2

from lowsky.archive.archive import Archive
from lowsky.core.bundle import model_for
from lowsky.core.cores import usable_cores
from lowsky.core.errors import LowskyError, SourceError
from lowsky.core.messages import Update
from lowsky.decoder.decoder import Decoder
from lowsky.detector.detector import Detector
from lowsky.embedded.analysis import Analysis
from lowsky.embedded.journal import Journal
from lowsky.embedded.notebook import Notebook
from lowsky.embedded.records import Fuse, Job, News, Outcome

if TYPE_CHECKING:
    from lowsky.embedded.finder import Finder

MOST_THREADS = 4  # of a decoder


class Watcher:
    """Watches sources one after another, in this process, with the model loaded once."""

    def __init__(self, model: Path | None, stop: Flag) -> None:
        self._model = model
        self._load = cache(Detector)
        self._stop = stop
        self._disk_error: OSError | None = None
        # On work this small, OpenCV's pool burns more time waiting than it saves.
        self._host_threads = cv2.getNumThreads()
        cv2.setNumThreads(1)

    def watch(self, job: Job, tell: Callable[[News], None], fuse: Fuse | None = None) -> None:
        """A source that can't be read ends in news that says so. LowskyError means that no source can run."""
        with closing(Notebook(job.notebook)) as notebook:
            if job.source.is_photo:
                self._look(job, tell, notebook)
            else:
                self._follow(job, tell, fuse, notebook)

    def _follow(self, job: Job, tell: Callable[[News], None], fuse: Fuse | None, notebook: Notebook) -> None:
        analysis = Analysis(
            job.source.name, job.settings, self._detector(job), job.source.live, fuse, notebook
        )
        outcome = Outcome(job.source.name, job.source.live, "running")
        journal = Journal(outcome, lambda news: tell(replace(news, looks=analysis.take_looks())))
        try:
            self._read(job, journal, analysis)
            outcome.status = "stopped" if self._disk_error or self._stop.is_set() else "finished"
        except SourceError as error:
            outcome.status, outcome.error = "failed", str(error)
        journal.send()
        if self._disk_error:
            raise LowskyError(f"{self._disk_error.filename}: can't write: {self._disk_error.strerror}")

    def close(self) -> None:
        if self._host_threads != 1:  # it is 1 when another run had already changed it
            cv2.setNumThreads(self._host_threads)

    def _detector(self, job: Job) -> Detector:
        return self._load(self._model or model_for(job.settings.profile))

    @cached_property
    def _finder(self) -> Finder:
        from lowsky.embedded.finder import Finder

        return Finder(self._model)

    def _look(self, job: Job, tell: Callable[[News], None], notebook: Notebook) -> None:
        from lowsky.embedded.album import look_at_sky  # video needs none of their libraries
        from lowsky.embedded.flown import FlightAlbum

        if job.settings.profile == "patrol":
            FlightAlbum(job, self._detector(job), notebook).watch(tell, self._stop)
        else:
            tell(look_at_sky(job, self._finder))

    def _read(self, job: Job, journal: Journal, analysis: Analysis) -> None:
        failure = None
        is_patrol = job.settings.profile == "patrol"
        # An aircraft's own 4K recording takes one core longer to decode than it took to fly.
        threads = min(usable_cores() + 1, MOST_THREADS) if is_patrol and not job.source.live else 1
        with Decoder(job.source, self._stop, threads, camera=job.settings.camera) as decoder:
            journal.outcome.frame_count = decoder.frame_count
            journal.outcome.live &= decoder.frame_count is None  # an HTTP address may turn out to be a file
            archive = Archive(job.evidence_in, decoder.footage, is_patrol) if job.evidence_in else None
            try:
                for frame in decoder:
                    journal.add_frame(frame.time, decoder.shed)
                    self._record(analysis.process(frame), journal, archive)
                    journal.send_if_due()
                    if self._disk_error:
                        break
            except SourceError as error:
                failure = error
            journal.end_frames()
            self._record(analysis.finish(), journal, archive)
            if archive:
                self._finish(archive, journal)
        if failure:
            raise failure

    def _record(self, updates: list[Update], journal: Journal, archive: Archive | None) -> None:
        for update in updates:
            journal.add_update(update)
            try:
                journal.add_events(archive.process(update) if archive else update.closed)
            except OSError as error:  # the archive keeps its events, and writes no more
                self._disk_error = error

    def _finish(self, archive: Archive, journal: Journal) -> None:
        try:
            journal.add_events(archive.finish())
        except OSError as error:
            self._disk_error = error
            journal.add_events(archive.finish())
