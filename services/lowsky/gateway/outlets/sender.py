"""One outlet's thread. It sends the oldest alert until the receiver has it."""

import random
import threading
import time
from dataclasses import dataclass

from prometheus_client import Counter

from lowsky.bus.connection import Bus, BusError
from lowsky.bus.outbox import Outbox, Waiting
from lowsky.bus.worker import bury
from lowsky.core.logs import logger
from lowsky.core.outlet_settings import Outlet
from lowsky.core.site import Site
from lowsky.gateway.outlets.delivery import deliver
from lowsky.gateway.outlets.failures import RejectedError, UndeliveredError
from lowsky.gateway.outlets.message import alert_message

IDLE_S = 0.5
FIRST_RETRY_S, LONGEST_RETRY_S = 0.5, 10.0
GIVE_UP_S = 86_400.0
SENT = Counter("lowsky_outlet_sent", "Alerts that an outlet's receiver took.", ["outlet"])
FAILURES = Counter("lowsky_outlet_failures", "Tries at sending an alert that failed.", ["outlet"])


@dataclass
class _Oldest:
    """How it has gone with the oldest alert."""

    place: bytes = b""
    outlet: Outlet | None = None  # the settings that it was tried with
    retry_s: float = 0.0
    rejected_since: float | None = None
    tried_through: bytes = b""  # the last of the later alerts that was tried in its stead


class Sender(threading.Thread):
    def __init__(self, bus: Bus, outlet: Outlet, site: Site) -> None:
        super().__init__(name=f"outlet {outlet.name}", daemon=True)
        self.outlet, self.outbox = outlet, Outbox(bus, outlet.name)
        self._bus, self._site = bus, site
        self._sent, self._failures = SENT.labels(outlet.name), FAILURES.labels(outlet.name)
        self._woken = threading.Event()
        self._closing = False
        self._oldest = _Oldest()
        self._complaint = ""

    def follow(self, outlet: Outlet, site: Site) -> None:
        before, self.outlet, self._site = self.outlet, outlet, site
        if outlet != before:
            self._woken.set()

    def close(self) -> None:
        """A delivery that is under way may finish."""
        self._closing = True
        self._woken.set()

    def run(self) -> None:
        while not self._closing:
            try:
                pause_s = self._take_turn()
            except BusError:
                pause_s = IDLE_S
            if self._woken.wait(pause_s):
                self._woken.clear()

    def _take_turn(self) -> float:
        """Returns how long to pause."""
        if (alert := self.outbox.first(wait_s=IDLE_S)) is None:
            return 0
        if self._closing or not self.outbox.is_held():
            return IDLE_S
        if (self._oldest.place, self._oldest.outlet) != (alert.place, self.outlet):
            self._oldest = _Oldest(alert.place, self.outlet, tried_through=alert.place)
        oldest, failure = self._oldest, self._send(alert)
        if isinstance(failure, RejectedError):
            failure = self._get_past(alert, failure)
        else:
            oldest.rejected_since = None
        if failure is None:
            return 0
        oldest.retry_s = min(2 * oldest.retry_s or FIRST_RETRY_S, LONGEST_RETRY_S)
        return max(oldest.retry_s * random.uniform(0.8, 1), failure.wait_s)

    def _get_past(self, alert: Waiting, rejection: RejectedError) -> UndeliveredError | None:
        """A wrong secret gets every alert rejected, so one is blamed only when another is taken."""
        self._oldest.rejected_since = since = self._oldest.rejected_since or time.monotonic()
        lasted_s = time.monotonic() - since
        if lasted_s < rejection.patience_s or not (self._send_a_later(alert) or lasted_s > GIVE_UP_S):
            return rejection
        if isinstance(failure := self._send(alert), RejectedError):  # the receiver may just have recovered
            self._set_aside(alert, str(failure))
            return None
        return failure

    def _send_a_later(self, alert: Waiting) -> bool:
        """Each in turn, since the next may be as bad."""
        later = self.outbox.first(self._oldest.tried_through) or self.outbox.first(alert.place)
        if later is None:
            return False
        self._oldest.tried_through = later.place
        return self._send(later) is None

    def _send(self, alert: Waiting) -> UndeliveredError | None:
        failure: UndeliveredError | None
        try:
            message = alert_message(alert.event, alert.is_escalation, self._site)
        except Exception as error:  # such as a pushed time beyond the calendar
            failure = RejectedError(f"the alert can't be put into words ({type(error).__name__})", 0)
        else:
            failure = deliver(self.outlet, message)
        self._report(failure)
        if failure is None:
            self.outbox.remove(alert)
        return failure

    def _set_aside(self, alert: Waiting, cause: str) -> None:
        reason = f"outlet {self.outlet.name} gave up on event {alert.event.id}: {cause}"
        bury(self._bus, "outlets", alert.event.SerializeToString(), reason, alert.event.feed)
        self.outbox.remove(alert)

    def _report(self, failure: UndeliveredError | None) -> None:
        (self._failures if failure else self._sent).inc()
        before, self._complaint = self._complaint, str(failure or "")
        if failure and self._complaint != before:
            logger().warning("an outlet can't deliver", outlet=self.outlet.name, cause=self._complaint)
        elif before and not failure:
            logger().info("an outlet delivers again", outlet=self.outlet.name)
