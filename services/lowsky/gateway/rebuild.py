"""Puts the bucket's events back in the index."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import batched

from lowsky.bus.events import EventIndex
from lowsky.core.errors import AwayError, LowskyError
from lowsky.store.bucket import MissingError
from lowsky.store.records import Records
from lowsky.v1.events_pb2 import Event, RebuildIndexResponse

READERS = 8
STRIDE = 500  # events between replies, which is also where a cancelled call stops
MOST_PROBLEMS = 1000


def rebuild(records: Records, index: EventIndex) -> Iterator[RebuildIndexResponse]:
    held = records.survey()
    ids, batches = list(held), []
    problems: list[str] = []
    totals = RebuildIndexResponse()
    with ThreadPoolExecutor(READERS) as pool:
        for lot in batched(ids, STRIDE, strict=False):
            loaded = pool.map(partial(_load, records, problems), lot)
            batches.append([event for event in loaded if event is not None])
            for event in batches[-1]:
                event.held = held[event.id]
                totals.events += 1
                totals.held += event.held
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


def _load(records: Records, problems: list[str], event_id: str) -> Event | None:
    try:
        return records.load(event_id)
    except AwayError:
        raise
    except MissingError:  # retention took it after the survey
        return None
    except LowskyError as error:
        problems.append(str(error))
        return None
