"""One run over several sources.

Each lane is a thread that takes sources one at a time, has them watched and writes the results. The caller's
thread only listens, so a KeyboardInterrupt can't land in the middle of a record.
"""

import atexit
from collections import deque
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path
from queue import Empty, Full, Queue
from threading import Event as Flag
from threading import Thread, current_thread
from typing import TYPE_CHECKING, Self

from lowsky.core.cores import usable_cores
from lowsky.core.errors import LowskyError
from lowsky.core.logs import logger
from lowsky.core.messages import Event
from lowsky.embedded.output import Output
from lowsky.embedded.records import Job, News, Outcome
from lowsky.embedded.worker import Worker, WorkerDiedError

if TYPE_CHECKING:
    from lowsky.embedded.watch import Watcher

UNHEARD_NEWS = 256  # beyond this, a slow listener slows the sources
STOP_POLL_S = 0.1


class Run:
    """A context manager that yields news. Leaving it, however early, ends every source in order."""

    def __init__(self, jobs: list[Job], out: Path | None = None, stop: Flag | None = None) -> None:
        self.outcomes = {job.source.name: Outcome(job.source.name, job.source.live) for job in jobs}
        self.error: LowskyError | None = None  # what ended the whole run, as opposed to one source
        self.report: Path | None = None
        self._jobs = jobs
        self._out = out
        self._output: Output | None = None
        self._stop_wanted = stop or Flag()
        self._stop = Flag()
        self._news: Queue[News | None] = Queue(UNHEARD_NEWS)
        self._lanes: set[Thread] = set()
        self._open_alerts: dict[str, dict[str, Event]] = {name: {} for name in self.outcomes}

    def __enter__(self) -> Self:
        if self._out:
            self._output = Output(self._out, list(self.outcomes.values()), self._jobs[0].model)
        files = deque(job for job in self._jobs if not job.source.live)
        queues = [deque([job]) for job in self._jobs if job.source.live]
        queues += [files] * min(len(files), usable_cores())
        atexit.register(self._close)  # for a caller that keeps the run but stops listening
        for jobs in queues:
            lane = Thread(target=self._lane, args=(jobs,), name="lowsky lane", daemon=True)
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

    def _close(self) -> None:
        self._stop.set()
        if current_thread() in self._lanes:  # the garbage collector can close a dropped run from any thread
            return
        deque(self, maxlen=0)  # lanes can't end while their news has nowhere to go
        atexit.unregister(self._close)
        output, self._output = self._output, None
        if not output:
            return
        try:
            output.finish(list(self.outcomes.values()), str(self.error) if self.error else None)
            if self._jobs[0].evidence_in:
                self.report = output.write_report()
        except LowskyError as error:
            self._abort(error)

    def _lane(self, jobs: deque[Job]) -> None:
        try:
            while jobs and not self._stop.is_set():
                self._watch_until_crash(jobs)
        except LowskyError as error:
            self._abort(error)
        except Exception as error:
            logger().exception("can't start watching")
            self._abort(LowskyError(f"can't start watching: {type(error).__name__}: {error}"))
        finally:
            self._lanes.remove(current_thread())
            with suppress(Full):
                self._news.put_nowait(None)  # wakes the listener

    def _watch_until_crash(self, jobs: deque[Job]) -> None:
        with closing(self._new_watcher()) as watcher:
            for job in _taken_from(jobs, self._stop):
                try:
                    watcher.watch(job, self._record)
                except LowskyError:
                    raise
                except WorkerDiedError as error:
                    self._record_crash(job, str(error))
                    return
                except Exception as error:
                    logger().exception("crashed", source=job.source.name)
                    self._record_crash(job, f"internal error ({type(error).__name__})")
                    return

    def _new_watcher(self) -> "Watcher | Worker":
        if len(self._jobs) > 1:
            return Worker(self._stop)
        from lowsky.embedded.watch import Watcher  # heavy, and not needed where workers do the watching

        return Watcher(self._jobs[0].model, self._stop)

    def _record(self, news: News) -> None:
        source = news.outcome.source
        self.outcomes[source] = news.outcome
        open_alerts = self._open_alerts[source]
        open_alerts.update((alert.id, alert) for alert in news.alerts)
        for event in news.events:
            open_alerts.pop(event.id, None)
        if self._output:
            try:
                self._output.append(news)
            except LowskyError as error:
                self._abort(error)
        self._news.put(news)

    def _record_crash(self, job: Job, cause: str) -> None:
        """An alert that went out stays on record, as it was when it was raised."""
        source = job.source.name
        last, alerts = self.outcomes[source], list(self._open_alerts[source].values())
        outcome = replace(last, status="failed", error=f"{source}: {cause}", events=last.events + len(alerts))
        self._record(News(outcome, events=alerts))

    def _abort(self, error: LowskyError) -> None:
        self.error = self.error or error
        self._stop.set()


def _taken_from(jobs: deque[Job], stop: Flag) -> Iterator[Job]:
    with suppress(IndexError):  # other lanes take from the same queue
        while not stop.is_set():
            yield jobs.popleft()
