"""What every worker does when Redis goes away, or a message can't be handled."""

import time
from collections.abc import Callable
from threading import Event as Flag

from prometheus_client import Counter

from lowsky.bus.connection import Bus, BusError
from lowsky.core.logs import logger

DEAD_LETTERS = "lowsky:dead-letters"
LETTERS_KEPT = 1000
LETTER_BYTES = 64 * 1024
BURIED = Counter("lowsky_dead_letters", "Messages that could not be handled.", ["stage"])
for _stage in ("decoder", "gate", "preprocess", "fusion", "archive", "outlets"):
    BURIED.labels(_stage)  # Prometheus sees a rise only from a 0 that it has scraped


def keep_working(work: Callable[[], None], stop: Flag) -> None:
    """Runs `work` afresh after any failure of the bus, so recovery takes the same path as a restart."""
    complained = -float("inf")
    while not stop.is_set():
        try:
            work()
        except BusError as error:
            if time.monotonic() - complained > 10:
                complained = time.monotonic()
                logger().warning("Redis is away", reason=str(error))
            stop.wait(0.25)


def bury(bus: Bus, stage: str, message: bytes, reason: str, feed: str = "") -> None:
    """Sets a message aside for an operator to look at."""
    logger().error("dead letter", stage=stage, feed=feed, reason=reason)
    BURIED.labels(stage).inc()
    letter = {"stage": stage, "feed": feed, "reason": reason, "message": message[:LETTER_BYTES]}
    try:
        bus.durable.xadd(DEAD_LETTERS, letter, maxlen=LETTERS_KEPT, approximate=False)
    except BusError:
        logger().warning("dead letter not kept, since Redis is away")
