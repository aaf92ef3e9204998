"""Carries pushed frames from the gateway to the decoder."""

import time

from lowsky.bus.connection import Bus
from lowsky.v1.bus_pb2 import PushedFrame

WAITING = 8  # frames
PATIENCE_S = 1.0


class PushedFrames:
    def __init__(self, bus: Bus, uid: str) -> None:
        self._redis = bus.media
        self._key = f"lowsky:pushed:{uid}"

    def put(self, frame: PushedFrame) -> int:
        """Waits a little for room, which slows a hasty sender. Returns how many older frames were shed."""
        deadline = time.monotonic() + PATIENCE_S
        while self._redis.llen(self._key) >= WAITING and time.monotonic() < deadline:
            time.sleep(0.01)
        pipe = self._redis.pipeline()
        pipe.rpush(self._key, frame.SerializeToString())
        pipe.ltrim(self._key, -WAITING, -1)
        pipe.expire(self._key, 30)
        return max(int(pipe.execute()[0]) - WAITING, 0)

    def take(self, wait_s: float) -> bytes | None:
        popped = self._redis.blpop([self._key], wait_s)
        return popped[1] if popped else None
