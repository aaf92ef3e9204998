"""An event's objects in the bucket: reading them, holding them and checking them."""

import hashlib
from collections.abc import Callable, Iterator
from datetime import UTC, datetime

from grpc import ServicerContext, StatusCode

from lowsky.bus.events import EventIndex
from lowsky.core.errors import AwayError, LowskyError
from lowsky.gateway.refusals import RefusedError, check_wanted
from lowsky.store.bucket import Bucket, MissingError
from lowsky.store.records import Records, files_of, manifest_key
from lowsky.v1.events_pb2 import Event, EvidenceFile, VerifyEventResponse

MANIFEST = "manifest.json"


class Evidence:
    def __init__(self, index: EventIndex, bucket: Bucket) -> None:
        self._index = index
        self._bucket = bucket
        self._records = Records(bucket)

    def chunks(self, event: Event, name: str) -> Iterator[bytes]:
        if name == MANIFEST:
            return self._bucket.chunks(manifest_key(event.id))
        files = {file.name: file for file in files_of(event)}
        if name not in files:
            message = f"the event has no file {name!r}; it has {', '.join([MANIFEST, *files])}"
            raise RefusedError(StatusCode.NOT_FOUND, message)
        return self._checked_chunks(files[name])

    def hold(self, event: Event, by: str) -> Event | None:
        """The bucket comes first, so a confirmed hold outlives the index. None: the event has gone."""
        if event.held and self._records.is_held(event.id):
            return event
        forget_manifest = self.save_manifest(event)
        self._records.hold(event.id, by, datetime.now(UTC).isoformat(timespec="seconds"))
        if (held := self._index.hold(event.id, True)) is None:
            self._records.release(event.id)
            forget_manifest()
        return held

    def save_manifest(self, event: Event) -> Callable[[], None]:
        """A rebuild finds what is beside a manifest. Call the result if the event turns out to have gone."""
        had_manifest = any(self._bucket.keys(manifest_key(event.id)))
        self._records.save(event)
        self._index.mark_saved(event)  # which asks for another save if this one overwrote a newer revision

        def forget() -> None:
            if not had_manifest:  # one that was there stays: it may be the index that has gone
                self._bucket.delete(manifest_key(event.id))

        return forget

    def release(self, event: Event) -> Event | None:
        self._records.release(event.id)
        return self._index.hold(event.id, False)

    def verify(self, event: Event, context: ServicerContext) -> VerifyEventResponse:
        files = files_of(event)
        problems = [self._manifest_problem(event), self._reviews_problem(event)]
        for file in files:
            check_wanted(context)
            problems.append(self._records.problem_with(file))
        return VerifyEventResponse(files_checked=len(files), problems=filter(None, problems))

    def _checked_chunks(self, file: EvidenceFile) -> Iterator[bytes]:
        """The last chunk waits for the sum, so a caller never gets the whole of an altered file."""
        digest, last = hashlib.sha256(), b""
        try:
            for chunk in self._bucket.chunks(file.key):
                if last:
                    yield last
                digest.update(last := chunk)
        except MissingError:
            raise RefusedError(StatusCode.DATA_LOSS, f"{file.name} is missing from the bucket") from None
        if digest.hexdigest() != file.sha256:
            raise RefusedError(StatusCode.DATA_LOSS, f"{file.name} doesn't match its sum")
        yield last

    def _reviews_problem(self, event: Event) -> str | None:
        try:
            stored = self._records.reviews(self._records.review_keys(event.id))
        except AwayError:
            raise
        except LowskyError as error:
            return str(error)
        # The bucket may have one more, which is on its way to the index.
        return None if all(each in stored for each in event.reviews) else "a review is missing or altered"

    def _manifest_problem(self, event: Event) -> str | None:
        on_its_way = self._index.is_unsaved(event.id)
        try:
            saved = self._records.load(event.id)
        except MissingError:
            return None if on_its_way else f"{MANIFEST} is missing"
        except AwayError:
            raise
        except LowskyError as error:
            return str(error)
        saved.held = event.held
        if saved.revision == event.revision and saved != event:
            return f"{MANIFEST} doesn't agree with the index"
        return None
