"""Does to Redis what the other services, or a fault, would."""

from contextlib import contextmanager

from lowsky.bus.feeds import FeedRegistry, done, note, note_error


def end_feed(bus, feed_id, error=""):
    uid = FeedRegistry(bus).get(feed_id).uid
    for command in note_error(uid, error), note(uid, "outcome", error), done("archive", uid):
        bus.durable.execute_command(*command)


@contextmanager
def redis_refusing(bus):
    """Events can be written meanwhile, but not followed."""
    bus.durable.execute_command("ACL", "SETUSER", "default", "-xread")
    try:
        yield
    finally:
        bus.durable.execute_command("ACL", "SETUSER", "default", "+xread")
