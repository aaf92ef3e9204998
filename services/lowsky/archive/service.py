"""The archive as a service: a clerk for each feed that it leases, and a keeper of the bucket."""

import shutil
import threading
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from threading import Event as Flag

import cv2
from prometheus_client import Gauge

from lowsky.archive.clerk import MOST_WAITING, Clerk
from lowsky.archive.desk import Workplace
from lowsky.archive.keeper import Keeper
from lowsky.bus.connection import Bus, written_utc
from lowsky.bus.events import EventIndex
from lowsky.bus.feeds import FeedRegistry
from lowsky.bus.leases import RENEW_S, Leases
from lowsky.bus.log import Log
from lowsky.bus.worker import keep_working
from lowsky.core.deployment import Deployment
from lowsky.core.errors import LowskyError
from lowsky.monitor.lag import LAG
from lowsky.store.bucket import Bucket
from lowsky.store.records import Records
from lowsky.video.networks import Networks

BACKLOG = Gauge("lowsky_archive_backlog_events", "Events whose evidence is not complete yet.")


def serve(deployment: Deployment, stop: Flag) -> None:
    deployment.require("spool_dir")
    cv2.setNumThreads(1)
    bus, bucket = Bus(deployment), Bucket(deployment)
    spool = Path(deployment.spool_dir or "") / "archive"
    spool.mkdir(parents=True, exist_ok=True)
    place = Workplace(bus, bucket, Leases(bus, "archive"), Networks(deployment.allowed_networks), spool)
    keeper = Keeper(EventIndex(bus), Records(bucket), deployment.retention_days)
    keeping = threading.Thread(target=keep_working, args=(lambda: keeper.work(stop), stop), daemon=True)
    keeping.start()
    service = _Service(place, keeping)
    keep_working(lambda: service.work(stop), stop)
    place.leases.leave()


class _Service:
    def __init__(self, place: Workplace, keeping: threading.Thread) -> None:
        self._place, self._keeping = place, keeping
        self._log = Log(place.bus)
        self._clerks: dict[str, Clerk] = {}

    def work(self, stop: Flag) -> None:
        for clerk in self._clerks.values():
            clerk.step(log_ended=False)  # footage is spooled even while the durable Redis is away
        FeedRegistry(self._place.bus).check_format()
        self._remove_leftovers()
        while not stop.is_set():
            self._follow_leases()
            cursors = {uid: c.cursor for uid, c in self._clerks.items() if len(c.waiting) < MOST_WAITING}
            written = self._log.still_written(list(cursors))  # first, so that no feed's last entry is missed
            entries = self._log.read(cursors)
            for uid, clerk in self._renewing(self._clerks.items()):
                if clerk.lease.lost:
                    continue
                for cursor, message in entries.get(uid, ()):
                    clerk.receive(cursor, message)
                clerk.step(log_ended=uid in cursors and uid not in written and uid not in entries)
            self._measure()
            if not stop.wait(RENEW_S) and not self._keeping.is_alive():
                raise LowskyError("the thread that writes manifests has failed")

    def _follow_leases(self) -> None:
        self._renew()
        for uid, clerk in self._renewing(self._clerks.items()):
            if (clerk.lease.lost or clerk.spent) and not clerk.busy:
                self._clerks.pop(uid).close()
        for uid, lease in self._renewing(self._place.leases.held.items()):
            if uid not in self._clerks and not lease.lost:
                self._clerks[uid] = Clerk(self._place, lease)

    def _renewing[T](self, feeds: Iterable[T]) -> Iterator[T]:
        """On a busy machine, a pass over many feeds could outlast their leases."""
        for feed in list(feeds):
            if self._place.leases.due:
                self._renew()
            yield feed

    def _renew(self) -> None:
        self._place.leases.renew(uid for uid, clerk in self._clerks.items() if clerk.has_work)

    def _remove_leftovers(self) -> None:
        folders = list(self._place.spool.iterdir())
        wanted = self._log.still_read()
        for folder in folders:
            if folder.name not in wanted:
                shutil.rmtree(folder, ignore_errors=True)

    def _measure(self) -> None:
        BACKLOG.set(sum(clerk.backlog for clerk in self._clerks.values()))
        oldest = [
            written_utc(first[1]) for clerk in self._clerks.values() for first in list(clerk.waiting)[:1]
        ]
        LAG.labels("log").set(time.time() - min(oldest) if oldest else 0)
