"""Labelled clips: a video, and beside it a CSV of `frame,label,x,y,w,h`."""

import itertools
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from lowsky.core.errors import LowskyError
from lowsky.core.messages import Frame
from lowsky.decoder.decoder import Decoder
from lowsky.sketch.scene import Label
from lowsky.training.data.faults import Faults
from lowsky.training.data.tables import marks_beside
from lowsky.video.sources import find_sources

CLASSES = ("drone", "bird", "airplane", "helicopter", "kite")


@dataclass(frozen=True)
class Clip:
    video: Path

    def frames(self) -> Iterator[Frame]:
        with Decoder(find_sources([self.video])[0]) as decoder:
            yield from decoder

    def length(self) -> int:
        """About how many frames it has, or 0 if its file doesn't say."""
        with Decoder(find_sources([self.video])[0]) as decoder:
            return decoder.frame_count or 0

    def rate(self) -> float:
        """Frames a second, at its start."""
        times = [frame.time for frame in itertools.islice(self.frames(), 2)]
        return 1 / (times[1] - times[0]) if times[-1] > times[0] else 1

    def size_wh(self) -> tuple[int, int]:
        height, width = next(self.frames()).luma.shape
        return width, height

    def labels(self) -> dict[int, list[Label]]:
        """Each frame's labels. A frame that has none holds nothing that flies."""
        faults = Faults()
        by_frame = marks_beside(self.video, faults)
        for marks in by_frame.values():
            for mark in marks:
                if mark.name not in CLASSES:
                    faults.add(mark.where, f"the label {mark.name!r} is none of {', '.join(CLASSES)}")
        faults.stop_if_any()
        labels = {frame: [Label(mark.name, mark.box) for mark in marks] for frame, marks in by_frame.items()}
        return defaultdict(list, labels)


def find_clips(folder: Path) -> list[Clip]:
    """The folder's clips, once all their labels have been checked."""
    sources = find_sources([folder])
    for source in sources:
        if source.problem:
            raise LowskyError(f"{source.name}: {source.problem}")
    clips = [Clip(Path(source.addresses[0])) for source in sources]
    if not sum(len(clip.labels()) for clip in clips):
        raise LowskyError(f"{folder}: no frame has a label")
    return clips
