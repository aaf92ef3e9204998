"""Fusion as a service: one session for each feed that it leases."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Event as Flag

from google.protobuf.message import DecodeError

from lowsky.bus.connection import Bus, BusError, written_utc
from lowsky.bus.feeds import FeedRegistry
from lowsky.bus.leases import RENEW_S, FencedError, Leases
from lowsky.bus.parcels import Parcels
from lowsky.bus.worker import bury, keep_working
from lowsky.core.deployment import Deployment
from lowsky.core.errors import LowskyError
from lowsky.fusion.order import LIVE_PATIENCE_S
from lowsky.fusion.session import PROCESSED, SHED, Session
from lowsky.monitor.lag import LAG
from lowsky.v1.bus_pb2 import Parcel


def serve(deployment: Deployment, stop: Flag) -> None:
    bus = Bus(deployment)
    leases = Leases(bus, "fusion")
    keep_working(lambda: _Service(deployment, bus, leases).work(stop), stop)
    leases.leave()


class _Service:
    def __init__(self, deployment: Deployment, bus: Bus, leases: Leases) -> None:
        self._deployment, self._bus, self._leases = deployment, bus, leases
        self._parcels = Parcels(bus)
        self._sessions: dict[str, Session] = {}
        self._reported = 0.0

    def work(self, stop: Flag) -> None:
        FeedRegistry(self._bus).check_format()
        while not stop.is_set():
            if self._leases.due:
                self._follow_leases()
            if self._sessions:
                self._read()
            else:
                stop.wait(RENEW_S)
            if time.monotonic() - self._reported >= 1:
                self._reported = time.monotonic()
                self._leases.report((s.lease, s.report()) for s in self._sessions.values() if not s.ended)

    def _follow_leases(self) -> None:
        self._leases.renew(uid for uid, session in self._sessions.items() if session.run.finite)
        for uid in [uid for uid, session in self._sessions.items() if session.lease.lost]:
            feed = self._sessions.pop(uid).lease.record.feed.id
            PROCESSED.remove(feed)
            SHED.remove(feed)
        for uid, lease in self._leases.held.items():
            if uid not in self._sessions:
                self._sessions[uid] = Session(self._bus, self._leases, lease, self._deployment.models_dir)
            with self._guard(session := self._sessions[uid]):
                session.tidy()
            if lease.lost:
                continue
            if session.ended:
                self._parcels.delete(uid)
            elif session.run.finite and not session.order.has_gap:
                self._parcels.trim(uid, session.cursor)

    def _read(self) -> None:
        waiting = [session for session in self._sessions.values() if session.order.has_gap]
        entries = self._parcels.read(
            {uid: s.cursor for uid, s in self._sessions.items()}, 0 if waiting else 0.25
        )
        if waiting and not entries:
            time.sleep(LIVE_PATIENCE_S / 5)  # Redis's own time-outs are too coarse to wait by
        LAG.labels("parcels").set(time.time() - written_utc(entries[0][1]) if entries else 0)
        for uid, cursor, message in entries:
            session = self._sessions[uid]
            session.cursor = cursor
            with self._guard(session, message):
                session.add(Parcel.FromString(message))
        for session in {*waiting, *(self._sessions[uid] for uid, _, _ in entries)}:
            with self._guard(session):
                session.advance(time.monotonic())

    @contextmanager
    def _guard(self, session: Session, message: bytes = b"") -> Iterator[None]:
        try:
            try:
                yield
            except (BusError, FencedError):
                raise
            except DecodeError as error:
                bury(self._bus, "fusion", message, repr(error), session.lease.record.feed.id)
            except LowskyError as error:
                session.fail(str(error))
            except Exception as error:  # one feed's fault must not reach the others
                bury(self._bus, "fusion", message, repr(error), session.lease.record.feed.id)
                session.fail(f"fusion failed ({error!r})")
        except FencedError:
            session.ended = session.lease.lost = True
