"""Keeps a sender for each of the site's outlets, and renews their leases while they wait on receivers."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress

from prometheus_client import Gauge

from lowsky.bus.connection import Bus, BusError
from lowsky.bus.outbox import MOST_WAITING, declare_outlets
from lowsky.core.errors import LowskyError
from lowsky.core.logs import logger
from lowsky.core.outlet_settings import Outlet
from lowsky.core.site import Site
from lowsky.gateway.outlets.delivery import check_files
from lowsky.gateway.outlets.sender import FAILURES, SENT, Sender

TICK_S = 1.0
GRACE_S = 2.0
BACKLOG = Gauge("lowsky_outlet_backlog_alerts", "Alerts that an outlet has yet to deliver.", ["outlet"])


class Outlets:
    def __init__(self, bus: Bus, site: Callable[[], Site]) -> None:
        """Raises if a secret's or a certificate's file is bad."""
        for outlet in site().alerting.outlets:
            check_files(outlet)
        self._bus, self._site = bus, site
        self._senders: dict[str, Sender] = {}
        self._leaving: list[Sender] = []
        self._full: set[str] = set()
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._run, name="outlets", daemon=True)

    def start(self) -> None:
        """Call it before any feed starts, since only an outlet that Redis knows of is given alerts."""
        self._tick()
        self._thread.start()

    def close(self) -> None:
        self._closed.set()
        self._thread.join()
        senders, deadline = [*self._senders.values(), *self._leaving], time.monotonic() + GRACE_S
        for sender in senders:
            sender.close()
        for sender in senders:
            sender.join(max(deadline - time.monotonic(), 0))
            if not sender.is_alive():  # or else its lease runs out
                sender.outbox.release()

    def _run(self) -> None:
        while not self._closed.wait(TICK_S):
            self._tick()

    def _tick(self) -> None:
        site = self._site()
        wanted = {outlet.name: outlet for outlet in site.alerting.outlets}
        for name in self._senders.keys() - wanted.keys():
            self._dismiss(name)
        for outlet in wanted.values():
            self._follow(outlet, site)
        with suppress(BusError):  # the gateway logs that
            for name in declare_outlets(self._bus, site.alerting.outlets):
                logger().info("a removed outlet is forgotten, with any alerts that it had left", outlet=name)
            self._keep_leases()
            for name, sender in self._senders.items():
                self._measure(name, sender.outbox.count())

    def _follow(self, outlet: Outlet, site: Site) -> None:
        sender = self._senders.get(outlet.name)
        if sender is None or sender.outlet != outlet:
            try:
                check_files(outlet)
            except LowskyError as error:
                logger().error("alerts will wait until this is mended", problem=str(error))
        if sender and sender.is_alive():
            sender.follow(outlet, site)
        else:
            self._senders[outlet.name] = Sender(self._bus, outlet, site)
            self._senders[outlet.name].start()

    def _dismiss(self, name: str) -> None:
        self._leaving.append(sender := self._senders.pop(name))
        sender.close()
        self._full.discard(name)
        for metric in (BACKLOG, SENT, FAILURES):
            metric.remove(name)

    def _keep_leases(self) -> None:
        for sender in [each for each in self._leaving if not each.is_alive()]:
            self._leaving.remove(sender)
            sender.outbox.release()
        for sender in [*self._leaving, *self._senders.values()]:
            sender.outbox.hold()

    def _measure(self, name: str, waiting: int) -> None:
        BACKLOG.labels(name).set(waiting)
        if waiting < MOST_WAITING:
            self._full.discard(name)
        elif name not in self._full:
            self._full.add(name)
            logger().error("an outlet's queue is full, so new alerts push out its oldest", outlet=name)
