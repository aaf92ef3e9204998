"""Deals reviewed events out to a data set for the sky and one for patrols."""

import itertools
import tempfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from grpc import StatusCode

from lowsky.client.dataset.lessons import UnusableError, is_real, scene_of
from lowsky.client.dataset.patrol import PatrolSet
from lowsky.client.dataset.sky import SkySet
from lowsky.client.errors import CallError
from lowsky.client.evidence import inside, save_file
from lowsky.core.errors import SourceError
from lowsky.core.folders import need_empty
from lowsky.v1.events_pb2 import Event, EvidenceFile

SPOILT = StatusCode.NOT_FOUND, StatusCode.DATA_LOSS  # these concern one event alone

type Chunks = Callable[[str, EvidenceFile], Iterable[bytes]]


@dataclass
class Exported:
    """The counts are of events, by the name of their data set's folder: "sky" or "patrol"."""

    positives: Counter[str] = field(default_factory=Counter)
    negatives: Counter[str] = field(default_factory=Counter)
    left_out: dict[str, str] = field(default_factory=dict)  # why, by the event's id


def export_dataset(
    folder: Path, reviewed: Iterable[Event], events_of: Callable[[str], Iterable[Event]], chunks: Chunks
) -> Exported:
    """`events_of` gives all of a feed's events, since those that nobody reviewed may share the footage."""

    @contextmanager
    def fetch(event: Event, file: EvidenceFile) -> Iterator[Path]:
        with tempfile.TemporaryDirectory() as temporary:
            save_file(file, chunks(event.id, file), path := inside(Path(temporary), file.name))
            yield path

    need_empty(folder)
    exported = Exported()
    in_order = sorted(reviewed, key=lambda event: (event.feed, event.id))
    with (
        closing(SkySet(folder / "sky", fetch)) as sky,
        closing(PatrolSet(folder / "patrol", fetch)) as patrol,
    ):
        for feed, events in itertools.groupby(in_order, key=lambda event: event.feed):
            scenes: dict[str, list[Event]] = {}
            for other in events_of(feed):
                scenes.setdefault(scene_of(other), []).append(other)
            for event in events:
                try:
                    inside(folder, event.id)  # files are named after it
                    (patrol if event.profile == "patrol" else sky).add(event, scenes.get(scene_of(event), []))
                except (UnusableError, SourceError, CallError) as error:
                    if isinstance(error, CallError) and error.code not in SPOILT:
                        raise
                    exported.left_out[event.id] = str(error)
                else:
                    (exported.positives if is_real(event) else exported.negatives)[event.profile] += 1
    return exported
