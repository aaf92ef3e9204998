"""Takes sources through every stage."""

from collections.abc import Callable
from pathlib import Path
from threading import Event as Flag

import cv2

from lowsky.archive.archive import Archive
from lowsky.core.errors import LowskyError, SourceError
from lowsky.core.messages import Update
from lowsky.decoder.decoder import Decoder
from lowsky.detector.detector import Detector
from lowsky.embedded.analysis import Analysis
from lowsky.embedded.journal import Journal
from lowsky.embedded.records import Job, News, Outcome


class Watcher:
    """Watches sources one after another, in this process, with the model loaded once."""

    def __init__(self, model: Path | None, stop: Flag) -> None:
        self._detector = Detector(model)
        self._stop = stop
        self._disk_error: OSError | None = None
        # On work this small, OpenCV's pool burns more time waiting than it saves.
        self._host_threads = cv2.getNumThreads()
        cv2.setNumThreads(1)

    def watch(self, job: Job, tell: Callable[[News], None]) -> None:
        """A source that can't be read ends in news that says so. LowskyError means that no source can run."""
        outcome = Outcome(job.source.name, job.source.live, "running")
        journal = Journal(outcome, tell)
        try:
            self._read(job, journal)
            outcome.status = "stopped" if self._disk_error or self._stop.is_set() else "finished"
        except SourceError as error:
            outcome.status, outcome.error = "failed", str(error)
        journal.send()
        if self._disk_error:
            raise LowskyError(f"{self._disk_error.filename}: can't write: {self._disk_error.strerror}")

    def close(self) -> None:
        if self._host_threads != 1:  # it is 1 when another run had already changed it
            cv2.setNumThreads(self._host_threads)

    def _read(self, job: Job, journal: Journal) -> None:
        analysis = Analysis(job.source.name, job.settings, self._detector, job.source.live)
        failure = None
        with Decoder(job.source, stop=self._stop) as decoder:
            journal.outcome.frame_count = decoder.frame_count
            journal.outcome.live &= decoder.frame_count is None  # an HTTP address may turn out to be a file
            archive = Archive(job.evidence_in, decoder.footage) if job.evidence_in else None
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
