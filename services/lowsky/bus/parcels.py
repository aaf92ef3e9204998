"""Each feed's stream from preprocess to fusion, and the word that goes back to slow a file down."""

from collections.abc import Mapping
from typing import NamedTuple

from lowsky.bus.connection import Bus, Client
from lowsky.v1.bus_pb2 import Parcel, Run

LIVE_PARCELS = 1200  # a minute's worth, for fusion's next owner to catch up on
UNUSED_S, HELD_S = 600, 30
STRIDE = 40  # parcels of one feed in one read


class Entry(NamedTuple):
    written: tuple[int, ...]  # by Redis's clock
    uid: str
    cursor: bytes
    message: bytes


def send_parcel(pipe: Client, parcel: Parcel) -> None:
    key = _stream(parcel.run.uid)
    bound = () if parcel.run.finite else ("MAXLEN", "~", LIVE_PARCELS)
    pipe.execute_command("XADD", key, *bound, "*", "m", parcel.SerializeToString())
    if parcel.sequence % 20 == 0:
        pipe.expire(key, UNUSED_S)


class Parcels:
    def __init__(self, bus: Bus) -> None:
        self._redis = bus.media

    def read(self, cursors: Mapping[str, bytes], wait_s: float) -> dict[str, list[Entry]]:
        """What follows each feed's cursor."""
        streams = {_stream(uid): cursor for uid, cursor in cursors.items()}
        reply = self._redis.xread(streams, STRIDE, round(wait_s * 1000) or None) if streams else []
        found = {stream.decode().rpartition(":")[2]: entries for stream, entries in reply}
        return {
            uid: [
                Entry(tuple(map(int, at.split(b"-"))), uid, at, fields.get(b"m", b""))
                for at, fields in entries
            ]
            for uid, entries in found.items()
        }

    def trim(self, uid: str, cursor: bytes) -> None:
        self._redis.xtrim(_stream(uid), minid=cursor, approximate=False)

    def delete(self, uid: str) -> None:
        self._redis.delete(_stream(uid))


def in_step(reads: list[list[Entry]]) -> list[Entry]:
    """Several feeds' entries in the order that they came, up to where one of the feeds has more to read."""
    entries = sorted(entry for read in reads for entry in read)
    limit = min((read[-1].written for read in reads if len(read) == STRIDE), default=None)
    return [entry for entry in entries if limit is None or entry.written <= limit]


class Pace:
    """How many frames of a file's run have been through fusion. If it is gone, the run must start again."""

    def __init__(self, bus: Bus, run: Run) -> None:
        self._redis = bus.media
        self._key = f"lowsky:pace:{run.uid}:{run.epoch}"

    def begin(self) -> None:
        self._redis.set(self._key, 0, ex=UNUSED_S)

    def frames(self) -> int | None:
        done = self._redis.get(self._key)
        return None if done is None else int(done)

    def advance(self, frames: int) -> None:
        self._redis.set(self._key, frames, ex=UNUSED_S, xx=True)

    def hold(self) -> None:
        """Says that nothing is lost: the run's frames wait for those of another camera."""
        self._redis.expire(self._key, UNUSED_S)
        self._redis.set(f"{self._key}:held", 1, ex=HELD_S)

    def is_held(self) -> bool:
        return bool(self._redis.exists(f"{self._key}:held"))

    def ask_for_replay(self) -> None:
        self._redis.delete(self._key)


def _stream(uid: str) -> str:
    return f"lowsky:parcels:{uid}"
