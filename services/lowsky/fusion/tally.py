"""Counts one feed's frames, and reports them with its last error."""

import time

from prometheus_client import Counter

from lowsky.bus import feeds
from lowsky.bus.connection import Command
from lowsky.fusion import counts
from lowsky.monitor.meter import Meter
from lowsky.v1.bus_pb2 import FeedRecord, Parcel, Progress

PROCESSED = Counter("lowsky_frames_processed", "Frames that went through every stage.", ["feed"])
SHED = Counter("lowsky_frames_shed", "Live frames that any stage dropped.", ["feed"])
PHOTO_ERRORS = 20


class Tally:
    def __init__(self, record: FeedRecord, saved: Progress) -> None:
        self.processed = Meter(PROCESSED, record.feed.id, saved.processed)
        self.error = ""
        self.unread, self._photo_errors = saved.photos_unread, saved.photo_errors[:]
        self._record = record
        self._shed = Meter(SHED, record.feed.id, saved.shed)
        self._counted = saved.time
        self._index: int | None = None  # of the last frame that came
        self._camera_fault = saved.camera_fault
        counts.begin_feed(record.feed.id)

    def begin_run(self) -> None:
        self._index = None

    def begin_file(self) -> None:
        self.processed.total, self.unread, self._photo_errors = 0, 0, []

    def note_unread(self, error: str) -> None:
        self.error, self.unread = error, self.unread + 1
        self._photo_errors = [*self._photo_errors, error][:PHOTO_ERRORS]

    def count(self, parcel: Parcel, watched: bool = True) -> None:
        """Frames are numbered before any stage sheds, so the missing numbers are all that was shed."""
        self._camera_fault = parcel.camera_fault
        stamps = [s.stamp for s in parcel.scans if parcel.run.finite or s.stamp.time > self._counted]
        if stamps:
            first = stamps[0].index if self._index is None else self._index + 1
            processed = len(stamps) if watched else 0
            self.processed.add(processed)
            self._shed.add(max(stamps[-1].index + 1 - first - processed, 0))
            self._index, self._counted = stamps[-1].index, stamps[-1].time

    def report(self) -> list[Command]:
        progress = Progress(
            processed=self.processed.total,
            shed=self._shed.total,
            processed_fps=self.processed.rate(),
            shed_fps=self._shed.rate(),
            time=self._counted,
            utc=time.time(),
            photos_unread=self.unread,
            photo_errors=self._photo_errors,
            camera_fault=self._camera_fault,
        )
        error, self.error = self.error, ""
        said = feeds.note(self._record.uid, "progress", progress.SerializeToString())
        return [said, feeds.note_error(self._record.uid, error)] if error else [said]

    def close(self) -> None:
        PROCESSED.remove(self._record.feed.id)
        SHED.remove(self._record.feed.id)
        counts.end_feed(self._record.feed.id)
