import threading

from lowsky.archive import service
from lowsky.archive.clerk import Clerk
from lowsky.bus import leases
from tests.bus.feeds import add_feed


def test_leases_are_renewed_in_the_midst_of_a_slow_pass(deployment, bus, monkeypatch):
    uids, stop, steps = {add_feed(bus, name) for name in "abc"}, threading.Event(), []

    def step_that_outlasts_the_lease(clerk, log_ended):
        steps.append((clerk.lease.uid, bus.durable.zcount("lowsky:workers:archive", 1, "inf"), log_ended))
        bus.durable.zadd("lowsky:workers:archive", {clerk.lease.holder.split()[0]: 0})
        stop.set()

    monkeypatch.setattr(leases, "RENEW_S", 0)
    monkeypatch.setattr(Clerk, "step", step_that_outlasts_the_lease)
    monkeypatch.setattr(service.cv2, "setNumThreads", lambda _: None)
    service.serve(deployment, stop)
    assert sorted(steps) == [(uid, 1, False) for uid in sorted(uids)]
