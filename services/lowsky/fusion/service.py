"""Fusion as a service: a session for each feed that it leases, and a crew for each site."""

import math
import time
import traceback
from collections.abc import Callable
from functools import partial
from threading import Event as Flag

from google.protobuf.message import DecodeError

from lowsky.bus.connection import Bus, BusError, written_utc
from lowsky.bus.feeds import FeedRegistry
from lowsky.bus.leases import RENEW_S, FencedError, Lease, Leases
from lowsky.bus.parcels import Entry, Parcels, in_step
from lowsky.bus.worker import bury, keep_working
from lowsky.core.deployment import Deployment
from lowsky.core.errors import LowskyError
from lowsky.fusion.crew import Crew
from lowsky.fusion.order import LIVE_PATIENCE_S
from lowsky.fusion.session import Session
from lowsky.monitor.lag import LAG
from lowsky.v1.bus_pb2 import Parcel

STEPS = 120  # frames of a site's recordings in one go, so that live feeds and the leases get their turn


def serve(deployment: Deployment, stop: Flag) -> None:
    bus = Bus(deployment)
    leases = Leases(bus, "fusion")
    keep_working(lambda: Worker(deployment, bus, leases).work(stop), stop)
    leases.leave()


class Worker:
    def __init__(self, deployment: Deployment, bus: Bus, leases: Leases) -> None:
        self._deployment, self._bus, self._leases = deployment, bus, leases
        self._parcels = Parcels(bus)
        self._sessions: dict[str, Session] = {}
        self._reported = 0.0
        self._is_behind = False

    def work(self, stop: Flag) -> None:
        FeedRegistry(self._bus).check_format()
        while not stop.is_set():
            if self._leases.due:
                self.follow_leases()
            if self._sessions:
                self.read(0.25)
            else:
                stop.wait(RENEW_S)
            if time.monotonic() - self._reported >= 1:
                self.report()

    def report(self) -> None:
        self._reported = time.monotonic()
        running = [s for s in self._sessions.values() if not s.ended and not s.crew.fenced]
        self._leases.report((s.lease, s.tally.report()) for s in running)

    def follow_leases(self) -> None:
        self._leases.renew(uid for uid, session in self._sessions.items() if session.run.finite)
        for uid, session in list(self._sessions.items()):
            if session.lease.lost or session.crew.fenced or session.crew.name != session.lease.record.site:
                del self._sessions[uid]
                session.crew.leave(session)
                session.tally.close()
        for uid, lease in self._leases.held.items():  # a site's all first, since their events may be joined
            if uid not in self._sessions:
                self._sessions[uid] = Session(
                    self._bus, self._crew(lease), lease, self._deployment.models_dir
                )
        for uid, session in self._sessions.items():
            self._guarded(session, session.tidy)
            if session.crew.fenced:
                continue
            if session.ended:
                self._parcels.delete(uid)
            elif session.run.finite and not session.order.has_gap:
                self._parcels.trim(uid, session.cursor)

    def _crew(self, lease: Lease) -> Crew:
        name = lease.record.site
        known = (session.crew for session in self._sessions.values() if name and session.crew.name == name)
        return next(known, None) or Crew(self._leases, name)

    def read(self, wait_s: float) -> None:
        waiting = [session for session in self._sessions.values() if session.order.has_gap]
        reads = self._parcels.read(
            {uid: s.cursor for uid, s in self._sessions.items()}, 0 if waiting or self._is_behind else wait_s
        )
        if waiting and not reads:
            time.sleep(LIVE_PATIENCE_S / 5)  # Redis's own time-outs are too coarse to wait by
        by_crew: dict[Crew, list[list[Entry]]] = {}
        for uid, entries in reads.items():
            by_crew.setdefault(self._sessions[uid].crew, []).append(entries)
        oldest = min((written_utc(entries[0].cursor) for entries in reads.values()), default=None)
        LAG.labels("parcels").set(time.time() - oldest if oldest else 0)
        # A worker that is catching up must see a site's cameras side by side, or it couldn't triangulate.
        for entry in (entry for crew_reads in by_crew.values() for entry in in_step(crew_reads)):
            session = self._sessions[entry.uid]
            session.cursor = entry.cursor
            self._guarded(session, partial(_take, session, entry.message), entry.message)
        for session in waiting:
            self._guarded(session, partial(session.advance, time.monotonic()))
        crews = {session.crew for session in self._sessions.values() if session.is_waiting}
        self._is_behind = True in [self._play(crew) for crew in crews]

    def _play(self, crew: Crew) -> bool:
        """Fuses a site's recordings as far as all of them have come, and says whether it stopped short."""
        for _ in range(STEPS):
            if crew.fenced or not (session := self._sessions[crew.whose_turn()]).is_waiting:
                return False
            self._guarded(session, session.step)
        return True

    def _guarded(self, session: Session, work: Callable[[], None], message: bytes = b"") -> None:
        if session.crew.fenced:
            return
        try:
            try:
                work()
            except BusError, FencedError:
                raise
            except DecodeError as error:
                bury(self._bus, "fusion", message, repr(error), session.lease.record.feed.id)
            except LowskyError as error:
                session.fail(str(error))
            except Exception as error:  # one feed's fault must not reach the others
                place = traceback.extract_tb(error.__traceback__)[-1]
                reason = f"{error!r} in {place.name}, line {place.lineno}"
                bury(self._bus, "fusion", message, reason, session.lease.record.feed.id)
                session.crew.start_afresh()
                session.fail(f"fusion failed ({error!r})")
        except FencedError:
            session.crew.fenced = True


def _take(session: Session, message: bytes) -> None:
    session.add(Parcel.FromString(message))
    session.advance(-math.inf)  # a missing parcel may be further on in this read
