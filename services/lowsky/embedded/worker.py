"""A Watcher in a process of its own: jobs go in on its stdin and news comes out on its stdout, as pickles.

It is a plain subprocess. multiprocessing would either fork a host that has threads, or import the host's
main script again.
"""

import os
import pickle
import signal
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from queue import SimpleQueue
from threading import Event as Flag
from threading import Lock, Thread
from typing import IO, cast

from lowsky.core.errors import LowskyError
from lowsky.core.messages import Update
from lowsky.embedded.records import Batch, Fuse, Job, News


class WorkerDiedError(Exception):
    pass


class Worker:
    """The run's end of the pipes."""

    def __init__(self, stop: Flag) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"OPENBLAS_NUM_THREADS": "1", "PYTHONPATH": os.pathsep.join(map(str, sys.path))},
            start_new_session=True,  # Ctrl-C reaches only the run, which then stops its workers in order
        )
        self._jobs = cast(IO[bytes], self._process.stdin)
        self._news = cast(IO[bytes], self._process.stdout)
        self._sending = Lock()
        Thread(target=self._relay, args=(stop,), daemon=True).start()

    def watch(self, job: Job, tell: Callable[[News], None], fuse: Fuse | None = None) -> None:
        self._send(job)
        while True:
            try:
                message = pickle.load(self._news)
            except EOFError, pickle.UnpicklingError:
                code = self._process.wait()
                cause = signal.strsignal(-code) if code < 0 else f"exit status {code}"
                raise WorkerDiedError(f"its worker process died ({cause})") from None
            if message is None:
                return
            if isinstance(message, LowskyError):
                raise message
            if fuse and isinstance(message, Batch):
                self._send(fuse(message))
            else:
                tell(message)

    def close(self) -> None:
        self._send(None)
        with self._sending, suppress(BrokenPipeError):
            self._jobs.close()
        self._news.close()
        self._process.wait()

    def _relay(self, stop: Flag) -> None:
        stop.wait()
        self._send(None)

    def _send(self, message: Job | list[Update] | None) -> None:
        # A dead worker shows when its news runs out.
        with self._sending, suppress(BrokenPipeError):
            if not self._jobs.closed:
                pickle.dump(message, self._jobs)
                self._jobs.flush()


def serve() -> None:
    """The worker's end. It sends None after each job, and stops when it gets None or the run is gone."""
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # service managers signal every process, not just the run
    channel = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # so that a library's print can't corrupt the news

    def tell(message: News | Batch | LowskyError | None) -> None:
        pickle.dump(message, channel)
        channel.flush()

    def fuse(batch: Batch) -> list[Update]:
        # Fusion has no use for the crops.
        tell(replace(batch, scans=[(replace(scan, regions=None), named) for scan, named in batch.scans]))
        if (updates := replies.get()) is None:
            raise BrokenPipeError
        return updates

    from lowsky.embedded.watch import Watcher  # heavy, and the run's own process never needs it

    stop = Flag()
    jobs: SimpleQueue[Job | None] = SimpleQueue()
    replies: SimpleQueue[list[Update] | None] = SimpleQueue()
    Thread(target=_listen, args=(jobs, replies, stop), daemon=True).start()
    watcher = None
    with suppress(BrokenPipeError):
        try:
            while job := jobs.get():
                watcher = watcher or Watcher(job.model, stop)
                watcher.watch(job, tell, fuse if job.site else None)
                tell(None)
        except LowskyError as error:
            tell(error)
    os._exit(0)  # everything is written, and unloading the libraries takes longer than a short clip


def _listen(jobs: SimpleQueue[Job | None], replies: SimpleQueue[list[Update] | None], stop: Flag) -> None:
    # Not sys.stdin: Python aborts on its way out when a thread holds that one's lock.
    with suppress(EOFError), os.fdopen(os.dup(0), "rb") as pipe:
        while True:
            message = pickle.load(pipe)
            if message is None:
                stop.set()
            if isinstance(message, list):
                replies.put(message)
            else:
                jobs.put(message)
    stop.set()
    jobs.put(None)
    replies.put(None)
