"""Each feed's stream from preprocess to fusion, and the word that goes back to slow a file down."""

from collections.abc import Mapping

from lowsky.bus.connection import Bus, Client
from lowsky.v1.bus_pb2 import Parcel, Run

LIVE_PARCELS = 1200  # a minute's worth, for fusion's next owner to catch up on
UNUSED_S = 600


def send_parcel(pipe: Client, parcel: Parcel) -> None:
    key = _stream(parcel.run.uid)
    bound = () if parcel.run.finite else ("MAXLEN", "~", LIVE_PARCELS)
    pipe.execute_command("XADD", key, *bound, "*", "m", parcel.SerializeToString())
    if parcel.sequence % 20 == 0:
        pipe.expire(key, UNUSED_S)


class Parcels:
    def __init__(self, bus: Bus) -> None:
        self._redis = bus.media

    def read(self, cursors: Mapping[str, bytes], wait_s: float) -> list[tuple[str, bytes, bytes]]:
        """The feed, the next cursor and the message, for what follows each feed's cursor."""
        streams = {_stream(uid): cursor for uid, cursor in cursors.items()}
        reply = self._redis.xread(streams, 40, round(wait_s * 1000) or None)
        return [
            (stream.decode().rpartition(":")[2], cursor, fields.get(b"m", b""))
            for stream, entries in reply
            for cursor, fields in entries
        ]

    def trim(self, uid: str, cursor: bytes) -> None:
        self._redis.xtrim(_stream(uid), minid=cursor, approximate=False)

    def delete(self, uid: str) -> None:
        self._redis.delete(_stream(uid))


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

    def ask_for_replay(self) -> None:
        self._redis.delete(self._key)


def _stream(uid: str) -> str:
    return f"lowsky:parcels:{uid}"
