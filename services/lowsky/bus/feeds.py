"""The feeds, and what the stages say of each."""

import secrets
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from lowsky.bus.connection import Bus, Client, Command
from lowsky.core.errors import LowskyError
from lowsky.v1 import feeds_pb2
from lowsky.v1.bus_pb2 import Checkpoint, FeedRecord, Intake, Progress, Run
from lowsky.v1.feeds_pb2 import FeedStatus

FORMAT = b"1"  # of everything in the durable Redis
RECORDS, IDS, VERSION = "lowsky:feeds", "lowsky:feed-ids", "lowsky:feeds-version"
SITES = "lowsky:sites:fusion"  # by feed; no other stage keeps feeds together
UPLOADING = "lowsky:uploading"  # feeds that were offered and not started, by when they were last heard of
STAGES = ("decoder", "fusion", "archive")
VERSIONS_KEPT = 4  # of a feed's settings, for the runs that fusion has yet to catch up on
STATUS_FIELDS = (b"intake", b"progress", b"outcome", b"error", b"error_utc")  # the others are large
FRESH_S = 5.0  # an older report is from a worker that has gone


class FeedExistsError(LowskyError):
    pass


class FeedChangedError(LowskyError):
    pass


class NoSuchFeedError(LowskyError):
    pass


class TooManyFeedsError(LowskyError):
    pass


@dataclass(frozen=True)
class FeedState:
    intake: Intake
    progress: Progress
    checkpoint: Checkpoint
    crashes: int  # times that a decoder took the feed and died with it
    outcome: str | None  # once a file has ended: its error, or nothing
    error: str
    error_utc: float


def new_uid() -> str:
    return secrets.token_hex(8)


def state_key(uid: str) -> str:
    return f"lowsky:feed:{uid}"


def note(uid: str, field: str, value: bytes | str | int) -> Command:
    return "HSET", state_key(uid), field, value


def note_error(uid: str, error: str) -> Command:
    return "HSET", state_key(uid), "error", error, "error_utc", time.time()


def next_epoch(uid: str) -> Command:
    return "HINCRBY", state_key(uid), "epoch", 1


def done(stage: str, uid: str) -> Command:
    """The stage has no more work with this feed."""
    return "SREM", f"lowsky:todo:{stage}", uid


def resurvey(stage: str) -> Command:
    """The next renewal will look at all of the stage's feeds and workers."""
    return "DEL", f"lowsky:surveyed:{stage}"


def forget(uid: str) -> list[Command]:
    own = [f"lowsky:{kind}:{uid}" for kind in ("feed", "forms", "pieces", "route", "looks")]
    return [("HDEL", RECORDS, uid), ("HDEL", SITES, uid), ("DEL", *own)]


def begin(uid: str) -> list[Command]:
    return [("SADD", f"lowsky:todo:{stage}", uid) for stage in STAGES]


