"""Each feed's durable log from fusion to the archive. An entry stays until its evidence is in the bucket."""

from collections.abc import Mapping, Sequence
from itertools import compress

from lowsky.bus.connection import Bus, Command
from lowsky.bus.feeds import resurvey
from lowsky.v1.bus_pb2 import Form, LogEntry

MOST_ENTRIES = 100_000  # over a day of unbroken events with no archive


def append(uid: str, entry: LogEntry) -> Command:
    return "XADD", _stream(uid), "MAXLEN", "~", MOST_ENTRIES, "*", "m", entry.SerializeToString()


def drop_through(uid: str, cursor: bytes) -> Command:
    milliseconds, _, number = cursor.decode().partition("-")
    return "XTRIM", _stream(uid), "MINID", f"{milliseconds}-{int(number) + 1}"


def drop(uid: str, cursor: bytes) -> Command:
    return "XDEL", _stream(uid), cursor


def delete(uid: str) -> Command:
    return "DEL", _stream(uid)


def wake_archive(uid: str) -> list[Command]:
    return [("SADD", "lowsky:todo:archive", uid), resurvey("archive")]


def note_form(uid: str, form: Form) -> Command:
    """A file's picture changed its size or shape. Only decoding shows that, and the archive must know."""
    return "HSET", f"lowsky:forms:{uid}", form.start, form.SerializeToString()


class Log:
    def __init__(self, bus: Bus) -> None:
        self._redis = bus.durable

    def read(self, cursors: Mapping[str, bytes]) -> dict[str, list[tuple[bytes, bytes]]]:
        """For each feed, the messages that follow its cursor, each with the cursor after it."""
        reply = self._redis.xread({_stream(uid): at for uid, at in cursors.items()}, 100) if cursors else []
        return {
            stream.decode().rpartition(":")[2]: [
                (cursor, fields.get(b"m", b"")) for cursor, fields in entries
            ]
            for stream, entries in reply
        }

    def forms(self, uid: str) -> list[Form]:
        return sorted(map(Form.FromString, self._redis.hvals(f"lowsky:forms:{uid}")), key=lambda f: f.start)

    def still_written(self, uids: Sequence[str]) -> set[str]:
        return set(compress(uids, self._redis.smismember("lowsky:todo:fusion", uids))) if uids else set()

    def still_read(self) -> set[str]:
        return {uid.decode() for uid in self._redis.smembers("lowsky:todo:archive")}


def _stream(uid: str) -> str:
    return f"lowsky:log:{uid}"
