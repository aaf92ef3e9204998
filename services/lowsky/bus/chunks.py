"""A live feed's last minute of packets. Each chunk is a key of its own, so a full Redis evicts the oldest."""

from collections import deque

from lowsky.bus.connection import Bus
from lowsky.v1.bus_pb2 import Chunk

KEPT_S = 70
KEPT_BYTES = 128 * 2**20
MOST_CHUNKS = 400
KEYED = "k"  # ends the name of a chunk that holds a key frame


def chunk_name(ticks: int, keyed: bool = False) -> str:
    """Names sort by the time of the chunk's newest packet."""
    return f"{max(ticks, 0):016}{KEYED * keyed}"


class Chunks:
    def __init__(self, bus: Bus, uid: str) -> None:
        self._redis = bus.media
        self._index = f"lowsky:tape:{uid}"
        self._sizes: deque[tuple[str, int]] = deque(maxlen=MOST_CHUNKS)

    def put(self, name: str, chunk: Chunk) -> None:
        content = chunk.SerializeToString()
        pipe = self._redis.pipeline(transaction=False)
        pipe.set(f"{self._index}:{name}", content, ex=KEPT_S)
        pipe.zadd(self._index, {name: 0})
        pipe.zremrangebyrank(self._index, 0, -MOST_CHUNKS)
        pipe.expire(self._index, KEPT_S)
        self._sizes.append((name, len(content)))
        while len(self._sizes) > 1 and sum(size for _, size in self._sizes) > KEPT_BYTES:
            pipe.delete(f"{self._index}:{self._sizes.popleft()[0]}")
        pipe.execute()

    def names_from_key(self, ticks: int) -> list[str]:
        """The chunks that it takes to decode from this time on."""
        names, wanted = [name.decode() for name in self._redis.zrange(self._index, 0, -1)], chunk_name(ticks)
        keyed = [place for place, name in enumerate(names) if name.endswith(KEYED) and name <= wanted]
        return names[max(keyed, default=0) :]

    def get(self, name: str) -> bytes | None:
        content: bytes | None = self._redis.get(f"{self._index}:{name}")
        return content
