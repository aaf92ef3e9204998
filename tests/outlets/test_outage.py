"""It waits a real minute, so it has a folder of its own that runs beside the other tests."""

import os
import re
import sys
import time
from contextlib import contextmanager
from subprocess import Popen

from lowsky.bus.events import CHANGES
from lowsky.bus.outbox import FILTERS
from tests.receivers import Broker, Hook, Mailbox, alert, certificates, ids_in, site_with, store  # noqa: F401
from tests.runs import wait_until

OUTAGE_S = 60
SENDER = """
import sys, threading
from pathlib import Path
from lowsky.bus.connection import Bus
from lowsky.core.deployment import Deployment
from lowsky.core.site import load_site
from lowsky.gateway.outlets.keeper import Outlets

site = load_site(Path(sys.argv[1]), str)
Outlets(Bus(Deployment.from_environment()), lambda: site).start()
threading.Event().wait()
"""


@contextmanager
def sender(deployment, config):
    """A process of its own, so that it can end without warning."""
    urls = {"LOWSKY_REDIS_URL": deployment.redis_url, "LOWSKY_MEDIA_REDIS_URL": deployment.media_redis_url}
    with Popen([sys.executable, "-c", SENDER, config], env=os.environ | urls) as process:
        try:
            yield
        finally:
            process.kill()


def test_every_alert_arrives_in_order_despite_an_outage_and_a_killed_sender(
    deployment,
    bus,
    store,  # noqa: F811
    certificates,  # noqa: F811
    tmp_path,
):
    hook, raised = Hook(), []

    def raise_alerts(count, over_s):
        for _ in range(count):
            raised.append(f"e{len(raised)}")
            store(alert(len(raised) - 1))
            time.sleep(over_s / count)

    def published():
        return ids_in(message for _, message in broker.heard)

    def mailed():
        by_key = {letter["Message-ID"]: letter.get_content() for letter in mailbox.letters[:]}
        return [re.search(r"Event: (\w+)", text)[1] for text in by_key.values()]

    with Broker(tmp_path, certificates).running() as broker, Mailbox(certificates) as mailbox:
        site_with(tmp_path, hook.outlet(), broker.outlet(), mailbox.outlet())
        with sender(deployment, tmp_path / "site.yaml"):
            wait_until(lambda: bus.durable.hlen(FILTERS) == 3)
            with hook:
                raise_alerts(3, 0)
                wait_until(lambda: ids_in(hook.taken) == raised)
            raise_alerts(10, OUTAGE_S / 3)
        raise_alerts(10, OUTAGE_S / 3)
        bus.durable.xtrim(CHANGES, 1, approximate=False)  # as after a far longer outage
        with sender(deployment, tmp_path / "site.yaml"):
            raise_alerts(10, OUTAGE_S / 3)
            wait_until(lambda: len(published()) == len(mailed()) == 33)
            assert ids_in(hook.taken) == raised[:3]
            with hook:
                wait_until(lambda: len(ids_in(hook.taken)) == 33)

        assert ids_in(hook.taken) == published() == mailed() == raised
