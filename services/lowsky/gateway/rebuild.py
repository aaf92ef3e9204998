"""Puts the bucket's events back in the index."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import batched

from lowsky.bus.events import EventIndex
from lowsky.bus.reviews import set_reviews
from lowsky.core.errors import AwayError, LowskyError
from lowsky.store.bucket import MissingError
from lowsky.store.records import Beside, Records
from lowsky.v1.events_pb2 import Event, RebuildIndexResponse

READERS = 8
STRIDE = 500  # events between replies, which is also where a cancelled call stops
MOST_PROBLEMS = 1000


def rebuild(records: Records, index: EventIndex) -> Iterator[RebuildIndexResponse]:
    found, batches = records.survey(), []
    problems: list[str] = []
    totals = RebuildIndexResponse()
    with ThreadPoolExecutor(READERS) as pool:
        for lot in batched(found, STRIDE, strict=False):
            loaded = pool.map(partial(_load, records, problems), lot, map(found.__getitem__, lot))
            batches.append([event for event in loaded if event is not None])
            for event in batches[-1]:
                totals.events += 1
                totals.held += event.held
                totals.reviewed += bool(event.reviews)
            yield totals
    for batch in batches:
        index.claim_clips(batch)
    for batch in batches:
        index.restore(batch)
        yield totals
    totals.problems.extend(sorted(problems)[:MOST_PROBLEMS])
    if len(problems) > MOST_PROBLEMS:
        totals.problems.append(f"and {len(problems) - MOST_PROBLEMS:,} more")
    yield totals


def _load(records: Records, problems: list[str], event_id: str, beside: Beside) -> Event | None:
    event = None
    try:
        event = records.load(event_id)
        event.held = beside.held
        set_reviews(event, records.reviews(beside.review_keys))
    except AwayError:
        raise
    except MissingError:  # retention took it after the survey
        return None
    except LowskyError as error:  # if a review is damaged, the manifest's copy of the reviews stands in
        problems.append(str(error))
    return event
