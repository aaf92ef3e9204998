"""How long ListEvents takes over gRPC with many events stored, for every combination of filters.

python benchmarks/events.py [EVENTS]
"""

import itertools
import random
import subprocess
import sys
import tempfile
import time
from collections import namedtuple
from operator import attrgetter
from pathlib import Path

import numpy as np
from rig import wait_until
from tests.gateway.serving import serving
from tests.servers import _answers, free_port

from lowsky.bus.connection import Bus
from lowsky.bus.events import EventIndex
from lowsky.bus.reviews import set_reviews
from lowsky.core.deployment import Deployment
from lowsky.v1 import events_pb2 as pb

EVENTS = int(sys.argv[1]) if sys.argv[1:] else 100_000
FIRST_S = 1_800_000_000
FILTERS = [
    {"feed": "north"},
    {"label": "drone"},
    {"zone": "yard"},
    {"severity": "medium"},
    {"only_alerts": True},
    {"only_held": True},
    {"only_unacknowledged": True},
    {"with_merged": True},
    {"since": {"seconds": FIRST_S}, "until": {"seconds": FIRST_S + 9 * EVENTS}},
]
VERDICTS = [{}, {"only_without_verdict": True}, {"verdict": pb.VERDICT_DISMISSED}, {"only_silencing": True}]
Timing = namedtuple("Timing", "wall_ms cpu_ms found wanted")


def made_up(number, rng):
    """The hard case: most filters match five events in six, but hardly any event matches them all."""
    lacks = number % 6 if number >= 3 else None
    id = f"camera-0a1b2c3d-{number}"
    event = pb.Event(id=id, started_at={"seconds": FIRST_S + 10 * number}, closed=True, score=0.9, bearing=90)
    event.feed = f"camera-{rng.randrange(50)}" if lacks == 0 else "north"
    event.label = "bird" if lacks == 1 else "drone"
    event.zone = "roof" if lacks == 2 else "yard"
    event.severity = "low" if lacks == 3 else "high"
    if lacks != 4:
        event.alert_time = 1
    if lacks == 5:
        review = pb.Review(action=pb.REVIEW_ACTION_DISMISS, by="control room", after_alert=True)
        if rng.random() < 0.005:
            review.spot.box.width = 10
        set_reviews(event, [review])
    if lacks is not None and rng.random() < 0.03:
        event.merged_into = "another"
    event.held = rng.random() < 0.01
    file = {"name": "clip-1.mp4", "sha256": "0" * 64, "size": 10**6, "key": f"events/{id}/{'0' * 32}"}
    event.evidence.MergeFrom(pb.Evidence(snapshot=file, clips=[{"video": file, "boxes": file}]))
    return event


def measure(gateway, redis, wanted, size):
    """Milliseconds by the clock, and of CPU in Redis, the gateway and the client together."""

    def now():
        used = redis.info("cpu")
        return np.array(
            [time.perf_counter(), time.process_time() + used["used_cpu_user"] + used["used_cpu_sys"]]
        )

    began = now()
    found = len(gateway.call("ListEvents", pb.ListEventsRequest(filter=wanted, page_size=size)).events)
    return Timing(*1000 * (now() - began), found, wanted)


def report(name, timings):
    print(f"{name}, {len(timings):,} filters:")
    for kind in ("wall_ms", "cpu_ms"):
        worst, median = max(timings, key=attrgetter(kind)), np.median([getattr(t, kind) for t in timings])
        which = f"found {worst.found} with {', '.join(worst.wanted)}"
        print(f"  {kind}: median {median:.0f}, worst {getattr(worst, kind):.0f} ({which})")


def main(folder, url):
    store = {"s3_url": "http://127.0.0.1:9", "s3_access_key": "unused", "s3_secret_key": "unused"}
    deployment = Deployment(redis_url=url, media_redis_url=url, detector_token="-", plaintext=True, **store)
    bus, rng = Bus(deployment), random.Random(0)
    wait_until(lambda: _answers(bus.durable.ping))
    for numbers in itertools.batched(range(EVENTS), 1000, strict=False):
        EventIndex(bus).restore([made_up(number, rng) for number in numbers])
    print(f"{EVENTS:,} events, in {bus.durable.info('memory')['used_memory'] / 2**20:.0f} MiB")
    choices = itertools.product(*([{}, each] for each in FILTERS), VERDICTS)
    filters = [{key: value for part in parts for key, value in part.items()} for parts in choices]
    with serving(deployment, folder) as gateway:
        usual = [measure(gateway, bus.durable, wanted, 100) for wanted in filters]
        slowest = [each.wanted for each in sorted(usual, key=attrgetter("cpu_ms"))[-20:]]
        large = [measure(gateway, bus.durable, wanted, 1000) for wanted in slowest + rng.sample(filters, 80)]
    report("Pages of 100", usual)
    report("Pages of 1,000, for the slowest of those and a sample", large)


if __name__ == "__main__":
    options = ["--port", str(port := free_port()), "--bind", "127.0.0.1", "--save", ""]
    with (
        tempfile.TemporaryDirectory() as home,
        subprocess.Popen(["valkey-server", *options], cwd=home, stdout=subprocess.DEVNULL) as server,
    ):
        try:
            main(Path(home), f"redis://127.0.0.1:{port}")
        finally:
            server.kill()