class FeedRegistry:
    def __init__(self, bus: Bus) -> None:
        self._redis = bus.durable

    def check_format(self) -> None:
        found = self._redis.set("lowsky:format", FORMAT, nx=True, get=True)
        if found not in (None, FORMAT):
            raise LowskyError(f"Redis holds format {found.decode()}, and this lowsky reads {FORMAT.decode()}")

    def life(self) -> bytes:
        """Changes when Redis is emptied."""
        fresh = new_uid().encode()
        return bytes(self._redis.set("lowsky:life", fresh, nx=True, get=True) or fresh)

    def check_room(self, feed_id: str, max_feeds: int) -> None:
        if self._redis.hexists(IDS, feed_id):
            raise FeedExistsError(f"there is already a feed named {feed_id!r}")
        if self._redis.hlen(IDS) >= max_feeds:
            raise TooManyFeedsError(f"the limit of {max_feeds:,} feeds is reached; remove one first")

    def add(self, record: FeedRecord, max_feeds: int, also: Sequence[Command] | None = None) -> None:
        """Sets the record's version and time. By default, the stages also begin on it."""
        record.feed.version = 1
        record.feed.added_at.GetCurrentTime()

        def write(pipe: Client) -> None:
            self.check_room(record.feed.id, max_feeds)
            _save(pipe, [record], begin(record.uid) if also is None else also)
            pipe.hset(IDS, record.feed.id, record.uid)

        self._redis.transaction(write, VERSION)

    def replace(self, records: Sequence[FeedRecord], also: Sequence[Command]) -> None:
        """All in one step, and only if each feed still has the version that its record had."""

        def write(pipe: Client) -> None:
            for record in records:
                now = self.get(record.feed.id)
                if (now.uid, now.feed.version + 1) != (record.uid, record.feed.version):
                    raise FeedChangedError(f"another caller has just changed {record.feed.id!r}; try again")
            _save(pipe, records, also)

        for record in records:
            record.feed.version += 1
        self._redis.transaction(write, VERSION)

    def update(self, feed_id: str, change: Callable[[FeedRecord], object]) -> FeedRecord:
        """`change` edits the record or raises. It is called again if another writer came between."""

        def write(pipe: Client) -> FeedRecord:
            record = self.get(feed_id)
            change(record)
            record.feed.version += 1
            _save(pipe, [record])
            return record

        updated: FeedRecord = self._redis.transaction(write, VERSION, value_from_callable=True)
        return updated

    def remove(self, feed_id: str) -> None:
        """The id is free at once. The record stays until fusion and the archive have finished with it."""

        def write(pipe: Client) -> None:
            record = self.get(feed_id)
            record.removed = True
            _save(pipe, [record], [*begin(record.uid), done("decoder", record.uid)])
            pipe.hdel(IDS, feed_id)
            pipe.zrem(UPLOADING, record.uid)

        self._redis.transaction(write, VERSION)

    def get(self, feed_id: str) -> FeedRecord:
        uid = self._redis.hget(IDS, feed_id)
        if not (found := self.records([uid] if uid else [])):
            raise NoSuchFeedError(f"there is no feed named {feed_id!r}")
        return found[0]

    def all(self) -> list[FeedRecord]:
        return sorted(self.records(self._redis.hvals(IDS)), key=lambda record: record.feed.id)

    def records(self, uids: Sequence[str]) -> list[FeedRecord]:
        found = self._redis.hmget(RECORDS, uids) if uids else []
        return [FeedRecord.FromString(record) for record in found if record]

    def state(self, uid: str) -> FeedState:
        return _state(self._redis.hgetall(state_key(uid)))

    def settings_json(self, run: Run) -> str | None:
        """Those that the run began with, which the feed may no longer have."""
        found = self._redis.hget(state_key(run.uid), _settings_field(run.version))
        return str(found.decode()) if found else None

    def statuses(self, uids: Sequence[str]) -> list[FeedStatus]:
        if not uids:
            return []
        pipe = self._redis.pipeline()
        pipe.smismember("lowsky:todo:archive", uids)
        for uid in uids:
            pipe.hmget(state_key(uid), STATUS_FIELDS)
        archiving, *replies = pipe.execute()
        found = (
            {f: v for f, v in zip(STATUS_FIELDS, reply, strict=True) if v is not None} for reply in replies
        )
        return [_status(_state(fields), busy) for fields, busy in zip(found, archiving, strict=True)]


def _save(pipe: Client, records: Sequence[FeedRecord], also: Sequence[Command] = ()) -> None:
    pipe.multi()
    for record in records:
        pipe.hset(RECORDS, record.uid, record.SerializeToString())
        pipe.hset(state_key(record.uid), _settings_field(record.feed.version), record.settings_json)
        if record.site:
            pipe.hset(SITES, record.uid, record.site)
        else:
            pipe.hdel(SITES, record.uid)
    for command in also:
        pipe.execute_command(*command)
    pipe.incr(VERSION)


def _settings_field(version: int) -> str:
    return f"settings:{version % VERSIONS_KEPT}"


def _state(fields: dict[bytes, bytes]) -> FeedState:
    return FeedState(
        intake=Intake.FromString(fields.get(b"intake", b"")),
        progress=Progress.FromString(fields.get(b"progress", b"")),
        checkpoint=Checkpoint.FromString(fields.get(b"checkpoint", b"")),
        crashes=int(fields.get(b"crashes", 0)),
        outcome=fields[b"outcome"].decode() if b"outcome" in fields else None,
        error=fields.get(b"error", b"").decode(),
        error_utc=float(fields.get(b"error_utc", 0)),
    )


def _status(state: FeedState, archiving: bool) -> FeedStatus:
    intake, progress, now = state.intake, state.progress, time.time()
    status = FeedStatus(
        state=feeds_pb2.FEED_STATE_WAITING,
        last_error=state.error,
        frames_received=intake.received,
        frames_processed=progress.processed,
        frames_shed=progress.shed,
        photos_unread=progress.photos_unread,
        photo_errors=progress.photo_errors,
    )
    if state.error:
        status.last_error_at.FromMilliseconds(round(state.error_utc * 1000))
    if state.outcome is not None:
        ended = feeds_pb2.FEED_STATE_FAILED if state.outcome else feeds_pb2.FEED_STATE_FINISHED
        status.state = feeds_pb2.FEED_STATE_RUNNING if archiving else ended
        status.frames_received = progress.processed
        return status
    if now - intake.utc < FRESH_S:
        status.state, status.received_fps = intake.state, intake.received_fps
    if now - progress.utc < FRESH_S:
        status.processed_fps, status.shed_fps = progress.processed_fps, progress.shed_fps
        status.camera_fault = progress.camera_fault
    return status
