"""One feed in the archive service: it plays fusion's log to an `Archive`, and stores what that cuts."""

import itertools
import shutil
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from lowsky.archive.archive import LONGEST_WAIT, Archive
from lowsky.archive.case import Case
from lowsky.archive.clip import LONGEST_LEAD_IN
from lowsky.archive.dossier import MARGIN
from lowsky.archive.files import Stored
from lowsky.archive.reel import Reel
from lowsky.archive.spool import SpoolTape
from lowsky.bus import feeds, log
from lowsky.bus.chunks import Chunks
from lowsky.bus.connection import Bus, Command
from lowsky.bus.events import EventIndex, revise_evidence
from lowsky.bus.leases import FencedError, Lease, Leases
from lowsky.core.errors import AwayError, LowskyError
from lowsky.core.logs import logger
from lowsky.core.messages import Update
from lowsky.store.bucket import Bucket
from lowsky.store.uploads import StoredUpload
from lowsky.v1.bus_pb2 import Form, LogEntry
from lowsky.v1.events_pb2 import Event, Evidence
from lowsky.video.networks import Networks
from lowsky.video.sources import client_file, client_stream
from lowsky.video.tape import Tape

KEPT_S = LONGEST_WAIT + LONGEST_LEAD_IN + 2 * MARGIN  # of log and footage, behind the newest entry
SHARED_CLIPS = 256


@dataclass(frozen=True)
class Workplace:
    """What all the feeds of one archive share."""

    bus: Bus
    bucket: Bucket
    leases: Leases
    networks: Networks
    spool: Path


class Desk:
    """After any exception, close it and start another: the log and the index hold all that it needs."""

    def __init__(self, place: Workplace, lease: Lease) -> None:
        self.lease = lease
        self.cases: dict[str, Case] = {}
        self._place = place
        self._index = EventIndex(place.bus)
        self._upload = StoredUpload(place.bucket, lease.record)
        self._home = place.spool / lease.uid
        self._out = self._home / f"work-{lease.holder.split()[1].decode()}"
        for earlier in self._home.glob("work-*"):
            shutil.rmtree(earlier, ignore_errors=True)
        self.spool = SpoolTape(self._home / "tape", Chunks(place.bus, lease.uid))
        self._reel: Reel | None = None
        self._forms: list[Form] | None = None
        self._archive: Archive | None = None
        self._tracks = itertools.count()
        self._sizes: dict[str, int] = {}  # of the files that were uploaded lately, by key
        self._taken: deque[tuple[bytes, float]] = deque()

    def expect_entries(self) -> None:
        """More of the log has been read. A file's picture may have changed its form meanwhile."""
        self._forms = None

    def take(self, cursor: bytes, entry: LogEntry) -> None:
        if self.lease.record.feed.photos:
            self._portray([trail.event for trail in entry.trails])
            self._place.leases.commit(self.lease, [log.drop_through(self.lease.uid, cursor)])
            return
        update = self._update(entry)
        all_closed = all(trail.event.closed for trail in entry.trails)
        commands: list[Command] = []
        if archive := self._archive:
            if self._reel:
                if self._forms is None:
                    self._forms = log.Log(self._place.bus).forms(self.lease.uid)
                self._reel.wind_to(entry.time + MARGIN, self._forms)
            done = archive.process(update)
            if all_closed:
                done += archive.finish()
            commands = self._store({event.id for event in done})
        quiet = not self.cases and all_closed
        self._taken.append((cursor, entry.time))
        spent = None
        while self._taken and (quiet or self._taken[0][1] < entry.time - KEPT_S):
            spent = self._taken.popleft()[0]
        if commands or spent:
            trim = [log.drop_through(self.lease.uid, spent)] if spent else []
            self._place.leases.commit(self.lease, [*commands, *trim])
            self.spool.forget(entry.time - KEPT_S)
        if quiet:
            self._archive = None
            shutil.rmtree(self._out / "evidence", ignore_errors=True)

    def finish(self) -> None:
        """The feed has ended, and its log is played out."""
        place, uid = self._place, self.lease.uid
        self.close()
        if self.lease.record.sha256:
            self._patiently(self._upload.delete)
        removed = any(record.removed for record in feeds.FeedRegistry(place.bus).records([uid]))
        last = [*feeds.forget(uid), log.delete(uid)] if removed else []
        place.leases.commit(self.lease, [feeds.done("archive", uid), *last])
        shutil.rmtree(self._home, ignore_errors=True)

    def close(self) -> None:
        if self._reel:
            self._reel.close()
        shutil.rmtree(self._out, ignore_errors=True)

    def _portray(self, events: list[Event]) -> None:
        """A flight's events come once they have closed. A photo is fetched once for all of its own."""
        from lowsky.archive.photos import portray  # video needs none of its libraries

        def store(shown: list[Event]) -> None:
            portray(shown, self._upload, self._place.bucket)
            commands = [command for event in shown for command in revise_evidence(event, event.evidence)]
            self._place.leases.commit(self.lease, commands)

        by_photo: dict[str, list[Event]] = {}
        for event in events:
            if not ((indexed := self._index.get(event.id)) and indexed.evidence.complete):
                by_photo.setdefault(event.photo, []).append(event)
        for shown in by_photo.values():
            self._patiently(partial(store, shown))

    def _update(self, entry: LogEntry) -> Update:
        update = Update(entry.time)
        for trail in entry.trails:
            event = trail.event
            if event.id not in self.cases:
                indexed = self._index.get(event.id)
                evidence = indexed.evidence if indexed else Evidence()
                if evidence.complete:
                    continue
                self._archive = self._archive or Archive(self._out, self._footage(entry.finite))
                self.cases[event.id] = Case(self._archive, event, next(self._tracks), evidence)
            case = self.cases[event.id]
            case.event = event
            update.sightings.extend(map(case.sighting, trail.sightings))
            if event.closed:
                update.closed.append(case.as_message())
        return update

    def _footage(self, finite: bool) -> Tape:
        if finite and not self._reel:
            feed, place, path = self.lease.record.feed, self._place, self._out / "video"
            self._out.mkdir(parents=True, exist_ok=True)
            try:
                if feed.url:
                    self._reel = Reel(client_stream(feed.url, place.networks))
                else:
                    self._patiently(lambda: self._upload.download(self._upload.contents.video, path))
                    self._reel = Reel(client_file(feed.id, path, place.networks))
            except LowskyError as error:
                logger().warning("evidence incomplete", missing="footage", feed=feed.id, reason=str(error))
        return self._reel or self.spool

    def _store(self, complete: set[str]) -> list[Command]:
        commands = []
        for event_id, case in list(self.cases.items()):
            if case.store(self._put, event_id in complete):
                commands += revise_evidence(case.event, case.evidence)
            if event_id in complete:
                shutil.rmtree(self._out / self.cases.pop(event_id).folder, ignore_errors=True)
        return commands

    def _put(self, file: Stored, key: str) -> int:
        path = self._out / file.path
        if path.exists():  # or it is a clip that another event shares, and has uploaded
            self._patiently(lambda: self._place.bucket.put(key, path))
            self._sizes[key] = path.stat().st_size
            path.unlink()
        size = self._sizes[key] if key.startswith("clips/") else self._sizes.pop(key)
        if len(self._sizes) > SHARED_CLIPS:
            del self._sizes[next(iter(self._sizes))]
        return size

    def _patiently(self, call: Callable[[], None]) -> None:
        """Waits for the store. The service goes on spooling this feed's footage meanwhile."""
        while not self.lease.lost:
            try:
                call()
                return
            except AwayError:
                time.sleep(1)
        raise FencedError(self.lease.uid)
