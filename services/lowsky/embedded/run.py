"""One run over several sources.

Each lane is a thread that takes sources one at a time, has them watched and writes the results. The caller's
thread only listens, so a KeyboardInterrupt can't land in the middle of a record.
"""

import atexit
from collections import Counter, deque
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from queue import Empty, Full, Queue
from threading import Event as Flag
from threading import Lock, Thread, current_thread
from typing import TYPE_CHECKING, Self

from lowsky.core.cores import usable_cores
from lowsky.core.errors import LowskyError
from lowsky.core.logs import logger
from lowsky.core.messages import Event
from lowsky.core.patrol import PatrolResult
from lowsky.embedded.output import Output
from lowsky.embedded.records import Job, News, Outcome
from lowsky.embedded.worker import Worker, WorkerDiedError

if TYPE_CHECKING:
    from lowsky.embedded.comparison import Sieve
    from lowsky.embedded.hub import Seat
    from lowsky.embedded.patrol import Patrol
    from lowsky.embedded.progress import Progress
    from lowsky.embedded.watch import Watcher

UNHEARD_NEWS = 256  # beyond this, a slow listener slows the sources
STOP_POLL_S = 0.1


class Run:
    """A context manager that yields news. Leaving it, however early, ends every source in order."""

    def __init__(
        self,
        jobs: list[Job],
        out: Path | None = None,
        stop: Flag | None = None,
        since: Path | None = None,
        tiles: str | None = None,
    ) -> None:
        sources = (source for job in jobs for source in job.sources)
        self.outcomes = {each.name: Outcome(each.name, each.live, photo=each.is_photo) for each in sources}
        self.error: LowskyError | None = None  # what ended the whole run, as opposed to one source
        self.report: Path | None = None
        self.patrol: PatrolResult | None = None  # once a patrol has ended
        self.changes: Counter[str | None] = Counter()  # of the events
        self._patrol = _patrol(jobs, since, tiles)
        self._jobs = jobs
        self._out = out
        self._output: Output | None = None
        self._since = since
        self._progress: Progress | None = None
        self._stop_wanted = stop or Flag()
        self._stop = Flag()
        self._news: Queue[News | None] = Queue(UNHEARD_NEWS)
        self._lanes: set[Thread] = set()
        self._counting = Lock()
        self._open_alerts: dict[str, Event] = {}  # by id

    def __enter__(self) -> Self:
        if self._out:
            self._claim(self._out)
        alone = [job for job in self._jobs if not job.site]
        files = deque(job for job in alone if not job.source.live)
        queues: list[tuple[deque[Job], Seat | None]] = [(deque([j]), None) for j in alone if j.source.live]
        queues += [(files, None)] * min(len(files), usable_cores())
        if len(alone) < len(self._jobs):
            from lowsky.embedded.hub import seat_cameras

            queues += seat_cameras([job for job in self._jobs if job.site])
        atexit.register(self._close)  # for a caller that keeps the run but stops listening
        for queue in queues:
            lane = Thread(target=self._lane, args=queue, name="lowsky lane", daemon=True)
            self._lanes.add(lane)
            lane.start()
        return self

    def __iter__(self) -> Iterator[News]:
        while self._lanes or not self._news.empty():
            if self._stop_wanted.is_set():
                self._stop.set()
            with suppress(Empty):
                if news := self._news.get(timeout=STOP_POLL_S):
                    yield news

    def __exit__(self, *_: object) -> None:
        self._close()

    @property
    def can_resume(self) -> bool:
        """Whether the same run, in the same folder, would go on from where this one has come to."""
        unfinished = any(each.status not in ("finished", "failed") for each in self.outcomes.values())
        return bool(self._progress and (unfinished or self.error))

    def _claim(self, out: Path) -> None:
        if (
            all(job.settings.profile == "patrol" and not job.source.live for job in self._jobs)
            and not out.is_file()
        ):
            from lowsky.embedded.progress import Progress

            self._progress = Progress(out, self._jobs, self._since)
            self._jobs = self._progress.jobs
        try:
            self._output = Output(out, list(self.outcomes.values()), self._jobs[0].model)
            if self._progress:
                self._progress.begin()
        except BaseException:
            if self._progress:
                self._progress.close(finished=False)
            raise

    def _close(self) -> None:
        self._stop.set()
        if current_thread() in self._lanes:  # the garbage collector can close a dropped run from any thread
            return
        deque(self, maxlen=0)  # lanes can't end while their news has nowhere to go
        atexit.unregister(self._close)
        output, self._output = self._output, None
        try:
            if output:
                self._write_up(output)
            elif self._patrol and not self.patrol:
                self.patrol = self._patrol.conclude()
        except LowskyError as error:
            self._abort(error)
        if output and self._progress:
            self._progress.close(finished=not self.can_resume)

    def _write_up(self, output: Output) -> None:
        output.finish(list(self.outcomes.values()), str(self.error) if self.error else None)
        output.write_maps()
        if patrol := self._patrol:
            earlier = patrol.earlier.folder if patrol.earlier else None
            self.patrol = output.write_patrol(patrol.conclude(), earlier)
            if self._jobs[0].evidence_in:
                self.report = output.write_patrol_report(patrol, self.patrol)
        elif self._jobs[0].evidence_in:
            self.report = output.write_report()

    def _lane(self, jobs: deque[Job], seat: Seat | None) -> None:
        try:
            while jobs and not self._stop.is_set():
                self._watch_until_crash(jobs, seat)
        except LowskyError as error:
            self._abort(error)
        except Exception as error:
            logger().exception("can't start watching")
            self._abort(LowskyError(f"can't start watching: {type(error).__name__}: {error}"))
        finally:
            if seat and (events := seat.leave()):
                self._publish(News(replace(self.outcomes[events[0].source], error=None), events=events))
            self._lanes.remove(current_thread())
            with suppress(Full):
                self._news.put_nowait(None)  # wakes the listener

    def _watch_until_crash(self, jobs: deque[Job], seat: Seat | None) -> None:
        with closing(self._new_watcher()) as watcher:
            for job in _taken_from(jobs, self._stop):
                sieve = self._patrol.sieve(job) if self._patrol else None
                record = partial(self._record, seat=seat, sieve=sieve)
                try:
                    watcher.watch(job, record, seat.begin(job) if seat else None)
                except LowskyError:
                    raise
                except WorkerDiedError as error:
                    self._record_crash(job, str(error), record)
                    return
                except Exception as error:
                    logger().exception("crashed", source=job.source.name)
                    self._record_crash(job, f"internal error ({type(error).__name__})", record)
                    return
                finally:
                    if sieve:
                        self._release(*sieve.close())

    def _new_watcher(self) -> Watcher | Worker:
        if len(self._jobs) > 1:
            return Worker(self._stop)
        from lowsky.embedded.watch import Watcher  # heavy, and not needed where workers do the watching

        return Watcher(self._jobs[0].model, self._stop)

    def _record(self, news: News, seat: Seat | None, sieve: Sieve | None) -> None:
        news = sieve.sift(news) if sieve else news
        source = news.outcome.source
        with self._counting:
            before = self.outcomes[source]
            alerts = before.alerts + len(news.alerts)
            self.outcomes[source] = replace(news.outcome, events=before.events, alerts=alerts)
            self._open_alerts.update((alert.id, alert) for alert in news.alerts)
            for event in news.events:
                self._open_alerts.pop(event.id, None)
        self._publish(replace(news, events=seat.settle(news)) if seat else news)

    def _release(self, alerts: list[Event], events: list[Event]) -> None:
        """What waited for the end of its flight."""
        with self._counting:
            for alert in alerts:
                self.outcomes[alert.source].alerts += 1
            for event in events:
                self._open_alerts.pop(event.id, None)
        if events:
            self._publish(News(replace(self.outcomes[events[0].source], error=None), [], alerts, events))

    def _publish(self, news: News) -> None:
        """A site's events may come with the news of any of its cameras."""
        with self._counting:
            for event in news.events:
                self.outcomes[event.source].events += not event.merged_into
                self.changes[event.change] += 1
            if self._patrol:
                self._patrol.looks += news.looks
        if self._output:
            try:
                self._output.append(news)
            except LowskyError as error:
                self._abort(error)
        self._news.put(news)

    def _record_crash(self, job: Job, cause: str, record: Callable[[News], None]) -> None:
        """An alert that went out stays on record, as it was when it was raised."""
        names = [source.name for source in job.sources]
        source = next((name for name in names if not self.outcomes[name].ended), names[-1])
        outcome = replace(self.outcomes[source], status="failed", error=f"{source}: {cause}")
        with self._counting:
            alerts = [alert for alert in self._open_alerts.values() if alert.source in names]
        record(News(outcome, events=alerts))

    def _abort(self, error: LowskyError) -> None:
        self.error = self.error or error
        self._stop.set()


def _patrol(jobs: list[Job], since: Path | None, tiles: str | None) -> Patrol | None:
    if any(job.settings.profile == "patrol" for job in jobs):
        from lowsky.embedded.patrol import Patrol

        return Patrol(jobs, since, tiles)
    if since or tiles:
        raise LowskyError(f"--{'since' if since else 'tiles'}: is only for a patrol; add --profile patrol")
    return None


def _taken_from(jobs: deque[Job], stop: Flag) -> Iterator[Job]:
    with suppress(IndexError):  # other lanes take from the same queue
        while not stop.is_set():
            yield jobs.popleft()
