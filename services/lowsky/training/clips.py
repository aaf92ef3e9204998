"""Labelled clips: a video, and beside it a CSV of `frame,label,x,y,w,h`."""

import csv
import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from lowsky.core.errors import LowskyError
from lowsky.core.messages import Frame
from lowsky.decoder.decoder import Decoder
from lowsky.sketch.scene import Label
from lowsky.video.sources import find_sources

CLASSES = ("drone", "bird", "airplane", "helicopter")
COLUMNS = ("frame", "label", "x", "y", "w", "h")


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

    def labels(self) -> dict[int, list[Label]]:
        """Each frame's labels. A frame that has none holds nothing that flies."""
        path = self.video.with_suffix(".csv")
        try:
            text = path.read_text(encoding="utf-8-sig")
            # Spreadsheets part the columns with commas, semicolons or tabs, by their locale.
            delimiter = max(",;\t", key=text.lstrip().partition("\n")[0].count)
            rows = list(csv.reader(text.splitlines(), delimiter=delimiter, skipinitialspace=True))
        except OSError as error:
            raise LowskyError(f"{path}: {error.strerror}; each clip needs its labels beside it") from None
        except (UnicodeError, csv.Error):
            raise LowskyError(f"{path}: not a CSV file in UTF-8") from None
        (_, header), *records = [(n, row) for n, row in enumerate(rows, 1) if "".join(row).strip()] or [
            (1, [])
        ]
        header = [name.strip().lower() for name in header]
        if any(header.count(name) != 1 for name in COLUMNS):
            raise LowskyError(f"{path}: the first line must name the columns {','.join(COLUMNS)}")
        labels = defaultdict(list)
        for line, row in records:
            try:
                frame, label = _parse(header, row)
            except ValueError as error:
                raise LowskyError(f"{path}, line {line}: {error}") from None
            labels[frame].append(label)
        return labels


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


def _parse(header: list[str], row: list[str]) -> tuple[int, Label]:
    if len(row) != len(header):
        raise ValueError(f"{len(row)} values for {len(header)} columns")
    cells = dict(zip(header, row, strict=True))
    name = cells["label"].strip().lower()
    if name not in CLASSES:
        raise ValueError(f"the label {cells['label']!r} is none of {', '.join(CLASSES)}")
    frame, x, y, width, height = (float(cells[column]) for column in COLUMNS if column != "label")
    if not frame.is_integer() or frame < 0:
        raise ValueError(f"the frame {cells['frame']!r} is not a whole number from 0")
    if not (math.isfinite(x + y + width + height) and min(width, height) > 0):
        raise ValueError("the box must be finite, with w and h above 0")
    return int(frame), Label(name, (x, y, width, height))
