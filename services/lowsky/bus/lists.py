"""Finds the members that several of the index's lists share. A member's text starts with its time."""

from collections.abc import Iterator, Sequence

from lowsky.bus.connection import Client

STRIDE = 2000


def shared_members(redis: Client, lists: Sequence[str], least: bytes, below: bytes) -> Iterator[bytes]:
    """From the highest down.

    Usually the top of the shortest list fills a page. Where matches are rare, Redis's own intersection is
    several times as fast as walking on, though it reads the whole of that list.
    """
    shortest, *others = sorted(lists, key=redis.zcard)
    while members := redis.zrevrangebylex(shortest, b"(" + below, b"[" + least, 0, STRIDE):
        below, has_more = members[-1], len(members) == STRIDE
        for other in others:
            scores = redis.zmscore(other, members) if members else []
            members = [member for member, score in zip(members, scores, strict=True) if score is not None]
        yield from members
        if has_more and others:
            yield from (member for member in reversed(redis.zinter(lists)) if least <= member < below)
            return
