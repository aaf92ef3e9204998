"""A live feed's last minute of packets. Each chunk is a key of its own, so a full Redis evicts the oldest."""

from collections import deque
from collections.abc import Iterable

from lowsky.bus.connection import Bus, BusError, Command
from lowsky.v1.bus_pb2 import Chunk

KEPT_S = 70
KEPT_BYTES = 128 * 2**20
MOST_CHUNKS = 400
KEYED = "k"  # ends the name of a chunk that holds a key frame


def chunk_name(ticks: int, keyed: bool = False) -> str:
    """Names sort by the time of the chunk's newest packet."""
    return f"{max(ticks, 0):016}{KEYED * keyed}"


class ChunkWriter:
    """Writes all of a decoder's feeds in one trip. On a busy machine, a trip for each holds up its leases."""

    def __init__(self, bus: Bus) -> None:
        self._redis = bus.media
        self._unsent: list[Command] = []

    def write(self, fresh: Iterable[Command]) -> None:
        """After a broken connection it first repeats the last write, so no packet is lost or kept twice."""
        if self._unsent:
            self._send()
        self._unsent = list(fresh)
        self._send()

    def _send(self) -> None:
        pipe = self._redis.pipeline(transaction=False)
        for command in self._unsent:
            pipe.execute_command(*command)
        replies = pipe.execute(raise_on_error=False)
        self._unsent = []  # what Redis has refused, it could refuse for ever
        if refusal := next((reply for reply in replies if isinstance(reply, BusError)), None):
            raise refusal


class Chunks:
    def __init__(self, bus: Bus, uid: str) -> None:
        self._redis = bus.media
        self._index = f"lowsky:tape:{uid}"
        self._sizes: deque[tuple[str, int]] = deque(maxlen=MOST_CHUNKS)

    def put(self, name: str, chunk: Chunk) -> list[Command]:
        """For a `ChunkWriter`."""
        content = chunk.SerializeToString()
        commands: list[Command] = [
            ("SET", f"{self._index}:{name}", content, "EX", KEPT_S),
            ("ZADD", self._index, 0, name),
            ("ZREMRANGEBYRANK", self._index, 0, -MOST_CHUNKS),
            ("EXPIRE", self._index, KEPT_S),
        ]
        self._sizes.append((name, len(content)))
        while len(self._sizes) > 1 and sum(size for _, size in self._sizes) > KEPT_BYTES:
            commands.append(("DEL", f"{self._index}:{self._sizes.popleft()[0]}"))
        return commands

    def names_from_key(self, ticks: int) -> list[str]:
        """The chunks that it takes to decode from this time on."""
        names, wanted = [name.decode() for name in self._redis.zrange(self._index, 0, -1)], chunk_name(ticks)
        keyed = [place for place, name in enumerate(names) if name.endswith(KEYED) and name <= wanted]
        return names[max(keyed, default=0) :]

    def get(self, name: str) -> bytes | None:
        content: bytes | None = self._redis.get(f"{self._index}:{name}")
        return content
