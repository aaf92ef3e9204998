"""The durable Redis's CPU time for renewing leases, as feeds and workers grow."""

import subprocess
import tempfile

from rig import wait_until
from tests.servers import _answers, free_port

from lowsky.bus.connection import Bus
from lowsky.bus.feeds import new_uid, resurvey
from lowsky.bus.leases import RENEW_S, Leases
from lowsky.core.deployment import Deployment

FEEDS_A_PAIR = 5
RENEWALS, SURVEYS = 2000, 50


def renewal_s(bus, feeds):
    """Also the cost of the first renewal after a change, which surveys every feed."""
    bus.durable.flushall()
    bus.durable.sadd("lowsky:todo:decoder", *(new_uid() for _ in range(feeds)))
    workers = [Leases(bus, "decoder", lease_s=600) for _ in range(-(-feeds // FEEDS_A_PAIR))]
    for worker in workers * 2:  # the first takes every feed, and the second round shares them out
        worker.renew()
    began = cpu_s(bus)
    for number in range(RENEWALS):
        workers[number % len(workers)].renew()
    renewed = cpu_s(bus)
    for _ in range(SURVEYS):
        bus.durable.execute_command(*resurvey("decoder"))
        workers[0].renew()
    return len(workers), (renewed - began) / RENEWALS, (cpu_s(bus) - renewed) / SURVEYS


def cpu_s(bus):
    used = bus.durable.info("cpu")
    return used["used_cpu_sys"] + used["used_cpu_user"]


def main():
    port = free_port()
    url = f"redis://127.0.0.1:{port}"
    command = ["valkey-server", "--port", str(port), "--bind", "127.0.0.1", "--save", ""]
    with (
        tempfile.TemporaryDirectory() as folder,
        subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL) as server,
    ):
        try:
            bus = Bus(Deployment(redis_url=url, media_redis_url=url))
            wait_until(lambda: _answers(bus.durable.ping))
            for feeds in (10, 100, 1000):
                decoders, seconds, survey_s = renewal_s(bus, feeds)
                cores = decoders * seconds / RENEW_S
                print(
                    f"{feeds} feeds, {decoders} decoders: {1000 * seconds:.2f} ms each, {cores:.4f} cores; "
                    f"{1000 * survey_s:.2f} ms after a change"
                )
        finally:
            server.kill()


if __name__ == "__main__":
    main()
