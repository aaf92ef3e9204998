"""The stream from a decoder to its own gate, and how the decoder knows that its gate is there."""

import secrets

from lowsky.bus.connection import Bus, BusError
from lowsky.v1.bus_pb2 import FrameNote

PRESENCE_S = 4


class DecoderEnd:
    def __init__(self, bus: Bus, pair: str) -> None:
        self.pair = pair
        self.gate: bytes | None = None  # changes whenever the gate may have lost anything
        self._redis = bus.media

    def look_for_gate(self) -> None:
        try:
            self.gate = self._redis.get(f"lowsky:gate:{self.pair}")
        except BusError:
            self.gate = None

    def send(self, note: FrameNote) -> None:
        # The rings' slots bound the stream, and the gate trims it.
        self._redis.execute_command("XADD", f"lowsky:frames:{self.pair}", "*", "m", note.SerializeToString())


class GateEnd:
    """Each one is a new gate to its decoder, which then starts every run afresh."""

    def __init__(self, bus: Bus, pair: str) -> None:
        self._redis = bus.media
        self._stream, self._presence = f"lowsky:frames:{pair}", f"lowsky:gate:{pair}"
        self._cursor = b"0"
        self._redis.delete(self._stream)
        self._redis.set(self._presence, secrets.token_hex(6), ex=PRESENCE_S)

    def stay(self) -> None:
        """Call it about once a second."""
        pipe = self._redis.pipeline(transaction=False)
        pipe.expire(self._presence, PRESENCE_S)
        pipe.xtrim(self._stream, minid=self._cursor, approximate=False)
        pipe.expire(self._stream, 60)
        if not pipe.execute()[0]:
            raise BusError("this gate was silent too long, or the media Redis restarted")

    def leave(self) -> None:
        self._redis.delete(self._presence)

    def read(self, wait_s: float) -> list[bytes]:
        reply = self._redis.xread({self._stream: self._cursor}, block=round(wait_s * 1000) or None)
        if not reply:
            return []
        self._cursor = reply[0][1][-1][0]
        return [fields.get(b"m", b"") for _, fields in reply[0][1]]
