"""What Redis knows of an upload: the pieces that it may be sent, its route, and the ground that it showed."""

import time
from collections.abc import Iterable

from lowsky.bus.connection import Bus, Command
from lowsky.bus.feeds import UPLOADING, begin
from lowsky.v1.bus_pb2 import Look, SentRoute
from lowsky.v1.feeds_pb2 import Piece


def expect(uid: str, pieces: Iterable[Piece], route: SentRoute) -> list[Command]:
    return [
        ("DEL", _pieces(uid)),
        ("SADD", _pieces(uid), *map(_name, pieces)),
        ("SET", _route(uid), route.SerializeToString()),
        ("ZADD", UPLOADING, time.time(), uid),
    ]


def start(uid: str) -> list[Command]:
    return [("DEL", _pieces(uid)), ("ZREM", UPLOADING, uid), *begin(uid)]


def note_look(uid: str, look: Look) -> Command:
    return "HSET", _looks(uid), look.index, look.SerializeToString()


class UploadNotes:
    def __init__(self, bus: Bus) -> None:
        self._redis = bus.durable

    def expects(self, uid: str, piece: Piece) -> bool:
        return bool(self._redis.sismember(_pieces(uid), _name(piece)))

    def note_progress(self, uid: str) -> None:
        self._redis.zadd(UPLOADING, {uid: time.time()}, xx=True)

    def idle_since(self, utc: float) -> list[str]:
        return [uid.decode() for uid in self._redis.zrangebyscore(UPLOADING, "-inf", utc)]

    def route(self, uid: str) -> SentRoute:
        return SentRoute.FromString(self._redis.get(_route(uid)) or b"")

    def looks(self, uid: str) -> list[Look]:
        return sorted(map(Look.FromString, self._redis.hvals(_looks(uid))), key=lambda look: look.index)


def _looks(uid: str) -> str:
    return f"lowsky:looks:{uid}"


def _name(piece: Piece) -> str:
    return f"{piece.sha256} {piece.size}"


def _pieces(uid: str) -> str:
    return f"lowsky:pieces:{uid}"


def _route(uid: str) -> str:
    return f"lowsky:route:{uid}"
